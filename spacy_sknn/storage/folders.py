"""Putting a new folder in the place of an old one, in one step where the platform allows that."""

import ctypes
import os
import sys
from pathlib import Path

_AT_FDCWD = -100
_EXCHANGE = 2  # Linux's RENAME_EXCHANGE, and macOS's RENAME_SWAP.


def exchange(first: Path, second: Path) -> bool:
    """Swap two paths atomically, and return whether the platform and the file system could do that."""
    if sys.platform not in ("linux", "darwin"):
        return False
    libc = ctypes.CDLL(None)
    one = os.fsencode(first)
    other = os.fsencode(second)
    if hasattr(libc, "renameat2"):
        return bool(libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _EXCHANGE) == 0)
    return hasattr(libc, "renamex_np") and libc.renamex_np(one, other, _EXCHANGE) == 0


def can_replace(folder: Path) -> bool:
    """Return whether a folder may be moved: it is no mount point, and this program does not work in it."""
    return not os.path.ismount(folder) and not Path.cwd().is_relative_to(folder)
