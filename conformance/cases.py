"""The case files, as scenes. A measured case also carries what its client was seen to do."""

from __future__ import annotations

import json
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from conformance.scene import Scene

FOLDER = Path(__file__).parent / "cases"
RECORDING = FOLDER / "scenes.recorded.json"
DESCRIPTIONS_ON = "[features]\nomit_skill_descriptions = false\n"
WHOLE_DESCRIPTIONS = DESCRIPTIONS_ON + "[skills]\nmax_context_tokens = 10000\n"
NO_BUDGET = {"SLASH_COMMAND_TOOL_CHAR_BUDGET": "100000000"}
Case = dict[str, Any]


def _read(name: str) -> Any:
    return json.loads((FOLDER / name).read_bytes())


def written_scenes() -> list[Scene]:
    """In `scenes.yaml`, a path that ends in `/` is a plain skill, and its value is the description."""
    scenes = []
    for client, table in yaml.safe_load((FOLDER / "scenes.yaml").read_bytes()).items():
        for name, fields in table.items():
            files = dict(_plain_skill(*item) if item[0].endswith("/") else item for item in fields.pop("files").items())
            scenes.append(Scene(id=f"{client}/{name}", client=client, files=files, **fields))
    return scenes


def _plain_skill(folder: str, description: str) -> tuple[str, str]:
    return folder + "SKILL.md", skill_text(Path(folder).name, description)


def skill_text(name: str, description: str) -> str:
    return f"---\nname: {name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n---\nBody.\n"


def parser_cases() -> Iterator[tuple[Scene, Case]]:
    for case in _read("claude-code.json"):
        files = case["files"] | {link: {"symlink": target} for link, target in case.get("symlinks", {}).items()}
        yield Scene(id=f"claude-code/{case['id']}", client="claude-code", files=files, env=NO_BUDGET), case["expected"]
        if "expected_in_plugin" in case:
            files = {path.replace(".claude/", "../pl/", 1): content for path, content in files.items()}
            files["../pl/.claude-plugin/plugin.json"] = {"json": {"name": "pl"}}
            scene = Scene(id=f"claude-code-plugin/{case['id']}", client="claude-code", files=files, plugins=["../pl"])
            yield replace(scene, env=NO_BUDGET), case["expected_in_plugin"]
    for case in _read("codex-gemini-opencode.json"):
        files = {f".agents/skills/{path}": content for path, content in case["files"].items()}
        files["~/.codex/config.toml"] = WHOLE_DESCRIPTIONS
        for client, key in (("codex", "codex"), ("gemini-cli", "gemini"), ("opencode", "opencode")):
            yield Scene(id=f"{client}/{case['id']}", client=client, files=files), case["expected"][key]


def claude_budget_cases() -> Iterator[tuple[Scene, Case]]:
    for case in _read("claude-code.budget.json")["cases"]:
        descriptions = [character * repeats for count, character, repeats in case["groups"] for _ in range(count)]
        files: dict[str, Any] = {
            f".claude/skills/s{number:03}/SKILL.md": f"---\ndescription: {description}\n---\nBody.\n"
            for number, description in enumerate(descriptions)
        }
        usage = {
            name: {"usageCount": count, "lastUsedAt": int((time.time() - days * 86_400) * 1000)}
            for name, (count, days) in case["usage"].items()
        }
        files |= {
            "~/.claude.json": {"json": {"skillUsage": usage}},
            ".claude/settings.json": {"json": case["settings"]},
        }
        name = f"claude-code-budget/{case['id']}"
        yield Scene(id=name, client="claude-code", files=files, env=case["env"], model=case["model"]), case["measured"]


def codex_budget_cases(root_length: int) -> Iterator[tuple[Scene, Case]]:
    """Long paths cost tokens, so a project's is padded to the measured length, given that of the stage's root."""
    table = _read("codex.budget.json")
    for case in table["cases"]:
        files = {"~/.codex/config.toml": "\n".join(case["config"]).replace("=", " = ") + "\n"}
        for name, scope, unit, length in case["skills"]:
            description = (table["units"][unit] * length)[: length - 1] + "."
            files[f"{'~/' if scope == 'user' else ''}.agents/skills/{name}/SKILL.md"] = skill_text(name, description)
        home = root_length + len("/home/.agents/skills") if "user" in case["root_bytes"] else 0
        padding = sum(case["root_bytes"].values()) - home - root_length - len("//.agents/skills")
        scene = Scene(id=f"codex-budget/{case['id']}", client="codex", files=files, model=case["model"])
        yield replace(scene, project="p" * max(padding, 1)), case


def batched(scenes: Iterable[Scene], size: int = 60) -> list[Scene]:
    """Scenes whose files do not clash share a start of the client, which takes seconds."""
    batches: dict[str, list[list[Scene]]] = {}
    for scene in scenes:
        group = batches.setdefault(scene.id.partition("/")[0], [])
        home = next((batch for batch in group if len(batch) < size and all(_fits(scene, s) for s in batch)), None)
        if home is None:
            group.append(home := [])
        home.append(scene)
    return [
        replace(batch[0], id=f"{name}/batch-{number}", files={p: c for each in batch for p, c in each.files.items()})
        for name, group in batches.items()
        for number, batch in enumerate(group, 1)
    ]


def _fits(scene: Scene, other: Scene) -> bool:
    return all(other.files.get(path, content) == content for path, content in scene.files.items())
