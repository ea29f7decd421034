"""`skillyard sync`."""

from __future__ import annotations

from typing import Any

import click

from skillyard.cli.installing import Options, carry_out, review_options


@click.command("sync")
@click.option("--frozen", is_flag=True, help="Refuse any drift, in skillyard.toml or in the installed files.")
@review_options
def command(*, frozen: bool, **options: Any) -> None:
    """Install exactly what skillyard.lock pins.

    Content that you have not accepted before is reviewed first, as in `add`.
    """
    carry_out(Options(**options), lambda installer: installer.sync(frozen=frozen))
