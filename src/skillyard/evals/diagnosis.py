"""Why a skill did not fire, as far as each client's listing tells."""

from __future__ import annotations

from dataclasses import dataclass
from difflib import get_close_matches
from enum import StrEnum
from pathlib import Path

from skillyard.clients import TARGETS
from skillyard.load.disk import Disk
from skillyard.load.frontmatter import read_frontmatter
from skillyard.model.listing import Absence, Listed, Listing, Unlisted
from skillyard.model.paths import display_path
from skillyard.model.tree import SKILL_FILE
from skillyard.model.unicode import composed
from skillyard.runtime.text import brief


class Verdict(StrEnum):
    NOT_FOUND = "not-found"
    NOT_PARSED = "not-parsed"
    SHADOWED = "shadowed"
    HIDDEN = "hidden"
    DROPPED = "description-dropped"
    CUT = "description-cut"
    LISTED = "listed"


_ABSENCES = {
    Absence.UNDISCOVERED: Verdict.NOT_FOUND,
    Absence.FAILED: Verdict.NOT_PARSED,
    Absence.PLUGIN_FAILED: Verdict.NOT_PARSED,
    Absence.SHADOWED: Verdict.SHADOWED,
    Absence.HIDDEN: Verdict.HIDDEN,
    Absence.OVERFLOW: Verdict.HIDDEN,
}
NAMES_ONLY = "lists names only, so the name is what matters, and no description changes what fires"


@dataclass(frozen=True, slots=True)
class Diagnosis:
    client: str
    verdict: Verdict
    reason: str
    path: Path | None = None
    is_fault: bool = True
    """False where the model gets all that the client ever sends."""


def sends_names_only(listing: Listing) -> bool:
    return bool(listing.listed) and all(each.description is None and not each.starved for each in listing.listed)


def diagnose(name: str, listing: Listing, project: Path) -> Diagnosis:
    """Of several skills with the name, the project's own is meant, even if another is listed in its place."""
    entries: list[Listed | Unlisted] = [*listing.listed, *listing.unlisted]
    found = [each for each in entries if composed(name.removeprefix("/")) in _names(each)]
    if not found:
        close = get_close_matches(name, {known for each in entries for known in _names(each)}, 1)
        advice = f"; did you mean `{close[0]}`?" if close else ""
        return Diagnosis(listing.client, Verdict.NOT_FOUND, f"no skill of this name is where it looks{advice}")
    entry = min(found, key=lambda each: (_is_unseen(each), not each.path.is_relative_to(project)))
    if isinstance(entry, Unlisted):
        winner = f" ({display_path(entry.winner)})" if entry.winner else ""
        return Diagnosis(listing.client, _ABSENCES[entry.absence], entry.reason + winner, entry.path)
    return Diagnosis(listing.client, *_as_listed(entry, listing))


def _is_unseen(entry: Listed | Unlisted) -> bool:
    """Such a one may be a copy for another client."""
    return isinstance(entry, Unlisted) and entry.absence is Absence.UNDISCOVERED


def _names(entry: Listed | Unlisted) -> set[str]:
    names = {entry.path.parent.name if entry.path.name.upper() == SKILL_FILE.upper() else entry.path.stem}
    if isinstance(entry, Listed):
        names |= {entry.name, entry.name.rpartition(":")[2], entry.alias or entry.name}
    if entry.path.name == SKILL_FILE:
        names.add(read_frontmatter(Disk().read(entry.path)).text("name") or entry.path.parent.name)
    return set(map(composed, names))


def _as_listed(entry: Listed, listing: Listing) -> tuple[Verdict, str, Path, bool]:
    budget = listing.budget
    crowding = f"the listing wants {budget.wanted:,} {budget.unit} and has {budget.limit:,}" if budget else ""
    if entry.description is None:
        if entry.starved:
            return Verdict.DROPPED, f"only its name is sent: {crowding}", entry.path, True
        return Verdict.DROPPED, f"it {NAMES_ONLY}", entry.path, not sends_names_only(listing)
    if entry.cut:
        cause = crowding if entry.starved else "its parser stops there" if entry.misread else "it is too long"
        return Verdict.CUT, f'the model never sees "{brief(entry.cut, 100)}": {cause}', entry.path, True
    if TARGETS[listing.client].read(disk := Disk(), disk.read(entry.path)).fields_ignored:
        reason = (
            f'its frontmatter is ignored, and the model sees "{brief(entry.description, 100)}"; see `skillyard check`'
        )
        return Verdict.NOT_PARSED, reason, entry.path, True
    return Verdict.LISTED, f'as `{entry.name}`: "{brief(entry.description, 100)}"', entry.path, False
