import numpy as np
import pytest
from numpy.testing import assert_array_equal

from spacy_sknn.rows import select_rows

MATRIX = np.arange(6).reshape(3, 2)


@pytest.mark.parametrize("rows", [slice(1, None), np.array([2, 0, -1]), np.array([True, False, True])])
def test_it_agrees_with_indexing(rows):
    assert_array_equal(select_rows(MATRIX, rows), MATRIX[rows])


def test_a_mask_of_another_length_is_refused():
    with pytest.raises(IndexError):
        select_rows(MATRIX, np.array([True, False]))
