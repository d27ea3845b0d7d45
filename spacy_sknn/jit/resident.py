"""Tuples of arrays that stay in compiled form between calls.

Numba checks and unpacks every array of its arguments at each call. For a model's many arrays, that would take
longer than tagging a sentence.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

from numba import types
from numba.experimental import structref

from .compile import routine


@structref.register
class _ResidentType(types.StructRef):
    pass


class Resident(structref.StructRefProxy):
    """A value that is passed to a routine as one pointer. The routine reads it as `resident.value`."""

    value: Any
    # Numba asks for this at every call, and a plain property would run Python code each time.
    with suppress(KeyError, AttributeError):  # The name is not public, and calls work without this.
        _numba_type_ = cached_property(vars(structref.StructRefProxy)["_numba_type_"].fget)


structref.define_proxy(Resident, _ResidentType, ["value"])


@routine
def make_resident(value: Any) -> Resident:
    """Convert a tuple of arrays and numbers. The result keeps the arrays alive, and does not copy them."""
    return Resident(value)
