"""The best round's files go into the project. Nothing that was there is lost."""

from __future__ import annotations

import shutil

from skillyard.agents.changes import Applied, Changes, apply, is_direct, sha256
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path
from skillyard.teams.plans import Plan


def deliver(plan: Plan, draft: Changes) -> tuple[Applied, dict[str, str]]:
    """What was applied, and where each earlier content is kept. Delivering twice is delivering once."""
    kept = {}
    for change in draft.files:
        original, backup = plan.project / change.path, plan.folder / "replaced" / change.path
        try:
            if is_direct(plan.project, change.path) and original.is_file() and sha256(original) == change.before:
                backup.parent.mkdir(parents=True, exist_ok=True)
                backup.unlink(missing_ok=True)  # a copy of a read-only file cannot be written over
                shutil.copy2(original, backup)
        except OSError as error:
            raise SkillyardError(f"cannot keep a copy of {display_path(original)}: {error.strerror}") from None
        if backup.is_file():
            kept[change.path] = display_path(backup, plan.project)
    return apply(draft, plan.project), kept
