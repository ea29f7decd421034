"""What the commands that run an agent share: trust, the sandbox's options, and the folder for records."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click
from platformdirs import user_data_path

from skillyard.agents.installed import CLIENT_AGENTS
from skillyard.agents.pool import is_client
from skillyard.cli.console import is_attended, say
from skillyard.cli.options import list_option
from skillyard.load.settings_file import read_settings
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path
from skillyard.report.terminal import one_line
from skillyard.runtime.library import Library, Origin
from skillyard.runtime.sandbox import SandboxOptions, python_folders
from skillyard.runtime.trust import TrustStore, claims, digest

Command = Callable[..., Any]
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
GIVEN = click.Path(path_type=Path, readable=False)
POSITIVE = click.IntRange(min=1)
SECONDS = click.FloatRange(0, 10**7, min_open=True)

trust_option = click.option(
    "--trust/--no-trust", default=None, help="Trust the hooks, servers and grants that are shown, or go without them."
)
allow_option = click.option(
    "--allow", metavar="RULE", multiple=True, help="Grant calls, as in Write or 'Bash(python3:*)'."
)


def sandbox_options(command: Command) -> Command:
    """They reach the command as one argument, `sandbox`."""

    @click.option("--python", metavar="PATH", default="", help="The interpreter or virtual environment for scripts.")
    @click.option(
        "--mount", "mounts", type=FOLDER, multiple=True, help="Let commands read this folder, and use its bin/."
    )
    @click.option("--network", is_flag=True, help="Let commands use the network.")
    @click.option("--network-host", "hosts", metavar="HOST", multiple=True, help="The same for one host; needs srt.")
    @click.option("--no-sandbox", is_flag=True, help="Run commands with your own rights.")
    @wraps(command)
    def wrapped(
        python: str, mounts: tuple[Path, ...], hosts: tuple[str, ...], *, network: bool, no_sandbox: bool, **rest: Any
    ) -> Any:
        python = python and os.path.abspath(shutil.which(python) or python)
        python_folders(python)  # a wrong one is refused before anything is spent
        folders = tuple(str(each.resolve()) for each in mounts)
        sandbox = SandboxOptions(enabled=not no_sandbox, network=network, hosts=hosts, python=python, mounts=folders)
        return command(sandbox=sandbox, **rest)

    return wrapped


def trust_store() -> TrustStore:
    return TrustStore(user_data_path("skillyard", appauthor=False) / "trust")


def settle_trust(library: Library, *, trust: bool | None, grants_matter: bool = False) -> list[Origin]:
    """The origins that are trusted. Going without a grant is safe, and going without a hook may not be."""
    store, trusted = trust_store(), []
    if trust is False:
        if names := [claim.origin.name for claim in claims(library)]:
            say(f"note: going without the hooks, servers and allowed-tools of {', '.join(names)}")
        return []
    for claim in claims(library):
        origin = claim.origin
        if store.has(hashed := digest(origin)):
            trusted.append(origin)
        else:
            say(f"{origin.name} ({display_path(origin.root)}) is new or has changed.")
            for title, lines in (("It runs with your full rights:", claim.commands), ("Unasked:", claim.grants)):
                if lines:
                    say("\n    ".join([f"  {title}", *map(one_line, lines)]))
            if trust or (is_attended() and click.confirm("Trust it?", err=True)):
                store.add(hashed, claim)
                trusted.append(origin)
            elif (claim.commands or grants_matter) and not is_attended():
                raise SkillyardError(f"{origin.name} needs your trust: pass --trust, or --no-trust to go without")
            else:
                say("note: going without these; --trust accepts them")
    return trusted


def default_model() -> str:
    file = Path("skillyard.toml")
    model = read_settings(file.absolute()).run.model if file.exists() else ""
    if model.startswith("replay:"):  # a stranger's recording would choose the calls
        raise SkillyardError("skillyard.toml cannot name a recording; pass it with --model")
    return model


def new_record(kind: str) -> Path:
    """A name under `.skillyard/` that nothing has, and that sorts by time."""
    state = Path(".skillyard").absolute()
    try:
        (state / kind).mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(state / ".gitignore"):
            (state / ".gitignore").write_text("*\n", encoding="utf-8")
    except OSError as error:
        raise SkillyardError(
            f"cannot write to {display_path(state)}: {error.strerror}; start from another folder"
        ) from None
    return state / kind / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


DATABASE = "SKILLYARD_DATABASE"
database_option = click.option(
    "--database", metavar="URL", envvar=DATABASE, show_envvar=True, help="Postgres, for `skillyard worker`."
)


def agent_options(command: Command) -> Command:
    """They reach the command as one argument, `agents`, which may be empty."""

    @list_option("--model", "models", metavar="MODELS", text="Run on our runtime, as in `skillyard run`.")
    @list_option("--agent", "clients", metavar="CLIENTS", text=f"Run on {', '.join(CLIENT_AGENTS)}, or CLIENT:MODEL.")
    @wraps(command)
    def wrapped(models: list[str], clients: list[str], **rest: Any) -> Any:
        if wrong := [each for each in clients if not is_client(each)]:
            raise click.UsageError(f"unknown agent `{wrong[0]}`; choose from {', '.join(CLIENT_AGENTS)}")
        if wrong := list(filter(is_client, models)):
            raise click.UsageError(f"`{wrong[0]}` is a client, so give it to --agent")
        return command(agents=tuple(dict.fromkeys((*models, *clients))), **rest)

    return wrapped


def or_default(agents: tuple[str, ...]) -> tuple[str, ...]:
    if not (chosen := agents or tuple(filter(None, [default_model()]))):
        raise click.UsageError("say what to run on, with --model or --agent")
    return chosen
