"""What a kernel measures of two rows before its bandwidth comes in: a distance or a product."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.design import dense
from onefit.algebra.lapack import product
from onefit.kernel.elementwise import finish_squared_distances
from onefit.runtime.checks import check_X
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Block, Rows
from onefit.search.metrics import Metric

# Given prepared rows and a start, a new float64 matrix of them against the points from there on.
Against = Callable[[Any, int], np.ndarray]


class Measure:
    """Rows are what the user gives. Points are the training rows that a model keeps."""

    threaded = True
    offset: Any = 0.0

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool) -> Any:
        return check_X(estimator, X, reset=reset, sparse=True, dask=dask)

    def learn(self, rows: Rows) -> None:
        """Note what has to be known of the training rows."""

    def prepare(self, X: Any) -> Any:
        return X

    def points(self, rows: Rows, block: Block) -> Any:
        """The points for a block of the training rows."""
        return self.prepare(block.X)

    def against(self, points: Any) -> Against:
        raise NotImplementedError


class Distance(Measure):
    """A metric's distance, or its square."""

    def __init__(self, metric: Metric, *, squared: bool = False) -> None:
        self.metric, self.squared, self.threaded = metric, squared, metric.threaded

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool) -> Any:
        return self.metric.check(estimator, X, reset=reset, dask=dask)

    def learn(self, rows: Rows) -> None:
        self.metric.learn(rows)

    def prepare(self, X: Any) -> Any:
        return self.metric.prepare(X)

    def against(self, points: Any) -> Against:
        if type(self.metric).__name__ == "Euclidean" and not sp.issparse(points):
            return _Euclidean(points, self.squared)
        return partial(self._block, points)

    def _block(self, points: Any, A: Any, start: int) -> np.ndarray:
        distances = np.ascontiguousarray(self.metric.block(A, points[start:] if start else points))
        if not self.metric.non_negative:
            np.maximum(distances, 0, out=distances)
        return np.square(distances, out=distances) if self.squared else distances


class _Euclidean:
    """Distances from one matrix product, to about ten digits wherever the rows lie."""

    def __init__(self, points: np.ndarray, squared: bool) -> None:
        self._origin, self._squared = typical_point(points), squared
        self._points = np.subtract(points, self._origin, order="C")
        self._squares = np.einsum("ij,ij->i", self._points, self._points)
        if not self._squares.max() < 1e300:
            raise InputError("X has values so large that their squares overflow. Rescale it.")

    def __call__(self, A: Any, start: int) -> np.ndarray:
        A, B = np.subtract(dense(A), self._origin, order="C"), self._points[start:]
        result = _products(A, B)
        finish_squared_distances(result, A, B, self._squares[start:])
        return result if self._squared else np.sqrt(result, out=result)


class Product(Measure):
    """The inner product. If `centred`, it is taken about the mean of the training rows."""

    def __init__(self, *, centred: bool = False) -> None:
        self.centred = centred

    def learn(self, rows: Rows) -> None:
        if not self.centred or rows.sparse:
            return
        first = rows.take(slice(1)).X[0].astype(np.float64)

        def total(block: Block) -> np.ndarray:
            return (np.ones(len(block)) if block.weight is None else block.weight) @ (
                block.X - first
            )

        self.offset = first + rows.reduce(total, operator.add) / rows.total_weight

    def against(self, points: Any) -> Against:
        return partial(self._block, self._moved(points))

    def _moved(self, X: Any) -> Any:
        if sp.issparse(X) and not np.ndim(self.offset):
            return X.astype(np.float64, copy=False)
        return np.subtract(dense(X), self.offset, dtype=np.float64, order="C")

    def _block(self, points: Any, A: Any, start: int) -> np.ndarray:
        A, B = self._moved(A), points[start:]
        if sp.issparse(A) or sp.issparse(B):
            return np.ascontiguousarray(dense(A @ B.T))
        return _products(A, B)


class Function(Measure):
    """`function(A, B)`, which gives the matrix for two sets of rows."""

    threaded = False

    def __init__(self, function: Callable[[Any, Any], Any]) -> None:
        self.function = function

    def prepare(self, X: Any) -> Any:
        return X if X.dtype == object else X.astype(np.float64, copy=False)

    def against(self, points: Any) -> Against:
        return partial(self._block, points)

    def _block(self, points: Any, A: Any, start: int) -> np.ndarray:
        B = points[start:]
        values = np.array(dense(self.function(A, B)), np.float64, order="C")
        if values.shape != (A.shape[0], B.shape[0]) or not np.isfinite(values).all():
            raise InputError("The kernel function must give a finite number for each pair of rows.")
        return values


class Given(Measure):
    """The user's own matrix, with a column for each training row. A point is a column's number."""

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool) -> Any:
        X = dense(check_X(estimator, X, reset=reset, sparse=True))
        if reset and X.shape[0] != X.shape[1]:
            raise InputError(f"A precomputed matrix must be square, but its shape is {X.shape}.")
        if reset:
            corner = X[:: len(X) // 500 + 1, :: len(X) // 500 + 1].astype(np.float64)
            if abs(corner - corner.T).max() > 1e-4 * abs(corner).max():
                raise InputError("A precomputed matrix must be symmetric, and this one is not.")
        return X

    def points(self, rows: Rows, block: Block) -> np.ndarray:
        return block.numbers if rows.kept is None else rows.kept[block.numbers]

    def against(self, points: np.ndarray) -> Against:
        return partial(self._block, points)

    def _block(self, points: np.ndarray, A: np.ndarray, start: int) -> np.ndarray:
        return np.ascontiguousarray(A.take(points[start:], axis=1), np.float64)


def _products(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A @ B.T for row-major matrices, by the BLAS that the solvers use."""
    return product(B.T, A.T, transpose=True).T


def typical_point(X: np.ndarray) -> np.ndarray:
    """The median of a few rows: no outlier moves it, and whole numbers stay whole."""
    probes = np.sort(X[:: len(X) // 15 + 1], axis=0)
    return probes[len(probes) // 2].astype(np.float64)
