"""Shortens the first run: a second process compiles the search's kernels while this one compiles the others.

Numba compiles under a lock, so a thread would not do. The processes share nothing but the cache, so if the
second fails, this one compiles those kernels as well.
"""

import atexit
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from ..jit.compile import is_cache_empty

_PROGRAM = f"import sys; sys.path[:] = sys.argv[1:]; import {__package__}.rehearsal as r; r.rehearse()"
_PATIENCE = 60  # seconds

_started: list[subprocess.Popen[bytes]] = []


def begin() -> None:
    """It does nothing after the first run, or where this program is embedded in another."""
    is_python = Path(sys.executable or "").name.startswith("python")
    if not _started and is_python and (os.cpu_count() or 1) > 1 and is_cache_empty():
        command = [sys.executable, "-I", "-c", _PROGRAM, *map(str, sys.path)]
        nowhere = subprocess.DEVNULL
        with suppress(OSError):
            _started.append(subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere))
            atexit.register(finish, 0)


def finish(patience: float = _PATIENCE) -> None:
    """Wait for the second process, if there is one."""
    for process in _started:
        try:
            process.wait(patience)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
