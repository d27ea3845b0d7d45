"""A listener to Numba's compile events, which explains the wait of a first run and shortens it."""

import sys
from contextlib import ExitStack

from numba.core import event

from .collector import collector_paused

_PACKAGE = __name__.partition(".")[0]


class CompileListener(event.Listener):
    """Prints one notice, and pauses the garbage collector while one of our kernels compiles.

    It hears of every function that the process compiles, but not of code loaded from the cache. Numba
    compiles under a lock, so the events of different threads do not interleave.
    """

    has_printed = False

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, started: event.Event) -> None:
        stack = ExitStack()
        self._open.append(stack)
        if _is_ours(started):
            stack.enter_context(collector_paused())
            if not self.has_printed:
                self.has_printed = True
                print("spacy-sknn: compiling for this processor; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        if self._open:
            self._open.pop().close()


def _is_ours(started: event.Event) -> bool:
    """Return whether the function being compiled belongs to this package."""
    try:
        return started.data["dispatcher"].py_func.__module__.partition(".")[0] == _PACKAGE
    except (AttributeError, KeyError):  # A function made by `exec` has None for a module.
        return False


def listen() -> None:
    """Register a listener for the rest of the process."""
    event.register("numba:compile", CompileListener())
