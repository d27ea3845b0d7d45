"""Feature sources besides `lexical`. Each is a module here, with a class of the same name."""

from importlib import import_module
from typing import Any

from spacy.language import Language
from spacy.util import registry

from .base import Function, Source

BUILT_IN = ("vectors", "subwords", "tensor", "transformer", "encoder", "predictions", "spacing")


def offered_sources(nlp: Language) -> list[str]:
    """Return the names of the best sources that a pretrained pipeline can feed."""
    factories = {nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}
    offered = ["vectors"] if nlp.vocab.vectors.size else []
    if factories & {"transformer", "curated_transformer"}:
        offered.append("transformer")
    if not offered and "tok2vec" in factories:
        offered.append("tensor")
    return offered


def create_source(name: str, arguments: dict[str, Any]) -> Source:
    """Create a built-in or a registered source. Raise ValueError for an unknown name or argument."""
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
