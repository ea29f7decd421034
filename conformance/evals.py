"""`skillyard eval` from end to end on each real client, in a home that has the person's own copy of the skill."""

from __future__ import annotations

import json
import subprocess
import sys
from functools import partial

from conformance import mock
from conformance.agents import signed_in
from conformance.real import REAL_CLIENTS, RealClient
from conformance.scene import Scene, Stage, staged
from conformance.scripted import Step, scripted_model

_WANTED, _UNWANTED = "견적서를 써 주세요.", "Mail the quote."
_BODY = "Follow this body."
_QUOTE = f"---\nname: quote\ndescription: Writes quotations.\n---\n{_BODY}\n"
_FILES = {
    ".claude/skills/quote/SKILL.md": _QUOTE,
    ".claude/skills/mail/SKILL.md": f"---\nname: mail\ndescription: Sends mail.\n---\n{_BODY}\n",
    ".claude/skills/quote/evals/eval_queries.json": {
        "json": [{"query": _WANTED, "should_trigger": True}, {"query": _UNWANTED, "should_trigger": False}]
    },
    ".claude/skills/quote/evals/evals.json": {
        "json": {"evals": [{"id": 1, "prompt": _WANTED, "assertions": [{"type": "contains", "value": "Helped"}]}]}
    },
    **{f"~/{each}/skills/quote/SKILL.md": _QUOTE for each in (".claude", ".agents")},
}
_EXPECTED = {
    "triggers": ["status 0", "fired 1 of 1, other winners {}", "fired 0 of 1, other winners {'mail': 1}"],
    "outputs": ["status 0", "with_skill saw ['mail', 'quote'], scored 1", "without_skill saw ['mail'], scored 0"],
}
SCENES = [
    *(Scene(id=f"eval-{client}/triggers", client=client, files=_FILES) for client in REAL_CLIENTS),
    Scene(id="eval-claude-code/outputs", client="claude-code", files=_FILES),
]


def compare(scene: Scene, client: RealClient) -> tuple[list[str], list[str]]:
    """What should hold, and what does."""
    kind = scene.id.partition("/")[2]
    with (
        staged(scene) as stage,
        scripted_model(scene.client, partial(_step, kind)) as (url, _),
    ):
        done = skillyard_on(stage, client, url, "eval", kind, ".claude/skills/quote", "--runs=1")
    observed = _facts(kind, json.loads(done.stdout)) if done.stdout else done.stderr.splitlines()
    return _EXPECTED[kind], [f"status {done.returncode}", *observed]


def skillyard_on(stage: Stage, client: RealClient, url: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    """The command, with the real client as its agent and JSON as its format."""
    agent, env = signed_in(stage, client, url)
    return subprocess.run(
        [sys.executable, "-m", "skillyard", *arguments, f"--agent={agent}", "--format=json"],
        cwd=stage.project,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        check=False,
    )


def _step(kind: str, request: mock.Json) -> Step:
    """In `outputs` the model always reaches for the skill, so a copy that was not shut out would help the baseline."""
    text = "\n".join(mock.strings(request))
    if _BODY in text:
        return "say", "Helped."
    if kind == "outputs" and "tool_result" in text:
        return "say", "On my own."
    return "skill", "mail" if _UNWANTED in text else "quote"


def _facts(kind: str, result: mock.Json) -> list[str]:
    (found,) = result[kind]
    queries = [
        f"fired {each['triggers']} of {each['runs']}, other winners {each['winners']}"
        for each in found.get("queries", ())
    ]
    arms = [
        f"{arm['name']} saw {arm['listed']}, scored {arm['pass_rate'] and round(arm['pass_rate']['value'])}"
        for arm in found.get("arms", ())
    ]
    return [*queries, *arms, *found["unscored"], *result["problems"]]
