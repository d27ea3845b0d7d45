"""Marks, which are labelled stretches of a sentence's characters, and the tokens under them."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..doc.pieces import cut_word, kinds_at
from ..doc.tokens import Text
from ..targets.nesting import arrange

Bounds = tuple[int, int]  # A start and an exclusive end, in characters.


class Mark(NamedTuple):
    """A span, or a word with its tag."""

    start: int
    end: int
    label: str

    def overlaps(self, other: Sequence[Any]) -> bool:
        return bool(self.start < other[1] and other[0] < self.end)


def spelled(text: Text) -> str:
    """Join the tokens with their spaces."""
    return "".join(word + " " * space for word, space in zip(text.words, text.spaces, strict=True)).rstrip()


def word_bounds(text: Text) -> list[Bounds]:
    """Return the bounds of the tokens that are not whitespace."""
    bounds = []
    start = 0
    for word, space in zip(text.words, text.spaces, strict=True):
        if not word.isspace():
            bounds.append((start, start + len(word)))
        start += len(word) + space
    return bounds


def carried(marks: Iterable[Mark], source: str, target: str) -> list[Mark]:
    """Move marks from one string to another that differs from it only in whitespace."""
    if source == target:
        return list(marks)
    old, new = ([i for i, char in enumerate(string) if not char.isspace()] for string in (source, target))
    return [
        Mark(new[bisect_left(old, start)], new[bisect_left(old, end) - 1] + 1, label)
        for start, end, label in marks
    ]


def cut_at(text: Text, marks: Iterable[Mark]) -> Text:
    """Return the text with its tokens cut at the edges of the marks. Raise ValueError if one cannot be."""
    edges = {edge for mark in marks for edge in mark[:2]}
    words: list[str] = []
    spaces = bytearray()
    sentence_starts = bytearray()
    start = 0
    for word, space, opens in zip(text.words, text.spaces, text.sentence_starts, strict=True):
        offsets = [offset for offset in range(1, len(word)) if start + offset in edges]
        if not all(kinds_at(word, offset) for offset in offsets):
            raise ValueError(f"a span cannot begin or end at that place in {word!r:.80}.")
        words += cut_word(word, offsets)
        spaces += bytes(len(offsets)) + bytes([space])
        sentence_starts += bytes([opens]) + b"\xff" * len(offsets)
        start += len(word) + space
    return Text(tuple(words), bytes(spaces), bytes(sentence_starts))


def without_splits(text: Text) -> Text:
    """Return the text with the tokenizer's tokens, where spans have cut those."""
    words = list(text.words)
    spaces = bytearray(text.spaces)
    sentence_starts = bytearray(text.sentence_starts)
    for token in reversed(text.splits):
        words[token - 1 : token + 1] = [words[token - 1] + words[token]]
        del spaces[token - 1], sentence_starts[token]
    return Text(tuple(words), bytes(spaces), bytes(sentence_starts))


def outer_and_inner(marks: Iterable[Mark]) -> tuple[list[Mark], list[Mark]]:
    """Return the outermost marks and those inside them, each in order. The page edits only the first."""
    (outer, *inner), _ = arrange(marks)
    return sorted(map(Mark._make, outer)), sorted(Mark(*mark) for layer in inner for mark in layer)


def read_marks(given: Any, string: str, max_depth: int = 1) -> list[Mark]:
    """Validate the page's [start, end, label] lists, and return them as sorted marks."""
    if not isinstance(given, list) or not all(
        isinstance(row, list) and list(map(type, row)) == [int, int, str] for row in given
    ):
        raise ValueError("an answer is a list of [start, end, label].")
    marks = sorted(Mark(*row) for row in given)
    if not all(0 <= start < end <= len(string) for start, end, _ in marks) or arrange(marks, max_depth)[1]:
        raise ValueError("the spans must lie within the sentence, and must not overlap.")
    for mark in marks:
        if string[mark.start].isspace() or string[mark.end - 1].isspace():
            raise ValueError("a span cannot begin or end with a space.")
    return marks
