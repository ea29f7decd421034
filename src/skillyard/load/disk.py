"""Bounded, read-once access to files."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path

from skillyard.model.document import Document, Obstacle, Unread

MAX_FILE_BYTES = 4 * 1024 * 1024
_SPECIAL_FILES = {stat.S_IFIFO: "a FIFO", stat.S_IFDIR: "a folder", stat.S_IFSOCK: "a socket"}


def is_within(path: str | Path, folder: str | Path) -> bool:
    """Whether `path` is `folder` or lies below it, by name alone."""
    path, folder = str(path), str(folder)
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def normalized(path: str | Path) -> Path:
    """An absolute path without `..`. Links stay, because clients name a skill after its link."""
    return Path(os.path.abspath(path))


def is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link loop
        return False


def explain(error: OSError, path: str | Path) -> Unread:
    if error.errno == errno.ELOOP:
        return Unread(Obstacle.UNREADABLE, "is a symbolic link that loops")
    if error.errno in (errno.ENOENT, errno.ENOTDIR):
        if os.path.islink(path):
            return Unread(Obstacle.UNREADABLE, f"is a broken symbolic link to {os.readlink(path)}")
        return Unread(Obstacle.MISSING, "does not exist")
    return Unread(Obstacle.UNREADABLE, f"cannot be read: {(error.strerror or str(error)).lower()}")


class Disk:
    """The file system as one piece of work sees it.

    With `roots`, no content outside them is read, wherever links point. `pending` holds content that
    stands in for files, so that fixes can be tried before they are written.
    """

    def __init__(
        self,
        roots: Iterable[Path] | None = None,
        pending: Mapping[Path, bytes] | None = None,
        max_bytes: int = MAX_FILE_BYTES,
    ) -> None:
        self._max_bytes = max_bytes
        self._roots = None if roots is None else [os.path.realpath(root) for root in roots]
        self._pending = {os.path.realpath(path): data for path, data in (pending or {}).items()}
        self._documents: dict[Path, Document] = {}
        self._entries: dict[str, dict[str, os.DirEntry[str]]] = {}
        self._real_paths: dict[str, str] = {}

    def real_path(self, path: str | Path) -> str:
        """`os.path.realpath`, at the price of one `lstat` when the parent is already known."""
        path = str(path)
        if (real := self._real_paths.get(path)) is None:
            parent, name = os.path.split(path)
            if parent not in self._real_paths:
                self._real_paths[parent] = os.path.realpath(parent)
            real = os.path.join(self._real_paths[parent], name)
            real = self._real_paths[path] = os.path.realpath(real) if os.path.islink(real) else real
        return real

    def covers(self, path: str | Path) -> bool:
        if self._roots is None:
            return True
        real = self.real_path(path)
        return any(is_within(real, root) for root in self._roots)

    def entries(self, folder: str | Path) -> Mapping[str, os.DirEntry[str]]:
        """A folder's entries by exact name, so that results do not depend on the file system's case rules."""
        folder = str(folder)
        if (entries := self._entries.get(folder)) is None:
            try:
                with os.scandir(folder) as found:
                    entries = {entry.name: entry for entry in found}
            except (OSError, ValueError):
                entries = {}
            self._entries[folder] = entries
        return entries

    def read(self, path: Path, *, keep: bool = True) -> Document:
        if (document := self._documents.get(path)) is None:
            content = self._content(path)
            document = Document(path, unread=content) if isinstance(content, Unread) else Document(path, content)
            if keep:
                self._documents[path] = document
        return document

    def _content(self, path: Path) -> bytes | Unread:
        if self._pending and (data := self._pending.get(self.real_path(path))) is not None:
            return data
        try:
            status = os.stat(path)
            if not self.covers(path):
                return Unread(Obstacle.OUTSIDE, f"leads to {self.real_path(path)}, outside the paths given")
            if not stat.S_ISREG(status.st_mode):
                kind = _SPECIAL_FILES.get(stat.S_IFMT(status.st_mode), "a device")
                return Unread(Obstacle.UNREADABLE, f"is {kind}, not a regular file")
            if status.st_size > self._max_bytes:
                limit = f"{self._max_bytes >> 20} MiB"
                return Unread(Obstacle.TOO_LARGE, f"is too large: {status.st_size:,} bytes, and the limit is {limit}")
            with open(path, "rb") as file:
                return file.read(status.st_size)
        except OSError as error:
            return explain(error, path)
        except ValueError:  # a NUL in a path that a manifest gave
            return Unread(Obstacle.MISSING, "does not exist")
