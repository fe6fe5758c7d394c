"""A k-d tree for the Minkowski distances other than the Euclidean, on rows of few columns."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from onefit.runtime.simd import kernel
from onefit.search.euclidean.frame import frame_of
from onefit.search.euclidean.kd_order import kd_order
from onefit.search.euclidean.stored import Stored
from onefit.search.filtered import FilteredScan, Results, accept
from onefit.search.metrics.columns import as_kernel_input
from onefit.search.metrics.norms import norm, pair_cost
from onefit.search.ranking import Nearest

MOST_COLUMNS = 15
LEAF_ROWS = 16
# Rounded sums and maxima keep the order of their terms. Powers may not, so their bounds fall short.
SHORT = 1 - 1e-12
# With this many points and queries, it pays to take queries that visit the same leaves together.
SORTED_ROWS = 10_000


class Tree(NamedTuple):
    """Node 1 is the root, node i has children 2i and 2i + 1, and half of the nodes are leaves."""

    rows: np.ndarray  # In the order of the leaves, the last of which may be empty.
    order: np.ndarray  # Their numbers.
    lowest: np.ndarray  # For each node, the lowest of its rows' numbers.
    boxes: np.ndarray  # For each node, its least and its greatest value in each column.


class BoxTree(FilteredScan):
    def __init__(
        self, points: np.ndarray, block: Callable[..., Any], p: float, n_jobs: int | None
    ) -> None:
        super().__init__(points, block, n_jobs, pair_cost(points.shape[1], p))
        self.p = p
        self.task_queries = 512 if points.shape[1] <= 6 else 16

    def nearest(self, queries: Any, k: int) -> Nearest:
        if queries is None or min(len(queries), len(self.points)) < SORTED_ROWS:
            return super().nearest(queries, k)
        order = _by_cell(queries, 128, self.n_jobs)
        distances, indices = super().nearest(queries.take(order, axis=0), k)
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return distances.take(places, axis=0), indices.take(places, axis=0)

    def _filter_pays(self, queries: np.ndarray, k: int = 0, radius: Any = None) -> bool:
        # A general power is so slow that it pays to skip pairs even among a few rows.
        fewest = 2000 if self.p == np.inf else 100
        return len(self.points) > max(fewest, 20 * k) and (self._keeps or len(queries) > 100)

    def _span_rows(self) -> int:
        return 2**20

    def _lay_out(self, points: np.ndarray) -> Tree:
        order = _by_cell(points, LEAF_ROWS, self.n_jobs)
        n_nodes = 2 << ((len(points) - 1) // LEAF_ROWS).bit_length()
        boxes = np.tile([[np.inf], [-np.inf]], (n_nodes, 1, points.shape[1]))
        rows = points.take(order, axis=0).astype(np.float64, copy=False)
        tree = Tree(rows, order, np.full(n_nodes, len(points)), boxes)
        _fit_boxes(tree)
        return tree

    def _run(self, queries: np.ndarray, span: Tree, results: Results) -> None:
        work = np.empty(queries.shape[1]), np.empty(64, np.intp), np.empty(64)
        _search(as_kernel_input(queries), span, self.p, *work, results)


def _by_cell(points: np.ndarray, cell_rows: int, n_jobs: int | None) -> np.ndarray:
    stored, numbers = Stored(points, False), np.arange(len(points))
    return kd_order(stored, numbers, frame_of(stored, numbers), cell_rows, n_jobs)


@kernel
def _fit_boxes(tree: Tree) -> None:
    rows, order, lowest, boxes = tree
    for row in range(len(rows)):
        leaf = len(boxes) // 2 + row // LEAF_ROWS
        lowest[leaf] = min(lowest[leaf], order[row])
        _widen(boxes[leaf], rows[row])
    for node in range(len(boxes) - 1, 1, -1):
        if lowest[node] < len(rows):
            lowest[node // 2] = min(lowest[node // 2], lowest[node])
            _widen(boxes[node // 2], boxes[node, 0])
            _widen(boxes[node // 2], boxes[node, 1])


@kernel
def _widen(box: np.ndarray, point: np.ndarray) -> None:
    for column in range(len(point)):
        box[0, column] = min(box[0, column], point[column])
        box[1, column] = max(box[1, column], point[column])


@kernel
def _search(
    queries: np.ndarray,
    tree: Tree,
    p: float,
    gaps: np.ndarray,
    waiting: np.ndarray,
    bounds: np.ndarray,
    results: Results,
) -> None:
    rows, order, lowest, boxes = tree
    reach, indices = results.distances, results.indices
    for i in range(len(queries)):
        size, waiting[0], bounds[0] = 1, 1, 0.0
        while size:
            size -= 1
            node, bound = waiting[size], bounds[size]
            ties_lose = indices.shape[1] > 0 and indices[i, 0] < results.first + lowest[node]
            if bound > reach[i, 0] or (bound == reach[i, 0] and ties_lose):
                continue
            if 2 * node < len(boxes):
                left = _to_box(queries[i], boxes[2 * node], p, gaps)
                right = _to_box(queries[i], boxes[2 * node + 1], p, gaps)
                waiting[size], bounds[size] = 2 * node + (left <= right), max(left, right)
                waiting[size + 1], bounds[size + 1] = 2 * node + (left > right), min(left, right)
                size += 2
                continue
            first = (node - len(boxes) // 2) * LEAF_ROWS
            for row in range(first, min(first + LEAF_ROWS, len(rows))):
                total = largest = 0.0
                for column in range(len(gaps)):
                    gaps[column] = gap = abs(queries[i, column] - rows[row, column])
                    total, largest = total + gap, max(largest, gap)
                distance = total if p == 1 else largest
                # No norm is under the largest gap, which spares most of the powers.
                if p != 1 and p != np.inf and largest * SHORT <= reach[i, 0]:
                    distance = norm(gaps, p)
                if distance <= reach[i, 0]:
                    accept(results, i, distance, order[row])


@kernel
def _to_box(query: np.ndarray, box: np.ndarray, p: float, gaps: np.ndarray) -> float:
    """A distance that no row in the box is nearer than."""
    total = largest = 0.0
    for column in range(len(gaps)):
        gap = max(max(box[0, column] - query[column], query[column] - box[1, column]), 0.0)
        gaps[column], total, largest = gap, total + gap, max(largest, gap)
    return total if p == 1 else largest if p == np.inf else norm(gaps, p) * SHORT
