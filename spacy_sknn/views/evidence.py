"""The parts of an explanation that the table and the page share."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..core.results import Mention, Neighbour, TokenExplanation
from .text import clip, plain

LOW_CONFIDENCE = 0.9  # A token is doubtful below this confidence.
MAX_WORD = 40  # cells
NO_TEXT = (
    "Quoting sentences needs the examples file beside the pipeline: open it with spacy_sknn.load, "
    "or give the corpus with attach(docs) or --corpus."
)
BY_TEACHER = '"teacher": the example is raw text that a model labelled.'
_BILOU = re.compile(r"O|[BILU]-.+", re.DOTALL)


class Context(NamedTuple):
    """A stored token or phrase, with the text on each side of it."""

    before: str
    word: str
    after: str


def shown(word: str) -> str:
    """Return the word as it is displayed: with controls spelled out, and cut to MAX_WORD cells."""
    # The slice spares measuring a huge word, and leaves room for accents, which take no cell.
    return clip(plain(word[: 8 * MAX_WORD]), MAX_WORD)


def _joined(words: list[str]) -> str:
    return " ".join(shown(word) for word in words if not word.isspace())


def _around(words: list[str], start: int, end: int, window: int) -> Context:
    before = ["…"] * (start > window) + words[max(start - window, 0) : start]
    after = words[end : end + window] + ["…"] * (end + window < len(words))
    return Context(_joined(before), shown(" ".join(words[start:end])), _joined(after))


def context(stored: Neighbour | Mention, window: int) -> Context:
    """Return the stored token or phrase, with up to `window` words on each side."""
    if isinstance(stored, Mention):
        return _around(stored.words, stored.start, stored.end, window)
    if stored.token_index is None:
        return Context("", "", "")
    if stored.words is None:
        return Context("", f"token {stored.token_index}", "")
    return _around(stored.words, stored.token_index, stored.token_index + 1, window)


def doubtful(token: TokenExplanation) -> bool:
    """Return whether the token's confidence is low enough to be highlighted."""
    return token.confidence < LOW_CONFIDENCE


def percent(confidence: float) -> str:
    """Format a confidence, rounded down so that only certainty reads 100%, and no doubtful token 90%."""
    return f"{math.floor(confidence * 100 + 1e-9)}%"


def margin(value: float) -> str:
    """Format how much more a rival's path costs, or "far" if that was too much to measure."""
    return f"+{value:.2f}" if math.isfinite(value) else "far"


def lacks_text(explanation: Iterable[TokenExplanation]) -> bool:
    """Return whether any of the evidence cannot be quoted, because its sentence is not loaded."""
    for token in explanation:
        neighbours = token.neighbours + (token.rival.neighbours if token.rival else [])
        counts = token.phrase.counts if token.phrase else []
        if any(neighbour.words is None for neighbour in neighbours):
            return True
        if any(count.example is None and count.source != "term" for count in counts):
            return True
    return False


def has_teachers_labels(explanation: Iterable[TokenExplanation]) -> bool:
    """Return whether any neighbour is from raw text that a model labelled."""
    lists = (token.neighbours + (token.rival.neighbours if token.rival else []) for token in explanation)
    return any(neighbour.by_teacher for neighbours in lists for neighbour in neighbours)


def is_bilou(labels: Iterable[object]) -> bool:
    """Return whether all the labels are those of spans, such as O and B-PER."""
    return all(isinstance(label, str) and _BILOU.fullmatch(label) for label in labels)
