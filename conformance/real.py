"""The real clients, each started by its full path with a scratch home, a dummy key and a loopback endpoint."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path

from conformance import mock
from conformance.scene import Stage, write_files


class ClientError(Exception):
    pass


class RealClient(ABC):
    program: str
    package: str

    def __init__(self, npm_folder: Path) -> None:
        self.modules = npm_folder.resolve() / "node_modules"

    @property
    def version(self) -> str:
        return str(json.loads((self.modules / self.package / "package.json").read_bytes())["version"])

    def run(
        self, stage: Stage, arguments: Sequence[str], env: Mapping[str, str] | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Nothing of the caller's environment reaches the client, except where Node.js is."""
        node = Path(shutil.which("node") or "node").resolve().parent
        scratch = write_files(stage.root / "tmp", {".keep": ""})
        base = {"PATH": f"{node}{os.pathsep}{os.defpath}", "LANG": "C.UTF-8", "TERM": "dumb", "TMPDIR": str(scratch)}
        return subprocess.run(
            [self.modules / ".bin" / self.program, *arguments],
            cwd=stage.cwd,
            env={**base, "HOME": str(stage.home), "PWD": str(stage.cwd), **self.env(stage), **(env or {}), **stage.env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=300,
            check=False,
        )

    def command(self, stage: Stage, *arguments: str) -> None:
        if (done := self.run(stage, arguments)).returncode:
            raise ClientError(f"`{self.program} {' '.join(arguments)}` failed: {done.stdout}{done.stderr}")

    def capture(self, stage: Stage) -> list[str]:
        """Every string of the last request that one prompt leads to."""
        self.install_plugins(stage)
        with mock.endpoint(self.reply(stage)) as (url, requests):
            done = self.run(stage, *self.prompt(stage, url))
        if not requests:
            raise ClientError(f"{self.program} sent no request: {done.stdout[-500:]}{done.stderr[-1500:]}")
        return list(mock.strings(requests[-1]))

    def env(self, stage: Stage) -> dict[str, str]:
        return {}

    def install_plugins(self, stage: Stage) -> None:  # noqa: B027
        """For a client that cannot be pointed at a plugin's folder."""

    @abstractmethod
    def reply(self, stage: Stage) -> mock.Reply: ...

    @abstractmethod
    def prompt(self, stage: Stage, url: str) -> tuple[list[str], dict[str, str]]:
        """The arguments and variables that send one prompt to `url`."""


class ClaudeCode(RealClient):
    program, package = "claude", "@anthropic-ai/claude-code"

    def env(self, stage: Stage) -> dict[str, str]:
        return {"ANTHROPIC_API_KEY": "dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    def reply(self, stage: Stage) -> mock.Reply:
        return mock.anthropic_reply("Skill", dict(zip(("skill", "args"), stage.scene.activate, strict=False)))

    def prompt(self, stage: Stage, url: str) -> tuple[list[str], dict[str, str]]:
        arguments = ["-p", "hi", "--no-session-persistence", *(f"--plugin-dir={path}" for path in stage.plugins)]
        arguments += [f"--model={stage.scene.model}"] if stage.scene.model else []
        arguments += ["--allowedTools=Skill,Bash(echo:*)"] if stage.scene.activate else []
        return arguments, {"ANTHROPIC_BASE_URL": url}


class Codex(RealClient):
    program, package = "codex", "@openai/codex"

    def install_plugins(self, stage: Stage) -> None:
        if not stage.plugins:
            return
        entries = [{"name": path.name, "source": f"./{path.relative_to(stage.root)}"} for path in stage.plugins]
        write_files(stage.root, {".agents/plugins/marketplace.json": {"json": {"name": "local", "plugins": entries}}})
        self.command(stage, "plugin", "marketplace", "add", str(stage.root))
        for plugin in stage.plugins:
            self.run(stage, ["plugin", "add", f"{plugin.name}@local"])  # a refusal shows in the listing

    def reply(self, stage: Stage) -> mock.Reply:
        return mock.responses_reply

    def prompt(self, stage: Stage, url: str) -> tuple[list[str], dict[str, str]]:
        settings = [
            'model_provider="mock"',
            f'model_providers.mock={{name="mock",base_url="{url}/v1",env_key="MOCK_KEY",wire_api="responses"}}',
            "check_for_update_on_startup=false",
            "analytics.enabled=false",
        ]
        arguments = ["exec", "--ephemeral", "--skip-git-repo-check", *(f"--config={each}" for each in settings)]
        arguments += [f"--model={stage.scene.model}"] if stage.scene.model else []
        text = "$" + " ".join(stage.scene.activate) if stage.scene.activate else "hi"
        return [*arguments, text], {"MOCK_KEY": "dummy"}


class GeminiCli(RealClient):
    program, package = "gemini", "@google/gemini-cli"

    def env(self, stage: Stage) -> dict[str, str]:
        path = stage.home / ".gemini/settings.json"
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        settings |= json.loads(path.read_bytes()) if path.exists() else {}
        write_files(path.parent, {path.name: {"json": settings}})
        return {"GEMINI_API_KEY": "dummy", "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def install_plugins(self, stage: Stage) -> None:
        for plugin in stage.plugins:
            self.command(stage, "extensions", "link", str(plugin), "--consent")

    def reply(self, stage: Stage) -> mock.Reply:
        return mock.gemini_reply

    def prompt(self, stage: Stage, url: str) -> tuple[list[str], dict[str, str]]:
        return ["-m", "gemini-2.5-pro", "-p", "hi"], {"GOOGLE_GEMINI_BASE_URL": url}


class OpenCode(RealClient):
    program, package = "opencode", "opencode-ai"

    def env(self, stage: Stage) -> dict[str, str]:
        switches = {f"OPENCODE_DISABLE_{name}": "1" for name in ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS")}
        return {**switches, "npm_config_offline": "true"}

    def reply(self, stage: Stage) -> mock.Reply:
        return mock.chat_reply

    def prompt(self, stage: Stage, url: str) -> tuple[list[str], dict[str, str]]:
        options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        config = {"provider": {"mock": provider}, "enabled_providers": ["mock"], "share": "disabled"}
        return ["run", "--title", "t", "-m", "mock/mock", "hi"], {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}


REAL_CLIENTS = {"claude-code": ClaudeCode, "codex": Codex, "gemini-cli": GeminiCli, "opencode": OpenCode}
