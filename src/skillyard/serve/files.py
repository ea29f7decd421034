"""Which of a skill's files may leave this machine, read once."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from skillyard.load.disk import Disk, explain, is_folder
from skillyard.load.survey import MAX_SKILL_FILES, NEVER_ENTERED
from skillyard.model.paths import display_path
from skillyard.model.tree import SKILL_FILE, PartKind
from skillyard.model.unicode import composed
from skillyard.runtime.entries import Entry, read_entry

EVALS = "evals"
_MAX_SKILL_BYTES = 64 * 1024 * 1024
_WITHHELD = NEVER_ENTERED | {EVALS, "eval_queries.json"}
_PLUGIN_PARTS = frozenset({"agents", "commands", "hooks", "skills"})
# A host takes a backslash for a separator, and a surrogate stands for a byte that is not UTF-8.
_UNSENDABLE = re.compile("[\\\\\x00-\x1f\ud800-\udfff]")


def is_plugin_root(entry: Entry) -> bool:
    return entry.in_plugin and entry.folder == entry.root


class SkillFolder:
    """The folder with its nested skills, which a host counts among the outer skill's files."""

    def __init__(self, entry: Entry, notices: list[str]) -> None:
        self._entry, self._notices = entry, notices
        self._locks: dict[Path, bool] = {}

    def withholds(self, path: Path) -> bool:
        """For a path inside the folder, by its name alone."""
        parts = path.relative_to(self._entry.folder).parts
        if any(part.startswith(".") or part.lower() in _WITHHELD for part in parts):
            return True
        return any(self._is_locked(folder) for folder in (path, *path.parents)[: len(parts)])

    def read(self) -> dict[str, bytes]:
        """By path. Nothing is read later, so no link can be swapped in and no digest goes stale."""
        disk, room = Disk([self._entry.folder], max_bytes=_MAX_SKILL_BYTES), _MAX_SKILL_BYTES
        files: dict[str, bytes] = {}
        for path in self._paths():
            name = composed(path.relative_to(self._entry.folder).as_posix())
            # The very bytes that were examined for a lock.
            document = self._entry.document if name == SKILL_FILE else disk.read(path, keep=False)
            if document.unread:
                self._tell(path, document.unread.reason)
            elif name in files or _UNSENDABLE.search(name):
                self._tell(path, "has a name that a host could not ask for")
            elif len(document.data) > room and name != SKILL_FILE:
                self._tell(path, f"is past the skill's first {_MAX_SKILL_BYTES >> 20} MiB")
            else:
                files[name], room = document.data, room - len(document.data)
        return dict(sorted(files.items()))

    def _paths(self) -> Iterator[Path]:
        top = self._entry.folder
        pending, count = deque([(top, frozenset({top}))]), 0
        while pending:
            folder, above = pending.popleft()
            for child in self._children(folder):
                path, real = Path(child.path), Path(os.path.realpath(child))
                if (count := count + 1) > MAX_SKILL_FILES:
                    self._tell(top, f"past its first {MAX_SKILL_FILES:,} files")
                    return
                if self._stays(path):
                    continue
                if not real.is_relative_to(top):
                    self._tell(path, "is a symbolic link that leaves the skill")
                elif self._stays(real):
                    self._tell(path, "is a symbolic link to something that is withheld")
                elif not is_folder(child):
                    yield path
                elif real not in above:
                    pending.append((path, above | {real}))

    def _stays(self, path: Path) -> bool:
        first = path.relative_to(self._entry.folder).parts[:1]
        return self.withholds(path) or (is_plugin_root(self._entry) and not _PLUGIN_PARTS.isdisjoint(first))

    def _children(self, folder: Path) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(folder) as found:
                return sorted(found, key=lambda child: child.name)
        except OSError as error:
            self._tell(folder, explain(error, folder).reason)
            return []

    def _is_locked(self, folder: Path) -> bool:
        if folder not in self._locks:
            path = folder / SKILL_FILE
            nested = read_entry(PartKind.SKILL, folder.name, path, None) if os.path.lexists(path) else None
            # A skill that cannot be read may well have a lock.
            reason = nested if isinstance(nested, str) else "is locked" if nested and nested.locked else None
            self._locks[folder] = reason is not None
            if reason:
                self._tell(path, reason)
        return self._locks[folder]

    def _tell(self, path: Path, reason: str) -> None:
        self._notices.append(f"left out: {display_path(path)} {reason}")
