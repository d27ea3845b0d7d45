"""The learned metric: a small network from a token's features to a point on a sphere."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..features.inputs import NO_STATIC, Inputs, Static
from ..features.lexical import LOWER, TEMPLATES, word_key
from ..hashing import look_up, make_table, number_values
from ..jit.compile import routine
from ..jit.resident import Resident, make_resident
from ..jit.simd import LANES, aligned, aligned_copy, padded
from ..word_cache import WordCache
from .fixed_point import Layer
from .forward import Network, entry_width, forward
from .layers import multiply_into, own_rows

FEATURE_VERSION = 1
MAX_WIDTH = 256
_BLOCK = 256  # Rows of dense features that are held at once, so that they stay in the cache.
_SINGLES = TEMPLATES.singles
_NO_ROWS = np.empty((0, 0), np.float32)
_OTHER_SHAPE = "the metric was not trained on inputs of this shape. Fit again."


@dataclass(frozen=True)
class Metric:
    """The trained network.

    It sums a token's embeddings, mixes in its neighbours' by residual layers, and projects the result.
    """

    keys: np.ndarray  # (row,) uint32
    embeddings: np.ndarray  # (row + 1, hidden) int8; row 0 is zero
    centre: np.ndarray  # (dense width,) subtracted from dense inputs
    dense: np.ndarray  # (dense width, hidden)
    dilations: Sequence[int]
    layers: Sequence[np.ndarray]  # each (taps * hidden, hidden)
    output: np.ndarray  # (hidden, padded width)
    width: int
    n_common: int  # Keys are in order of frequency, and this many were common.

    @classmethod
    def constant(cls) -> "Metric":
        """Return a metric that knows no feature, and puts every token at the origin."""
        hidden = 2 * LANES
        return cls(
            keys=np.empty(0, np.uint32),
            embeddings=np.zeros((1, hidden), np.int8),
            centre=np.empty(0, np.float32),
            dense=np.empty((0, hidden), np.float32),
            dilations=(),
            layers=(),
            output=np.zeros((hidden, LANES), np.float32),
            width=LANES,
            n_common=0,
        )

    @cached_property
    def table(self) -> np.ndarray:
        """The hash table from feature keys to embedding rows."""
        return make_table(self.keys)

    @cached_property
    def _network(self) -> Network:
        layers = list(map(Layer.create, self.layers))
        weights = [np.empty((0, len(self.output)), np.float32), *(layer.weights for layer in layers)]
        return Network(
            table=self.table,
            embeddings=aligned_copy(self.embeddings),
            dilations=np.array(self.dilations, np.int64),
            weights=aligned_copy(np.concatenate(weights)),
            starts=np.cumsum(list(map(len, weights))),
            scales=np.array([layer.scale for layer in layers], np.float64),
            output=aligned_copy(self.output),
        )

    @cached_property
    def _resident(self) -> Resident:
        return make_resident(self._network)

    @cached_property
    def _link_widths(self) -> set[int]:
        """The number of links that each layer of dilation 0 reads."""
        pairs = zip(self.dilations, self.layers, strict=True)
        return {len(layer) // len(self.output) for dilation, layer in pairs if not dilation}

    @cached_property
    def _dense(self) -> np.ndarray:
        return aligned_copy(self.dense)

    @cached_property
    def _entry_cache(self) -> WordCache:
        return WordCache(entry_width(self.embeddings), np.uint32)

    @cached_property
    def _static_cache(self) -> WordCache:
        return WordCache(len(self.output), np.float32)

    def _project(self, values: Callable[[slice], np.ndarray], n: int, columns: slice) -> np.ndarray:
        """Return what some columns of the dense features add to the first layer.

        values: returns a block of their n rows.
        """
        centre = self.centre[columns]
        out = aligned(n, len(self.output))
        centred = aligned(min(n, _BLOCK), len(centre))
        for start in range(0, n, _BLOCK):
            block = values(slice(start, start + _BLOCK))
            if block.shape[1] != len(centre):
                raise ValueError(_OTHER_SHAPE)
            np.subtract(block, centre, out=centred[: len(block)], dtype=np.float32)
            multiply_into(centred, own_rows(len(block)), self._dense[columns], out[start : start + _BLOCK])
        return out

    def _by_word(self, static: Static, columns: slice) -> np.ndarray:
        """Return what the static features of each word add to the first layer."""

        def compute(words: np.ndarray) -> np.ndarray:
            return self._project(lambda block: static.of_words(words[block]), len(words), columns)

        if static.is_fixed:
            return self._static_cache.get(static.hashes, compute)
        distinct, groups = number_values(static.hashes)
        members = np.empty(len(distinct), np.int64)
        members[groups] = np.arange(len(groups))
        return compute(members)[groups]

    def __call__(self, inputs: Inputs) -> np.ndarray:
        """Return the (token, width) float32 vectors."""
        if not len(self.keys) and not len(self.dense) and not self.layers:  # It is the constant one.
            return np.zeros((len(inputs), self.width), np.float32)
        n_own = inputs.dense.shape[1]
        has_static = inputs.static is not NO_STATIC
        if not has_static and n_own != len(self.dense):
            raise ValueError(_OTHER_SHAPE)
        if 0 in self.dilations and self._link_widths != {inputs.links.shape[1]}:
            raise ValueError(_OTHER_SHAPE)
        by_token = self._project(inputs.dense.__getitem__, len(inputs), slice(n_own)) if n_own else _NO_ROWS
        by_word = self._by_word(inputs.static, slice(n_own, None)) if has_static else _NO_ROWS
        return forward(self._resident, inputs, self._entry_cache, by_token, by_word, self.width)

    def is_rare(self, atoms: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return whether each word's lower-case form was rare in training. words: rows of `atoms`."""
        is_rare = np.empty(len(words), bool)
        _find_rare(atoms, words, self.table, self.n_common, is_rare)
        return is_rare

    def is_sound(self) -> bool:
        """Return whether the arrays have consistent shapes and types, which the kernels do not check."""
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
            and all(len(a) == 3 * hidden for a, b in zip(self.layers, self.dilations, strict=True) if b)
        )


@routine
def _find_rare(
    atoms: np.ndarray, words: np.ndarray, table: np.ndarray, n_common: int, out: np.ndarray
) -> None:
    rows = np.empty(len(atoms), np.uint32)
    for word in range(len(atoms)):
        rows[word] = word_key(atoms, _SINGLES, word, LOWER)
    look_up(table, rows)
    for t, word in enumerate(words):
        out[t] = rows[word] == 0 or rows[word] > n_common
