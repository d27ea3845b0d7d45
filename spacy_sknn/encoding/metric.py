"""The learned metric: a small network from a token's features to a point on a sphere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..core.simd import LANES, aligned, aligned_copy, padded
from .fixed_point import Layer, add_layer
from .hashing import look_up, make_table
from .inputs import Inputs
from .layers import add_rows, embed, own_rows, product, taps_of, to_sphere, zeros
from .lexical import FORM, LOWER, TEMPLATES, word_keys
from .word_cache import WordCache

FEATURE_VERSION = 1
MAX_WIDTH = 256
RADIUS = 127  # Vectors are whole numbers, so they fit in int8 and their squared distances are exact.
STEP = 1 / 40  # Embeddings are kept as int8 multiples of this.
_OTHER_SHAPE = "the metric was not trained on inputs of this shape. Fit again."


def offsets_of(dilation: int, inputs: Inputs) -> np.ndarray:
    """What a context layer reads: a token and those `dilation` away or, for 0, the tokens it is linked to."""
    return np.array([[-dilation, 0, dilation]], np.int32) if dilation else inputs.links


def lower_case_keys(atoms: np.ndarray) -> np.ndarray:
    """(word,) the key of the feature that is its lower-case form."""
    keys = np.empty((len(atoms), 1), np.uint32)
    word_keys(atoms, TEMPLATES.singles[LOWER : LOWER + 1], keys)
    return keys.ravel()


class ByWord(NamedTuple):
    """What the metric makes of each distinct word of a batch."""

    rows: np.ndarray  # (word, feature): see `Inputs.by_word`
    static: np.ndarray | None  # (word + 1, hidden): what its static features add to the first layer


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

    @classmethod
    def constant(cls) -> "Metric":
        """One that knows no feature, and puts every token at the origin."""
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
        return make_table(self.keys)

    @cached_property
    def _aligned_embeddings(self) -> np.ndarray:
        return aligned_copy(self.embeddings)

    @cached_property
    def _fixed_layers(self) -> list[Layer]:
        return list(map(Layer.create, self.layers))

    @cached_property
    def _word_rows(self) -> WordCache:
        return WordCache(len(TEMPLATES.singles), np.uint32)

    def by_word(self, inputs: Inputs) -> ByWord:
        if inputs.dense_width != len(self.dense):
            raise ValueError(_OTHER_SHAPE)
        values = inputs.static.values
        static = self._project(values, slice(inputs.dense.shape[1], None)) if values.shape[1] else None
        if not len(inputs.atoms):
            return ByWord(inputs.by_word(self.table), static)
        atoms = inputs.atoms  # A word's form decides all of its other atoms.
        rows = self._word_rows.get(
            atoms[:, FORM], lambda new: replace(inputs, atoms=atoms[new]).by_word(self.table)
        )
        return ByWord(rows, static)

    def _project(self, values: np.ndarray, columns: slice) -> np.ndarray:
        centred = np.subtract(values, self.centre[columns], dtype=np.float32)
        return product(centred, own_rows(len(values)), self.dense[columns])

    def __call__(self, inputs: Inputs, by_word: ByWord) -> np.ndarray:
        """(token, width) float32."""
        own = own_rows(len(inputs))
        offsets = [offsets_of(dilation, inputs) for dilation in self.dilations]
        taps = [len(weights) // len(self.output) for weights in self.layers]
        if taps != [some.shape[1] for some in offsets]:
            raise ValueError(_OTHER_SHAPE)
        if n_own := inputs.dense.shape[1]:
            hidden = self._project(inputs.dense, slice(n_own))
        else:
            hidden = zeros(len(inputs), len(self.output))
        if by_word.static is not None:
            add_rows(by_word.static, inputs.words, hidden)
        embed(inputs.features(self.table, by_word.rows), self._aligned_embeddings, STEP, hidden)
        shorts = aligned(len(hidden), len(self.output), np.int16)
        for some, layer in zip(offsets, self._fixed_layers, strict=True):
            add_layer(layer, taps_of(inputs.runs, some), shorts, shorts.view(np.float32), hidden)
        vectors = np.zeros((len(inputs), self.width), np.float32)
        to_sphere(product(hidden, own, self.output), self.width, RADIUS, vectors)
        return vectors

    def is_rare(self, atoms: np.ndarray) -> np.ndarray:
        """(word,) whether its lower-case form was rare in training."""
        rows = lower_case_keys(atoms)
        look_up(self.table, rows)
        return (rows == 0) | (rows > self.n_common)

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
