"""Alignment of character offsets to tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from ..source import BYTE_ORDER_MARK, Source, brief
from .drift import Fault, SpanCounts, fault_of, find_drift, is_doubtful, is_one_off, recounted, utf16_width
from .spans import CharSpan, TokenSpan, trimmed

_WHITESPACE = re.compile(r"\s*")
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")  # Characters that take two units in UTF-16.
_MAX_DRIFT = 200  # How far from a misaligned span's offsets its text is looked for, in characters.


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


class TokenOffsets:
    """A text's tokens with their character offsets, against which spans are checked and located.

    may_cut: whether a token may be cut at a span's edge. A file's own tokens may not.
    is_strict: whether a span that cuts a word needs its own text to be trusted.
    """

    def __init__(
        self, words: Sequence[str], spaces: Sequence[bool], source: Source, *, may_cut: bool, is_strict: bool
    ) -> None:
        self.text = "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
        self.source = source
        self.may_cut = may_cut
        self.is_strict = is_strict
        self.counts = SpanCounts()
        self._set_tokens(words, spaces)

    def _set_tokens(self, words: Sequence[str], spaces: Sequence[bool]) -> None:
        self.words = words
        self.spaces = spaces
        self.starts = [0, *accumulate(len(word) + space for word, space in zip(words, spaces, strict=True))]
        self.starts.pop()
        self.ends = [start + len(word) for start, word in zip(self.starts, words, strict=True)]

    def from_indices(self, spans: list[CharSpan], is_inclusive: bool) -> list[CharSpan]:
        """Convert the spans from token indices to characters. One that fits no tokens becomes empty."""
        converted = []
        for span in spans:
            last = span.end if is_inclusive else span.end - 1
            if 0 <= span.start <= last < len(self.words):
                converted.append(span._replace(start=self.starts[span.start], end=self.ends[last]))
            else:
                converted.append(span._replace(start=len(self.text), end=len(self.text)))
        return converted

    def check(self, spans: list[CharSpan], prefers_utf16: bool) -> list[CharSpan]:
        """Return the spans trimmed and in code points, and count the bad ones.

        In place of a bad span comes one without a label, over the text whose labels are now unknown.
        """
        spans = self._in_code_points(spans, prefers_utf16)
        self.counts.n_spans += len(spans)
        drift = find_drift(spans, self.text)
        cause, has_drifted = drift or ("", [False] * len(spans))
        checked = [CharSpan(0, len(self.text), "")] if drift else []
        bad = []
        for span, is_moved in zip(spans, has_drifted, strict=True):
            if fault := self._fault(span) or (Fault.SHIFTED if is_moved and not span.text else None):
                self.source.dropped[fault.value] += 1
                bad.append((span, fault))
                checked.append(self._unknown(span))
                continue
            if is_one_off(span, self.text):
                self.counts.n_one_off += 1
                self.counts.first_one_off = self.counts.first_one_off or self._describe(span, Fault.SHIFTED)
            start, end = trimmed(span, self.text)
            checked.append(span._replace(start=start, end=end))
        if bad:
            self.counts.n_bad += len(bad)
            self.counts.first_bad = self.counts.first_bad or f"{self._describe(*bad[0])} {cause}".strip()
        return checked

    def cut(self, spans: Iterable[CharSpan]) -> None:
        """Cut the tokens at the edges of the checked spans, and after a byte order mark."""
        edges = {edge for span in spans if span.label for edge in (span.start, span.end)}
        if self.text.startswith(BYTE_ORDER_MARK):
            edges.add(1)
        cuts: dict[int, list[int]] = {}
        for edge in sorted(edges):
            i = bisect_right(self.starts, edge) - 1
            if self.starts[i] < edge < self.ends[i]:
                cuts.setdefault(i, []).append(edge)
        if not cuts:
            return
        words: list[str] = []
        spaces: list[bool] = []
        for i, space in enumerate(self.spaces):
            inner = cuts.get(i, [])
            words += [self.text[a:b] for a, b in pairwise([self.starts[i], *inner, self.ends[i]])]
            spaces += [False] * len(inner) + [space]
        self._set_tokens(words, spaces)

    def locate(self, spans: list[CharSpan]) -> list[TokenSpan]:
        """Convert checked spans to distinct token spans. Of repeats, one with an id is kept."""
        distinct: dict[tuple, TokenSpan] = {}
        for span in spans:
            located = TokenSpan(*self._touched(span.start, span.end), span.label, span.kb_id)
            known = distinct.setdefault(located[:3], located)
            self.source.skipped["repeated spans"] += bool(span.label) and known is not located
            if not known.kb_id:
                distinct[located[:3]] = located
        return list(distinct.values())

    def _in_code_points(self, spans: list[CharSpan], prefers_utf16: bool) -> list[CharSpan]:
        """Convert the offsets from UTF-16 units, if the spans then fit the text better."""
        if not _TWO_UNITS.search(self.text):
            return spans
        converted = recounted(spans, self.text, utf16_width)
        gain = sum(map(self._fit, converted)) - sum(map(self._fit, spans))
        if converted == spans or gain < 0 or (gain == 0 and not prefers_utf16):
            return spans
        self.source.choices["offsets"] = "UTF-16 units"
        return converted

    def _fit(self, span: CharSpan) -> int:
        """Score a span: 3 if it covers whole tokens, 2 if it cuts no word, 1 if it may fit, and else 0."""
        if fault_of(span, self.text):
            return 0
        return 3 if self._is_aligned(span) else 1 if is_doubtful(span, self.text) else 2

    def _touched(self, start: int, end: int) -> tuple[int, int]:
        """Return the start and the end of the tokens that overlap a range of characters."""
        first = bisect_right(self.ends, start)
        return first, max(first, bisect_left(self.starts, end))

    def _is_aligned(self, span: CharSpan) -> bool:
        start, end = trimmed(span, self.text)
        first, stop = self._touched(start, end)
        return first < stop and self.starts[first] == start and self.ends[stop - 1] == end

    def _fault(self, span: CharSpan) -> Fault | None:
        """Return why a span cannot be put on the tokens, or None if it can."""
        fault = fault_of(span, self.text)
        if fault or self._is_aligned(span):
            return fault
        is_trusted = self.may_cut and not (self.is_strict and is_doubtful(span, self.text))
        return None if is_trusted else Fault.IN_TOKEN

    def _describe(self, span: CharSpan, fault: Fault) -> str:
        """Return a sentence that shows the fault."""
        name = f"the span {span.start}-{span.end} ({span.label})"
        covered = brief(self.text[span.start : span.end])
        if fault is Fault.OTHER_TEXT:
            return f"{name} says that it is {brief(span.text)}, but its offsets cover {covered}."
        if fault is Fault.OUTSIDE:
            return f"{name} covers no word, or runs past the end of the text ({len(self.text)} characters)."
        start, end = trimmed(span, self.text)
        first, stop = self._touched(start, end)
        if self._is_aligned(span):
            return f"{name} covers {covered}."
        word = self.words[stop - 1 if self.starts[first] == start else first]
        return f"{name} covers {covered}, and has an offset inside the token {brief(word)}."

    def _unknown(self, span: CharSpan) -> CharSpan:
        """Return the range to leave unlabelled for a bad span, with its own text if that is near."""
        nearby = (max(span.start - _MAX_DRIFT, 0), span.end + _MAX_DRIFT)
        if not span.text or (found := self.text.find(span.text, *nearby)) < 0:
            return CharSpan(span.start, span.end, "")
        return CharSpan(min(span.start, found), max(span.end, found + len(span.text)), "")
