"""Time `skillyard sync --frozen` against `apm install --frozen`, on 200 skills from a git server on loopback."""

from __future__ import annotations

import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import click

from conformance.isolation import isolate
from conformance.scene import write_files

SKILLS = 200
_SECTION = "## Step\n\nRead [the notes](references/notes.md), then run `scripts/tidy.py`. 표를 정리합니다.\n\n"
_CASES = ("a new machine", "a new clone", "nothing to do")


class _Git(BaseHTTPRequestHandler):
    """Git's smart protocol, over the repository in the working directory."""

    def do_GET(self) -> None:
        self._reply("advertisement", b"001e# service=git-upload-pack\n0000", ["--advertise-refs"], b"")

    def do_POST(self) -> None:
        self._reply("result", b"", [], self.rfile.read(int(self.headers["Content-Length"])))

    def _reply(self, kind: str, start: bytes, flags: list[str], request: bytes) -> None:
        command = ["git", "upload-pack", "--stateless-rpc", *flags, "."]
        reply = subprocess.run(command, input=request, capture_output=True, check=False).stdout
        self.send_response(200)
        self.send_header("Content-Type", f"application/x-git-upload-pack-{kind}")
        self.end_headers()
        self.wfile.write(start + reply)

    def log_message(self, *_: object) -> None:
        pass


def run(command: Sequence[str | Path], folder: Path, home: Path) -> tuple[float, float]:
    """Wall seconds and processor seconds."""
    home.mkdir(exist_ok=True)
    # The last variable keeps apm from asking GitHub for its own latest version.
    env = {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8", "APM_E2E_TESTS": "1"}
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode:
        raise click.ClickException(f"{command} failed:\n{(done.stdout + done.stderr).decode()[-2000:]}")
    return time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def publish(folder: Path) -> Path:
    for number in range(SKILLS):
        name = f"skill-{number}"
        text = f"---\nname: {name}\ndescription: Tidies table {number}. Use when it is messy.\n---\n{_SECTION * 40}"
        script = f"import csv, sys\n\nfor row in csv.reader(sys.stdin):\n    print(row[:{number}])\n"
        files = {"SKILL.md": text, "references/notes.md": f"Note {number}.\n" * 50, "scripts/tidy.py": script}
        write_files(folder / "skills" / name, files)
    for command in (["init"], ["add", "."], ["commit", "-m", "All"], ["tag", "v1.0.0"]):
        run(["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", *command], folder, folder.parent)
    return folder


def cases(command: Sequence[str | Path], project: Path, scratch: Path) -> list[tuple[float, float]]:
    figures = []
    for clone in (scratch / "first", scratch / "second", scratch / "second"):
        write_files(clone, {path.name: path.read_bytes() for path in project.iterdir() if path.is_file()})
        figures.append(run(command, clone, scratch / "home"))
        for folder in (".claude", ".agents"):
            if (found := len(list(clone.glob(f"{folder}/skills/*/scripts/tidy.py")))) != SKILLS:
                raise click.ClickException(f"{command[0]} put {found} skills into {folder}")
    shutil.rmtree(scratch)
    return figures


@click.command(help=__doc__)
@click.option("--apm", type=click.Path(exists=True, resolve_path=True), default=Path(sys.executable).with_name("apm"))
@click.option("--runs", default=1, help="Rounds, of which the median counts. One takes two minutes.")
def main(apm: str, runs: int) -> None:
    isolate()
    ours = Path(sys.executable).with_name("skillyard")
    with tempfile.TemporaryDirectory() as folder, ThreadingHTTPServer(("127.0.0.1", 0), _Git) as server:
        os.chdir(publish((root := Path(folder)) / "source"))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/acme/tables.git"
        wanted = f"dependencies:\n  apm:\n    - {{git: '{url}', ref: v1.0.0, allow_insecure: true}}\n"
        write_files(root, {"apm/apm.yml": f"name: bench\nversion: 1.0.0\ntargets: [claude, codex]\n{wanted}"})
        (root / "skillyard").mkdir()
        run([ours, "add", f"{url}@v1.0.0", "--for=claude-code,codex", "--yes"], root / "skillyard", root / "home")
        run([apm, "install", "--allow-insecure"], root / "apm", root / "home")
        commands = {
            "skillyard": [ours, "sync", "--frozen", "--yes"],
            "apm": [apm, "install", "--frozen", "--allow-insecure"],
        }
        rounds = [
            {name: cases(each, root / name, root / "run") for name, each in commands.items()} for _ in range(runs)
        ]
    is_slower = False
    for index, case in enumerate(_CASES):
        wall, used = ({n: statistics.median(r[n][index][kind] for r in rounds) for n in commands} for kind in (0, 1))
        print(f"{case:14}", *(f"  {name} {wall[name]:5.2f} s ({used[name]:.2f} s of processor)" for name in commands))
        is_slower |= wall["skillyard"] >= wall["apm"]
    sys.exit(is_slower)


if __name__ == "__main__":
    main()
