"""Time `skillyard audit` against cisco-ai-skill-scanner on the skills of one tree, one after the other."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

import click

from bench.speed import measure

MIN_RATIO = 20
MAX_MEGABYTES = 300


def copy_skills(tree: Path, folder: Path) -> None:
    """Only the skills, since the peer reads nothing else."""
    for number, file in enumerate(sorted(tree.rglob("SKILL.md"))):
        shutil.copytree(file.parent, folder / str(number) / file.parent.name, symlinks=True)


@click.command(help=__doc__)
@click.argument("tree", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("scanner", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def main(tree: Path, scanner: Path) -> None:
    ours = [Path(sys.executable).parent / "skillyard", "audit", ".", "--format", "json"]
    with tempfile.TemporaryDirectory() as scratch:
        copy_skills(tree, Path(scratch))
        seconds, peak = sorted(measure(ours, Path(scratch)) for _ in range(3))[1]
        theirs = measure([scanner, "scan-all", ".", "--recursive", "--format", "json"], Path(scratch))
    print(f"skillyard {seconds:6.1f} s {peak:4.0f} MB\nthe peer  {theirs[0]:6.1f} s {theirs[1]:4.0f} MB")
    print(f"ratio {theirs[0] / seconds:.1f}; the limits are {MIN_RATIO} and {MAX_MEGABYTES} MB")
    sys.exit(theirs[0] < MIN_RATIO * seconds or peak >= MAX_MEGABYTES)


if __name__ == "__main__":
    main()
