"""Programs that cannot start."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from skillyard.graph.launches import Launch
from skillyard.lint.rule import Problem, rule
from skillyard.lint.subjects import BundleSubject
from skillyard.lint.wording import code
from skillyard.load.launch import Word, root_variables, words
from skillyard.load.links import exists
from skillyard.model.diagnostic import Effect, Fix, Severity
from skillyard.model.document import BOM, Span
from skillyard.model.tree import Kind

_ROOT = re.compile(r"\$\{?(CLAUDE_(?:PLUGIN_ROOT|PLUGIN_DATA|PROJECT_DIR)|PLUGIN_ROOT)\b\}?")
_IS_GUARDED = re.compile(r"\[\[? +!? *-[efx] |\btest +-[efx] ")
_UNSET = re.compile(r"\$\{?((?:CLAUDE_)?TOOL_(?:NAME|INPUT|OUTPUT|RESULT)\w*|CLAUDE_FILE_PATHS?)\b")


def _command_span(launch: Launch) -> Span:
    return launch.handler["command"].span


def _started(owner: BundleSubject) -> Iterator[tuple[Launch, Word, Path, list[Effect]]]:
    """Each file of the bundle that a hook or a server starts."""
    root, in_plugin = owner.bundle.root, owner.bundle.kind is not Kind.PROJECT
    for launch, clients in owner.launches if owner.bundle.kind is not Kind.BARE else ():
        effects = [Effect(client.id, f"cannot start the {'hook' if launch.event else 'server'}") for client in clients]
        for word in words(launch.handler, shell=launch.event is not None):
            path = word.path(root_variables(root, in_plugin=in_plugin))
            if not path and not in_plugin and launch.event and re.fullmatch(r"(?:\./)?\.claude/[^$*]+", word.text):
                path = root / word.text
            if path and (word.is_program or word.is_script or path.suffix in (".py", ".sh", ".js")):
                yield launch, word, path, effects


@rule("unquoted-root", Severity.ERROR, BundleSubject, fixable=True)
def unquoted_root(owner: BundleSubject) -> Iterator[Problem]:
    """A hook's command has `${CLAUDE_PLUGIN_ROOT}` or `$CLAUDE_PROJECT_DIR` outside double quotes.

    The shell splits it wherever the path has a space, as many home folders do. Python then exits with status 2,
    which blocks the tool call. In a project, where the path is known to its author, this is a warning.
    """
    for launch, clients in owner.launches:
        found = (word for word in words(launch.handler, shell=bool(launch.event)) if not re.match(r"\w+=", word.typed))
        if not (bare := [match for word in found if (match := _ROOT.search(word.unquoted))]):
            continue
        span, command = _command_span(launch), launch.handler["command"].data
        # Without any quote in the command, every use of the variable is a bare one.
        is_simple = span.text.startswith('"') and not re.search(r"""["']""", command)
        fix = Fix((span.replace(_ROOT.sub(r'\\"\g<0>\\"', span.text)),), safe=True) if is_simple else None
        harmful = owner.bundle.kind is not Kind.PROJECT
        effects = [Effect(client.id, "cannot start the hook from a path with a space") for client in clients]
        message, remedy = f"`{bare[0][0]}` is not in quotes", "Put the path in double quotes."
        yield Problem(
            message, span.find(bare[0][0]) or span, remedy, effects, fix, None if harmful else Severity.WARNING
        )


