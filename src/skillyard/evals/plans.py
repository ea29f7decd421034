"""All that an eval will do. It is stored before anything is spent, so that a resumed eval is the same eval."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from skillyard.evals.cases import Case
from skillyard.evals.queries import Query
from skillyard.evals.subject import Arena
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path
from skillyard.runtime.limits import Limits
from skillyard.runtime.sandbox import SandboxOptions

VERSION = 1
CONTROL_TRIES = 3
T = TypeVar("T")


class Conditions(Struct, frozen=True, kw_only=True):
    """The same for every run."""

    allow: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    limits: Limits = Limits()
    sandbox: SandboxOptions = SandboxOptions()
    distrusted: tuple[str, ...] = ()


class _Plan(Struct, frozen=True, kw_only=True, tag_field="kind"):
    version: int
    folder: Path
    """The eval's own, under `.skillyard/`."""
    source: Arena
    """Where the person keeps the skills."""
    agents: tuple[str, ...]
    runs: int
    conditions: Conditions
    notes: tuple[str, ...] = ()


class TriggerPlan(_Plan, frozen=True, kw_only=True, tag="triggers"):
    arena: Arena
    queries: tuple[Query, ...]
    threshold: float = 0.5
    min_recall: float | None = None
    min_precision: float | None = None


class TunePlan(_Plan, frozen=True, kw_only=True, tag="tune"):
    arena: Arena
    train: tuple[Query, ...]
    validation: tuple[Query, ...]
    threshold: float
    rounds: int
    proposer: str
    write: bool


class OutputPlan(_Plan, frozen=True, kw_only=True, tag="outputs"):
    arms: dict[str, Arena]
    """By the viewer's name for each. The baseline comes last."""
    cases: tuple[Case, ...]
    judge: str
    is_locked: bool = False
    """No model may start the skill, so each prompt does."""
    min_pass_rate: float | None = None
    min_gain: float | None = None
    require_evidence: bool = False


Plan = TriggerPlan | TunePlan | OutputPlan


def to_json(value: object) -> Any:
    return msgspec.to_builtins(value, enc_hook=os.fspath)


def from_json(value: object, kind: type[T]) -> T:
    return msgspec.convert(value, kind, dec_hook=lambda _, text: Path(text))


def store(path: Path, value: object) -> None:
    """Whole or not at all."""
    try:
        draft = path.with_suffix(".tmp")
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(to_json(value))) + b"\n")
        draft.replace(path)
    except (OSError, UnicodeError) as error:
        raise SkillyardError(f"cannot write {display_path(path)}: {error}") from None


def stored(path: Path, kind: Any, version_key: str = "version") -> Any:
    shown = display_path(path)
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields.get(version_key) != VERSION:
            raise SkillyardError(f"{shown} has format version {fields.get(version_key)}; this release reads {VERSION}")
        return from_json(fields, kind)
    except (OSError, msgspec.DecodeError) as error:
        raise SkillyardError(f"cannot read {shown}: {error}") from None
