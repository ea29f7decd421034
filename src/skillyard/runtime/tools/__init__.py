"""The tools that a model can call, under the names that skills already use."""

from __future__ import annotations

from typing import Any

from skillyard.model.extras import agent_extra
from skillyard.runtime.conversation import Run, Tool
from skillyard.runtime.tools.delegation import AskUserQuestion, Skill, Task
from skillyard.runtime.tools.files import Edit, Read, Write
from skillyard.runtime.tools.search import Glob, Grep
from skillyard.runtime.tools.shell import Bash


def built_in_tools(run: Run) -> list[Tool[Any]]:
    with agent_extra():
        from skillyard.runtime.tools.web import WebFetch

    skill = [Skill()] if run.catalog.offered else []
    return [*skill, Read(), Write(), Edit(), Glob(), Grep(), Bash(), WebFetch(), Task(run), AskUserQuestion()]
