"""How hot loops are compiled."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Literal

import numba
from numba.core import event
from numba.extending import register_jitable

from .cache import CacheFolder, KernelCache
from .collector import collector_paused

_PACKAGE = __name__.partition(".")[0]

_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
_OPTIONS |= {"no_cfunc_wrapper": True, "no_rewrites": True}  # Kernels need neither, and compile sooner.

try:
    _FOLDER: CacheFolder | None = CacheFolder()
except (RuntimeError, OSError):  # No folder can be written, or the source cannot be read.
    _FOLDER = None


def is_cache_empty() -> bool:
    """Whether there is a cache, and nothing has been compiled into it from this source."""
    return _FOLDER is not None and _FOLDER.is_empty()


def kernel(function: Callable[..., Any], inline: Literal["never", "always"] = "never") -> Any:
    """Compile on first use, release the GIL, and keep the machine code for later runs.

    Kernels never allocate: callers pass every buffer. That lets us switch off Numba's reference
    counting (`_nrt`), which would otherwise cost an atomic operation per array per call.
    """
    dispatcher = numba.njit(inline=inline, **_OPTIONS)(function)
    if _FOLDER:
        dispatcher._cache = KernelCache(function, _FOLDER)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel whose source is pasted into those that call it, so that a large one is compiled only once."""
    return kernel(function, "always")


def step(function: Callable[..., Any]) -> Any:
    """A part of kernels, which is compiled only into those that call it.

    It is inlined, since a call would pass every field of its named tuples. Without the code that unpacks
    those from Python, it also compiles in a fraction of the time.
    """
    register = register_jitable(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)
    return register(function)


class _Compiling(event.Listener):
    """Explains the pause of a first run, and shortens it. Loading cached code raises no such event.

    Numba compiles under a lock, so the events of different threads do not cross.
    """

    is_explained = False

    def __init__(self) -> None:
        self._open: list[ExitStack] = []

    def on_start(self, started: event.Event) -> None:
        self._open.append(stack := ExitStack())
        if started.data["dispatcher"].py_func.__module__.startswith(_PACKAGE):
            stack.enter_context(collector_paused())
            if not self.is_explained:
                self.is_explained = True
                print("spacy-sknn: compiling for this processor; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        if self._open:
            self._open.pop().close()


event.register("numba:compile", _Compiling())
