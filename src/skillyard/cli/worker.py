"""`skillyard worker`."""

from __future__ import annotations

import asyncio
import os
from contextlib import closing

import click

from skillyard.agents.pool import AgentPool
from skillyard.cli.agent_options import DATABASE, database_option, jobs_option
from skillyard.cli.console import Console
from skillyard.cli.terminal import say
from skillyard.evals.trials import Lab
from skillyard.flows.workshop import Workshop
from skillyard.model.extras import agent_extra
from skillyard.teams.waking import Office


@click.command("worker")
@database_option
@jobs_option(4, "Runs")
def command(database: str | None, jobs: int) -> None:
    """Do the runs that evals, flows and teams send through Postgres, until Ctrl-C.

    The project must have the same path here as where the run began. Runs use this machine's keys and clients, so
    whoever can write to the database can act as you.
    """
    if not database:
        raise click.UsageError(f"name the database with --database or {DATABASE}")
    with agent_extra():
        from skillyard.jobs.worker import work

    async def serve() -> None:
        async with AgentPool(env := os.environ) as agents:
            with closing(Office(env, agents)) as office, closing(Workshop(env, agents)) as workshop:
                await work(database, Lab(env, agents).handlers | office.handlers | workshop.handlers, jobs, say)

    asyncio.run(Console(streams=False).interruptibly(serve()))
