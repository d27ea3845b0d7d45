"""A pause of Python's garbage collector that threads can share."""

import gc
import threading
from contextlib import AbstractContextManager


class _Pause(AbstractContextManager[None]):
    """The first to enter disables the collector, and the last to leave restores its state."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._was_enabled = False

    def __enter__(self) -> None:
        with self._lock:
            if not self._depth:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._depth += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth and self._was_enabled:
                gc.enable()


_PAUSE = _Pause()


def collector_paused() -> AbstractContextManager[None]:
    """Return a context that pauses the garbage collector, for work that makes many lasting objects.

    One pass of the collector over spaCy's heap costs a tenth of a second.
    """
    return _PAUSE
