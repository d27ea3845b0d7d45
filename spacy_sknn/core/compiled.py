"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, release the GIL, and keep the machine code for later runs.

    Kernels never allocate: callers pass every buffer. That lets us switch off Numba's reference
    counting (`_nrt`), which would otherwise cost an atomic operation per array per call.
    """
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        # Numba caches beside the source or, where that is read-only, in the user's cache folder.
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither can be written.
        return numba.njit(**options)(function)


class _Notice(event.Listener):
    """Explains the pause of a first run. Loading cached code raises no such event."""

    given = False

    def on_start(self, started: event.Event) -> None:
        if not self.given and started.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.given = True
            print("spacy-sknn: compiling for this processor; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
