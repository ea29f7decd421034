"""What an audit's rule is. It shares its page and its problems with the rules of `check`."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from skillyard.audit.code.values import HOLE, Place, Setting
from skillyard.audit.inspection import Inspection
from skillyard.lint.rule import Problem, Rule
from skillyard.model.diagnostic import Severity

RULES: dict[str, Rule] = {}
Check = Callable[[Inspection], Iterable[Problem]]


class FlowProblem(Problem, frozen=True):
    """Rests on code that was followed, and not on one place alone."""


def finding(rule_id: str, severity: Severity) -> Callable[[Check], Check]:
    def register(check: Check) -> Check:
        RULES[rule_id] = Rule(rule_id, severity, Inspection, check, fixable=False)
        return check

    return register


def at(place: Place, message: str, remedy: str, severity: Severity, source: Place | None = None) -> Problem:
    """Code that a text holds up as bad is only a hint."""
    if source and (source.document, source.line) != (place.document, place.line):
        message += (
            f" (from {'line ' if source.document is place.document else source.document.path.name + ':'}{source.line})"
        )
    severity = Severity.HINT if place.setting is Setting.WARNING else severity
    return FlowProblem(message.replace(HOLE, "..."), place.span, remedy, severity=severity)
