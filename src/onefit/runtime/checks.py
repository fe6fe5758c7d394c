"""Checks of the matrix X. They return it in its own type, and copy only what is not an array."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_array, validate_data

from onefit.runtime.chunks import is_dask
from onefit.runtime.errors import InputError
from onefit.runtime.rows import BLOCK_VALUES, block_size, count_rows
from onefit.runtime.threads import parallel_map, slices


def check_X(
    estimator: Any,
    X: Any,
    *,
    reset: bool,
    sparse: bool = False,
    dask: bool = False,
    finite: bool = True,
) -> Any:
    """X as a 2-d array of numbers, or a CSR matrix or Dask array where those are allowed.

    `reset=True` (in fit) records the columns on the estimator; otherwise they must match the
    record. With `finite=False` the caller allows NaN, or calls `require_finite` itself.
    """
    name = type(estimator).__name__
    if not reset:
        require_fitted(estimator)
    if not dask:
        refuse_dask(X, name)
    if hasattr(X, "columns"):
        check_columns(estimator, X, reset=reset)
    matrix = as_matrix(X, name, sparse=sparse)
    if not hasattr(X, "columns"):
        check_columns(estimator, matrix, reset=reset)
    if finite and not is_dask(matrix):
        require_finite(matrix)
    return matrix


def as_matrix(X: Any, user: str, *, sparse: bool = False) -> Any:
    """X as a matrix of numbers with at least one row and column. `user` is named in errors."""
    if is_dask(X):
        from onefit.runtime.cluster import in_whole_rows

        X = in_whole_rows(X)
        if X.ndim != 2 or X.dtype.kind not in "fiub" or not X.size:
            raise InputError(
                f"{user} needs rows and columns of numbers, but this Dask array has shape "
                f"{X.shape} and type {X.dtype}."
            )
        return X
    if sp.issparse(X):
        if not sparse:
            raise TypeError(f"{user} needs dense data here, not a sparse matrix: use X.toarray().")
        if X.ndim == 2 and X.format == "csr" and X.has_canonical_format and min(X.shape) > 0:
            return X
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, copy=True)
        X.sum_duplicates()
        return X
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    array = X if isinstance(X, np.memmap) else np.asarray(X)
    if array.dtype.kind in "mM":
        X = array = as_floats(array)
    if array.ndim != 2 or array.dtype.kind not in "fiub" or not array.size:
        # scikit-learn converts what can be converted, and its wording is what users search for.
        array = check_array(X, ensure_all_finite=False, estimator=user, input_name="X")
        if array.dtype.kind not in "fiub":
            array = check_array(X, dtype=np.float64, ensure_all_finite=False)
    if array.dtype.itemsize > 8:
        return array.astype(np.float64)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder())


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and names of X's columns, or check them against the record."""
    check_label_order(estimator, X, reset=reset)
    # scikit-learn's own check takes longer than predicting one row, so it is left the mistakes.
    names = getattr(estimator, "feature_names_in_", None)
    if names is None and (isinstance(X, np.ndarray) or sp.issparse(X)) and X.ndim == 2:
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if X.shape[1] == getattr(estimator, "n_features_in_", None):
            return
    elif names is not None and not reset and names.tolist() == column_labels(X):
        return
    if is_dask(X):
        X = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    try:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    except ValueError as error:
        if "same order" not in str(error):
            raise
        expected = ", ".join(estimator.feature_names_in_[:20])
        raise InputError(f"{error}That order was: {expected}.") from None


def column_labels(X: Any) -> list[Any] | None:
    """The column labels of a pandas or polars frame."""
    columns: Any = getattr(X, "columns", None)
    labels = columns.tolist() if hasattr(columns, "inferred_type") else columns
    return labels if isinstance(labels, list) and hasattr(type(X), "dtypes") else None


def check_label_order(estimator: Any, X: Any, *, reset: bool) -> None:
    """Refuse a frame whose columns are fit's in another order, where their labels are numbers.

    scikit-learn checks only labels that are text.
    """
    columns = getattr(X, "columns", None)
    numbered = getattr(columns, "inferred_type", "string") != "string"
    if reset:
        vars(estimator).pop("_column_labels", None)
    if columns is None or not numbered:
        return
    if reset:
        estimator._column_labels = list(columns)
    expected = getattr(estimator, "_column_labels", [])
    if expected != list(columns) and set(expected) == set(columns):
        raise InputError(f"The columns must be in the order that they had in fit: {expected[:20]}.")


def as_floats(values: Any) -> Any:
    """`values` as float64. A missing date or duration becomes NaN, and not a huge number."""
    floats = values.astype(np.float64, copy=False)
    return np.where(np.isnat(values), np.nan, floats) if values.dtype.kind in "mM" else floats


def require_finite(values: Any, name: str = "X", *, first_row: int = 0) -> None:
    """Raise an error that names the first row with NaN or infinity, if there is one."""
    if values.dtype.kind != "f":
        return
    stored = values.data if sp.issparse(values) else values
    if stored.size <= BLOCK_VALUES // 2 and _all_finite(stored):
        return
    pieces = slices(count_rows(stored), block_size(stored))
    verdicts = parallel_map(lambda piece: _all_finite(stored[piece]), pieces)
    bad = [piece for piece, fine in zip(pieces, verdicts, strict=True) if not fine]
    if not bad:
        return
    block = np.asarray(stored[bad[0]])
    place = tuple(np.argwhere(~np.isfinite(block))[0])
    row = bad[0].start + place[0]
    if sp.issparse(values):
        row = np.searchsorted(values.indptr, row, side="right") - 1
    found = "NaN" if np.isnan(block[place]) else "infinity"
    raise InputError(
        f"Input {name} contains {found} in row {first_row + row} (counting from 0). "
        "Fill in such values, or leave their rows out."
    )


def require_fitted(estimator: Any) -> None:
    for name in reversed(vars(estimator)):
        if name[-1] == "_" and name[0] != "_":
            return
    raise NotFittedError(
        f"This {type(estimator).__name__} instance is not fitted yet. Call 'fit' first."
    )


def refuse_dask(X: Any, user: str) -> None:
    if is_dask(X):
        raise InputError(
            f"{user} does not take a Dask array, and never gathers one. Call .compute() on it if "
            "it fits in memory, or use a learner that runs on Dask, such as Ridge or k-NN."
        )


def _all_finite(block: np.ndarray) -> bool:
    if block.dtype == np.float16:  # numpy's half-precision arithmetic is slow; read the exponent.
        return bool((block.view(np.uint16) & 0x7FFF).max(initial=0) < 0x7C00)
    return bool(np.isfinite(block).all())
