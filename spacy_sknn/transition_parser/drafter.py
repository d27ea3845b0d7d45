"""The two draft parsers: their input, their prediction and their training."""

from dataclasses import dataclass

import numpy as np

from ..features.inputs import Inputs
from ..features.lexical import LOWER, SHORT_SHAPE, SUFFIX
from ..hashing import ODD
from ..search.shortlist import BREAK
from .beam import Words, Workspace, parse
from .perceptron import train
from .transitions import N_ACTIONS

N_DRAFTS = 2  # From left to right, and from right to left.
MAX_SEQUENCE = 20_000  # The most words parsed at once without a known boundary. It bounds the memory.
# Features are hashed into this many rows for each training word, within these limits.
ROWS_PER_WORD = 40
MIN_ROWS = 1 << 12
MAX_ROWS = 1 << 21
# Epochs by the number of training words, interpolated. A larger corpus needs fewer.
EPOCHS = {10_000: 8, 50_000: 5, 200_000: 3}
REACH = 250.0  # See `Workspace`. The largest weight is 127.


def _attributes(inputs: Inputs) -> np.ndarray:
    """Return the (word, attribute) hashes of `templates.ATTRIBUTES`. Spelling stands in for missing tags."""
    tags = list(inputs.categories.T[1:4])
    word = suffix = inputs.categories[:, 0]
    if len(inputs.atoms):
        word = inputs.atoms[inputs.words, LOWER]
        suffix = inputs.atoms[inputs.words, SUFFIX + 2]
        suffix = np.where(suffix, suffix, word)
        shape = inputs.atoms[inputs.words, SHORT_SHAPE]
        tags = tags or [shape + inputs.atoms[inputs.words, SUFFIX + 1]]
    # A morphologizer gives its features, its part of speech and its class. Any other tagger gives one tag.
    full, tag, fine = (tags[min(i, len(tags) - 1)] if tags else word for i in range(3))
    columns = np.stack([word, tag, tag + fine * ODD, tag + full * ODD, suffix], axis=1)
    return (columns * ODD >> np.uint64(32)).astype(np.uint32)


def _reversed(words: Words) -> Words:
    """Return the words in reverse order, with their sentence boundaries moved to match."""
    return Words(
        words.attributes[::-1].copy(), np.roll(words.breaks[::-1], 1), words.starts[-1] - words.starts[::-1]
    )


@dataclass(frozen=True)
class Drafter:
    """The two trained parsers."""

    weights: np.ndarray  # (N_DRAFTS, row, action) int8
    shares: np.ndarray  # (N_DRAFTS,) the prior weight of each draft's labels

    def is_sound(self) -> bool:
        """Return whether the arrays have valid shapes and types, which the kernels do not check."""
        return (
            (self.weights.dtype, self.weights.ndim, self.shares.shape) == (np.int8, 3, (N_DRAFTS,))
            and self.weights.shape[::2] == (N_DRAFTS, N_ACTIONS)
            and self.weights.size > 0
            and bool(self.shares.min() >= 0 and self.shares.sum() < 1)
        )

    def __call__(self, inputs: Inputs, breaks: np.ndarray) -> np.ndarray:
        """Parse both ways, and return the (N_DRAFTS, word) offset of each word's head, or 0 for a root."""
        n = len(breaks)
        known = np.flatnonzero(breaks == BREAK)
        ranks = np.arange(n) - np.repeat(known, np.diff(known, append=n))
        words = Words(_attributes(inputs), breaks, np.append(np.flatnonzero(ranks % MAX_SEQUENCE == 0), n))
        work = Workspace.create(words, REACH)
        offsets = np.empty((N_DRAFTS, n), np.int32)
        parse(self.weights[0], words, work, offsets[0])
        parse(self.weights[1], _reversed(words), work, offsets[1])
        offsets[1] = -offsets[1, ::-1]
        return offsets


class DraftTrainer:
    """The sum of the weights of parsers that are each trained from scratch. It errs less than one alone."""

    def __init__(self, n_words: int, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._epochs = round(float(np.interp(np.log(n_words), np.log(list(EPOCHS)), list(EPOCHS.values()))))
        n_rows = min(max(ROWS_PER_WORD * n_words, MIN_ROWS), MAX_ROWS)
        self._sums = np.zeros((N_DRAFTS, n_rows, N_ACTIONS), np.float32)

    def round(self, inputs: Inputs, offsets: np.ndarray, starts: np.ndarray) -> None:
        """Train one more parser in each direction on projective trees, and add its weights.

        offsets: (word,) from each word to its head. starts: (tree + 1,) word offsets.
        """
        forward = Words(_attributes(inputs), np.zeros(len(inputs), np.int8), starts)
        n_rows = self._sums.shape[1]
        self._sums[0] += train(forward, offsets, n_rows, self._epochs, self._rng)
        self._sums[1] += train(_reversed(forward), -offsets[::-1], n_rows, self._epochs, self._rng)

    def drafter(self, shares: np.ndarray) -> Drafter:
        """Return the parsers so far, quantised to int8, with these prior weights."""
        weights = np.empty(self._sums.shape, np.int8)
        for sums, out in zip(self._sums, weights, strict=True):
            out[:] = np.rint(sums * np.float32(np.iinfo(np.int8).max / max(np.abs(sums).max(), 1e-6)))
        return Drafter(weights, shares)
