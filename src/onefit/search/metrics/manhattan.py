"""Manhattan distance: the sum of the absolute differences."""

import numpy as np

from onefit.runtime.simd import Value
from onefit.search.metrics.box_tree import MOST_COLUMNS, BoxTree
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.manhattan_scan import ManhattanScan
from onefit.search.metrics.postings import MANHATTAN
from onefit.search.metrics.sparse import SparseOrDense
from onefit.search.scan import Searcher

# The integer scan is so quick that a tree must have this many points for each corner of its box.
TREE_POINTS = 2000


class Manhattan(SparseOrDense):
    name = "manhattan"
    kind = MANHATTAN

    def dense_block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return _sum_differences(A, B)

    def dense_searcher(self, points: np.ndarray, n_jobs: int | None) -> Searcher:
        n_points, n_columns = points.shape
        if n_columns <= MOST_COLUMNS and n_points > TREE_POINTS * 2**n_columns:
            return BoxTree(points, self.dense_block, 1.0, n_jobs)
        return ManhattanScan(points, self.dense_block, n_jobs)


@over_columns
def _sum_differences(total: Value, a: Value, b: Value, _: Value) -> Value:
    return total + (a - b).apply("fabs")
