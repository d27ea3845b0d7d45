"""Spans given by character offsets, put on tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from .source import brief

_WHITESPACE = re.compile(r"\s*")


class RecordError(ValueError):
    """A fault in one JSON record. The reader adds the file and the line."""


class CharSpan(NamedTuple):
    start: int
    end: int
    label: str


def char_span(item: Any, text: str) -> CharSpan:
    """From Doccano's [start, end, label], or an object of Prodigy's or Doccano's. Trims whitespace."""
    values = item
    if isinstance(item, dict):
        start, end = (item.get(key, item.get(f"{key}_offset")) for key in ("start", "end"))
        values = [start, end, item.get("label")]
    if isinstance(values, list):  # pandas writes 3 as 3.0.
        values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]
    if not isinstance(values, list) or [type(v) for v in values] != [int, int, str] or not values[2]:
        raise RecordError(
            f"{brief(item)} is not a span. Give whole-number offsets start and end, and a label."
        )
    start, end, label = values
    if not 0 <= start < end <= len(text) or text[start:end].isspace():
        raise RecordError(f"the span {start}-{end} covers no word of the {len(text)} characters. Correct it.")
    covered = text[start:end]
    return CharSpan(end - len(covered.lstrip()), start + len(covered.rstrip()), label)


def spell(words: Sequence[str], text: str) -> tuple[list[str], list[bool]] | None:
    """Tokens and spaces that give `text` exactly, or None. spaCy's own helper takes quadratic time."""
    tokens: list[str] = []
    spaces: list[bool] = []
    at = 0
    for word in [*(word for word in words if not word.isspace()), ""]:
        gap = _WHITESPACE.match(text, at)[0]  # type: ignore[index]
        at += len(gap)
        if tokens and gap.startswith(" "):
            spaces[-1], gap = True, gap[1:]
        if not text.startswith(word, at):
            return None
        at += len(word)
        for token in filter(None, (gap, word)):
            tokens.append(token)
            spaces.append(False)
    return (tokens, spaces) if at == len(text) else None


class TokenOffsets:
    """Where each token lies in the text."""

    def __init__(self, words: Sequence[str], spaces: Sequence[bool]) -> None:
        self.words = words
        self.starts = [0, *accumulate(len(word) + space for word, space in zip(words, spaces, strict=True))]
        self.starts.pop()
        self.ends = [start + len(word) for start, word in zip(self.starts, words, strict=True)]

    def locate(self, span: CharSpan, skip_misaligned: bool) -> tuple[int, int, bool]:
        """The tokens that the span touches, and whether it covers them whole."""
        first, stop = bisect_right(self.ends, span.start), bisect_left(self.starts, span.end)
        starts_well, ends_well = self.starts[first] == span.start, self.ends[stop - 1] == span.end
        if not (starts_well and ends_well) and not skip_misaligned:
            word = self.words[stop - 1 if starts_well else first]
            raise RecordError(
                f"the span {span.start}-{span.end} ({span.label}) has an offset inside the token "
                f"{brief(word)}. Correct it, or leave such tokens unlabelled with misaligned='skip'."
            )
        return first, stop, starts_well and ends_well

    def entities(self, spans: list[CharSpan], skip_misaligned: bool) -> tuple[list[str], int]:
        """IOB2 labels, and how many misaligned spans were left unlabelled."""
        labels = ["O"] * len(self.words)
        previous, n_misaligned = CharSpan(0, 0, ""), 0
        for span in sorted(set(spans)):
            if span.start < previous.end:
                pair = " and ".join(f"{s.start}-{s.end} ({s.label})" for s in (previous, span))
                raise RecordError(f"the entities {pair} overlap. Keep one of them.")
            first, stop, is_aligned = self.locate(span, skip_misaligned)
            whole = [f"B-{span.label}"] + [f"I-{span.label}"] * (stop - first - 1)
            labels[first:stop] = whole if is_aligned else [""] * (stop - first)
            previous, n_misaligned = span, n_misaligned + (not is_aligned)
        return labels, n_misaligned
