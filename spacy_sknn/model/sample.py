"""The sample of raw text that is labelled by a teacher, by self-training or by terms, and then learned."""

from collections.abc import Mapping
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
    # The number of terms of each type at the last fit, if the terms label it too. They do so at each fit.
    term_counts: Mapping[str, int] | None = None
    is_taught_by_terms: bool = False  # Whether the teacher learned its labels from the terms' matches.

    @property
    def uses_terms(self) -> bool:
        """Whether the terms label it."""
        return self.term_counts is not None

    @property
    def has_own_labels(self) -> bool:
        """Whether it has labels that depend on none of the user's sentences and terms."""
        return self.labels is not None and not self.is_taught_by_terms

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
