"""All that a run will do. It is stored before anything is spent, so that a resumed run is the same run."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec import Struct

from skillyard.load.disk import Disk
from skillyard.load.flow.types import Flow, Role
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path
from skillyard.runtime.sandbox import SandboxOptions

VERSION = 1
"""Of the plan, and of the journal beside it."""
RECORDS = Path(".skillyard/flows")
_LARGEST = 64 * 2**20


class Kit(Struct, frozen=True, kw_only=True):
    """The run's own copy of a skill, or of the plugin that holds it."""

    name: str
    skills: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    distrusted: tuple[str, ...] = ()


class Plan(Struct, frozen=True, kw_only=True):
    version: int = VERSION
    id: str
    started: str
    work: str
    file: str
    flow: Flow
    inputs: dict[str, object]
    agents: dict[str, str]
    """By `Role.choice`."""
    kits: dict[str, Kit]
    """By `Role.skill`."""
    sandbox: SandboxOptions

    @property
    def folder(self) -> Path:
        return Path(self.work) / RECORDS / self.id

    @property
    def values(self) -> dict[str, object]:
        """What templates can use before any step has run."""
        beside = Path(self.file).parent
        shown = display_path(beside, self.work) if beside.is_relative_to(self.work) else str(beside)
        return {"inputs": self.inputs, "flow": {"dir": shown, "id": self.id}}

    def agent_of(self, role: Role) -> str:
        return self.agents[role.choice]


def write_plan(plan: Plan) -> None:
    """Whole or not at all."""
    draft = plan.folder / "plan.tmp"
    try:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(plan)) + b"\n")
        draft.replace(plan.folder / "plan.json")
    except (OSError, UnicodeError) as error:
        raise SkillyardError(f"cannot write to {display_path(plan.folder)}: {error}") from None


def read_plan(folder: Path) -> Plan:
    document = Disk([folder], max_bytes=_LARGEST).read(folder / "plan.json")
    shown = display_path(document.path)
    if document.unread:
        raise SkillyardError(f"{shown} {document.unread.reason}")
    try:
        fields = msgspec.json.decode(document.data, type=dict)
        if fields.get("version") != VERSION:
            raise SkillyardError(f"{shown} has format version {fields.get('version')}; this release reads {VERSION}")
        return msgspec.convert(fields, Plan)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise SkillyardError(f"{shown} is damaged: {error}") from None
