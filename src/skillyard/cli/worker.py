"""`skillyard worker`."""

from __future__ import annotations

import asyncio
import os

import click

from skillyard.agents.pool import AgentPool
from skillyard.cli.console import Console, say
from skillyard.cli.running import DATABASE, database_option
from skillyard.evals.trials import Lab
from skillyard.flows.workshop import Workshop
from skillyard.model.extras import agent_extra
from skillyard.teams.waking import Office


@click.command("worker")
@database_option
@click.option("--jobs", type=click.IntRange(1, 1000), default=4, show_default=True, help="Runs at a time.")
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
        agents = AgentPool(os.environ)
        office, workshop = Office(os.environ, agents), Workshop(os.environ, agents)
        try:
            await work(database, Lab(os.environ, agents).handlers | office.handlers | workshop.handlers, jobs, say)
        finally:
            office.close()
            workshop.close()
            await agents.close()

    asyncio.run(Console(streams=False).interruptibly(serve()))
