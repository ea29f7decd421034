"""Time `skillyard check` against agnix on one tree, in turns. Without CORPUS, the tree is 1,000 generated skills."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import click

from conformance.scene import write_files

MAX_RATIO = 3.0
MAX_MEGABYTES = 200
_RUNS = 7
_SECTION = (
    "## Step\n\nRead [the notes](references/notes.md), then tidy the table. 표를 정리합니다.\n\n```sh\nls\n```\n\n"
)


def measure(command: Sequence[str | Path], tree: Path) -> tuple[float, float]:
    """Wall seconds and peak megabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=tree, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        raise click.ClickException(f"{command[0]} ended with status {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def generate(folder: Path) -> Path:
    for number in range(1000):
        name = f"skill-{number}"
        text = f"---\nname: {name}\ndescription: Tidies table {number}. Use when it is messy.\n---\n{_SECTION * 60}"
        write_files(folder / f"set-{number // 20}/skills/{name}", {"SKILL.md": text, "references/notes.md": "Notes.\n"})
    return folder


@click.command(help=__doc__)
@click.argument("corpus", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(corpus: Path | None) -> None:
    programs = Path(sys.executable).parent
    commands = {"skillyard": [programs / "skillyard", "check", "."], "agnix": [programs / "agnix", "."]}
    with tempfile.TemporaryDirectory() as scratch:
        tree = corpus or generate(Path(scratch))
        # The first round only warms the file cache.
        rounds = [{name: measure(each, tree) for name, each in commands.items()} for _ in range(_RUNS + 1)][1:]
    seconds = {name: statistics.median(run[name][0] for run in rounds) for name in commands}
    peak = {name: max(run[name][1] for run in rounds) for name in commands}
    for name in commands:
        print(f"{name:10} {seconds[name]:5.2f} s  {peak[name]:4.0f} MB")
    ratio = seconds["skillyard"] / seconds["agnix"]
    print(f"ratio {ratio:.2f} (median of {_RUNS}); the limits are {MAX_RATIO} and {MAX_MEGABYTES} MB")
    sys.exit(ratio > MAX_RATIO or peak["skillyard"] >= MAX_MEGABYTES)


if __name__ == "__main__":
    main()
