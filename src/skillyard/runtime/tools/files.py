"""Read, Write and Edit."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, TextIO

from msgspec import Meta

from skillyard.load.disk import MAX_FILE_BYTES
from skillyard.load.saving import replace_file
from skillyard.model.errors import SkillyardError
from skillyard.runtime.conversation import PAGE, Arguments, Conversation, Tool
from skillyard.runtime.rules import Access

Positive = Annotated[int, Meta(ge=1, le=10**9)]
Count = Annotated[int, Meta(ge=0, le=10**9)]
_NOT_TEXT = "is not UTF-8 text; convert or inspect it with a command"


def reading(tool: str, given: str, conversation: Conversation) -> Access:
    """A skill's own files are no secret."""
    workspace = conversation.run.workspace
    path = workspace.resolve(given)
    is_public = any(path.is_relative_to(root) for root in workspace.readable if not workspace.work.is_relative_to(root))
    return Access(tool, str(path), free=True, private=workspace.holds_private and not is_public)


def existing_file(path: Path, conversation: Conversation) -> Path:
    if path.is_dir():
        raise SkillyardError(f"{path} is a folder; list it with Glob")
    if path.is_file():
        return path
    if path.exists():
        raise SkillyardError(f"{path} is not a regular file")
    # The commonest slip: a skill's file looked for in the work folder.
    work = conversation.run.workspace.work
    folders = [each.entry.folder for each in conversation.active.values()] * path.is_relative_to(work)
    near = [folder / path.relative_to(work) for folder in folders]
    advice = next((f"did you mean {each}?" for each in near if each.is_file()), "find the file with Glob")
    raise SkillyardError(f"{path} does not exist; {advice}")


class ReadArguments(Arguments, frozen=True):
    file_path: str
    offset: Count = 1
    limit: Positive = 2000


class Read(Tool[ReadArguments]):
    name = "Read"
    description = "Reads a text file of the work folder or of a skill: `limit` lines, from line `offset`."
    arguments = ReadArguments
    is_parallel = True

    def access(self, arguments: ReadArguments, conversation: Conversation) -> Access:
        return reading(self.name, arguments.file_path, conversation)

    async def call(self, arguments: ReadArguments, conversation: Conversation, call_id: str) -> str:
        run = conversation.run
        async with run.workspace.lock:
            path = existing_file(run.workspace.resolve(arguments.file_path), conversation)
            try:
                with path.open(encoding="utf-8-sig") as file:
                    page = _page(file, max(arguments.offset, 1), arguments.limit)
            except UnicodeDecodeError:
                raise SkillyardError(f"{path} {_NOT_TEXT}") from None
        if "\0" in page:
            raise SkillyardError(f"{path} {_NOT_TEXT}")
        run.disclosed.update(entry for entry in run.catalog.entries.values() if entry.document.path == path)
        return page


def _lines(file: TextIO) -> Iterator[str]:
    while line := file.readline(PAGE // 2):
        is_cut, rest = False, line
        while not rest.endswith("\n") and (rest := file.readline(2**20)):
            is_cut = True
        yield line.removesuffix("\n") + " [… the line goes on]" * is_cut


def _page(file: TextIO, first: int, limit: int) -> str:
    shown: list[str] = []
    size = 0
    for number, line in enumerate(islice(_lines(file), first - 1, None), first):
        size += len(line) + 8
        if len(shown) == limit or size > PAGE:
            return "\n".join([*shown, f"[There is more; read on with offset={number}.]"])
        shown.append(f"{number}\t{line}")
    return "\n".join(shown) or ("[The file is empty.]" if first == 1 else f"[The file ends before line {first}.]")


class WriteArguments(Arguments, frozen=True):
    file_path: str
    content: str


class Write(Tool[WriteArguments]):
    name = "Write"
    description = "Creates or replaces a file in the work folder."
    arguments = WriteArguments

    def access(self, arguments: WriteArguments, conversation: Conversation) -> Access:
        path = conversation.run.workspace.resolve_to_write(arguments.file_path)
        return Access(self.name, str(path), shown=arguments.content)

    async def call(self, arguments: WriteArguments, conversation: Conversation, call_id: str) -> str:
        async with conversation.run.workspace.lock:
            path = conversation.run.workspace.resolve_to_write(arguments.file_path)
            replace_file(existing_file(path, conversation) if path.exists() else path, arguments.content.encode())
        return f"Wrote {path}."


class EditArguments(Arguments, frozen=True):
    file_path: str
    old_string: Annotated[str, Meta(min_length=1)]
    new_string: str
    replace_all: bool = False


class Edit(Tool[EditArguments]):
    name = "Edit"
    description = "Replaces exact text in a file. `old_string` must occur once, unless `replace_all` is set."
    arguments = EditArguments

    def access(self, arguments: EditArguments, conversation: Conversation) -> Access:
        workspace = conversation.run.workspace
        shown = f"{arguments.old_string}\n[becomes]\n{arguments.new_string}"
        path = workspace.resolve_to_write(arguments.file_path)
        return Access(self.name, str(path), private=workspace.holds_private, shown=shown)

    async def call(self, arguments: EditArguments, conversation: Conversation, call_id: str) -> str:
        async with conversation.run.workspace.lock:
            path = existing_file(conversation.run.workspace.resolve_to_write(arguments.file_path), conversation)
            if path.stat().st_size > MAX_FILE_BYTES:
                raise SkillyardError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB; edit it with a command")
            try:
                text = path.read_bytes().decode()
            except UnicodeDecodeError:
                raise SkillyardError(f"{path} {_NOT_TEXT}") from None
            old, new = arguments.old_string, arguments.new_string
            # Read shows no carriage returns.
            if "\r\n" in text and (old not in text or text.count("\r\n") == text.count("\n")):
                old, new = (each.replace("\r\n", "\n").replace("\n", "\r\n") for each in (old, new))
            if not (count := text.count(old)):
                raise SkillyardError(f"`old_string` is not in {path}; Read the file, and copy it without line numbers")
            if count > 1 and not arguments.replace_all:
                raise SkillyardError(f"`old_string` occurs {count} times; add text around it, or set `replace_all`")
            replace_file(path, text.replace(old, new).encode())
        return f"Replaced {count} in {path}."
