"""Sequence tagging by Structured kNN, for spaCy."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .algorithm.structured import StructuredKNN
    from .bulk.extraction import extract
    from .formats import read_corpus
    from .formats.records import read_records
    from .formats.terms import read_terms
    from .pipeline.io import load, save

__all__ = ["StructuredKNN", "extract", "load", "read_corpus", "read_records", "read_terms", "save"]

# spaCy imports this package whenever anyone creates a pipeline, so the names load on first use.
_MODULES = {
    "StructuredKNN": ".algorithm.structured",
    "read_corpus": ".formats",
    "extract": ".bulk.extraction",
    "read_records": ".formats.records",
    "read_terms": ".formats.terms",
    "load": ".pipeline.io",
    "save": ".pipeline.io",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
