"""An agent works in a copy of the working folder, so that only what it may change comes back.

    async with copies.lend(folder) as copy:
        await agent.run(Task(work=copy.folder, ...))
        changes = await copy.collect(Scope(write=("docs/**",)), store)
    applied = apply(changes, folder)  # at once, or when a gate has passed

`changes.refused` and `applied.conflicts` say what did not come back.
"""

from __future__ import annotations

import asyncio
import os
import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import TypeVar

from skillyard.agents.changes import Change, Changes, Refusal, Scope, is_direct, put, sha256
from skillyard.agents.original import MAX_BYTES, MAX_FILES, Original
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path

_BY_PRODUCTS = frozenset({"__pycache__", "node_modules", ".pytest_cache", ".mypy_cache", ".ruff_cache"})

T = TypeVar("T")
_Stamp = tuple[int, ...]


class Copies:
    """A copy is lent again once it is back, and only what differs is then copied. That keeps a large map cheap."""

    def __init__(self) -> None:
        self._idle: dict[bool, list[Copy]] = {False: [], True: []}  # a narrow view would empty a whole copy

    @asynccontextmanager
    async def lend(self, source: Path, only: Sequence[str] = (), also: Sequence[str] = ()) -> AsyncIterator[Copy]:
        """With `only`, just the files that match those patterns. `also` names paths to show though git ignores them."""
        idle = self._idle[bool(only)]
        copy = idle.pop() if idle else Copy()
        try:
            await _in_thread(lambda: copy.refresh(source.resolve(), only, also))
            yield copy
        except BaseException:
            copy.discard()
            raise
        idle.append(copy)

    def close(self) -> None:
        for idle in self._idle.values():
            while idle:
                idle.pop().discard()


