"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from .cache import CacheFolder, KernelCache

_PACKAGE = __name__.partition(".")[0]

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

try:
    _FOLDER: CacheFolder | None = CacheFolder()
except (RuntimeError, OSError):  # No folder can be written, or the source cannot be read.
    _FOLDER = None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code for later runs.

    Kernels never allocate: callers pass every buffer. That lets us switch off Numba's reference
    counting (`_nrt`), which would otherwise cost an atomic operation per array per call.
    """
    dispatcher = numba.njit(**_OPTIONS)(function)
    if _FOLDER:
        dispatcher._cache = KernelCache(function, _FOLDER)
    return dispatcher


def step(function: Callable[..., Any]) -> Any:
    """A part of kernels, which is compiled only into those that call it.

    It is inlined, since a call would pass every field of its named tuples. Without the code that unpacks
    those from Python, it also compiles in a fraction of the time.
    """
    register = register_jitable(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return register(function)


class _Notice(event.Listener):
    """Explains the pause of a first run. Loading cached code raises no such event."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            self.given = True
            print("spacy-sknn: compiling for this processor; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
