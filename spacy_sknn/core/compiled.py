"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

from .cache import CacheFolder, KernelCache

_PACKAGE = __name__.partition(".")[0]

try:
    _FOLDER: CacheFolder | None = CacheFolder()
except (RuntimeError, OSError):  # No folder can be written, or the source cannot be read.
    _FOLDER = None


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code for later runs.

    Kernels never allocate: callers pass every buffer. That lets us switch off Numba's reference
    counting (`_nrt`), which would otherwise cost an atomic operation per array per call.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
    dispatcher = numba.njit(**options)(function)
    if _FOLDER:
        dispatcher._cache = KernelCache(function, _FOLDER)
    return dispatcher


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