class Copy:
    def __init__(self) -> None:
        # Outside the project, whose settings a client would otherwise find above it.
        self._scratch = tempfile.TemporaryDirectory(prefix="skillyard-", ignore_cleanup_errors=True)
        self.folder = Path(self._scratch.name).resolve() / "work"
        self._original = Original(self.folder)
        self._stamps: dict[str, tuple[_Stamp, _Stamp]] = {}  # of the original, and of its copy
        self._before: dict[str, str | None] = {}
        self._made = 0

    def discard(self) -> None:
        self._scratch.cleanup()

    def refresh(self, source: Path, only: Sequence[str], also: Sequence[str]) -> None:
        self._made, self._original = time.time_ns(), Original(source)
        with _copying():
            wanted = self._original.files(only, also)
            try:
                self._prune(wanted)
            except OSError:  # the last agent took permissions away
                self.discard()
                self._scratch = tempfile.TemporaryDirectory(prefix="skillyard-", ignore_cleanup_errors=True)
                self.folder = Path(self._scratch.name).resolve() / "work"
                self._prune(wanted)
            for path in wanted.keys() - self._stamps.keys():
                self._fetch(path, wanted[path])

    def lay_over(self, changes: Changes) -> None:
        """Go on from changes that still wait. `collect` then returns those too."""
        with _copying():
            for change in changes.files:
                if is_direct(self.folder, change.path):
                    put(change, changes.store, self.folder / change.path)
                    self._stamps[change.path], self._before[change.path] = ((), ()), change.before

    def link_the_rest(self) -> None:
        """For the person's own command, which may need `.git` or `node_modules`. Never for an agent."""
        with _copying():
            for path in self._original.left_out:
                link = self.folder / path
                if (
                    is_direct(self.folder, path)
                    and not link.exists()
                    and link.name not in (".skillyard", "__pycache__")
                ):
                    link.parent.mkdir(parents=True, exist_ok=True)
                    link.symlink_to(self._original.folder / path)

    async def collect(self, scope: Scope, store: Path) -> Changes:
        """The contents go into `store`, which any number of agents may share."""
        return await _in_thread(lambda: self._collect(scope, store))

    def _collect(self, scope: Scope, store: Path) -> Changes:
        files, refused, room = list[Change](), list[Refusal](), MAX_BYTES
        with _copying():
            found = {
                path: status for path, status in _walk(self.folder, _BY_PRODUCTS) if not stat.S_ISDIR(status.st_mode)
            }
            for path in sorted(found.keys() | self._stamps.keys()):
                status = found.get(path)
                if status and path in self._stamps and _stamp(status) == self._stamps[path][1]:
                    continue
                if status and not stat.S_ISREG(status.st_mode):
                    refused.append(Refusal(path, "is not a regular file"))
                elif (change := self._change(path, status)) is None:
                    continue
                elif reason := "is protected" if self._original.is_installed(path) else scope.objection(path):
                    refused.append(Refusal(path, reason))
                elif (room := room - (status.st_size if status else 0)) < 0 or len(files) >= MAX_FILES:
                    raise SkillyardError(f"the agent changed over {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB")
                else:
                    files.append(change)
                    _keep(self.folder / path, store, change.after)
        return Changes(str(store), tuple(files), tuple(refused))

    def _change(self, path: str, status: os.stat_result | None) -> Change | None:
        before = self._before[path] if path in self._stamps else self._unseen(path)
        after = sha256(self.folder / path) if status else None
        is_executable = bool(status and status.st_mode & stat.S_IXUSR)
        if before == after and is_executable == os.access(self._original.folder / path, os.X_OK):
            return None
        return Change(path, before, after, is_executable)

    def _unseen(self, path: str) -> str | None:
        """A file that was left out of the copy, such as an ignored output of last time, is no parallel writer's."""
        file = self._original.folder / path
        is_older = is_direct(self._original.folder, path) and file.is_file() and file.stat().st_ctime_ns < self._made
        return sha256(file) if is_older else None

    def _prune(self, wanted: dict[str, os.stat_result]) -> None:
        self.folder.mkdir(exist_ok=True)
        kept = {}
        for path, status in reversed(list(_walk(self.folder))):  # a folder after its files
            if stat.S_ISDIR(status.st_mode):
                if not os.listdir(self.folder / path):
                    os.rmdir(self.folder / path)
            elif path in wanted and self._stamps.get(path) == (_stamp(wanted[path]), _stamp(status)):
                kept[path] = self._stamps[path]
            else:
                os.unlink(self.folder / path)
        self._stamps = kept

    def _fetch(self, path: str, status: os.stat_result) -> None:
        source, target = self._original.folder / path, self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(status.st_mode):
            target.symlink_to(os.path.relpath(os.path.realpath(source), source.parent))
            self._before[path] = None
        else:
            try:
                shutil.copy2(source, target)  # with its old time, so that even an edit within one tick shows
            except (FileNotFoundError, PermissionError):  # deleted meanwhile, or not for this user to read
                return
            self._before[path] = sha256(target)
        self._stamps[path] = (_stamp(status), _stamp(target.lstat()))


def _walk(root: Path, skipped: frozenset[str] = frozenset()) -> Iterator[tuple[str, os.stat_result]]:
    pending = [""] * (not root.is_symlink())
    while pending:
        prefix = pending.pop()
        with os.scandir(root / prefix) as entries:
            for entry in entries:
                if entry.name not in skipped:
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)
                    pending += [f"{prefix}{entry.name}/"] * entry.is_dir(follow_symlinks=False)


def _stamp(status: os.stat_result) -> _Stamp:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _keep(file: Path, store: Path, name: str | None) -> None:
    if name:
        store.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(file, store / f"{name}.{secrets.token_hex(4)}")).replace(store / name)


@contextmanager
def _copying() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkillyardError(f"cannot copy {display_path(error.filename or '.')}: {error.strerror}") from None


async def _in_thread(work: Callable[[], T]) -> T:
    """Even when cancelled, it returns only once the thread has let go of the folder."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
