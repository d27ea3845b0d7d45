"""Detection of character offsets that have drifted from their text.

A span may begin or end inside a word, so that alone is no fault. Drift moves both edges of a span, and it
moves all the spans of a text in the same way.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum
from itertools import accumulate

from .spans import CharSpan, covers_own_text, trimmed

_NEVER_FIRST = ",;:!?)，。、；：！？）،"
_NEVER_LAST = ",;(，。、；（،"
_MIN_SPANS = 3  # Fewer may all be one character off by chance, as genitives are in "Merkels".


def utf16_width(char: str) -> int:
    """Return the number of UTF-16 units in a character."""
    return 1 + (char > "\uffff")


# Ways in which a tool may have counted: the width that it gave each character.
Width = Callable[[str], int]
LINE_END_COUNTS: dict[str, Width] = {
    "count a Windows line end as one character": lambda char: char != "\r",
    "count each line end as two characters": lambda char: 1 + (char == "\n") - (char == "\r"),
}
_COUNTS: dict[str, Width] = {
    **LINE_END_COUNTS,
    "count UTF-16 units": utf16_width,
    "count bytes": lambda char: len(char.encode()),
    "count a letter and its accents as one character": lambda char: not unicodedata.combining(char),
}


class Fault(Enum):
    """A reason not to trust a span's offsets. The value is what a warning calls such spans."""

    OTHER_TEXT = "spans that disagree with their own text"
    OUTSIDE = "spans that are empty or past the end of their text"
    SHIFTED = "spans whose offsets have drifted"
    IN_TOKEN = "spans with an offset inside a token"


@dataclass
class SpanCounts:
    """Counts of the spans that were checked, with the first sign of each kind of trouble."""

    n_spans: int = 0
    n_bad: int = 0  # Those that are left unlabelled.
    n_one_off: int = 0  # Those that were kept, though they leave out one letter of a word.
    first_bad: str = ""
    first_one_off: str = ""

    def add(self, other: "SpanCounts", place: str) -> None:
        """Add the counts of one text. `place` names its file and line."""
        self.n_spans += other.n_spans
        self.n_bad += other.n_bad
        self.n_one_off += other.n_one_off
        if other.first_bad and not self.first_bad:
            self.first_bad = f"{place}: {other.first_bad}"
        if other.first_one_off and not self.first_one_off:
            self.first_one_off = f"{place}: {other.first_one_off}"

    def problem(self) -> str | None:
        """Describe the trouble if it is more than a few slips, and otherwise return None."""
        if self.n_bad > min(self.n_spans / 4, 5 + self.n_spans / 50):
            return f"{self.first_bad} Spans that do not fit their text: {self.n_bad:,} of {self.n_spans:,}."
        if self.n_one_off > self.n_spans / 2:
            return (
                f"{self.first_one_off} Spans that are one letter off a word's edge: {self.n_one_off:,} of "
                f"{self.n_spans:,}. Count from 0, and put the end after the last character. "
                'If the spans are right, give each its "text".'
            )
        return None


def recounted(spans: list[CharSpan], text: str, width: Width) -> list[CharSpan]:
    """Convert the spans' offsets to code points, from a count that gave each character that width."""
    positions = [0, *accumulate(map(width, text))]

    def convert(offset: int) -> int:
        if not 0 <= offset <= positions[-1]:
            return offset if offset < 0 else len(text) + offset - positions[-1]
        index = bisect_right(positions, offset) - 1  # After any accents, but not inside a line end.
        return bisect_left(positions, offset) if text[index - 1 : index] == "\r" else index

    return [span._replace(start=convert(span.start), end=convert(span.end)) for span in spans]


def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M"


def _is_in_word(text: str, at: int) -> bool:
    """Check whether an offset lies between two digits or two letters, unless it is before a new capital."""
    if not 0 < at < len(text):
        return False
    before = text[at - 1]
    after = text[at]
    if _is_mark(after) or (before.isdigit() and after.isdigit()):
        return True
    return (before.isalpha() or _is_mark(before)) and after.isalpha() and not _is_hump(before, after)


def _is_hump(before: str, after: str) -> bool:
    """Check whether the case or the script changes between two letters, as where two words were joined."""
    if _is_mark(before):
        return after.isupper()
    return (before.islower() and after.isupper()) or _is_cased(before) != _is_cased(after)


def _is_cased(char: str) -> bool:
    return char.islower() or char.isupper()


def _cuts_word(text: str, at: int) -> bool:
    """Check whether an offset is inside a number, or inside a word of a script with capitals.

    In the other scripts, entities often end inside a run of letters: Chinese has no spaces, and Korean and
    Arabic attach particles.
    """
    return _is_in_word(text, at) and (_is_cased(text[at]) or text[at].isdigit() or _is_mark(text[at]))


