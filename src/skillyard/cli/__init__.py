"""The command line. Each command is a module, imported only when it is used."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from skillyard import __version__
from skillyard.model.errors import SkillyardError
from skillyard.report.terminal import printable

_COMMANDS = (
    "check",
    "preview",
    "budget",
    "graph",
    "audit",
    "report",
    "new",
    "run",
    "why",
    "eval",
    "flow",
    "team",
    "worker",
    "serve",
    "pack",
    "release",
    "probe",
    "add",
    "sync",
    "verify",
    "update",
    "remove",
    "rule",
)


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SkillyardError as error:
            raise _Failure(printable(str(error))) from None
        except OSError as error:
            _give_up_output()
            if isinstance(error, BrokenPipeError):  # the reader has what it wanted, as `head` does
                sys.exit(_Failure.exit_code)
            raise _Failure(printable(f"{error.filename or 'input or output'}: {error.strerror or error}")) from None


def _give_up_output() -> None:
    """What could not be written stays in the buffer, and would fail again as Python exits."""
    with suppress(OSError):
        sys.stdout.flush()
        return
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="skillyard")
@click.pass_context
def skillyard(context: click.Context) -> None:
    """See what each client really does with your Agent Skills.

    Exit status: 0 fine, 1 what was examined falls short, 2 the command could not do its job.
    """
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        # Clients take file names as UTF-8 under any locale, and Python settles this only as it starts.
        env = {"PYTHONIOENCODING": sys.stdout.encoding, **os.environ}
        # What was typed is in the locale's encoding, but the name of a file must keep its bytes.
        words = [word if os.path.lexists(word) else word.encode(errors="surrogateescape") for word in sys.orig_argv[1:]]
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *words], env)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a legacy code page lacks some of a skill's characters
    gc.set_threshold(20_000)  # the default spends a tenth of a check looking for garbage among live records
    atexit.register(gc.freeze)  # or Python takes every module and record apart on its way out
    skillyard(prog_name="skillyard")
