"""Minkowski distance: the p-th root of the sum of the p-th powers of the differences."""

import numpy as np

from onefit.runtime.simd import kernel
from onefit.search.metrics.base import Metric
from onefit.search.metrics.box_tree import MOST_COLUMNS, BoxTree
from onefit.search.metrics.columns import as_kernel_input
from onefit.search.metrics.norms import norm, pair_cost
from onefit.search.scan import Scan, Searcher


class Minkowski(Metric):
    name = "minkowski"

    def __init__(self, p: float) -> None:
        self.p = p

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        distances = np.empty((len(A), len(B)))
        _fill(as_kernel_input(A), as_kernel_input(B), self.p, np.empty(A.shape[1]), distances)
        return distances

    def searcher(self, points: np.ndarray, n_jobs: int | None) -> Searcher:
        if points.shape[1] <= MOST_COLUMNS:
            return BoxTree(points, self.block, self.p, n_jobs)
        return Scan(points, self.block, n_jobs, pair_cost(points.shape[1], self.p))


@kernel
def _fill(A: np.ndarray, B: np.ndarray, p: float, gaps: np.ndarray, distances: np.ndarray) -> None:
    for i in range(len(A)):
        for j in range(len(B)):
            for column in range(len(gaps)):
                gaps[column] = abs(A[i, column] - B[j, column])
            distances[i, j] = norm(gaps, p)
