"""The sample of raw text that is labelled by a teacher or by self-training, and then learned."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..doc.tokens import Text, Tokens, sentence_bounds
from ..targets.base import Labels

MAX_PROBE = 4000  # words


@dataclass(frozen=True, eq=False)
class Sample:
    """Passages of raw text, with a teacher's labels if it had one."""

    texts: list[Text]
    labels: list[Labels] | None = None  # A teacher's, by scheme. None means self-training, at each fit.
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
        """Return the passage that holds a word of the sample, and the word's index among its tokens."""
        tokens = self.tokens
        passage = int(tokens.starts.searchsorted(word, "right")) - 1
        return self.texts[passage], int(tokens.kept[word] - tokens.doc_starts[passage])

    def repeats(self, labelled: Tokens) -> np.ndarray:
        """Return a (word,) mask of the words whose passage or sentence is also in the labelled text."""
        theirs = [labelled.digests(starts) for starts in (labelled.starts, sentence_bounds(labelled.breaks))]
        found = np.zeros(len(self.tokens), bool)
        for starts in self.tokens.starts, sentence_bounds(self.tokens.breaks):
            found |= np.repeat(np.isin(self.tokens.digests(starts), np.concatenate(theirs)), np.diff(starts))
        return found
