"""A teacher's labels so far, kept on the disk so that an interrupted run resumes.

The files hold labels under hashes, and no text. Only their owner can read them.
"""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ...doc.tokens import Text
from ...targets.base import Labels

MAX_AGE = 7 * 24 * 3600  # Seconds after which a run is taken to be abandoned.

Labeller = Callable[[list[Text]], list[Labels]]


class Checkpoints:
    """A labeller that keeps each batch's labels until `clear`. It goes on without a disk that takes them."""

    def __init__(self, labeller: Labeller, identity: object) -> None:
        """Find the run's folder, and remove abandoned ones. identity: all that the labels depend on."""
        cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self._labeller = labeller
        self._folder = Path(cache, "spacy-sknn-labels", _digest(identity))
        with suppress(OSError):
            for other in self._folder.parent.iterdir():
                if time.time() - other.stat().st_mtime > MAX_AGE:
                    shutil.rmtree(other)

    def __call__(self, texts: list[Text]) -> list[Labels]:
        path = self._folder / _digest(texts)
        with suppress(OSError, ValueError):  # A file that was cut short is no JSON.
            return list(json.loads(path.read_bytes()))
        labels = self._labeller(texts)
        with suppress(OSError):
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
            path.write_text(json.dumps(labels), "ascii")
        return labels

    def clear(self) -> None:
        """Remove the run's files."""
        shutil.rmtree(self._folder, ignore_errors=True)


def _digest(value: object) -> str:
    return hashlib.blake2b(ascii(value).encode(), digest_size=16).hexdigest()
