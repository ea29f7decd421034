"""Applies fixes in memory until none is left, and only then writes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from skillyard.lint.consequences import widens_rights
from skillyard.lint.engine import Checker
from skillyard.load.disk import Disk
from skillyard.load.saving import replace_file
from skillyard.model.diagnostic import Change, CheckResult, Fix
from skillyard.model.document import Document, Edit, Obstacle
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path

_MAX_PASSES = 10


@dataclass(frozen=True, slots=True)
class FixPlan:
    changes: tuple[Change, ...]
    applied: int
    before: CheckResult
    after: CheckResult


def plan_fixes(checker: Checker, *, unsafe: bool) -> FixPlan:
    original = Disk(checker.roots)
    pending: dict[Path, bytes] = {}
    before = result = checker.run()
    applied = 0
    for _ in range(_MAX_PASSES):
        disk = Disk(checker.roots, pending)
        by_file: dict[Path, list[Fix]] = {}
        for fix in (diagnostic.fix for diagnostic in result.diagnostics):
            if fix and (fix.safe or unsafe) and disk.covers(fix.edits[0].path):
                by_file.setdefault(Path(disk.real_path(fix.edits[0].path)), []).append(fix)
        if not by_file:
            break
        for path, fixes in by_file.items():
            document, batch = disk.read(path), _compatible(fixes)
            # Two fixes that are each safe may together wake what neither does alone.
            if not unsafe and widens_rights(disk, document, _applied(document, batch)):
                batch = batch[:1]
            pending[path] = _applied(document, batch).data
            applied += len(batch)
        result = checker.run(pending)
    changes = (Change(path, _content(original.read(path)), data) for path, data in sorted(pending.items()))
    return FixPlan(tuple(changes), applied, before, result)


def write(change: Change) -> None:
    """Replace the file in one step, so that a crash leaves the old content or the new."""
    name = display_path(change.path)
    if _content(Disk().read(change.path)) != change.before:
        raise SkillyardError(f"{name} changed while it was being fixed, and was left as it is")
    replace_file(change.path, change.after, durable=True)


def _content(document: Document) -> bytes | None:
    return None if document.unread and document.unread.obstacle is Obstacle.MISSING else document.data


def _applied(document: Document, fixes: Iterable[Fix]) -> Document:
    return document.edited(edit for fix in fixes for edit in fix.edits)


def _compatible(fixes: list[Fix]) -> list[Fix]:
    """The fixes that do not touch one another. The rest come up again in the next pass."""
    chosen, reached = [], -1
    for fix in sorted(fixes, key=lambda fix: min(map(_start, fix.edits))):
        if min(map(_start, fix.edits)) > reached:
            chosen.append(fix)
            reached = max(edit.end for edit in fix.edits)
    return chosen


def _start(edit: Edit) -> int:
    return edit.start
