"""Options that several commands share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

import click

from skillyard.clients import TARGETS

_F = TypeVar("_F", bound=Callable[..., Any])


def _split(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [item for value in values for item in value.replace(",", " ").split()]


def list_option(*names: str, metavar: str, text: str, among: Collection[str] = ()) -> Callable[[_F], _F]:
    """An option that takes comma-separated values, and may be repeated. A shell offers those `among`."""
    complete = completing(among)
    return click.option(*names, multiple=True, callback=_split, metavar=metavar, help=text, shell_complete=complete)


def completing(values: Collection[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
        earlier, comma, last = typed.rpartition(",")
        return [earlier + comma + value for value in values if value.startswith(last)]

    return complete


def format_option(*formats: str) -> Callable[[_F], _F]:
    choices = click.Choice(("text", *formats))
    return click.option("--format", "output_format", type=choices, default="text", help="How to print the result.")


targets_option = list_option(
    "--for",
    "targets",
    metavar="TARGETS",
    text=f"Any of {', '.join(TARGETS)}. Without it, the tree decides.",
    among=TARGETS,
)
path_argument = click.argument("path", default=".", type=click.Path(path_type=Path, readable=False))
client_model_option = click.option(
    "--client-model", "model", metavar="ID", help="The model that the client runs, which sets its budget."
)


def terminal_columns() -> int:
    import shutil  # with its compressors, 4 ms that `check` need not pay

    return shutil.get_terminal_size((120, 24)).columns


def processes() -> int:
    """Few, because each takes its own memory."""
    allowed = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(allowed or 1, 4)
