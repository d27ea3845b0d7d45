"""What the table and the page both say about an explanation."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

from ..core.explanation import Neighbour, TokenExplanation
from .text import clip, plain

DOUBT = 0.9  # A token is doubtful below this confidence.
MAX_WORD = 40  # cells
NO_TEXT = (
    "Some examples show only their id, because the pipeline was saved without its text. "
    "Give it back with attach(docs) or --corpus, or train with keep_text = true or --keep-text."
)
_BILOU = re.compile(r"O|[BILU]-.+", re.DOTALL)


class Context(NamedTuple):
    before: str
    word: str
    after: str


def shown(word: str) -> str:
    return clip(plain(word[: 8 * MAX_WORD]), MAX_WORD)


def context(neighbour: Neighbour, reach: int) -> Context:
    """The stored token and up to `reach` words on each side."""
    words, i = neighbour.words, neighbour.token_index
    if words is None:
        return Context("", f"token {i}", "")
    before = ["…"] * (i > reach) + words[max(i - reach, 0) : i]
    after = words[i + 1 : i + 1 + reach] + ["…"] * (i + 1 + reach < len(words))
    left, right = (" ".join(shown(word) for word in side if not word.isspace()) for side in (before, after))
    return Context(left, shown(words[i]), right)


def doubtful(token: TokenExplanation) -> bool:
    return token.confidence < DOUBT


def percent(confidence: float) -> str:
    """Rounded down, so that nothing short of certainty reads 100% and no doubtful token 90%."""
    return f"{math.floor(confidence * 100 + 1e-9)}%"


def margin(value: float) -> str:
    return f"+{value:.2f}" if math.isfinite(value) else "far"


def lacks_text(explanation: Iterable[TokenExplanation]) -> bool:
    sides = (side for token in explanation for side in (token, token.rival) if side)
    return any(neighbour.words is None for side in sides for neighbour in side.neighbours)


def is_bilou(labels: Iterable[object]) -> bool:
    return all(isinstance(label, str) and _BILOU.fullmatch(label) for label in labels)
