"""The decorators that compile hot loops.

The cache, the listener and some options use names that are not in Numba's public API. Kernels compile and
give the same results without any of them, so a failure there only switches that part off.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

import numba
from numba.extending import register_jitable

_FOLDER = None
with suppress(Exception):  # Also if no folder can be written, or the source cannot be read.
    from .cache import CacheFolder

    _FOLDER = CacheFolder()

with suppress(Exception):
    from .listener import listen

    listen()


def _supported(**options: bool) -> dict[str, Any]:
    """Return those of the undocumented options that this Numba has. It would refuse any other."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
# Kernels need no C wrapper and no rewrite passes, and compile sooner without them.
_OPTIONS |= _supported(_nrt=False, no_cfunc_wrapper=True, no_rewrites=True)
_ALLOCATING_OPTIONS = _OPTIONS | _supported(_nrt=True)
_STEP_OPTIONS = _OPTIONS | _supported(no_cpython_wrapper=True, forceinline=True)


def kernel(function: Callable[..., Any], inline: Literal["never", "always"] = "never") -> Any:
    """Compile the function on first use, release the GIL, and cache the machine code for later runs.

    Kernels never allocate: callers pass every buffer. That lets us switch off Numba's reference
    counting (`_nrt`), which would otherwise cost an atomic operation per array per call.
    """
    return _cached(numba.njit(inline=inline, **_OPTIONS)(function))


def inlined(function: Callable[..., Any]) -> Any:
    """Make a kernel that Numba inlines into its callers before typing, so it is not also compiled alone."""
    return kernel(function, "always")


def step(function: Callable[..., Any]) -> Any:
    """Make a helper that is compiled only as a part of the kernels that call it.

    LLVM inlines it, since a call would pass every field of its named tuples. It has no wrapper to unpack
    those from Python, and so compiles in a fraction of the time.
    """
    return register_jitable(**_STEP_OPTIONS)(function)


def routine(function: Callable[..., Any]) -> Any:
    """Make a kernel that may allocate arrays. It counts references, so it leaves its hot loops to steps."""
    return _cached(numba.njit(**_ALLOCATING_OPTIONS)(function))


def allocator(function: Callable[..., Any]) -> Any:
    """Make a helper that allocates arrays for a routine, or returns any to it. Python can call it too.

    A step must never return an array to a routine, even inside a tuple: it does not count the reference.
    """
    return register_jitable(**_ALLOCATING_OPTIONS, **_supported(no_cpython_wrapper=True))(function)


def _cached(dispatcher: Any) -> Any:
    if _FOLDER:
        with suppress(Exception):
            _FOLDER.attach(dispatcher)
    return dispatcher
