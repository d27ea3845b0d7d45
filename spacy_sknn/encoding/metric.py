"""The learned metric: a small network from a token's features to a point on a sphere."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.compiled import kernel
from ..core.simd import LANES, aligned_copy, padded
from .hashing import look_up, make_table
from .inputs import Inputs
from .layers import add_positive, embed, own_rows, product, taps_of, to_sphere, zeros
from .lexical import LOWER, SHORT_SHAPE, SUFFIX, TEMPLATES, word_keys

FEATURE_VERSION = 1
MAX_WIDTH = 256
RADIUS = 127  # Vectors are whole numbers, so they fit in int8 and their squared distances are exact.
# A learned vector forgets which word it came from. A few short dimensions that hash the spelling make
# the same word, and then one of like shape and ending, the nearest among otherwise equal neighbours.
N_SPELLING, SPELLING_RADIUS = 4, 0.17 * RADIUS
STEP = 1 / 40  # Embeddings are kept as int8 multiples of this.


def offsets_of(dilation: int, inputs: Inputs) -> np.ndarray:
    """What a context layer reads: a token and those `dilation` away or, for 0, the tokens it is linked to."""
    return np.array([[-dilation, 0, dilation]], np.int32) if dilation else inputs.links


@kernel
def _add_spelling(atoms: np.ndarray, words: np.ndarray, first: int, out: np.ndarray) -> None:
    for t, word in enumerate(words):
        square = 1e-9
        for d in range(N_SPELLING):
            value = 0.0
            for atom, weight in ((LOWER, 2), (SHORT_SHAPE, 1), (SUFFIX + 1, 1)):
                value += weight * np.int8(atoms[word, atom] >> np.uint64(32 + 8 * d))
            out[t, first + d], square = value, square + value * value
        for d in range(first, first + N_SPELLING):
            out[t, d] = np.rint(out[t, d] * (SPELLING_RADIUS / np.sqrt(square)))


@dataclass(frozen=True)
class Metric:
    """Sums a token's embeddings, mixes in its neighbours' by residual layers, and projects the result."""

    keys: np.ndarray  # (row,) uint32
    embeddings: np.ndarray  # (row + 1, hidden) int8; row 0 is zero
    centre: np.ndarray  # (dense width,) subtracted from dense inputs
    dense: np.ndarray  # (dense width, hidden)
    dilations: Sequence[int]
    layers: Sequence[np.ndarray]  # each (taps * hidden, hidden)
    output: np.ndarray  # (hidden, padded width)
    width: int
    n_common: int  # Keys are in order of frequency, and this many were common.

    @cached_property
    def table(self) -> np.ndarray:
        return make_table(self.keys)

    @cached_property
    def _aligned(self) -> list[np.ndarray]:
        return list(map(aligned_copy, (self.embeddings, *self.layers)))

    def __call__(self, inputs: Inputs, by_word: np.ndarray) -> np.ndarray:
        """(token, width + N_SPELLING) float32. by_word: `inputs.by_word(self.table)`."""
        own, (embeddings, *layers) = own_rows(len(inputs)), self._aligned
        offsets = [offsets_of(dilation, inputs) for dilation in self.dilations]
        taps = [len(weights) // len(self.output) for weights in self.layers]
        if inputs.dense.shape[1] != len(self.dense) or taps != [some.shape[1] for some in offsets]:
            raise ValueError("the metric was not trained on inputs of this shape. Fit again.")
        if len(self.dense):
            hidden = product(np.subtract(inputs.dense, self.centre, dtype=np.float32), own, self.dense)
        else:
            hidden = zeros(len(inputs), len(self.output))
        embed(inputs.features(self.table, by_word), embeddings, STEP, hidden)
        for some, weights in zip(offsets, layers, strict=True):
            add_positive(hidden, product(hidden, taps_of(inputs.runs, some), weights), hidden)
        vectors = np.zeros((len(inputs), self.width + N_SPELLING), np.float32)
        to_sphere(product(hidden, own, self.output), self.width, RADIUS, vectors)
        if len(inputs.atoms):
            _add_spelling(inputs.atoms, inputs.words, self.width, vectors)
        return vectors

    def familiarity(self, atoms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(word,) the key of its lower-case form, and whether that was rare in training."""
        keys = np.empty((len(atoms), 1), np.uint32)
        word_keys(atoms, TEMPLATES.singles[LOWER : LOWER + 1], keys)
        look_up(self.table, rows := keys.flatten())
        return keys.ravel(), (rows == 0) | (rows > self.n_common)

    def is_sound(self) -> bool:
        """Whether the arrays fit each other, as the kernels take for granted."""
        hidden, columns = self.output.shape
        floats = [self.centre, self.dense, self.output, *self.layers]
        return (
            all(array.dtype == np.float32 and np.isfinite(array).all() for array in floats)
            and all(type(n) is int and n >= 0 for n in (self.width, self.n_common, *self.dilations))
            and (self.keys.dtype, self.keys.ndim, self.embeddings.dtype) == (np.uint32, 1, np.int8)
            and self.embeddings.shape == (len(self.keys) + 1, hidden)
            and hidden > 0 == hidden % (2 * LANES)
            and self.width > 0
            and columns == padded(self.width)
            and self.dense.shape == (*self.centre.shape, hidden)
            and len(self.dilations) == len(self.layers)
            and all(weights.shape[1:] == (hidden,) and len(weights) % hidden == 0 for weights in self.layers)
        )
