import operator

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from onefit.runtime.checks import as_matrix, require_finite
from onefit.runtime.rows import Rows, map_rows
from onefit.runtime.targets import find_classes


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_subset_is_reduced_in_order(n_jobs):
    X = np.arange(40).reshape(20, 2)
    rows = Rows(X, np.arange(20)).subset(np.arange(20) % 3 > 0).subset(np.arange(1, 12))
    seen = rows.reduce(
        lambda block: list(zip(block.numbers, block.X[:, 0], block.y, strict=True)),
        operator.iadd,
        block_rows=4,
        n_jobs=n_jobs,
    )
    assert seen == [(number, 2 * row, row) for number, row in enumerate(rows.kept)]


def test_mapped_blocks_are_stacked(rng):
    X = rng.normal(size=(11, 3))
    assert_array_equal(map_rows(np.negative, X, block_rows=4, n_jobs=2), -X)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.uint8, bool])
def test_a_matrix_keeps_its_type_and_memory(dtype):
    X = np.ones((4, 3), dtype, order="F")
    assert as_matrix(X, "test") is X


@pytest.mark.parametrize("form", [np.float16, np.float64, sp.csr_array])
def test_the_first_row_that_is_not_finite_is_named(form):
    X = np.ones((6, 3))
    X[4, 1] = X[5, 0] = -np.inf
    with pytest.raises(ValueError, match="infinity in row 4"):
        require_finite(form(X))


@pytest.mark.parametrize("labels", [["a", None], ["a", np.nan], ["a", 1], ["a", pd.NA]])
def test_missing_labels_are_refused(labels):
    with pytest.raises(ValueError, match="missing values"):
        find_classes(np.array(labels, object))
