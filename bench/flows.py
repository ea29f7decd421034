"""Time `skillyard flow run` against a loopback model: eight steps beside one, and maps of growing size."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from statistics import median

from tests.flowing import agent, write_flow
from tests.model_server import ModelServer, Turn

MOST_RATIO = 1.5


def timed(step: dict[str, object], delay: float, calls: int) -> tuple[float, float]:
    """The seconds of the whole command and of the step, each the median of three runs."""
    runs = []
    for _ in range(3):
        with (
            tempfile.TemporaryDirectory() as work,
            chdir(work),
            ModelServer(lambda _: Turn("Done.", delay=delay)) as server,
        ):
            write_flow(step)
            command = [
                sys.executable,
                "-m",
                "skillyard",
                "flow",
                "run",
                "flow.yaml",
                "--model=compat:m",
                "--format=json",
            ]
            env, began = {"HOME": work, "PATH": os.defpath, **server.env}, time.perf_counter()
            done = subprocess.run(command, env=env, capture_output=True, check=True)
            runs.append((time.perf_counter() - began, json.loads(done.stdout)["steps"][0]["seconds"]))
        assert len(server.requests) == calls
    return median(whole for whole, _ in runs), median(own for _, own in runs)


def sections(count: int) -> tuple[float, float]:
    return timed({"id": "all", "parallel": [agent(f"s{n}", "Go.") for n in range(count)]}, 2, count)


def mapped(count: int) -> tuple[float, float]:
    return timed({"id": "all", "for_each": {"in": [*range(count)], "steps": [agent("one", "{{ item }}")]}}, 0, count)


def main() -> None:
    one, eight = sections(1), sections(8)
    for name, alone, together in zip(("command", "step"), one, eight, strict=True):
        print(f"the {name}: one section {alone:.2f} s, eight {together:.2f} s, {together / alone:.2f} times")
    each = []
    for count in (250, 500, 1000):
        whole, own = mapped(count)
        each.append(own / count)
        print(f"a map of {count:,}: {whole:.1f} s in all, {each[-1] * 1000:.1f} ms an item")
    sys.exit(eight[1] > MOST_RATIO * one[1] or each[-1] > MOST_RATIO * each[0])


if __name__ == "__main__":
    main()
