"""Euclidean distance over the columns that both rows have, scaled up to all the columns."""

from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.runtime.simd import Value
from onefit.search.metrics.base import Metric
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.gaps import mean_of_shared, refuse_infinity, refuse_lazy
from onefit.search.metrics.inputs import column_weights


class NanEuclidean(Metric):
    name = "nan_euclidean"
    gaps = True

    def __init__(self, w: Any = None, missing_values: float = np.nan) -> None:
        self.w, self.missing_values = w, missing_values

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool = False) -> Any:
        refuse_lazy(X, self.name)
        if hasattr(X, "iloc") and not all(isinstance(kind, np.dtype) for kind in X.dtypes):
            X = X.astype(object).where(X.notna(), np.nan)  # pandas' own NA is no float.
        X = super().check(estimator, X, reset=reset)
        refuse_infinity(X)
        return X

    def learn(self, rows: Rows) -> None:
        self.weights = column_weights(self.w, rows.n_columns)

    def prepare(self, X: np.ndarray) -> np.ndarray:
        if np.isnan(self.missing_values):
            return X
        if np.isnan(X).any():
            raise InputError(f"X contains NaN, but its gaps are marked by {self.missing_values}.")
        return np.where(self.missing_values == X, np.nan, X)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        sums = _sum_squares(A, B, self.weights)
        squares = mean_of_shared(sums, A, B, self.weights)
        squares *= self.weights.sum()
        return np.sqrt(squares, out=squares)


@over_columns
def _sum_squares(total: Value, a: Value, b: Value, weight: Value) -> Value:
    return total + ((a - b) * (a - b) * weight).maximum(0)  # The maximum turns NaN into 0.
