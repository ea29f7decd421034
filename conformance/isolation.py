"""A network with nothing but loopback, where the system offers one."""

from __future__ import annotations

import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys

_INSIDE = "SKILLYARD_CONFORMANCE_ISOLATED"
_UNSHARE = ("unshare", "--map-root-user", "--net")
_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def isolate() -> bool:
    """Start this program again in a network namespace of its own. False when there can be none."""
    if os.environ.get(_INSIDE):
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SET_INTERFACE_FLAGS, struct.pack("16sH14x", b"lo", _UP))
        return True
    if shutil.which("unshare") and not subprocess.run([*_UNSHARE, "true"], capture_output=True, check=False).returncode:
        os.execvpe("unshare", [*_UNSHARE, sys.executable, *sys.orig_argv[1:]], {**os.environ, _INSIDE: "1"})
    return False
