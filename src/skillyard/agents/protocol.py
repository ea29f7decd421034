"""What evals ask of an agent, whether it is our runtime or an installed client."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from skillyard.runtime.limits import Limits
from skillyard.runtime.transcript import Transcript


@dataclass(frozen=True, kw_only=True)
class Task:
    prompt: str
    work: Path
    """A fresh folder with the task's files. An agent leaves nothing of its own in it."""
    transcript: Path
    """A new file, outside `work`."""
    skills: tuple[Path, ...] = ()
    """Each a skill's own folder."""
    plugins: tuple[Path, ...] = ()
    distrusted: tuple[str, ...] = ()
    """Those of both whose hooks, servers and grants must have no effect. Only our runtime can see to that."""
    allow: tuple[str, ...] = ()
    """Permission rules, beyond what it takes to activate a skill and to read."""
    tools: tuple[str, ...] = ()
    """On our runtime, the only tools that are offered. A client offers its own, within `allow`."""
    limits: Limits = Limits()  # noqa: RUF009 (it is frozen)
    stop_at: str = ""
    """A skill whose activation ends the run."""


class Agent(Protocol):
    """A transcript names each skill of the task as `skill_name` does, whatever the client calls it."""

    name: str

    async def run(self, task: Task) -> Transcript:
        """A failed run ends with `Outcome.ERROR`. Only a task that the agent can never do raises `SkillyardError`."""

    async def close(self) -> None: ...


def skill_name(folder: Path, plugin: str = "") -> str:
    return f"{plugin}:{folder.name}" if plugin else folder.name
