from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from spacy_sknn import word_cache
from spacy_sknn.metric.fixed_point import Layer, add_layer


@pytest.mark.parametrize("n", [1, 4, 7])
@pytest.mark.parametrize("size", [0.05, 3])
def test_a_layer_agrees_with_floats(n, size):
    rng = np.random.default_rng(0)
    hidden = np.vstack([rng.random((n, 32)) * 5, np.zeros(32)]).astype(np.float32)
    weights = rng.normal(0, size, (96, 32)).astype(np.float32)
    taps = rng.integers(0, n + 1, (n, 3), np.int32)
    expected = hidden[:n] + np.maximum(hidden[taps].reshape(n, -1) @ weights, 0)
    shorts = np.empty(hidden.shape, np.int16)
    add_layer(Layer.create(weights), taps, shorts, shorts.view(np.float32), hidden)
    assert hidden[:n] == pytest.approx(expected, abs=0.1 * size) and not hidden[n].any()


def test_no_sum_overflows():
    hidden = np.full((2, 32), 63, np.float32)
    shorts = np.empty(hidden.shape, np.int16)
    add_layer(
        Layer.create(np.ones((96, 32), np.float32)),
        np.zeros((1, 3), np.int32),
        shorts,
        shorts.view(np.float32),
        hidden,
    )
    assert hidden[0] == pytest.approx(63 * 97, rel=0.01)


def test_a_cache_gives_each_word_its_own_row_however_crowded(monkeypatch):
    monkeypatch.setattr(word_cache, "N_SLOTS", 16)
    cache, rng, n_computed = word_cache.WordCache(1, np.uint64), np.random.default_rng(0), 0
    for size in [3] * 200 + [20, 5]:
        hashes = rng.choice(np.arange(1, 25, dtype=np.uint64), size, replace=False)

        def compute(places, hashes=hashes):
            nonlocal n_computed
            n_computed += len(places)
            return 7 * hashes[places, None]

        assert cache.get(hashes, compute).ravel().tolist() == (7 * hashes).tolist()
    assert n_computed < 550


def test_threads_that_share_a_crowded_cache_each_get_their_own_rows(monkeypatch):
    monkeypatch.setattr(word_cache, "N_SLOTS", 4096)
    cache = word_cache.WordCache(1, np.uint64)

    def count_wrong(seed):
        batches = np.random.default_rng(seed).integers(1, 9000, (200, 1000), np.uint64)
        return sum((cache.get(some, some[:, None].__getitem__) != some[:, None]).sum() for some in batches)

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(count_wrong, range(3))) == 0
