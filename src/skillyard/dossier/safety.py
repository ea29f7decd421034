"""The audit reads every file, and so also the records of runs, whose conversations must stay off the page."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from skillyard.audit.engine import with_baseline
from skillyard.audit.rules import RULES
from skillyard.audit.trifecta import combinations
from skillyard.model.audit import AuditResult, Finding, Subject

_RECORDS = {(".skillyard", kind) for kind in ("runs", "evals", "flows", "teams")}
_JOB_FILES = ("jobs.sqlite", "jobs.sqlite-wal", "jobs.sqlite-shm")


def without_records(result: AuditResult) -> AuditResult:
    """A finding in a record still counts, as a stranger can hide things there, but it quotes nothing."""
    subjects = tuple(map(_subject, result.subjects))
    if subjects == result.subjects:
        return result
    return with_baseline(AuditResult(subjects, combinations(subjects)), ())  # which judges them again


def _subject(subject: Subject) -> Subject:
    def is_record(path: Path) -> bool:
        return ".skillyard" in path.parts and not _RECORDS.isdisjoint(pairwise(path.parts[len(subject.path.parts) :]))

    stores = {path for path, _ in subject.uninspected if is_record(path) and path.name in _JOB_FILES}
    return replace(
        subject,
        findings=tuple(
            _unquoted(each) if is_record(each.diagnostic.location.path) else each
            for each in subject.findings
            if each.diagnostic.rule != "uninspected-file" or each.diagnostic.location.path not in stores
        ),
        capabilities=tuple(each for each in subject.capabilities if not is_record(each.path)),
        legs=tuple(each for each in subject.legs if not is_record(each.path)),
        uninspected=tuple(each for each in subject.uninspected if each[0] not in stores),
    )


def _unquoted(finding: Finding) -> Finding:
    found = finding.diagnostic
    diagnostic = replace(
        found,
        message=f"In the record of a run: {RULES[found.rule].summary}",
        remedy="`skillyard audit` shows the line. Remove the record before you share the folder.",
        location=replace(found.location, excerpt=("", "", "")),
    )
    return replace(finding, diagnostic=diagnostic)
