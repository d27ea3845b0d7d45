"""Each vector operation against NumPy."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from spacy_sknn.jit import simd
from spacy_sknn.jit.shorts import (
    add_pair_products,
    add_shorts,
    from_integers,
    high_shorts,
    load_shorts,
    low_shorts,
)
from spacy_sknn.jit.simd import LANES, load, store


@pytest.fixture
def rows():
    return np.random.default_rng(0).normal(0, 10, (3, LANES)).astype(np.float32)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.int16, np.int32])
def test_load_and_store_touch_only_their_lanes(dtype):
    @numba.njit
    def copy(source, floats, target):
        simd.prefetch(source, 1, 3)
        store(floats, 0, 0, load(source, 1, 3))
        store(target, 2, 5, load(floats, 0, 0))

    source = np.arange(-60, 60).reshape(3, 40).astype(dtype)
    floats = np.zeros((1, LANES), np.float32)
    target = np.zeros((4, 23), dtype)
    expected = target.copy()
    expected[2, 5 : 5 + LANES] = source[1, 3 : 3 + LANES]
    copy(source, floats, target)
    assert_array_equal(floats[0], source[1, 3 : 3 + LANES])
    assert_array_equal(target, expected)


def test_a_strided_matrix_is_refused(rows):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda matrix: simd.total(load(matrix, 0, 0)))(rows[:, ::2])


def test_lane_wise_operations(rows):
    @numba.njit
    def apply(rows, out):
        a = load(rows, 0, 0)
        b = load(rows, 1, 0)
        results = (
            a + b,
            a - b,
            a * b,
            a / b,
            simd.maximum(a, b),
            simd.minimum(a, b),
            simd.root(b * b),
            simd.rounded(a),
            simd.where_positive(a, b),
            simd.splat(3),
            simd.multiply_add(a, b, load(rows, 2, 0)),
        )
        for i, result in enumerate(results):
            store(out, i, 0, result)

    rows[0, :4] = 0.5, 1.5, -2.5, 0
    a, b, c = rows
    out = np.empty((11, LANES), np.float32)
    apply(rows, out)
    assert_array_equal(out[:6], [a + b, a - b, a * b, a / b, np.maximum(a, b), np.minimum(a, b)])
    assert_array_equal(out[6:10], [np.sqrt(b * b), np.rint(a), np.where(a > 0, b, 0), np.full(LANES, 3)])
    assert_allclose(out[10], a * b + c, atol=1e-4)  # It may be fused, and round only once.


def test_reductions_and_single_lanes(rows):
    @numba.njit
    def apply(rows, i, out):
        a = load(rows, 0, 0)
        store(out, 0, 0, simd.with_lane(a, i, np.inf))
        return simd.total(a), simd.least(a), simd.lane(a, i), simd.below(a, rows[0, i])

    out = np.empty((1, LANES), np.float32)
    for i in range(LANES):
        a = rows[0] = np.roll(rows[0], 2)
        total = a
        while len(total) > 1:
            total = total.reshape(2, -1).sum(axis=0)
        mask = (a < a[i]) @ (1 << np.arange(LANES))
        assert apply(rows, i, out) == (total[0], a.min(), a[i], mask)
        assert_array_equal(out[0], np.where(np.arange(LANES) == i, np.inf, a))


def test_pair_products():
    @numba.njit
    def apply(bits, out):
        sums = add_pair_products(load(bits, 0, 0), load(bits, 1, 0), load(bits, 2, 0))
        store(out, 0, 0, sums)
        store(out, 1, 0, from_integers(sums))

    shorts = np.random.default_rng(0).integers(-20_000, 20_000, (3, 2 * LANES), np.int16)
    shorts[0, :2] = -1  # As a float, these bits are NaN.
    products = shorts[0].astype(np.int32) * shorts[1]
    expected = products[::2] + products[1::2] + shorts[2].view(np.int32)
    out = np.empty((2, LANES), np.float32)
    apply(shorts.view(np.float32), out)
    assert_array_equal(out[0].view(np.int32), expected)
    assert_array_equal(out[1], expected.astype(np.float32))


def test_bit_counts():
    count = numba.njit(lambda mask: (simd.lowest_bit(mask), simd.count_bits(mask)))
    assert list(map(count, [1, 0b101000, 1 << 15, -4])) == [(0, 1), (3, 2), (15, 1), (2, 62)]


def test_alignment_and_padding(rows):
    copies = [simd.aligned_copy(rows.astype(dtype)) for dtype in (np.int8, np.float32) for _ in range(8)]
    assert {copy.ctypes.data % simd.CACHE_LINE for copy in copies} == {0}
    assert_array_equal(copies[-1], rows)
    assert list(map(simd.padded, [0, 1, 16, 17])) == [0, 16, 16, 32]


def test_sums_of_bytes_and_shorts():
    @numba.njit
    def apply(narrow, wide, out):
        sums = add_shorts(load_shorts(narrow, 1, 3), load_shorts(wide, 0, 0))
        store(out, 0, 0, low_shorts(sums))
        store(out, 0, LANES, high_shorts(sums))

    rng = np.random.default_rng(0)
    narrow = rng.integers(-127, 128, (2, 3 + 2 * LANES), np.int8)
    wide = rng.integers(-20_000, 20_000, (1, 2 * LANES), np.int16)
    out = np.empty((1, 2 * LANES), np.float32)
    apply(narrow, wide, out)
    assert_array_equal(out[0], narrow[1, 3:] + wide[0])
