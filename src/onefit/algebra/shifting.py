"""Rows less an origin, which is how every product starts, so that an offset costs no digits."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.design import dense
from onefit.algebra.tiles import WORTH_COMPILING, has_narrow_product, shifted_product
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
    """X - origin as a sparse float64 matrix, for an origin that is mostly zero."""
    X = sp.csr_array(X, dtype=np.float64)
    if not origin.any():
        return X
    return X - sp.csr_array(np.ones((X.shape[0], 1))) @ sp.csr_array(origin[None])


def centred_product(X: Any, mean: np.ndarray | None, right: np.ndarray) -> np.ndarray:
    """(X - mean) @ right in float64. A sparse X stays sparse."""
    if has_narrow_product(X, right):
        return shifted_product(X, mean, right)
    if sp.issparse(X):
        return X @ right if mean is None else X @ right - mean @ right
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
