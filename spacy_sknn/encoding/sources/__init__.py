"""Feature sources besides `lexical`. Each is a module here, with a class of the same name."""

from importlib import import_module
from typing import Any

from spacy.util import registry

from .base import Source
from .function import Function

BUILT_IN = ("vectors", "tensor", "transformer", "predictions")


def create_source(name: str, arguments: dict[str, Any]) -> Source:
    try:
        if name in BUILT_IN:
            return getattr(import_module(f".{name}", __name__), name.title())(**arguments)
        if registry.has("misc", name):
            return Function(name, arguments)
    except TypeError as error:
        raise ValueError(f"the feature source {name!r} cannot take {arguments}: {error}") from None
    raise ValueError(
        f"there is no feature source {name!r}. Use one of {', '.join(('lexical', *BUILT_IN))}, or "
        f"register your own with @spacy.registry.misc({name!r}) before the pipeline is created."
    )
