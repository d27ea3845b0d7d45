"""The whitespace around each word, which tells where sentences end."""

from typing import Any

import numpy as np
from spacy.attrs import SPACY

from ..tokens import Tokens
from .base import Source

JOINED, SPACED, NEW_LINE = range(1, 4)


class Spacing(Source):
    name = "spacing"
    categorical = True

    def __call__(self, tokens: Tokens) -> np.ndarray:
        """(word, 2): whether a space follows it, and whether a new line comes before it."""
        attribute: Any = int(SPACY)
        spaces = np.concatenate([doc.to_array(attribute) for doc in tokens.docs]).astype(bool)
        is_blank = np.ones(len(spaces), bool)
        is_blank[tokens.kept] = False
        is_first = np.isin(np.arange(len(spaces)), tokens.doc_starts)
        spaces[:-1] |= (is_blank & ~is_first)[1:]
        has_break = np.zeros(len(spaces), bool)
        blanks = np.flatnonzero(is_blank)
        owners = tokens.doc_starts.searchsorted(blanks, "right") - 1
        for blank, owner in zip(blanks.tolist(), owners.tolist(), strict=True):
            has_break[blank] = "\n" in tokens.docs[owner][blank - int(tokens.doc_starts[owner])].text
        n_breaks = np.append(0, np.cumsum(has_break))
        previous = np.append(0, tokens.kept)[:-1]
        doc_starts = tokens.doc_starts[tokens.doc_starts.searchsorted(tokens.kept, "right") - 1]
        starts_line = n_breaks[tokens.kept] > n_breaks[np.maximum(previous, doc_starts)]
        after = np.where(spaces[tokens.kept], SPACED, JOINED)
        before = np.where(starts_line, NEW_LINE, SPACED)
        return np.stack([after, before], axis=1).astype(np.uint64)
