"""Temporary folders that are cleaned up even after a crash."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX = ".sknn-"
_LOCK = ".lock"
_GRACE = 60  # Seconds for which an unclaimed folder is kept, since its owner may be about to lock it.


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield a new temporary folder in `parent`, locked while in use. Abandoned ones are removed first."""
    sweep(parent)
    scratch = tempfile.TemporaryDirectory(prefix=PREFIX, dir=parent, ignore_cleanup_errors=True)
    with scratch as name, FileLock(Path(name, _LOCK)):
        Path(name, ".claimed").touch()
        yield Path(name)


def sweep(parent: Path) -> None:
    """Remove the temporary folders in `parent` whose owner has died."""
    for folder in parent.glob(f"{PREFIX}*/"):
        with suppress(OSError, Timeout):  # It is in use, or another user's, or has just gone.
            is_claimed = any(path.name != _LOCK for path in folder.iterdir())
            if is_claimed or time.time() - folder.stat().st_mtime > _GRACE:
                with FileLock(folder / _LOCK, blocking=False):
                    shutil.rmtree(folder)
