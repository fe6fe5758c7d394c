"""A linear map of the rows that a user brings, which reads them once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from onefit.algebra.tiles import has_narrow_product
from onefit.runtime.checks import require_finite
from onefit.runtime.chunks import is_dask
from onefit.runtime.rows import BLOCK_VALUES, block_size, map_rows

Map = Callable[[Any], np.ndarray]


def apply_linear(linear: Map, first: np.ndarray, outputs: int, finish: Map, X: Any) -> Any:
    """`finish(linear(block))` over the blocks of an X that has not been checked for NaN.

    `linear` starts by multiplying with `first`. NaN or infinity in a column shows in that product,
    unless the column has only zero coefficients, which a dense BLAS is free to skip.
    """
    size, checked = 1 + BLOCK_VALUES // outputs, partial(_checked, linear, finish, X)
    if hasattr(X, "nnz"):
        return map_rows(checked, X, block_rows=size)
    size = min(size, block_size(X))
    if is_dask(X):
        return map_rows(lambda block: finish(linear(block)), X, block_rows=size)
    if X.size < 4 * first.size or not first.reshape(len(first), -1).any(axis=1).all():
        _require_finite(X, X)
    # Where BLAS reads the rows as they lie, its own threads start sooner than ours.
    if X.dtype == np.float64 and (outputs == 1 or X.flags.f_contiguous):
        return map_rows(checked, X, block_rows=size)
    # A tile converts its own rows. Otherwise they should stay in cache until they are used.
    size = min(size, max(256, block_size(X) // (4 if has_narrow_product(X, first) else 16)))
    return map_rows(checked, X, block_rows=size, n_jobs=None if X.size > BLOCK_VALUES // 2 else 1)


@np.errstate(invalid="ignore")
def _checked(linear: Map, finish: Map, X: Any, block: Any) -> np.ndarray:
    result = linear(block)
    _require_finite(result, X)
    return finish(result)


def _require_finite(witness: np.ndarray, X: Any) -> None:
    if witness.size > 2 * BLOCK_VALUES or not np.isfinite(witness).all():
        require_finite(X)
