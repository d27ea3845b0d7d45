"""The sample of raw text that a model learns from, with labels that are not the user's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..doc.tokens import Text, Tokens, sentence_bounds
from ..targets.base import Labels

MAX_PROBE = 4000  # words


@dataclass(frozen=True, eq=False)
class Sample:
    texts: list[Text]
    labels: list[Labels] | None = None  # A teacher's, by scheme. None: each fit labels it for itself.
    confidence: list[float] | None = None  # The teacher's mean on the probe: see `limit_confidence`.

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens.of_texts(self.texts)

    @property
    def probe(self) -> list[Text]:
        """The first passages, up to a tenth of all, on which teacher and student are compared."""
        size = min(MAX_PROBE, len(self.tokens) // 10)
        return self.texts[: self.tokens.starts.searchsorted(size, "right") - 1]

    def locate(self, word: int) -> tuple[Text, int]:
        """The passage that a word of the sample is in, and its index among that passage's tokens."""
        tokens = self.tokens
        passage = int(tokens.starts.searchsorted(word, "right")) - 1
        return self.texts[passage], int(tokens.kept[word] - tokens.doc_starts[passage])

    def repeats(self, labelled: Tokens) -> np.ndarray:
        """(word,) whether its passage or its sentence is among the labelled text."""
        theirs = [labelled.digests(starts) for starts in (labelled.starts, sentence_bounds(labelled.breaks))]
        found = np.zeros(len(self.tokens), bool)
        for starts in self.tokens.starts, sentence_bounds(self.tokens.breaks):
            found |= np.repeat(np.isin(self.tokens.digests(starts), np.concatenate(theirs)), np.diff(starts))
        return found
