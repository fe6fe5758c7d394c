"""What the distances that allow gaps (NaN) have in common."""

from typing import Any

import numpy as np

from onefit.runtime.checks import refuse_dask, require_finite
from onefit.runtime.simd import Value
from onefit.search.metrics.columns import over_columns


def mean_of_shared(
    sums: np.ndarray, A: np.ndarray, B: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Each pair's sum over the weight of the columns that both have; infinity if there are none."""
    if not (np.isnan(A).any() or np.isnan(B).any()):
        return np.divide(sums, weights.cumsum()[-1], out=sums)  # Summed in the same order as below.
    shared = _sum_shared(A, B, weights)
    if shared.min(initial=1) == 0:
        sums[shared == 0] = np.inf
    return np.divide(sums, shared, out=sums)


def refuse_infinity(X: np.ndarray) -> None:
    if np.isinf(X).any():
        require_finite(np.where(np.isnan(X), 0, X))


def refuse_lazy(X: Any, metric: str) -> None:
    refuse_dask(X, f"Metric {metric!r}")


@over_columns
def _sum_shared(total: Value, a: Value, b: Value, weight: Value) -> Value:
    return total + (a.equals(a) & b.equals(b)).where(weight, 0)
