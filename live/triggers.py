"""A small trigger eval, through the real command."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping

from live.round_trip import SKILLS


def is_trustworthy(model: str, env: Mapping[str, str]) -> bool:
    """Prints the report. So small a model may get queries wrong, but the control must pass and the runs be scored."""
    command = [sys.executable, "-m", "skillyard", "eval", "triggers", str(SKILLS / "guest-wifi"), "--model", model]
    command += ["--tools", "Skill", "--runs", "1", "--jobs", "1", "--max-turns", "1", "--timeout", "600"]
    with tempfile.TemporaryDirectory() as work:
        env = {"HOME": work, "LANG": "C.UTF-8", "PATH": os.defpath, **env}
        return subprocess.run(command, cwd=work, env=env, stdin=subprocess.DEVNULL, check=False).returncode in (0, 1)
