"""The alignment of the pipeline's words with an example's gold tokens."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Alignment:
    """The gold tokens of each word.

    `opens[i]` is the gold token that starts where word i does, or -1. `closes` is the same for ends.
    """

    opens: Sequence[int]
    closes: Sequence[int]
    covers: Sequence[range] | None = None  # The gold tokens that overlap each word; None if tokens agree.

    @classmethod
    def create(cls, tokens: Sequence[str], gold: Sequence[str]) -> "Alignment":
        """Align two tokenizations of one text. Raise ValueError if more than whitespace and case differ."""
        if tokens is gold:
            words: Sequence[int] = range(len(tokens))
            if any(map(str.isspace, tokens)):
                words = [i for i in words if not tokens[i].isspace()]
            return cls(words, words)
        ours, theirs = (["".join(token.lower().split()) for token in side] for side in (tokens, gold))
        if "".join(ours).replace("ς", "σ") != "".join(theirs).replace("ς", "σ"):
            raise ValueError(
                f"the two sides of an Example have different texts: {' '.join(tokens)[:60]!r} and "
                f"{' '.join(gold)[:60]!r}. They may differ only in whitespace and letter case."
            )
        owners = [-1, *(i for i, token in enumerate(theirs) for _ in token), -1]  # by character, from 1
        ends = list(accumulate(map(len, filter(None, ours))))
        bounds = list(zip([0, *ends], ends, strict=False))
        return cls(
            [owners[start + 1] if owners[start + 1] != owners[start] else -1 for start, _ in bounds],
            [owners[end] if owners[end] != owners[end + 1] else -1 for _, end in bounds],
            [range(owners[start + 1], owners[end] + 1) for start, end in bounds],
        )

    def __len__(self) -> int:
        return len(self.opens)

    def matches(self, word: int) -> bool:
        """Return whether the word is exactly one gold token."""
        return self.opens[word] == self.closes[word] >= 0

    def project(self, values: Sequence[Value]) -> list[Value | None]:
        """Return for each word the value of the gold token that it matches exactly, or None."""
        if self.covers is None and len(self) == len(values):
            return list(values)
        return [values[a] if a == b >= 0 else None for a, b in zip(self.opens, self.closes, strict=True)]
