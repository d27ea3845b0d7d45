"""A Hugging Face model that teaches with its own entity labels."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...doc.tokens import Text, Tokens
from ...features.sources.encoder import passages_of
from ...features.sources.frozen import FrozenModel, Passage, read_config
from ...targets.base import Labels, Scheme
from .distant import span_labels

_TAG = re.compile(r"(?:([BILUES])[-_])?(.+)", re.DOTALL)  # A place in a span, if any, and the span's type.


class EntityTagger:
    """A model that was fine-tuned to tag entities. It is loaded when it is first needed."""

    def __init__(self, name: str, tags: dict[int, str]) -> None:
        self._name = name
        self._tags = tags
        self.labels = {_parse(tag)[1] for tag in tags.values() if tag != "O"}

    @classmethod
    def find(cls, name: str) -> "EntityTagger | None":
        """Return the tagger, or None if the model tags no entities. Raise ValueError if there is no model."""
        config = read_config(name)
        tags_tokens = any(kind.endswith("ForTokenClassification") for kind in config.architectures or ())
        return cls(name, config.id2label) if tags_tokens and "O" in config.id2label.values() else None

    @cached_property
    def _model(self) -> FrozenModel:
        return FrozenModel(self._name, "AutoModelForTokenClassification")

    def label(self, scheme: Scheme, texts: Sequence[Text]) -> Labels:
        """Return the labels of the texts' words, end to end."""
        labels: Labels = []
        for tags in self._tag(passages_of(Tokens.of_texts(texts))):
            own: Labels = [scheme.background] * len(tags)
            for start, end, kind in spans_of(tags):
                own[start:end] = span_labels(scheme, kind, end - start)
            labels += own
        return labels

    def _tag(self, passages: Sequence[Passage]) -> list[list[str]]:
        """Return each word's tag: that of its first piece, in the window where it is farthest from an end."""
        tags = [np.full(len(words), "O", object) for words in passages]
        margins = [np.full(len(words), -1) for words in passages]
        for batch, output in self._model.run(passages):
            for window, classes in zip(batch, output.logits.argmax(dim=-1).tolist(), strict=True):
                words, firsts = np.unique(window.words, return_index=True)
                margin = np.minimum(firsts, len(window.words) - 1 - firsts)
                is_better = margin > margins[window.passage][words]
                places = window.places[firsts[is_better]]
                margins[window.passage][words[is_better]] = margin[is_better]
                tags[window.passage][words[is_better]] = [self._tags[classes[place]] for place in places]
        return [own.tolist() for own in tags]


def spans_of(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the spans in IO, IOB, BILOU or IOBES tags. A tag that continues nothing opens a span."""
    start = 0
    parsed = [*map(_parse, tags), ("", "O")]
    for i, (place, kind) in enumerate(parsed[:-1]):
        next_place, next_kind = parsed[i + 1]
        if kind != next_kind or place in ("L", "U", "E", "S") or next_place in ("B", "U", "S"):
            if kind != "O":
                yield start, i + 1, kind
            start = i + 1


def _parse(tag: str) -> tuple[str, str]:
    """Return a tag's place in its span, or "", and its type."""
    found = _TAG.fullmatch(tag)
    return (found[1] or "", found[2]) if found else ("", "O")
