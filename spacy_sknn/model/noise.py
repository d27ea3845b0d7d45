"""The noise that is added to stored vectors, so that a search for the words behind them fails.

It is seeded by a secret that a shared pipeline does not hold: all the words of the token's example. So it is
the same whenever that example is encoded, and only someone who has the whole text can subtract it.
"""

from dataclasses import replace
from hashlib import shake_128
from itertools import pairwise
from statistics import NormalDist

import numpy as np

from .. import tuning
from ..features.inputs import Inputs
from ..metric.encoder import Encoder
from ..metric.forward import RADIUS
from ..search.records import Records
from ..targets.base import Scheme

_KEY_SIZE = 32  # bytes
_QUANTILES = np.array([NormalDist().inv_cdf((byte + 0.5) / 256) for byte in range(256)])


def noise_for(scheme: Scheme, n_tokens: int) -> float:
    """Return `Encoder.noise` for a training set. A small one leaves a search fewer words to choose from."""
    # The draft parsers hold pairs of words, so more noise would cost a parser accuracy and hide little.
    lengths = tuning.SPAN_NOISE if scheme.background or "drafts" in scheme.priors else tuning.TAG_NOISE
    return float(np.interp(np.log(max(n_tokens, 1)), np.log(tuning.NOISE_SIZES), lengths))


def with_noisy_vectors(
    encoder: Encoder, inputs: Inputs, records: Records, key: bytes | None = None
) -> Records:
    """Return the records with the vectors to store. They have a row for each token, labelled or not.

    key: a `noise_key`, to seed the noise by that in place of the words.
    """
    vectors: np.ndarray = encoder(inputs).astype(encoder.dtype, copy=False)
    if not encoder.noise or not len(records):
        return replace(records, vectors=vectors)
    if key:
        return replace(records, vectors=with_keyed_noise(vectors, key, encoder.noise))
    words = inputs.hashes[inputs.words].astype("<u8")
    bounds = [0, *(np.flatnonzero(np.diff(records.example)) + 1).tolist(), len(records)]
    width = vectors.shape[1]
    streams = [shake_128(words[a:b].data).digest((b - a) * width) for a, b in pairwise(bounds)]
    return replace(records, vectors=_with_noise(vectors, b"".join(streams), encoder.noise))


def noise_key(vectors: np.ndarray) -> bytes:
    """Return a secret for the exact vectors of an older format, whose examples may not be known."""
    return shake_128(vectors.tobytes()).digest(_KEY_SIZE)


def with_keyed_noise(vectors: np.ndarray, key: bytes, noise: float) -> np.ndarray:
    """Return (token, width) int8 vectors, each with noise that is seeded by itself and the key."""
    width = vectors.shape[1]
    data = vectors.tobytes()
    streams = (shake_128(key + data[i : i + width]).digest(width) for i in range(0, len(data), width))
    return _with_noise(vectors, b"".join(streams), noise)


def _with_noise(vectors: np.ndarray, stream: bytes, noise: float) -> np.ndarray:
    """Add Gaussian noise to int8 vectors. stream: a random byte for each of their values."""
    deviation = noise * RADIUS / vectors.shape[1] ** 0.5
    noisy = (
        np.rint(deviation * _QUANTILES)
        .astype(np.int16)[np.frombuffer(stream, np.uint8)]
        .reshape(vectors.shape)
    )
    noisy += vectors
    return noisy.clip(-RADIUS, RADIUS, out=noisy).astype(np.int8)
