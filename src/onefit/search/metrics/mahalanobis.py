"""Mahalanobis and standardised Euclidean distance: Euclidean distance between whitened rows."""

from operator import add
from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.rows import Block, Rows, map_rows
from onefit.runtime.simd import Value
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.euclidean import Euclidean
from onefit.search.metrics.inputs import column_weights
from onefit.search.metrics.mapped import Mapped, typical_row

# An eigenvalue of a correlation matrix under this part of the largest is rounding error.
NEGLIGIBLE = 1e-12


class Mahalanobis(Mapped):
    """sqrt((a - b) VI (a - b)). `VI` is the inverse of `V`, by default the rows' covariance.

    Directions in which `V` has no variance are ignored.
    """

    name = "mahalanobis"
    inner = Euclidean()

    def __init__(self, V: Any = None, VI: Any = None) -> None:
        self.V, self.VI = V, VI

    def learn(self, rows: Rows) -> None:
        self.origin = typical_row(rows)
        if self.VI is not None:
            self.axes = _root(self.VI, rows.n_columns, "VI", 1)
        else:
            V = _covariance(rows, self.origin, "ij,ik->jk") if self.V is None else self.V
            self.axes = _root(V, rows.n_columns, "V", -1)

    def prepare(self, X: np.ndarray) -> np.ndarray:
        # BLAS would round a row differently in another batch, and so move it off its own copy.
        return map_rows(lambda rows: _sum_products(rows - self.origin, self.axes), X, n_jobs=None)


class StandardisedEuclidean(Mapped):
    """sqrt(sum((a - b)^2 / V)), by default with each column's variance. Constants are ignored."""

    name = "seuclidean"
    inner = Euclidean()

    def __init__(self, V: Any = None) -> None:
        self.V = V

    def learn(self, rows: Rows) -> None:
        self.origin = typical_row(rows)
        if self.V is None:
            variance = _covariance(rows, self.origin, "ij,ij->j")
        else:
            variance = column_weights(self.V, rows.n_columns, "V")
        self.stretch = np.where(variance > 0, variance, np.inf) ** -0.5

    def prepare(self, X: np.ndarray) -> np.ndarray:
        return (X - self.origin) * self.stretch


def _covariance(rows: Rows, origin: np.ndarray, product: str) -> np.ndarray:
    """The weighted covariance matrix or only its diagonal, as the einsum `product` says."""

    def weighted(block: Block, values: np.ndarray) -> np.ndarray:
        return values if block.weight is None else values * block.weight[:, None]

    def scatter(block: Block) -> np.ndarray:
        centred = block.X - origin - mean
        return np.einsum(product, weighted(block, centred), centred, optimize=True)

    total = rows.total_weight
    mean = rows.reduce(lambda block: weighted(block, block.X - origin).sum(axis=0), add) / total
    return rows.reduce(scatter, add) / (total - 1 if total > 1 else total)


def _root(given: Any, n_columns: int, name: str, power: int) -> np.ndarray:
    """R such that R.T @ R is the `given` matrix (power 1) or its inverse (power -1)."""
    matrix = np.asarray(given, np.float64)
    if matrix.shape != (n_columns, n_columns) or not np.isfinite(matrix).all():
        raise InputError(f"{name} must be a finite matrix of shape ({n_columns}, {n_columns}).")
    # With a unit diagonal, columns in small units are not mistaken for rounding error.
    scale = np.sqrt(np.abs(matrix.diagonal()))
    scale[scale == 0] = 1
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scale, scale))
    if values[0] < -np.sqrt(NEGLIGIBLE) * abs(values[-1]):
        raise InputError(f"{name} must be positive semi-definite, as a covariance matrix is.")
    real = values > NEGLIGIBLE * values[-1]
    if not real.any():
        return np.zeros((1, n_columns))
    return (vectors[:, real] * values[real] ** (power / 2)).T * scale**power


@over_columns
def _sum_products(total: Value, a: Value, b: Value, _: Value) -> Value:
    return total + a * b
