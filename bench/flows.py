"""Time `skillyard flow run` against a loopback model: eight steps beside one, and maps of growing size."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from typing import NamedTuple

from tests.flowing import agent, write_flow
from tests.model_server import ModelServer, Turn

MOST_RATIO = 1.5


class Seconds(NamedTuple):
    command: float
    step: float
    processor: float


def timed(step: dict[str, object], delay: float, calls: int) -> Seconds:
    command = [sys.executable, "-m", "skillyard", "flow", "run", "flow.yaml", "--model=compat:m", "--format=json"]
    with (
        tempfile.TemporaryDirectory() as work,
        chdir(work),
        ModelServer(lambda _: Turn("Done.", delay=delay)) as server,
    ):
        write_flow(step)
        env, began, before = {"HOME": work, "PATH": os.defpath, **server.env}, time.perf_counter(), os.times()
        done = subprocess.run(command, env=env, capture_output=True, check=True)
        seconds, used = time.perf_counter() - began, sum(os.times()[2:4]) - sum(before[2:4])
    assert len(server.requests) == calls
    return Seconds(seconds, json.loads(done.stdout)["steps"][0]["seconds"], used)


def sections(count: int) -> Seconds:
    return timed({"id": "all", "parallel": [agent(f"s{n}", "Go.") for n in range(count)]}, 2, count)


def mapped(count: int) -> Seconds:
    return timed({"id": "all", "for_each": {"in": [*range(count)], "steps": [agent("one", "{{ item }}")]}}, 0, count)


def main() -> None:
    one, eight = sections(1), sections(8)
    for name, alone, together in zip(Seconds._fields, one, eight, strict=True):
        print(f"{name}: one section {alone:.2f} s, eight {together:.2f} s, {together / alone:.2f} times")
    # By processor time beyond the start, which other work on the machine disturbs least.
    start, each = mapped(1).processor, []
    for count in (250, 1000):
        taken = mapped(count)
        each.append((taken.processor - start) / (count - 1))
        print(f"a map of {count:,}: {taken.command:.1f} s, and {each[-1] * 1000:.1f} ms of processor time an item")
    sys.exit(eight.step > MOST_RATIO * one.step or each[-1] > MOST_RATIO * each[0])


if __name__ == "__main__":
    main()
