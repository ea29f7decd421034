"""Git repositories, read from a bare cache. With no checkout, no hook, filter or line-ending conversion can act."""

from __future__ import annotations

import io
import os
import re
import subprocess
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from filelock import FileLock

from skillyard.install.source import PROTOCOLS, Secret
from skillyard.load.archive import Entry
from skillyard.model.errors import SkillyardError

MAX_TREE_BYTES, MAX_TREE_FILES = 1024**3, 200_000
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
    "fetch.recurseSubmodules": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
# Git sets these for a hook, from which `sync` may well be run. They would point us at the user's repository.
_OF_ANOTHER_REPOSITORY = re.compile(r"GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|SHALLOW_FILE|.*OBJECT.*)")


class Repository:
    def __init__(self, url: str, cache: Path, env: Mapping[str, str], secret: Secret) -> None:
        self._url = url
        self._folder = cache / sha256(os.fsencode(url)).hexdigest()[:32]
        self._env = {name: value for name, value in env.items() if not _OF_ANOTHER_REPOSITORY.fullmatch(name)}
        self._env |= {**_NO_PROMPTS, "GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS), "GIT_NO_REPLACE_OBJECTS": "1"}
        settings = dict(_SETTINGS)
        if secret.authorization and url.startswith("http"):
            settings[f"http.{url}.extraHeader"] = f"Authorization: {secret.authorization}"
        # Through the environment, since other users can read a command line.
        for number, (key, value) in enumerate(settings.items(), int(env.get("GIT_CONFIG_COUNT") or 0)):
            self._env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
            self._env["GIT_CONFIG_COUNT"] = str(number + 1)
        self._folder.mkdir(parents=True, exist_ok=True)

    def resolve(self, ref: str) -> tuple[str, bool]:
        """The commit that `ref` names now, and whether `ref` is a tag."""
        if re.fullmatch("[0-9a-fA-F]{40}", ref):
            return self.obtain(ref.lower()), False
        with self._opened():
            lines = self._git("ls-remote", "--", self._url, ref or "HEAD").decode(errors="replace").splitlines()
            offered = {line.partition("\t")[2] for line in lines}
            names = (ref or "HEAD", f"refs/tags/{ref}", f"refs/heads/{ref}")
            if name := next(filter(offered.__contains__, names), None):
                # A plain HTTP server cannot make a shallow copy.
                if not self._tries("fetch", "--no-tags", "--depth=1", "--", self._url, f"+{name}:refs/fetched"):
                    self._git("fetch", "--no-tags", "--", self._url, f"+{name}:refs/fetched")
                return self._keep("refs/fetched"), name.startswith("refs/tags/")
        if re.fullmatch("[0-9a-fA-F]{7,}", ref):
            return self.obtain(ref.lower()), False
        raise SkillyardError(f"{self._url} has no branch or tag named {ref}" if ref else f"{self._url} has no HEAD")

    def obtain(self, commit: str) -> str:
        """Bring a commit into the cache, unless it is there. Returns its full name."""
        with self._opened():
            if self._tries("rev-parse", "--verify", f"refs/kept/{commit}"):
                return commit
            if not self._tries("fetch", "--no-tags", "--depth=1", "--", self._url, commit):
                whole = ["--unshallow"] * (self._folder / "shallow").exists()
                self._git("fetch", *whole, "--", self._url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            if not self._tries("cat-file", "-e", f"{commit}^{{commit}}"):
                raise SkillyardError(f"{self._url} has no commit {commit}")
            return self._keep(commit)

    def entries(self, commit: str) -> list[Entry]:
        """Every file, link and submodule of a commit that is in the cache."""
        rows = [row.split(b"\t", 1) for row in self._git("ls-tree", "-r", "-l", "-z", commit).split(b"\0") if row]
        listed = [(name, *fields.split()) for fields, name in rows]
        blobs = [(key, int(size)) for _, _, kind, key, size in listed if kind == b"blob"]
        if len(listed) > MAX_TREE_FILES or sum(size for _, size in blobs) > MAX_TREE_BYTES:
            raise SkillyardError(f"{self._url} is too large: over 1 GiB or {MAX_TREE_FILES:,} files")
        sizes, contents = dict(blobs), {}
        stream = io.BytesIO(self._git("cat-file", "--batch", data=b"".join(key + b"\n" for key in sizes)))
        for key, size in sizes.items():
            stream.readline()
            contents[key] = stream.read(size)
            stream.read(1)
        return [
            Entry(name.decode(errors="surrogateescape"), contents.get(key, b""), int(mode, 8))
            for name, mode, _, key, _ in listed
        ]

    def _keep(self, name: str) -> str:
        commit = self._git("rev-parse", "--verify", f"{name}^{{commit}}").decode().strip()
        self._git("update-ref", f"refs/kept/{commit}", commit)
        return commit

    def _opened(self) -> FileLock:
        lock = FileLock(self._folder.with_suffix(".lock"))
        with lock:
            for stale in (*self._folder.glob("*.lock"), *self._folder.glob("refs/**/*.lock")):
                stale.unlink()  # of a git that was killed
            self._git("init", "--bare", "--template=")
        return lock

    def _tries(self, *arguments: str) -> bool:
        return not self._run(arguments).returncode

    def _git(self, *arguments: str, data: bytes = b"") -> bytes:
        done = self._run(arguments, data)
        if done.returncode:
            # The user's own `insteadOf` may have put credentials into the URL that git complains of.
            complaint = re.sub(r"(?<=://)[^/\s]*@", "", done.stderr.decode(errors="replace")).strip()
            raise SkillyardError(f"git cannot read {self._url}:\n{complaint[-1000:]}")
        return done.stdout

    def _run(self, arguments: tuple[str, ...], data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = ["git", f"--git-dir={self._folder}", *arguments]
        try:
            # A session of its own leaves ssh no terminal to ask on.
            return subprocess.run(
                command, input=data, env=self._env, capture_output=True, start_new_session=True, check=False
            )
        except FileNotFoundError:
            raise SkillyardError("this source needs the `git` program, which is not on the PATH") from None
