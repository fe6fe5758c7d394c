"""Hamming distance between strings, in which a symbol that has moved earns part of a match."""

from typing import Any

import numpy as np

from onefit.runtime.rows import Rows
from onefit.runtime.simd import kernel
from onefit.search.metrics.base import Metric
from onefit.search.metrics.columns import as_kernel_input
from onefit.search.metrics.inputs import check_strings, code_points


class SoftHamming(Metric):
    """The mean cost of the symbols of both strings.

    A symbol costs 0 if the other string has it in the same place, 1/2 if one place away, 3/4 if
    two places away, and otherwise 1.
    """

    name = "soft_hamming"
    text = True

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool = False) -> np.ndarray:
        return check_strings(estimator, X, self.name, reset=reset)

    def learn(self, rows: Rows) -> None:
        self.length = len(rows.X[0])

    def prepare(self, X: np.ndarray) -> np.ndarray:
        # Two places that match no symbol at each end spare the kernel its edge cases.
        return np.pad(code_points(X, self.length), ((0, 0), (2, 2)), constant_values=-1)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        quarters = np.zeros((len(A), len(B)), np.int32)
        _sum_costs(as_kernel_input(A, np.int32), as_kernel_input(B.T, np.int32), quarters)
        return quarters / (8 * self.length)


@kernel
def _cost(symbol: int, others: tuple[int, ...]) -> int:
    """In quarters, against the five symbols around its place in the other string."""
    far = np.int32(3) if (symbol == others[0]) | (symbol == others[4]) else np.int32(4)
    near = np.int32(2) if (symbol == others[1]) | (symbol == others[3]) else far
    return np.int32(0) if symbol == others[2] else near  # type: ignore[return-value]


@kernel
def _sum_costs(A: np.ndarray, by_place: np.ndarray, quarters: np.ndarray) -> None:
    for at in range(A.shape[1] - 4):
        B = by_place[at : at + 5]
        for i in range(len(A)):
            a = A[i, at], A[i, at + 1], A[i, at + 2], A[i, at + 3], A[i, at + 4]
            for j in range(B.shape[1]):
                b = B[0, j], B[1, j], B[2, j], B[3, j], B[4, j]
                quarters[i, j] += _cost(a[2], b) + _cost(b[2], a)
