"""Folders for drafts, of which a killed program leaves none for good."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX = ".sknn-"
_LOCK = ".lock"
_GRACE = 60  # Seconds in which a folder with nothing but a lock in it may be one that is just being made.


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder, which is locked while in use. Those beside it whose owner has died are removed."""
    sweep(parent)
    scratch = tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent, ignore_cleanup_errors=True)
    with scratch as name, FileLock(Path(name, _LOCK)):
        Path(name, ".claimed").touch()
        yield Path(name)


def sweep(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*/"):
        with suppress(OSError, Timeout):  # It is in use, or another user's, or has just gone.
            is_claimed = any(path.name != _LOCK for path in folder.iterdir())
            if is_claimed or time.time() - folder.stat().st_mtime > _GRACE:
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder)
