"""Rows less an origin, which is how every product starts, so that an offset costs no digits."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.design import dense
from onefit.algebra.tiles import (
    WORTH_COMPILING,
    has_narrow_product,
    shifted_product,
    sparse_product,
)
from onefit.runtime.compile import compiled

# Past this share of stored entries, dense BLAS beats a sparse product.
_DENSE_SHARE = 0.03


def shifted(X: Any, origin: np.ndarray) -> Any:
    """X - origin as a float64 matrix, which is sparse if X is sparse enough."""
    if sp.issparse(X) and X.nnz < _DENSE_SHARE * X.shape[0] * X.shape[1]:
        return sparse_shifted(X, origin)
    X = dense(X)
    # numpy is slow on short rows, and where it has to convert them first.
    if X.size >= WORTH_COMPILING and is_readable(X):
        Z = np.empty(X.shape)
        read_shifted(X, np.arange(len(X)), origin, Z)
        return Z
    return np.subtract(X, origin, dtype=np.float64)


def sparse_shifted(X: Any, origin: np.ndarray) -> Any:
    """X - origin as a sparse float64 matrix, for sorted columns and a mostly zero origin."""
    X = sp.csr_array(X, dtype=np.float64)
    if not origin.any():
        return X
    filled, size = np.flatnonzero(origin), X.nnz + X.shape[0] * np.count_nonzero(origin)
    kind = np.intp if size >> 31 else np.int32
    values, columns = np.empty(size), np.empty(size, np.result_type(kind, X.indices))
    starts = np.zeros(X.shape[0] + 1, columns.dtype)
    _subtract_sparse(
        (X.data, X.indices, X.indptr), filled, origin[filled], (values, columns, starts)
    )
    return sp.csr_array((values[: starts[-1]], columns[: starts[-1]], starts), X.shape)


def centred_product(X: Any, mean: np.ndarray | None, right: np.ndarray) -> np.ndarray:
    """(X - mean) @ right in float64. A sparse X stays sparse."""
    if has_narrow_product(X, right):
        return shifted_product(X, mean, right)
    if sp.issparse(X):
        product = sparse_product(X, right)
        return product if mean is None else np.subtract(product, mean @ right, out=product)
    return (X.astype(np.float64, copy=False) if mean is None else shifted(X, mean)) @ right


def is_readable(X: np.ndarray) -> bool:
    """Whether compiled loops can read X where it lies."""
    return X.flags.c_contiguous and X.dtype != np.float16


def readable(X: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(X, np.float32 if X.dtype == np.float16 else None)


@compiled
def read_shifted(X: np.ndarray, rows: np.ndarray, origin: np.ndarray, Z: np.ndarray) -> None:
    """Fill the top left corner of Z with X[rows] - origin."""
    for place in range(len(rows)):
        x, z = X[rows[place]], Z[place]
        for column in range(len(origin)):
            z[column] = x[column] - origin[column]


@compiled
def _subtract_sparse(X: tuple, filled: np.ndarray, origin: np.ndarray, out: tuple) -> None:
    """Subtract `origin` from the columns `filled`. Both matrices are the arrays of a CSR matrix."""
    values, columns, starts = X
    new_values, new_columns, new_starts = out
    size = 0
    for row in range(len(starts) - 1):
        entry, stop = starts[row], starts[row + 1]
        for place in range(len(filled) + 1):
            while entry < stop and (place == len(filled) or columns[entry] < filled[place]):
                new_values[size], new_columns[size] = values[entry], columns[entry]
                size, entry = size + 1, entry + 1
            if place < len(filled):
                value = -origin[place]
                while entry < stop and columns[entry] == filled[place]:
                    value, entry = value + values[entry], entry + 1
                new_values[size], new_columns[size] = value, filled[place]
                size += value != 0
        new_starts[row + 1] = size