@rule("missing-program", Severity.ERROR, BundleSubject)
def missing_program(owner: BundleSubject) -> Iterator[Problem]:
    """A hook or an MCP server starts a file that is not there.

    A relative path in a plugin starts from the user's project, not from the plugin. A server's `command` is one
    program, and no shell splits it into arguments.
    """
    root = owner.bundle.root
    for launch, _, path, effects in _started(owner):
        if not exists(owner.disk, str(path), str(root)) and not _IS_GUARDED.search(
            launch.handler["command"].text or ""
        ):
            yield Problem(
                f"{code(owner.relative(path))} does not exist",
                _command_span(launch),
                "Add the file, or correct the path.",
                effects,
            )
    for launch, clients in owner.launches:
        command = launch.handler["command"].text or ""
        effects = [Effect(client.id, "cannot start it") for client in clients]
        if not launch.event and re.match(r"[\w.-]+ +\S", command):
            yield Problem(
                f"{code(command)} is taken for one program's name",
                _command_span(launch),
                "Move the arguments into `args`.",
                effects,
            )
        effects = [each for each, client in zip(effects, clients, strict=True) if client.expands_body]
        for word in (
            words(launch.handler, shell=bool(launch.event)) if owner.bundle.kind is Kind.PLUGIN and effects else ()
        ):
            is_own = (word.is_script or "/" in word.text) and word.text.removeprefix("./") in owner.parts.files
            if is_own and (word.is_program or word.is_script) and not re.search(r"\bcd ", command):
                remedy = f'Write "${{CLAUDE_PLUGIN_ROOT}}/{word.text.removeprefix("./")}".'
                yield Problem(
                    f"{code(word.text)} is looked for in the user's project", _command_span(launch), remedy, effects
                )


def _scripts(owner: BundleSubject) -> dict[Path, tuple[bool, list[Effect]]]:
    """Each script that something starts, and whether it is started directly."""
    found: dict[Path, tuple[bool, list[Effect]]] = {
        path: (True, []) for path in owner.parts.programs if not path.suffix or path.suffix == ".sh"
    }
    for _, word, path, effects in _started(owner):
        found[path] = word.is_program or found.get(path, (False,))[0], effects
    return {path: how for path, how in found.items() if os.path.isfile(path) and owner.disk.covers(path)}


@rule("not-executable", Severity.ERROR, BundleSubject)
def not_executable(owner: BundleSubject) -> Iterator[Problem]:
    """A script is started directly, or lies in `bin/`, and has no execute bit.

    The shell gives status 126. A script that is passed to `bash` or `python3` needs no such bit.
    """
    for path, (directly, effects) in _scripts(owner).items():
        if directly and os.name == "posix" and not path.stat().st_mode & 0o111:
            remedy = "Run `chmod +x` on it and commit the mode, or start it through its interpreter."
            yield Problem(
                f"{code(owner.relative(path))} is run directly, and is not executable",
                owner.start_of(path),
                remedy,
                effects,
            )


@rule("script-line-ends", Severity.ERROR, BundleSubject)
def script_line_ends(owner: BundleSubject) -> Iterator[Problem]:
    """A script that a hook, a server or `bin/` starts was saved with CRLF or a byte-order mark.

    `#!/bin/sh` and a CR names an interpreter that does not exist, and a shell takes the CR for part of each command.
    """
    for path, (directly, effects) in _scripts(owner).items():
        document = owner.disk.read(path)
        has_shebang = document.text.removeprefix(BOM).startswith("#!")
        if (directly and has_shebang) or path.suffix in (".sh", ".bash"):
            fault = (
                "a byte-order mark"
                if document.text.startswith(BOM)
                else "CRLF line ends"
                if document.newline != "\n"
                else None
            )
            if fault:
                remedy = "Save it with LF and no BOM, and keep it so with `eol=lf` in .gitattributes."
                yield Problem(f"{code(owner.relative(path))} has {fault}", document.line_at(0), remedy, effects)


@rule("hook-variable-unset", Severity.WARNING, BundleSubject)
def hook_variable_unset(owner: BundleSubject) -> Iterator[Problem]:
    """A hook's command expects the tool call in a variable such as `$TOOL_INPUT`.

    Claude Code sets none. The call arrives as JSON on standard input, so the hook examines an empty string.
    """
    for launch, clients in owner.launches:
        command = launch.handler["command"].text or ""
        if launch.event and (match := _UNSET.search(command)) and f"{match[1]}=" not in command:
            effects = [Effect(client.id, "leaves it empty", harmful=False) for client in clients]
            span = _command_span(launch)
            yield Problem(
                f"`${match[1]}` is never set",
                span.find(match[0]) or span,
                "Read `tool_name` and `tool_input` from standard input.",
                effects,
            )
