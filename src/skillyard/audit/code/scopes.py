"""Where names live while code is followed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from skillyard.audit.code import syntax
from skillyard.audit.code.syntax import Language
from skillyard.audit.code.values import UNKNOWN, Place, Value


@dataclass(slots=True)
class Unit:
    """A file or a snippet."""

    start: Place
    language: Language
    load: Callable[[str], Value | None]
    """Finds a module of the subject."""
    given: Value = UNKNOWN
    printed: Value = UNKNOWN
    names: dict[str, Value] = field(default_factory=dict)
    closures: list[Closure] = field(default_factory=list)

    def place(self, line: int) -> Place:
        return Place(self.start.document, self.start.line + max(line, 1) - 1, self.start.setting)


@dataclass(slots=True)
class Scope:
    unit: Unit
    names: dict[str, Value]
    parent: Scope | None = None
    stdin: Value = UNKNOWN
    returned: list[Value] = field(default_factory=list)

    def owner(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope


@dataclass(slots=True, eq=False)
class Closure:
    function: syntax.Function
    scope: Scope
    results: dict[object, Value] = field(default_factory=dict)
    has_effects: bool = False
    summary: Value | None = None
    """The result of a long function without effects, which stands for every call that brings it no secret."""
