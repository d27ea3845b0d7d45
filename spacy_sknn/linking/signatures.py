"""A name's signature, from which its similarity to another name can be estimated: b-bit MinHash.

Each of 64 hash functions picks one of the name's character trigrams, and the signature keeps 4 bits of a hash
of each pick. Two names agree on a pick as often as the Jaccard index of their trigrams. Names with different
numbers are hashed differently, so "type 1" is nothing like "type 2". Signatures are saved without their
names, so none of this may change.

Four picks make a 16-bit *band*. A search compares only the signatures that have some band in common.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from ..characters import code_points
from ..hashing import mix
from ..jit.compile import kernel, step
from ..phrases.keys import unaccented, visible

N_BANDS = 16
_BAND_PICKS = 4
_PICK_BITS = 4
_N_PICKS = N_BANDS * _BAND_PICKS
_CHANCE = 1 / (1 << _PICK_BITS)  # How often different picks have the same bits.
_MAX_BUCKET = 256  # A band that more names share says little, so only this many of them are compared.

# Odd multipliers, one for each hash function.
_MULTIPLIERS = np.array([pow(0x9E3779B1, 7 * i + 1, 1 << 32) for i in range(_N_PICKS)], np.uint32)
_LOW_BITS = np.uint64(0x1111111111111111)  # The lowest bit of each pick.
_SEPARATORS = re.compile(r"[\s,.;:()\[\]/'’_\u2010-\u2015-]+")


def _folded(name: str) -> str:
    """Return a name's words in lower case and without accents, with a space before and after each."""
    plain = name if name.isascii() else unaccented(visible(normalize("NFKC", name)))
    return _SEPARATORS.sub(" ", f" {plain.casefold()} ")


def sign(names: Sequence[str]) -> np.ndarray:
    """Return (name, N_BANDS) uint16, the signature of each name."""
    texts = list(map(_folded, names))
    signatures = np.zeros((len(texts), N_BANDS), np.uint16)
    _sign(*code_points(texts), _MULTIPLIERS, np.empty(_N_PICKS, np.uint32), signatures)
    return signatures


@kernel
def _sign(
    codes: np.ndarray, ends: np.ndarray, multipliers: np.ndarray, least: np.ndarray, out: np.ndarray
) -> None:
    for name, end in enumerate(ends):
        start = ends[name - 1] if name else 0
        seed = np.uint64(0)
        for code in codes[start:end]:
            if ord("0") <= code <= ord("9"):
                seed = mix(seed, code)
        least[:] = 0xFFFFFFFF
        for i in range(start, end - 2):
            trigram = np.uint32(mix(mix(mix(seed, codes[i]), codes[i + 1]), codes[i + 2]) >> np.uint64(32))
            for pick in range(_N_PICKS):
                least[pick] = min(least[pick], np.uint32(trigram * multipliers[pick]))
        for pick in range(_N_PICKS):
            bits = mix(least[pick], 0) >> np.uint64(64 - _PICK_BITS)
            out[name, pick // _BAND_PICKS] |= np.uint16(bits << np.uint64(pick % _BAND_PICKS * _PICK_BITS))


class SignatureIndex(NamedTuple):
    """Labelled signatures, sorted by each of their bands."""

    packed: np.ndarray  # (name, N_BANDS / 4) uint64: the signatures
    labels: np.ndarray  # (name,) uint64
    bands: np.ndarray  # (band, name) uint16, each row sorted
    order: np.ndarray  # (band, name) int32: whose each of those is

    @classmethod
    def create(cls, signatures: np.ndarray, labels: np.ndarray) -> "SignatureIndex":
        bands = signatures.T.copy()
        order = np.empty(bands.shape, np.int32)
        for band, places in zip(bands, order, strict=True):
            places[:] = band.argsort(kind="stable")
            band[:] = band[places]
        return cls(signatures.view(np.uint64), labels, bands, order)

    def nearest(self, signatures: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the nearest name with the same label, and the Dice coefficient of their trigrams.

        A signature that is like no name's has a coefficient of 0.
        """
        names = np.zeros(len(labels), np.int64)
        n_equal = np.zeros(len(labels), np.int64)
        _nearest(self, signatures, signatures.view(np.uint64), labels, names, n_equal)
        jaccard = np.maximum(n_equal / _N_PICKS - _CHANCE, 0) / (1 - _CHANCE)
        return names, 2 * jaccard / (1 + jaccard)


@step
def _count_equal(first: np.ndarray, second: np.ndarray) -> np.int64:
    """Return how many picks two packed signatures agree on."""
    n_equal = np.int64(_N_PICKS)
    for i in range(len(first)):
        differences = first[i] ^ second[i]
        differences |= differences >> np.uint64(2)
        differences = (differences | differences >> np.uint64(1)) & _LOW_BITS
        pairs = (differences + (differences >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
        n_equal -= np.int64(pairs * np.uint64(0x0101010101010101) >> np.uint64(56))
    return n_equal


@step
def _first_place(values: np.ndarray, value: int) -> int:
    """Return where a value starts, or belongs, among sorted ones."""
    low = 0
    size = len(values)
    while size > 1:
        half = size // 2
        low += half * (values[low + half - 1] < value)
        size -= half
    return low


@kernel
def _nearest(
    index: SignatureIndex,
    signatures: np.ndarray,
    packed: np.ndarray,
    labels: np.ndarray,
    names: np.ndarray,
    n_equal: np.ndarray,
) -> None:
    for query in range(len(labels)):
        for band in range(N_BANDS):
            first = _first_place(index.bands[band], signatures[query, band])
            for place in range(first, min(first + _MAX_BUCKET, len(index.labels))):
                if index.bands[band, place] != signatures[query, band]:
                    break
                name = index.order[band, place]
                n = _count_equal(index.packed[name], packed[query])
                if n > n_equal[query] and index.labels[name] == labels[query]:
                    names[query] = name
                    n_equal[query] = n
