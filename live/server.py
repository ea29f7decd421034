"""A real model on loopback, which answers in all three APIs."""

from __future__ import annotations

import os
import secrets
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

import click

from live.install import llama_programs, model_file

MODEL_ID = "local"
CONTEXT_TOKENS = 4096
_HOST = "127.0.0.1"
_START_SECONDS = 180


@contextmanager
def local_model(cache: Path) -> Iterator[dict[str, str]]:
    """Yields the variables that point every provider at the server. Its log is `server.log` in the cache."""
    cache.mkdir(parents=True, exist_ok=True)
    program, model, log = llama_programs(cache) / "llama-server", model_file(cache), cache / "server.log"
    port, key = _free_port(), secrets.token_hex(16)
    command: list[str | Path] = [
        *(program, "--model", model, "--alias", MODEL_ID, "--host", _HOST, "--port", str(port)),
        *("--ctx-size", str(CONTEXT_TOKENS), "--parallel", "1", "--temp", "0", "--offline", "--no-webui"),
        *("--jinja", "--chat-template-file", Path(__file__).with_name("tools.jinja")),
    ]
    # The server takes any option from a variable too, so it inherits none.
    env = {"PATH": os.defpath, "HOME": str(cache), "LLAMA_API_KEY": key}
    with log.open("wb") as file, subprocess.Popen(command, env=env, stdout=file, stderr=file) as server:
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _is_ready(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise click.ClickException(f"llama-server did not start; see {log}")
                time.sleep(0.2)
            url = f"http://{_HOST}:{port}"
            yield {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": key,
                "OPENAI_BASE_URL": f"{url}/v1",
                "OPENAI_API_KEY": key,
            }
        finally:
            server.kill()


def _free_port() -> int:
    with socket.create_server((_HOST, 0)) as probe:
        return int(probe.getsockname()[1])


def _is_ready(port: int) -> bool:
    with suppress(OSError, HTTPException), closing(HTTPConnection(_HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
