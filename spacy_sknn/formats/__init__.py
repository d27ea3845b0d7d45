"""Readers and writers of corpus files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .corpus import read_corpus
    from .sentence import unannotated
    from .write.corpus import write_corpus

__all__ = ["read_corpus", "unannotated", "write_corpus"]

# spaCy imports `reader` through an entry point, so the names load on first use.
_MODULES = {"read_corpus": ".corpus", "unannotated": ".sentence", "write_corpus": ".write.corpus"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