def is_doubtful(span: CharSpan, text: str) -> bool:
    """Check whether a span cuts a word, and has no text of its own to show that this is meant."""
    return not span.text and any(_cuts_word(text, edge) for edge in trimmed(span, text))


def is_one_off(span: CharSpan, text: str) -> bool:
    """Check whether a span without its own text leaves out just the first or the last letter of a word."""
    start, end = trimmed(span, text)
    lacks_first = _cuts_word(text, start) and not _is_in_word(text, start - 1)
    lacks_last = _cuts_word(text, end) and not _is_in_word(text, end + 1)
    return not span.text and (lacks_first or lacks_last)


def fault_of(span: CharSpan, text: str) -> Fault | None:
    """Return what is plainly wrong with a span, or None."""
    if not covers_own_text(span, text):
        return Fault.OTHER_TEXT
    covered = text[span.start : span.end]
    if not 0 <= span.start < span.end <= len(text) or covered.isspace():
        return Fault.OUTSIDE
    if span.text:
        return None
    if any(map(unicodedata.combining, covered[0] + text[span.end : span.end + 1])):
        return Fault.SHIFTED  # It parts a letter from its accent.
    starts_badly = covered[0].isspace() or covered[0] in _NEVER_FIRST
    ends_badly = covered[-1].isspace() or covered[-1] in _NEVER_LAST
    if (starts_badly and _is_in_word(text, span.end)) or (ends_badly and _is_in_word(text, span.start)):
        return Fault.SHIFTED
    # A part of one compound word may have both edges inside it.
    cuts_two_words = _cuts_word(text, span.start) and _cuts_word(text, span.end) and not covered.isalnum()
    return Fault.SHIFTED if cuts_two_words else None


def _n_misfits(spans: list[CharSpan], text: str) -> int:
    return sum(fault_of(span, text) is not None or is_doubtful(span, text) for span in spans)


def _overrun(spans: list[CharSpan], text: str) -> bool:
    """Check whether nearly every span takes in what follows its last word: now a space, now punctuation."""
    lasts = [text[span.end - 1 : span.end] for span in spans if not span.text]
    n_spaces = sum(last.isspace() for last in lasts)
    n_marks = sum(last in ".,;:)" for last in lasts if last)
    is_mixed = n_spaces > 0 and n_marks > 0
    return is_mixed and n_spaces + n_marks >= max(_MIN_SPANS, 0.9 * len(spans))


def find_drift(spans: list[CharSpan], text: str) -> tuple[str, list[bool]] | None:
    """Return a sentence on why a text's offsets have drifted, and a mask of the spans that it affects.

    Return None if they have not drifted. The sentence is empty if the cause is unknown.
    """
    if _overrun(spans, text):
        return "The offsets seem to end one character too late.", [True] * len(spans)
    n_misfits = _n_misfits(spans, text)
    if not n_misfits:
        return None
    faults = [fault for span in spans if (fault := fault_of(span, text))]
    for cause, moved in _explanations(spans, text, bool(faults), n_misfits):
        if 4 * _n_misfits(moved, text) <= n_misfits - 1:
            return f"The offsets seem to {cause}.", [a != b for a, b in zip(spans, moved, strict=True)]
    if 3 * len(faults) >= len(spans) and (len(faults) > 1 or Fault.SHIFTED in faults):
        return "", [not span.text for span in spans]
    return None


def _explanations(
    spans: list[CharSpan], text: str, has_fault: bool, n_misfits: int
) -> Iterator[tuple[str, list[CharSpan]]]:
    """Yield each known cause of drift, with the spans as they would be without it."""
    # Counting bytes moves the spans of most texts, so one cut word could fit that by chance.
    is_plain = has_fault or n_misfits > 1
    for cause, width in _COUNTS.items():
        if is_plain or cause in LINE_END_COUNTS:
            yield cause, recounted(spans, text, width)
    for shift in (-1, 1, -2, 2, -3, 3) if has_fault else ():
        moved = [span._replace(start=span.start + shift, end=span.end + shift) for span in spans]
        yield f"be too {'high' if shift < 0 else 'low'} by {abs(shift)}", moved
    if n_misfits >= _MIN_SPANS or (has_fault and any(span.text for span in spans)):
        yield "end at a span's last character, not after it", [s._replace(end=s.end + 1) for s in spans]
        yield "start at 1, not at 0", [s._replace(start=s.start - 1) for s in spans]
