"""`skillyard eval`."""

from __future__ import annotations

import asyncio
import os
from pathlib import Path

import click

from skillyard.agents.pool import AgentPool
from skillyard.cli.console import say
from skillyard.cli.eval import outputs, triggers
from skillyard.cli.eval.common import finish
from skillyard.cli.evaluating import carry_out, pace_options
from skillyard.cli.options import format_option
from skillyard.cli.running import GIVEN, agent_options, or_default, seal
from skillyard.evals.drafting import draft_queries
from skillyard.evals.execution import Pace
from skillyard.evals.plans import Plan, stored
from skillyard.evals.queries import Query, advice, find_queries, write_queries
from skillyard.evals.results import EvalResult
from skillyard.evals.subject import find_arena
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path


@click.group("eval", commands=[triggers.triggers, triggers.tune, outputs.outputs])
def command() -> None:
    """Measure whether a skill fires when it should, and whether it helps."""


@command.command()
@click.argument("skill", type=GIVEN, default=".")
@agent_options
def init(skill: Path, agents: tuple[str, ...]) -> None:
    """Have a model draft trigger queries for SKILL. They are marked as model-written."""
    source, agent = find_arena(skill), or_default(agents)[0]
    assert source.folder
    if existing := find_queries(source.folder):
        raise SkillyardError(f"{display_path(existing)} is there already")

    async def draft() -> list[Query]:
        pool = AgentPool(os.environ)
        try:
            return await draft_queries(source, pool, agent)
        finally:
            await pool.close()

    write_queries(path := source.folder / "evals/eval_queries.json", queries := asyncio.run(draft()))
    for warning in advice(queries, source.name, source.entry().description):
        say(f"warning: {warning}")
    click.echo(f"Wrote {len(queries)} model-written queries to {display_path(path)}. Correct them, and add real ones.")


@command.command()
@click.argument("eval_id", metavar="[ID]", required=False)
@pace_options
@click.option("--trust", is_flag=True, help="Go on with an eval that was begun by someone else, or elsewhere.")
@format_option("json")
def resume(eval_id: str | None, pace: Pace, output_format: str, *, trust: bool) -> None:
    """Go on with an eval, by default the latest. No finished run is repeated, and a finished eval is shown again."""
    known = sorted(Path(".skillyard/evals").glob("*/plan.json"), key=lambda path: path.stat().st_mtime)
    if not (matching := [path.parent.absolute() for path in known if eval_id in (None, path.parent.name)]):
        latest = ", ".join(path.parent.name for path in known[-5:]) or "none"
        raise SkillyardError(f"there is no such eval in .skillyard/evals; the latest are: {latest}")
    folder = matching[-1]
    if (folder / "result.json").exists() and (result := stored(folder / "result.json", EvalResult, "schema")).complete:
        finish(result, output_format)
    plan = stored(folder / "plan.json", Plan)
    if plan.folder.resolve() != folder.resolve():
        raise SkillyardError(f"this eval was begun in {plan.folder}, and can go on only there")
    if not (trust or seal(folder).exists()):
        shown = display_path(folder / "plan.json")
        raise SkillyardError(
            f"you did not begin this eval here, and it may grant anything; read {shown}, then pass --trust"
        )
    finish(carry_out(plan, pace), output_format)
