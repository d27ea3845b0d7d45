"""A pause of Python's garbage collector that threads can share."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_LOCK = threading.RLock()
# Whether each open pause found the collector enabled. Only the first can have, and the last to end pops it.
_WAS_ENABLED: list[bool] = []


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause the garbage collector, for work that makes many lasting objects.

    One pass of the collector over spaCy's heap costs a tenth of a second.
    """
    with _LOCK:
        _WAS_ENABLED.append(gc.isenabled())
        gc.disable()
    try:
        yield
    finally:
        with _LOCK:
            if _WAS_ENABLED.pop():
                gc.enable()


@contextmanager
def heap_frozen() -> Iterator[None]:
    """Keep the garbage collector off the objects that exist now, such as modules and a loaded pipeline."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
