"""Child processes that keep to a time, say only so much, and leave nothing running."""

from __future__ import annotations

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_KEPT_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Exit:
    status: int | None
    """None after a time-out."""
    out: str
    err: str = ""


class _Collector(asyncio.SubprocessProtocol):
    """Keeps the beginning and the end of each stream."""

    def __init__(self) -> None:
        self.streams = {1: bytearray(), 2: bytearray()}
        self.exited, self.drained = asyncio.Event(), asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.streams[fd] += data
        del self.streams[fd][_KEPT_BYTES:-_KEPT_BYTES]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def run_process(
    argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], seconds: float, stdin: str = "", merged: bool = False
) -> Exit:
    """However it ends, its whole process group ends with it."""
    try:
        transport, collector = await asyncio.get_running_loop().subprocess_exec(
            _Collector,
            *argv,
            cwd=cwd,
            env=env,
            stderr=asyncio.subprocess.STDOUT if merged else asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error) if os.path.isdir(cwd) else f"the work folder {cwd} is gone"
        return Exit(127, f"cannot start {argv[0]}: {reason}" * merged, f"cannot start {argv[0]}: {reason}")
    try:
        if isinstance(pipe := transport.get_pipe_transport(0), asyncio.WriteTransport):
            pipe.write(stdin.encode(errors="replace"))
            pipe.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(collector.exited.wait(), seconds)
        status = transport.get_returncode()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(transport.get_pid(), signal.SIGKILL)
        with suppress(TimeoutError):  # a process that left the group may hold the pipes open
            await asyncio.wait_for(collector.drained.wait(), 1)
        transport.close()
    return Exit(status, *(stream.decode(errors="replace") for stream in collector.streams.values()))
