"""Sequence tagging by Structured kNN, for spaCy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algorithm.structured import StructuredKNN
    from .formats import read_corpus
    from .formats.terms import read_terms
    from .pipeline.io import load, save

__all__ = ["StructuredKNN", "load", "read_corpus", "read_terms", "save"]

# spaCy imports this package whenever anyone creates a pipeline, so the names load on first use.
_MODULES = {
    "StructuredKNN": ".algorithm.structured",
    "read_corpus": ".formats",
    "read_terms": ".formats.terms",
    "load": ".pipeline.io",
    "save": ".pipeline.io",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
