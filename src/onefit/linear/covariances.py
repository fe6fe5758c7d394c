"""What the lasso and matching pursuit ask of X'X: a few entries, and products with few columns."""

from abc import ABC, abstractmethod

import numpy as np

from onefit.algebra.centred import CentredRows
from onefit.algebra.design import Design, dense
from onefit.algebra.moments import Moments
from onefit.algebra.products import submatrix
from onefit.algebra.span import is_wide
from onefit.linear.least_squares import Solution
from onefit.runtime.rows import Block, Rows

# Past this many columns, X'X is never formed for rows that are wide or sparse.
_MANY_COLUMNS = 1000


def is_too_wide(rows: Rows) -> bool:
    """Whether to compute entries of X'X as they are needed."""
    return rows.n_columns > _MANY_COLUMNS and (rows.sparse or is_wide(rows))


def affordable_passes(rows: Rows) -> int:
    """How many products with tall, dense rows take less time than X'X does."""
    in_memory = not (rows.sparse or rows.distributed) and rows.kept is None and rows.n_rows <= 2**17
    return rows.n_columns // 16 if in_memory and rows.n_columns >= 256 else 0


class Covariances(ABC):
    """Of centred, weighted rows. `squares` and `yy` are the diagonals of X'X and y'y."""

    weight: float
    x_mean: np.ndarray
    y_mean: np.ndarray
    squares: np.ndarray
    xy: np.ndarray
    yy: np.ndarray

    @abstractmethod
    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """X'X[rows][:, columns]."""

    @abstractmethod
    def times(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        """X'X[:, columns] @ values, for a vector of values."""

    def column(self, number: int) -> np.ndarray:
        return self.times(np.array([number]), np.ones(1))


class StoredCovariances(Covariances):
    def __init__(self, moments: Moments) -> None:
        self.weight, self.x_mean, self.y_mean = moments.weight, moments.x_mean, moments.y_mean
        self.xx, self.xy, self.yy = moments.xx, moments.xy, moments.yy
        self.squares = moments.column_squares()

    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return submatrix(self.xx, rows, columns)

    def times(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        if 4 * len(columns) < len(self.xx):
            return values @ self.xx[columns]
        return self.xx @ np.bincount(columns, values, len(self.xx))

    def column(self, number: int) -> np.ndarray:
        return self.xx[number]


class LazyCovariances(Covariances):
    def __init__(self, block: Block, design: Design) -> None:
        self.rows = CentredRows(block, centred=design.intercept)
        targets = design.targets(block)
        self.weight, self.x_mean = self.rows.total_weight, self.rows.mean
        self.y_mean = self.rows.average(targets)
        targets = targets - self.y_mean
        self.squares = self.rows.column_squares
        self.xy, self.yy = self.rows.transposed_times(targets), self.rows.weight @ targets**2

    def entries(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        weighted = self.rows.columns(columns) * self.rows.weight[:, None]
        shift = self.rows.shift
        raw = np.ascontiguousarray(dense(self.rows.columns(rows).T @ weighted))
        return raw - self.weight * np.outer(shift[rows], shift[columns])

    def times(self, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
        if not self.rows.sparse:
            return self.rows.transposed_times(self.rows.columns(columns) @ values)
        return self.rows.gram_times(np.bincount(columns, values, len(self.squares)))


def solution_of(covariances: Covariances, outputs: list[np.ndarray], steps: int = 1) -> Solution:
    """From the coefficients of each output."""
    coefficients = np.array(outputs).T
    return Solution(coefficients, covariances.y_mean - covariances.x_mean @ coefficients, steps)
