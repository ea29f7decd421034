"""Commands, confined by bubblewrap on Linux and by sandbox-runtime elsewhere."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct

from skillyard.model.errors import SkillyardError
from skillyard.runtime.environment import search_path
from skillyard.runtime.processes import Exit, run_process
from skillyard.runtime.workspace import Workspace

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_ETC = """
    alternatives fonts group hosts ld.so.cache libreoffice localtime mime.types nsswitch.conf passwd pki/ca-trust
    pki/tls/certs resolv.conf ssl/certs ssl/openssl.cnf
"""
# sandbox-runtime takes a list of what to hide, so everything at the top but these is hidden.
_SHOWN = frozenset(
    {"/etc", "/dev", "/proc", "/sys", "/nix", "/opt", "/System", "/Library", "/private", "/var", *_SYSTEM}
)
_HIDDEN = ("/private/tmp", "/private/var/folders", "/var/tmp")
_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/opt/homebrew/bin")
_UNCONFINED = "or pass --no-sandbox to run commands with your own rights"


class SandboxOptions(Struct, frozen=True, kw_only=True):
    enabled: bool = True
    network: bool = False
    hosts: tuple[str, ...] = ()
    """The network, for these hosts alone."""
    python: str = ""
    """An interpreter, whose packages come with it."""
    mounts: tuple[str, ...] = ()
    """More folders to read."""


def find_sandbox(options: SandboxOptions, env: Mapping[str, str]) -> str | None:
    """The program that confines commands. None only when the person has gone without."""
    if not options.enabled:
        return None
    path = search_path(env)
    if sys.platform == "linux" and not options.hosts:
        if not (program := shutil.which("bwrap", path=path)):
            raise SkillyardError(f"there is no sandbox; install bubblewrap (apt install bubblewrap), {_UNCONFINED}")
        if fault := _bubblewrap_fault(program):
            raise SkillyardError(f"bubblewrap does not work here ({fault}); allow it user namespaces, {_UNCONFINED}")
        return program
    if options.network:
        raise SkillyardError("sandbox-runtime opens the network host by host; use --network-host in place of --network")
    if not (program := shutil.which("srt", path=path)):
        raise SkillyardError(f"there is no sandbox; run `npm install -g @anthropic-ai/sandbox-runtime`, {_UNCONFINED}")
    return program


@cache
def _bubblewrap_fault(program: str) -> str:
    probe = subprocess.run([*_bubblewrap(program), "/bin/sh", "-c", ":"], env={}, capture_output=True, check=False)
    return (probe.stderr.decode(errors="replace").strip() or "it failed") if probe.returncode else ""


def _bubblewrap(program: str) -> list[str]:
    argv = [program, "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    for path in (*_SYSTEM, *(f"/etc/{name}" for name in _ETC.split())):
        argv += ["--ro-bind-try", path, path]
    return [*argv, "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]


@cache
def python_folders(python: str) -> tuple[Path, ...]:
    """Where the interpreter lies, and then all else that it needs."""
    if not python:
        return ()
    program = str(Path(python, "bin/python")) if os.path.isdir(python) else python
    where = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')"
    try:
        found = subprocess.run([program, "-I", "-c", where], env={}, capture_output=True, check=True, timeout=30)
        executable, *prefixes = map(Path, os.fsdecode(found.stdout).splitlines())
    except (OSError, ValueError, subprocess.SubprocessError):
        raise SkillyardError(f"{python} is neither a Python interpreter nor a virtual environment") from None
    return (executable.parent, *prefixes, *(each.resolve() for each in prefixes))


class Sandbox:
    def __init__(self, workspace: Workspace, options: SandboxOptions, env: Mapping[str, str]) -> None:
        self._workspace, self._options, self._env = workspace, options, env

    async def run(
        self, argv: Sequence[str], seconds: float, variables: Mapping[str, str] | None = None, stdin: str = ""
    ) -> Exit:
        """In the work folder. `out` has both streams."""
        program, workspace = self._program, self._workspace
        async with workspace.lock:
            with tempfile.TemporaryDirectory(prefix="skillyard-") as scratch, workspace.settings_kept() as undone:
                env = self._environment() | dict(variables or {})
                if program and Path(program).name == "bwrap":
                    argv, env = [*self._confined(program), "--", *argv], env | {"HOME": "/tmp"}
                elif program:
                    # sandbox-runtime needs the person's PATH for itself, so the command's own is set inside.
                    inner = shlex.join(["env", *(f"{name}={value}" for name, value in env.items()), *argv])
                    argv = [program, "--settings", self._settings(Path(scratch), program), "-c", inner]
                    env = {"PATH": search_path(self._env), "HOME": f"{scratch}/home"}
                else:
                    env |= {"HOME": scratch, "PATH": f"{env['PATH']}:{self._env.get('PATH', '')}".rstrip(":")}
                done = await run_process(argv, cwd=workspace.work, env=env, seconds=seconds, stdin=stdin, merged=True)
        return replace(done, status=done.status or 1, out="\n".join([done.out, *undone])) if undone else done

    @cached_property
    def _program(self) -> str | None:
        return find_sandbox(self._options, self._env)

    @property
    def _readable(self) -> list[Path]:
        extra = (*python_folders(self._options.python), *map(Path, self._options.mounts))
        return sorted({*self._workspace.readable, *extra} - {Path("/"), *map(Path, _SYSTEM)})

    def _environment(self) -> dict[str, str]:
        named = [folder / "bin" for folder in (*map(Path, self._options.mounts), *self._workspace.readable)]
        mounts = len(self._options.mounts)  # a plugin's programs come last, so that none stands in for the system's
        path = (*python_folders(self._options.python)[:1], *named[:mounts], *map(Path, _PATH), *named[mounts:])
        return {
            "PATH": ":".join(str(folder) for folder in path if folder.is_dir()),
            "LANG": "C.UTF-8",
            "PYTHONDONTWRITEBYTECODE": "1",
            "CLAUDE_PROJECT_DIR": str(self._workspace.work),
        }

    def _confined(self, program: str) -> list[str]:
        work = self._workspace.work
        protected = [path for path in self._workspace.protected if path.exists()]
        # A mount point cannot be renamed, so binding the folders above a protected one keeps it in its place.
        above = {folder for path in protected for folder in path.parents if folder.is_relative_to(work)}
        writable = {each for each in (work, *above) if not any(map(each.is_relative_to, protected))}
        modes = dict.fromkeys((*self._readable, *protected), "--ro-bind") | dict.fromkeys(writable, "--bind")
        binds = [word for path in sorted(modes) for word in (modes[path], str(path), str(path))]
        network = ["--share-net"] * self._options.network
        return [*_bubblewrap(program), *binds, "--remount-ro", "/", *network, "--chdir", str(work)]

    def _settings(self, scratch: Path, program: str) -> str:
        (home := scratch / "home").mkdir()
        work, tops = self._workspace.work, [path for path in Path("/").iterdir() if path.is_dir()]
        filesystem = {
            "denyRead": [*(top for top in tops if str(top) not in _SHOWN and not top.is_symlink()), *_HIDDEN],
            "allowRead": [work, home, *self._readable, Path(program).resolve().parents[1]],
            "allowWrite": [work, home],
            "denyWrite": [path for path in self._workspace.protected if path.exists()],
        }
        settings = {"network": {"allowedDomains": self._options.hosts, "deniedDomains": []}, "filesystem": filesystem}
        (file := scratch / "settings.json").write_text(json.dumps(settings, default=str), encoding="utf-8")
        return str(file)
