"""Put llama.cpp and a small model into a cache folder. What is already there is kept."""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import click

LLAMA_CPP = "9222"
MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUANTIZATION = "Q8_0"
"""This build of llama.cpp has no AVX2, and without it the smaller types are slower."""

_HERE = Path(__file__).parent


def llama_programs(cache: Path) -> Path:
    prefix = cache / "llama"
    if not (prefix / "bin/llama-server").exists():
        if not shutil.which("micromamba"):
            raise click.ClickException(f"install micromamba, or put a llama.cpp build's programs in {prefix / 'bin'}")
        print(f"Installing llama.cpp {LLAMA_CPP} (1 GB)", flush=True)
        _run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", f"llama.cpp={LLAMA_CPP}=cpu*")
    return prefix / "bin"


def model_file(cache: Path) -> Path:
    model = cache / f"{MODEL.partition('/')[2]}-{QUANTIZATION}.gguf"
    if not model.exists():
        quantize = llama_programs(cache) / "llama-quantize"
        print(f"Fetching and converting {MODEL} (9 GB at first, 1.8 GB in the end)", flush=True)
        # Built aside and then moved, so that an interrupted run leaves no half of a model.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            scratch = Path(folder)
            python = scratch / "venv/bin/python"
            _run(sys.executable, "-m", "venv", scratch / "venv")
            _run(python, "-m", "pip", "install", "-r", _HERE / "requirements.txt")
            _run(python, "-P", _HERE / "to_gguf.py", MODEL, scratch / "source", scratch / "f16.gguf")
            _run(quantize, scratch / "f16.gguf", scratch / "small.gguf", QUANTIZATION)
            (scratch / "small.gguf").rename(model)
    return model


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", check=False)
    if done.returncode:
        raise click.ClickException(f"`{' '.join(map(str, command))}` failed:\n{done.stdout[-2000:]}")
