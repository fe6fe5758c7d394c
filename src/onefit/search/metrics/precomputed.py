"""Distances or similarities that the user has worked out: one column for each training row."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.runtime.checks import refuse_dask
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.search.lists import Within, owners, sort_lists, within_others, within_radius
from onefit.search.metrics.base import Metric
from onefit.search.ranking import Nearest
from onefit.search.scan import Searcher


class Precomputed(Metric):
    """A training point is its number, in one integer column; a query is its row of floats.

    A `similarity` is subtracted from the greatest in training. In a sparse matrix, the pairs
    that are not stored are infinitely far apart.
    """

    name = "precomputed"
    sparse = pairwise = True
    collapsible = False

    def __init__(self, similarity: bool = False) -> None:
        self.similarity, self.non_negative = similarity, not similarity

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool = False) -> Any:
        refuse_dask(X, "Metric 'precomputed'")
        if sp.issparse(X) and X.format not in ("csr", "csc", "coo", "lil"):
            raise TypeError(
                f"Sparse matrix in {X.format!r} format is not supported due to its handling of "
                "explicit zeros. Use CSR."
            )
        X = super().check(estimator, X, reset=reset)
        if self.non_negative and X.min() < 0:
            raise InputError(
                "Negative values in data passed to precomputed distance matrix. If larger means "
                "nearer, pass metric_params={'similarity': True}."
            )
        if reset and X.shape[0] != X.shape[1]:
            raise InputError(
                f"Precomputed matrix must be square. Input is a {X.shape[0]}x{X.shape[1]} matrix."
            )
        return X

    def fit(self, rows: Rows) -> np.ndarray:
        self.matrix = rows.X
        self.columns = rows.numbers() if rows.kept is None else rows.kept
        if self.similarity:
            self.top = float(self.matrix[:, self.columns].max())
        return rows.numbers()[:, None]

    def prepare(self, X: Any) -> Any:
        return X if X.dtype.kind == "f" else X.astype(np.float64)

    def block(self, A: Any, B: np.ndarray) -> np.ndarray:
        if self.is_graph(A):
            found = self.stored(A, B)
            block = np.full((A.shape[0], len(B)), np.inf)
            block[owners(found), found[2]] = found[1]
            return block
        columns = self.columns[B[:, 0]]
        return self._as_distances(self.matrix[A, columns] if _are_numbers(A) else A[:, columns])

    def searcher(self, points: np.ndarray, n_jobs: int | None) -> Searcher:
        return _StoredSearch(self, points, super().searcher(points, n_jobs))

    def is_graph(self, A: Any) -> bool:
        """Whether only some of the distances from A are given."""
        return bool(sp.issparse(self.matrix if A is None or _are_numbers(A) else A))

    def stored(self, A: Any, B: np.ndarray) -> Within:
        """The pairs that a sparse matrix holds, in order."""
        graph = (self.matrix[A[:, 0]] if _are_numbers(A) else A)[:, self.columns[B[:, 0]]]
        distances = self._as_distances(graph.data).copy()
        return sort_lists((graph.indptr.astype(np.intp), distances, graph.indices.astype(np.intp)))

    def _as_distances(self, values: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(values, np.float64)
        return self.top - values if self.similarity else values


class _StoredSearch:
    """Reads a sparse matrix's neighbours off its entries, and scans a dense one."""

    def __init__(self, metric: Precomputed, points: np.ndarray, scan: Searcher) -> None:
        self._metric, self._points, self._scan = metric, points, scan

    def nearest(self, queries: Any, k: int) -> Nearest:
        if not self._metric.is_graph(queries):
            return self._scan.nearest(queries, k)
        found = self._metric.stored(self._points if queries is None else queries, self._points)
        starts, distances, indices = within_others(found) if queries is None else found
        places = starts[:-1, None] + np.arange(k)
        places[places >= starts[1:, None]] = -1  # A list that is too short ends at infinity.
        return np.append(distances, np.inf)[places], np.append(indices, 0)[places]

    def within(self, queries: Any, radius: Any) -> Within:
        if not self._metric.is_graph(queries):
            return self._scan.within(queries, radius)
        return within_radius(self._metric.stored(queries, self._points), radius)


def _are_numbers(points: Any) -> bool:
    return bool(points.dtype.kind == "i")
