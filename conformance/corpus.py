"""Other people's skills, as scenes. Only their `SKILL.md` and `agents/openai.yaml` are copied."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from conformance.cases import NO_BUDGET, WHOLE_DESCRIPTIONS, batched
from conformance.scene import Scene

# Codex gives descriptions at most 10,000 tokens, and each must arrive whole to be compared.
_BATCH_SIZES = {"claude-code": 1000, "codex": 25, "gemini-cli": 1000, "opencode": 1000}


def corpus_scenes(corpus: Path) -> Iterator[Scene]:
    for client, size in _BATCH_SIZES.items():
        folder = ".claude/skills" if client == "claude-code" else ".agents/skills"
        scenes = [_scene(client, folder, path.parent) for path in sorted(corpus.rglob("SKILL.md"))]
        yield from batched(scenes, size)
        if client == "claude-code":
            yield from batched((_in_plugin(scene) for scene in scenes), size)


def _scene(client: str, skills_folder: str, skill: Path) -> Scene:
    names = [name for name in ("SKILL.md", "agents/openai.yaml") if (skill / name).is_file()]
    files: dict[str, object] = {f"{skills_folder}/{skill.name}/{name}": (skill / name).read_bytes() for name in names}
    files["~/.codex/config.toml"] = WHOLE_DESCRIPTIONS
    return Scene(id=f"corpus-{client}/{skill}", client=client, files=files, env=NO_BUDGET)


def _in_plugin(scene: Scene) -> Scene:
    files = {path.replace(".claude/", "../pl/", 1): content for path, content in scene.files.items()}
    return replace(scene, id=scene.id.replace("/", "-plugin/", 1), files=files, plugins=["../pl"])
