"""Chebyshev distance: the largest absolute difference."""

import numpy as np

from onefit.runtime.simd import Value
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.minkowski import Minkowski


class Chebyshev(Minkowski):
    name = "chebyshev"

    def __init__(self) -> None:
        super().__init__(np.inf)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return _largest_difference(A, B)


@over_columns
def _largest_difference(largest: Value, a: Value, b: Value, _: Value) -> Value:
    return largest.maximum((a - b).apply("fabs"))
