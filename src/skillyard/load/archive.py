"""Archives, read within limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from skillyard.model.document import Document, Obstacle, Unread
from skillyard.model.errors import SkillyardError
from skillyard.model.paths import display_path

MAX_UNPACKED_BYTES, MAX_ENTRIES, MAX_LEVELS = 256 * 1024 * 1024, 20_000, 3
MAX_MEMBER_BYTES = 32 * 1024 * 1024
_DAMAGED = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
)
_COMPRESSED: dict[bytes, Callable[[IO[bytes]], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


class ArchiveError(Exception):
    """The message completes "the archive ..."."""


@dataclass(slots=True)
class Allowance:
    """What all the archives of one subject may still unpack."""

    size: int = MAX_UNPACKED_BYTES
    entries: int = MAX_ENTRIES

    def spend(self, size: int, entries: int = 1) -> None:
        self.size, self.entries = self.size - size, self.entries - entries
        if self.size < 0 or self.entries < 0:
            raise ArchiveError("unpacks to more than " + ("256 MiB" if self.size < 0 else f"{MAX_ENTRIES:,} entries"))


def is_archive(data: bytes) -> bool:
    """A zip counts wherever it ends a file, since that is how one is hidden behind a picture."""
    is_zip = b"PK\x05\x06" in data[-66_000:] and zipfile.is_zipfile(io.BytesIO(data))
    return is_zip or data[257:262] == b"ustar" or (data.startswith(tuple(_COMPRESSED)) and b"\0" in data[:4096])


def members(archive: Document, allowance: Allowance) -> Iterator[Document]:
    """The entries, in memory, under paths that go on from the archive's."""
    data = io.BytesIO(archive.data)
    try:
        if opener := next((opener for magic, opener in _COMPRESSED.items() if archive.data.startswith(magic)), None):
            with opener(data) as stream:
                is_tar = stream.read(262)[257:] == b"ustar"
                stream.seek(0)
                yield from (
                    _of_tar(archive.path, stream, allowance)
                    if is_tar
                    else [_read(archive.path / archive.path.stem, stream, allowance)]
                )
        elif archive.data[257:262] == b"ustar":
            yield from _of_tar(archive.path, data, allowance)
        else:
            yield from _of_zip(archive.path, zipfile.ZipFile(data), allowance)
    except _DAMAGED as error:
        raise ArchiveError(f"cannot be unpacked: {error}") from None


def _of_zip(path: Path, archive: zipfile.ZipFile, allowance: Allowance) -> Iterator[Document]:
    _check_entries(archive, Allowance(allowance.size, allowance.entries))
    for entry in (entry for entry in archive.infolist() if not entry.is_dir()):
        with archive.open(entry) as stream:
            member = _read(path / entry.filename, stream, allowance)
        yield _link(member.path, member.text) if stat.S_ISLNK(entry.external_attr >> 16) else member


def _of_tar(path: Path, stream: IO[bytes] | io.BufferedIOBase, allowance: Allowance) -> Iterator[Document]:
    with tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            _check_name(entry.name)
            allowance.spend(entry.size)
            if entry.issym() or entry.islnk():
                yield _link(path / entry.name, entry.linkname)
            elif content := archive.extractfile(entry):
                yield _read(path / entry.name, content, Allowance())


def _read(path: Path, stream: IO[bytes] | io.BufferedIOBase, allowance: Allowance) -> Document:
    data = stream.read(MAX_MEMBER_BYTES + 1)
    allowance.spend(len(data))
    is_whole = len(data) <= MAX_MEMBER_BYTES
    return (
        Document(path, data)
        if is_whole
        else Document(path, unread=Unread(Obstacle.TOO_LARGE, "is too large: over 32 MiB"))
    )


def _link(path: Path, target: str) -> Document:
    return Document(path, unread=Unread(Obstacle.OUTSIDE, f"is a symbolic link to {target[:200]}"))


def _check_name(name: str) -> None:
    if name.startswith(("/", "\\")) or ".." in PurePosixPath(name.replace("\\", "/")).parts or name[1:2] == ":":
        raise ArchiveError(f"has an entry that leaves it: {name}")


def _check_entries(archive: zipfile.ZipFile, allowance: Allowance) -> None:
    for entry in archive.infolist():
        _check_name(entry.filename)
        allowance.spend(entry.file_size)
        if entry.flag_bits & 1:
            raise ArchiveError("is encrypted")


def unpack(path: Path, folder: Path) -> None:
    """Unpack a zip, or refuse it before anything is written."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_entries(archive, Allowance())
            files = [entry for entry in archive.infolist() if not entry.is_dir()]
            if len({PurePosixPath(entry.filename) for entry in files}) < len(files):
                raise ArchiveError("has two entries of one name, and programs differ on which they take")
            for entry in files:
                archive.extract(entry, folder)
            # Links come last, so that nothing is written through one.
            for entry in (entry for entry in files if stat.S_ISLNK(entry.external_attr >> 16)):
                link = folder / entry.filename
                target = link.read_text(errors="replace")
                link.unlink()
                link.symlink_to(target)
    except (ArchiveError, *_DAMAGED) as error:
        reason = error if isinstance(error, ArchiveError) else f"cannot be unpacked: {error}"
        raise SkillyardError(f"{display_path(path)} {reason}") from None


@dataclass(frozen=True, slots=True)
class Entry:
    name: str
    data: bytes
    """For a symbolic link, its target."""
    mode: int


def entries(data: bytes) -> list[Entry]:
    """The files and links of a zip or a tar, with their modes. Nothing is returned of one that has a bad entry."""
    try:
        if opener := next((opener for magic, opener in _COMPRESSED.items() if data.startswith(magic)), None):
            return list(_tar_entries(opener(io.BytesIO(data))))
        if data[257:262] == b"ustar":
            return list(_tar_entries(io.BytesIO(data)))
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_entries(archive, Allowance())
        files = (each for each in archive.infolist() if not each.filename.endswith(("/", "\\")))
        return [Entry(_zip_name(each), archive.read(each), each.external_attr >> 16) for each in files]
    except _DAMAGED as error:
        raise ArchiveError(f"cannot be unpacked: {error}") from None


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without saying so, and PowerShell writes backslashes."""
    try:
        name = entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
    except UnicodeError:
        raise ArchiveError(f"has a file name that is not UTF-8: {entry.filename}") from None
    return name.replace("\\", "/")


def _tar_entries(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[Entry]:
    allowance = Allowance()
    with tarfile.open(fileobj=stream, mode="r|", encoding="utf-8") as archive:
        for entry in archive:
            _check_name(entry.name)
            allowance.spend(entry.size)
            if entry.issym() or entry.islnk():
                # A hard link names its target from the archive's root.
                up = "../" * (len(PurePosixPath(entry.name).parts) - 1) * entry.islnk()
                yield Entry(entry.name, (up + entry.linkname).encode(errors="replace"), stat.S_IFLNK)
            elif content := archive.extractfile(entry):
                yield Entry(entry.name, content.read(), entry.mode)
            elif not entry.isdir():
                raise ArchiveError(f"has an entry that is a device or a FIFO: {entry.name}")
