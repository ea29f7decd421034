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
from skillyard.cli.records import find_run, require_own
from skillyard.cli.running import GIVEN, agent_options, or_default
from skillyard.evals.drafting import draft_queries
from skillyard.evals.execution import Pace
from skillyard.evals.plans import VERSION, Plan
from skillyard.evals.queries import Query, advice, find_queries, write_queries
from skillyard.evals.results import SCHEMA, EvalResult
from skillyard.evals.subject import find_arena
from skillyard.jobs.stored import stored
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
    folder = find_run("evals", eval_id)
    if (file := folder / "result.json").exists() and (result := stored(file, EvalResult, schema=SCHEMA)).complete:
        finish(result, output_format)
    plan = stored(folder / "plan.json", Plan, version=VERSION)
    require_own(folder, plan.folder, trust=trust)
    finish(carry_out(plan, pace), output_format)
