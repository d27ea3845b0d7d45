"""Alignment of character offsets to tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple

from ...errors import Option
from ..labels import clean_label
from ..source import Source, brief
from .entry import EntryError

_WHITESPACE = re.compile(r"\s*")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")  # Characters that take two units in UTF-16.
_LABEL_KEYS = ("label", "labels", "type", "tag", "entity", "entity_group")
_MAX_DRIFT = 200  # How far from a misaligned span's offsets its text is looked for, in characters.


class CharSpan(NamedTuple):
    """A labelled range of characters."""

    start: int
    end: int
    label: str
    text: str | None = None  # The covered text, if the export gives it.


class TokenSpan(NamedTuple):
    """A labelled range of tokens."""

    start: int
    end: int
    label: str  # Empty where the tokens' labels are unknown.


def char_spans(items: list) -> list[CharSpan]:
    """Parse [start, end, label] lists, or the span objects of Prodigy, Doccano or Label Studio.

    Rejected spans are left out. If several objects give an answer for the same span, the last one holds.
    """
    spans = []
    is_refused = {}
    for item in items:
        for span in _char_spans(item):
            spans.append(span)
            is_refused[span[:3]] = isinstance(item, dict) and item.get("answer") in ("reject", "ignore")
    return [span for span in spans if not is_refused[span[:3]]]


def _char_spans(item: Any) -> list[CharSpan]:
    """Parse one item, and return a span for each of its labels."""
    start = end = label = text = None
    if isinstance(item, dict):
        start = item.get("start", item.get("start_offset"))
        end = item.get("end", item.get("end_offset"))
        label = next((item[key] for key in _LABEL_KEYS if key in item), None)
        text = item["text"] if isinstance(item.get("text"), str) else None
    elif isinstance(item, list | tuple) and len(item) == 3:
        start, end, label = item
    labels = label if isinstance(label, list) else [label]
    if not (
        _is_whole(start) and _is_whole(end) and all(isinstance(one, str) and one.strip() for one in labels)
    ):
        cause = "Give whole-number offsets start and end, and a label by its name."
        raise EntryError(f"{brief(item)} is not a span. {cause}")
    return [CharSpan(int(start), int(end), clean_label(one), text) for one in labels]  # type: ignore[arg-type]


def _is_whole(number: Any) -> bool:
    """Check whether the value is a whole number. pandas writes 3 as 3.0, and some scripts write "3"."""
    if isinstance(number, str):
        return number.isdecimal() and len(number) < 10
    return type(number) is int or (isinstance(number, float) and number.is_integer())


def align_words(words: Sequence[str], text: str) -> tuple[list[str], list[bool]] | None:
    """Return tokens and spaces that give `text` exactly, or None if the words do not match it.

    Extra whitespace becomes tokens. spaCy's `get_words_and_spaces` does the same in quadratic time.
    """
    tokens: list[str] = []
    spaces: list[bool] = []
    at = 0
    for word in [*(word for word in words if not word.isspace()), ""]:
        gap = _WHITESPACE.match(text, at)[0]  # type: ignore[index]
        at += len(gap)
        if tokens and gap.startswith(" "):
            spaces[-1] = True
            gap = gap[1:]
        if not text.startswith(word, at):
            return None
        at += len(word)
        for token in filter(None, (gap, word)):
            tokens.append(token)
            spaces.append(False)
    return (tokens, spaces) if at == len(text) else None


def _squeezed(text: str) -> str:
    """Remove whitespace and literal backslash-n, since tools write a line break in a span as either."""
    return "".join(text.replace("\\n", "").split())


def covers_own_text(span: CharSpan, text: str) -> bool:
    """Check that the offsets cover the text that the span gives for itself, if it gives any."""
    covered = text[span.start : span.end]
    return not span.text or span.text == covered or _squeezed(span.text) == _squeezed(covered)


class TokenOffsets:
    """The character offsets of a sentence's tokens."""

    def __init__(self, words: Sequence[str], spaces: Sequence[bool], source: Source, misaligned: str) -> None:
        self.words = words
        self.text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
        self.starts = [0, *accumulate(len(word) + space for word, space in zip(words, spaces, strict=True))]
        self.starts.pop()
        self.ends = [start + len(word) for start, word in zip(self.starts, words, strict=True)]
        self.source = source
        self.skips = misaligned == "skip"

    def locate(self, spans: list[CharSpan], prefers_utf16: bool) -> list[TokenSpan]:
        """Convert the spans to distinct token spans. One that is skipped as misaligned has no label."""
        located = [self._locate(span) for span in self._in_code_points(spans, prefers_utf16)]
        distinct = list(dict.fromkeys(located))
        self.source.skipped["repeated spans"] += len(located) - len(distinct)
        return distinct

    @cached_property
    def _wide_ends(self) -> list[int]:
        """The UTF-16 offset after each character that takes two units there."""
        return [match.end() + i for i, match in enumerate(_TWO_UNITS.finditer(self.text), 1)]

    def _in_code_points(self, spans: list[CharSpan], prefers_utf16: bool) -> list[CharSpan]:
        """Convert the offsets from UTF-16 units, if the spans then fit the text better."""
        if not self._wide_ends:
            return spans
        converted = [s._replace(start=self._from_utf16(s.start), end=self._from_utf16(s.end)) for s in spans]
        gain = sum(map(self._fit, converted)) - sum(map(self._fit, spans))
        if converted == spans or gain < 0 or (gain == 0 and not prefers_utf16):
            return spans
        self.source.choices["offsets"] = "UTF-16 units"
        return converted

    def _from_utf16(self, offset: int) -> int:
        return offset - bisect_right(self._wide_ends, offset)

    def _fit(self, span: CharSpan) -> int:
        """Score a span: 2 if it covers whole tokens, 1 if it only matches its text, and otherwise 0."""
        if not 0 <= span.start < span.end <= len(self.text) or not covers_own_text(span, self.text):
            return 0
        start, end = self._trimmed(span)
        return 1 + (start < end and self._is_aligned(start, end))

    def _trimmed(self, span: CharSpan) -> tuple[int, int]:
        """Return the span's offsets without the whitespace at its edges."""
        covered = self.text[span.start : span.end]
        return span.end - len(covered.lstrip()), span.start + len(covered.rstrip())

    def _touched(self, start: int, end: int) -> tuple[int, int]:
        """Return the start and the end of the tokens that overlap a range of characters."""
        return bisect_right(self.ends, start), bisect_left(self.starts, end)

    def _is_aligned(self, start: int, end: int) -> bool:
        first, stop = self._touched(start, end)
        return self.starts[first] == start and self.ends[stop - 1] == end

    def _locate(self, span: CharSpan) -> TokenSpan:
        name = f"the span {span.start}-{span.end} ({span.label})"
        start, end = self._trimmed(span)
        if not covers_own_text(span, self.text):
            covered = brief(self.text[span.start : span.end])
            cause = f"{name} says that it is {brief(span.text)}, but its offsets cover {covered}."
            if "\r\n" in self.text:
                cause += " The text has Windows line ends, which the tool may have counted as one character."
            return self._misaligned(span, "spans that disagree with their own text", cause)
        if not 0 <= span.start < span.end <= len(self.text) or start >= end:
            cause = f"{name} covers no word, or runs past the end of the text ({len(self.text)} characters)."
            return self._misaligned(span, "spans that are empty or past the end of their text", cause)
        first, stop = self._touched(start, end)
        if not self._is_aligned(start, end):
            word = self.words[stop - 1 if self.starts[first] == start else first]
            cause = f"{name} has an offset inside the token {brief(word)}."
            return self._misaligned(span, "spans with an offset inside a token", cause)
        return TokenSpan(first, stop, span.label)

    def _misaligned(self, span: CharSpan, reason: str, cause: str) -> TokenSpan:
        """Raise an error or, if such spans are skipped, return the tokens to leave unlabelled."""
        if not self.skips:
            remedy = "Correct it, or leave such tokens unlabelled with "
            raise EntryError(f"{cause} {remedy}", Option("misaligned", "skip"), ".")
        self.source.dropped[reason] += 1
        start = span.start
        end = span.end
        nearby = (max(start - _MAX_DRIFT, 0), end + _MAX_DRIFT)
        if span.text and (found := self.text.find(span.text, *nearby)) >= 0:
            start = min(start, found)  # Its own words must not be learned as O either.
            end = max(end, found + len(span.text))
        first, stop = self._touched(start, end)
        return TokenSpan(first, max(first, stop), "")


def entity_labels(spans: list[TokenSpan], n_words: int, outside: str) -> tuple[list[str], int]:
    """Return IOB2 labels, and the number of spans lost to overlap. The longer, then the earlier, wins."""
    labels = [outside] * n_words
    is_taken = bytearray(n_words)
    n_lost = 0
    for start, end, label in sorted(spans, key=lambda span: (not span.label, span.start - span.end)):
        if not label:
            labels[start:end] = [labels[i] if is_taken[i] else "" for i in range(start, end)]
        elif is_taken[start] or is_taken[end - 1]:  # A span that is no shorter holds one of its ends.
            n_lost += 1
        else:
            labels[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
            is_taken[start:end] = b"\1" * (end - start)
    return labels, n_lost
