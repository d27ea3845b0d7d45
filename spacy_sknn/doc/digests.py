"""A sentence's digest: the hash of its words by which a shared pipeline knows it.

The words' hashes are mixed with their positions and added up, so that a longer run extends a shorter one.
Such a sum can be solved for its words one half at a time. So it is *sealed* by SipHash-2-4 (Aumasson and
Bernstein, 2012), and only a guess at a whole sentence can be checked. Digests are saved, so none of this may
change.
"""

import numpy as np

from ..hashing import ODD
from ..jit.compile import kernel, step

_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # SplitMix64's
_FOLD = np.uint64(31)
_INITIAL = tuple(np.frombuffer(b"somepseudorandomlygeneratedbytes", ">u8").astype(np.uint64))
_LAST_BLOCK = np.uint64(8 << 56)  # It has the message's length in bytes.

State = tuple[np.uint64, np.uint64, np.uint64, np.uint64]


@step
def placed(word: np.uint64, position: int) -> np.uint64:
    """Mix a word's hash with its position."""
    mixed = word + np.multiply(np.uint64(position + 1), ODD)
    for odd in _MIXERS:
        mixed = (mixed ^ (mixed >> _FOLD)) * odd
    return mixed ^ (mixed >> _FOLD)


@step
def _rotated(value: np.uint64, bits: int) -> np.uint64:
    return value << np.uint64(bits) | value >> np.uint64(64 - bits)


@step
def _sip_rounds(state: State, n: int) -> State:
    a, b, c, d = state
    for _ in range(n):
        a += b
        c += d
        b = _rotated(b, 13) ^ a
        d = _rotated(d, 16) ^ c
        a = _rotated(a, 32) + d
        c += b
        b = _rotated(b, 17) ^ c
        d = _rotated(d, 21) ^ a
        c = _rotated(c, 32)
    return a, b, c, d


@step
def seal(total: np.uint64) -> np.uint64:
    """Return the SipHash-2-4 of a number's eight bytes, under a key of zeros."""
    a, b, c, d = _INITIAL
    for block in total, _LAST_BLOCK:
        a, b, c, d = _sip_rounds((a, b, c, d ^ block), 2)
        a ^= block
    a, b, c, d = _sip_rounds((a, b, c ^ np.uint64(0xFF), d), 4)
    return a ^ b ^ c ^ d


@kernel
def _seal_all(totals: np.ndarray) -> None:
    for i, total in enumerate(totals):
        totals[i] = seal(total)


def sealed(totals: np.ndarray) -> np.ndarray:
    """Return the digest for each sum of `placed` words."""
    digests = np.array(totals, np.uint64)
    _seal_all(digests.reshape(-1))
    return digests


@kernel
def _digest_runs(hashes: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    for run in range(len(out)):
        total = np.uint64(0)
        for position, word in enumerate(hashes[starts[run] : starts[run + 1]]):
            total += placed(word, position)
        out[run] = seal(total)


def digest_runs(hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Return the digest of the words between each pair of offsets. hashes: (word,) uint64."""
    digests = np.empty(len(starts) - 1, np.uint64)
    _digest_runs(hashes, starts, digests)
    return digests


@kernel
def digest_prefixes(hashes: np.ndarray, lengths: np.ndarray, out: np.ndarray) -> None:
    """Fill `out[word, i]` with the digest of the `lengths[i]` words from it, or of all that are left.

    lengths: rising.
    """
    for start in range(len(out)):
        total = np.uint64(0)
        position = 0
        for i, length in enumerate(lengths):
            while position < min(length, len(hashes) - start):
                total += placed(hashes[start + position], position)
                position += 1
            out[start, i] = seal(total)
