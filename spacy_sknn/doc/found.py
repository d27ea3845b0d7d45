"""The entities and spans of a tagged Doc as plain values, which outlive the Doc and its memory zone."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from spacy.tokens import Doc, Span

from .confidence import span_confidence

CONFIDENCE_DIGITS = 4
_SCALE = 10**CONFIDENCE_DIGITS  # Rounding to a whole number is several times as quick as to decimals.


class Found(NamedTuple):
    """An entity or a span, with its character offsets."""

    start: int
    end: int
    label: str
    confidence: float | None  # None if no sknn component has seen it.
    entity_id: str | None

    def reaches(self, min_confidence: float) -> bool:
        """Return whether its confidence is high enough, or unknown."""
        return self.confidence is None or self.confidence >= min_confidence


def describe(span: Span) -> Found:
    """Return the span's offsets, label, confidence and id."""
    confidence = span_confidence(span)
    rounded = None if confidence is None else round(confidence * _SCALE) / _SCALE
    return Found(span.start_char, span.end_char, span.label_, rounded, span.kb_id_ or span.id_ or None)


def find_spans(doc: Doc, keys: Sequence[str | None]) -> list[Found]:
    """Return the spans of these groups in the order of the text, each once. None stands for `doc.ents`."""
    groups: list[Iterable[Span]] = [doc.ents if key is None else doc.spans.get(key, ()) for key in keys]
    found = list(map(describe, chain.from_iterable(groups)))
    if list(keys) == [None]:
        return found
    distinct = {span[:3]: span for span in reversed(found)}
    return [distinct[place] for place in sorted(distinct)]
