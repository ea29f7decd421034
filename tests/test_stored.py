"""What each release stored still opens. A run goes on only where it began, so each project is mounted at /project."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from tests.evaluating import prompt_of
from tests.model_server import ModelServer
from tests.running import needs_bubblewrap

pytestmark = needs_bubblewrap
RELEASES = sorted((Path(__file__).parent / "data/stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, cli, work):
    shutil.copytree(request.param, work, dirs_exist_ok=True)
    for dump in work.rglob("jobs.sql"):
        with closing(sqlite3.connect(dump.with_suffix(".sqlite"))) as database:
            database.executescript(dump.read_text(encoding="utf-8"))
    system = [each for each in Path("/").iterdir() if each.is_dir() and each.name != "project"]
    mounts = [word for each in system for word in ("--dev-bind", each, each)]
    return partial(cli, prefix=["bwrap", *mounts, "--bind", work, "/project", "--chdir", "/project"])


def test_the_settings(stored, write):
    write({"vendor/bad/SKILL.md": "No frontmatter."})
    assert stored("check", "--format", "json").json["summary"] == {"skills": 1, "errors": 0, "warnings": 0, "hints": 0}


def test_the_lock(stored, work):
    before = (work / "skillyard.lock").read_bytes()
    shutil.rmtree(".claude/skills")
    assert stored("sync", "--frozen", "--yes").status == 0
    assert stored("verify").status == 0
    assert "표를 정리합니다" in (work / ".claude/skills/tidy/SKILL.md").read_text(encoding="utf-8")
    assert (work / "skillyard.lock").read_bytes() == before


def test_the_transcript(stored):
    done = stored("run", "Tidy it.", "--skills", "vendor/tidy", "--no-sandbox", "--model", "replay:run.jsonl")
    assert (done.status, done.out) == (0, "표를 정리했습니다.\n")
    assert "loaded tidy" in done.err


def test_the_eval_record(stored):
    (result,) = stored("eval", "resume", "--trust", "--format", "json").json["triggers"]
    assert [(each["query"], each["triggers"]) for each in result["queries"]] == [
        ("표를 정리해 줘", 1),
        ("Book a table.", 0),
    ]


def test_the_interrupted_flow_ends_without_repeating_a_step(stored):
    with ModelServer(lambda _: "초안") as server:
        done = stored("flow", "resume", "cut", "--trust", env=server.env)
    assert (done.status, done.out) == (0, "초안\n")
    assert list(map(prompt_of, server.requests)) == ["Draft from 개요"]
