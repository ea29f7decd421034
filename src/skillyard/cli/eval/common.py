"""What the kinds of eval share on the command line."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import click

from skillyard.cli.console import say
from skillyard.cli.evaluating import pace_options
from skillyard.cli.options import format_option, terminal_columns
from skillyard.cli.running import GIVEN, Command, agent_options
from skillyard.evals.plans import VERSION
from skillyard.evals.results import EvalResult
from skillyard.evals.subject import Arena, plugin_mates
from skillyard.report import evals as report

SHARE = click.FloatRange(0, 1)
RUNS = click.IntRange(1, 1000)


def skill_options(function: Command) -> Command:
    for decorate in (
        format_option("json"),
        click.option("--dry-run", is_flag=True, help="Count the runs, and spend nothing."),
        pace_options,
        click.option("--alone", is_flag=True, help="Without the skills beside it."),
        click.option("--rivals", type=GIVEN, metavar="DIR", multiple=True, help="More skills to compete with."),
        agent_options,
        click.argument("skill", type=GIVEN, default="."),
    ):
        function = decorate(function)
    return function


def left_out(source: Arena, given: dict[str, Any]) -> list[Path]:
    return plugin_mates(source) if given["alone"] else []


def rival_notes(source: Arena) -> list[str]:
    """What does not load is no rival."""
    notices = [each for each in source.library().notices if each.startswith("left out")]
    return notices[:5] + [f"left out: {len(notices) - 5} more; see `skillyard check`"] * (len(notices) > 5)


def announce(count: str, notes: Sequence[str], given: dict[str, Any]) -> None:
    """The notes come before anything is spent, as well as with the results."""
    for note in notes:
        say(f"note: {note}")
    if given["dry_run"]:
        click.echo(f"{count}.")
        sys.exit(0)
    say(f"{count}.")


def common(folder: Path, source: Arena, agents: tuple[str, ...], runs: int, notes: Sequence[str]) -> dict[str, Any]:
    return {"version": VERSION, "folder": folder, "source": source, "agents": agents, "runs": runs, "notes": (*notes,)}


def finish(result: EvalResult, output_format: str) -> NoReturn:
    click.echo(
        report.render_json(result) if output_format == "json" else report.render_text(result, terminal_columns())
    )
    sys.exit(result.status)
