"""What `eval` and `why` share: their options, making a plan ready, and carrying it out with a progress bar."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click
from msgspec.structs import replace
from rich.console import Console as Screen
from rich.progress import MofNCompleteColumn, Progress

from skillyard.agents.pool import AgentPool, is_client
from skillyard.cli.console import say
from skillyard.cli.options import list_option
from skillyard.cli.records import begin_run, seal, unless_interrupted
from skillyard.cli.running import (
    POSITIVE,
    SECONDS,
    Command,
    allow_option,
    database_option,
    sandbox_options,
    settle_trust,
    trust_option,
)
from skillyard.evals.execution import Pace, conclude, execute
from skillyard.evals.plans import Conditions, Plan, TunePlan
from skillyard.evals.results import EvalResult
from skillyard.evals.subject import Arena
from skillyard.lint.fixer import write
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path
from skillyard.report.check_text import render_diff
from skillyard.runtime.limits import Limits
from skillyard.runtime.rules import parse_rules
from skillyard.runtime.sandbox import SandboxOptions
from skillyard.runtime.trust import claims


def pace_options(command: Command) -> Command:
    """They reach the command as one argument, `pace`."""

    @click.option("--jobs", type=click.IntRange(1, 1000), default=Pace.jobs, show_default=True, help="Runs at a time.")
    @click.option("--per-minute", type=SECONDS, help="Runs that may start in a minute.")
    @click.option("--max-tokens", type=POSITIVE, help="Start no run once the eval has spent this many.")
    @database_option
    @wraps(command)
    def wrapped(jobs: int, per_minute: float | None, max_tokens: int | None, database: str | None, **rest: Any) -> Any:
        return command(pace=Pace(jobs=jobs, per_minute=per_minute, max_tokens=max_tokens, database=database), **rest)

    return wrapped


@dataclass(frozen=True)
class Terms:
    """The conditions, before trust is settled."""

    conditions: Conditions
    trust: bool | None

    def settled(self, arenas: Sequence[Arena], agents: Sequence[str]) -> Conditions:
        """A client obeys whatever it is given, so nothing untrusted may reach one."""
        for_client, distrusted = any(map(is_client, agents)), list[str]()
        for library in (arena.library() for arena in arenas):
            trusted = settle_trust(library, trust=self.trust, grants_matter=for_client)
            distrusted += [claim.origin.name for claim in claims(library) if claim.origin not in trusted]
        if distrusted and for_client:
            raise SkillyardError(f"a client runs outside the sandbox, so {distrusted[0]} must be trusted or left out")
        return replace(self.conditions, distrusted=tuple(dict.fromkeys(distrusted)))


def terms_options(*, turns: int, seconds: int) -> Command:
    """They reach the command as one argument, `terms`."""

    def decorate(command: Command) -> Command:
        @allow_option
        @list_option("--tools", metavar="NAMES", text="On our runtime, offer only these tools.")
        @trust_option
        @sandbox_options
        @click.option("--max-turns", type=POSITIVE, default=turns, show_default=True, help="Replies in one run.")
        @click.option("--timeout", type=SECONDS, default=seconds, show_default=True, help="Seconds for one run.")
        @wraps(command)
        def wrapped(sandbox: SandboxOptions, max_turns: int, timeout: float, **rest: Any) -> Any:
            conditions = Conditions(
                allow=tuple(map(str, parse_rules(rest.pop("allow"), granting=True))),
                tools=tuple(map(str, parse_rules(rest.pop("tools")))),
                limits=Limits(turns=max_turns, seconds=timeout),
                sandbox=sandbox,
            )
            return command(terms=Terms(conditions, rest.pop("trust")), **rest)

        return wrapped

    return decorate


def require_agents(agents: Sequence[str], pace: Pace) -> None:
    """A missing key or client is said before anything is stored. With a database, only the workers need them."""
    pool = AgentPool(os.environ)
    for agent in () if pace.database else agents:
        pool.get(agent)


def begin(plan: Plan, pace: Pace) -> EvalResult:
    begin_run(plan.folder, plan)
    return carry_out(plan, pace)


def carry_out(plan: Plan, pace: Pace) -> EvalResult:
    with _Bar() as bar:
        result, change = unless_interrupted(plan.folder, execute(plan, pace, os.environ, bar, say))
    if change and result.tune and isinstance(plan, TunePlan):
        result.tune = replace(result.tune, diff=render_diff([change]))
        if plan.write and not result.problems:
            try:
                write(change)
                result.tune = replace(result.tune, written=True)
            except SkillyardError as error:
                result.problems.append(str(error))
    conclude(plan, result)
    if result.complete and seal(plan.folder).exists():
        seal(plan.folder).unlink()
    say(f"Records: {display_path(plan.folder)}")
    return result


class _Bar:
    """Without a terminal, a line for each quarter."""

    def __init__(self) -> None:
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        self._bar = Progress(*columns, console=Screen(stderr=True), transient=True, disable=not sys.stderr.isatty())
        self._task = self._bar.add_task("Runs", total=0)
        self._done = self._total = 0

    def __enter__(self) -> _Bar:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def expect(self, runs: int) -> None:
        self._total += runs
        self._bar.update(self._task, total=self._total)

    def advance(self) -> None:
        self._done += 1
        self._bar.advance(self._task)
        if self._bar.disable and self._total >= 20 and self._done % (self._total // 4) == 0:
            say(f"{self._done:,} of {self._total:,} runs")
