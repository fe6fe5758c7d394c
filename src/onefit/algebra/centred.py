"""Weighted rows less their mean, known by their products. A sparse X stays sparse."""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.shifting import shifted, sparse_shifted
from onefit.algebra.tiles import shifted_sums
from onefit.runtime.compile import compiled
from onefit.runtime.rows import Block
from onefit.runtime.threads import parallel_map, slices, thread_count

# Stored entries that are worth a thread of their own.
_WORTH_A_THREAD = 2**17


class CentredRows:
    """The matrix `X` is formed when first read. `shift` is the part of the mean left in it."""

    def __init__(self, block: Block, *, centred: bool) -> None:
        self.weight = np.ones(len(block)) if block.weight is None else block.weight
        self.total_weight = float(self.weight.sum())
        self.centred, self.sparse = centred, sp.issparse(block.X)
        if self.sparse:
            self._given = sp.csr_array(block.X, dtype=np.float64)
            self.mean = self.average(self._given)
            self.column_squares, self.stored_weight = self._sparse_squares()
            self._origin = filled_means(self.mean, self.column_squares, self.total_weight)
        else:
            # Measured from the first row, a constant column is exactly zero.
            self._given, self._origin = block.X, block.X[0].astype(np.float64) * centred
            shares = self.weight * (centred / self.total_weight)
            self._offset = shifted_sums(block.X, self._origin, shares)
            self.mean = self._origin + self._offset
            self.column_squares = shifted_sums(block.X, self.mean, self.weight, squared=True)
            self.stored_weight = np.full(len(self.mean), self.total_weight)

    @cached_property
    def X(self) -> Any:
        return sparse_shifted(self._given, self._origin) if self.sparse else self.columns()

    @cached_property
    def shift(self) -> np.ndarray:
        if not self.sparse:
            return np.zeros_like(self.mean)
        return self.average(self.X) if self._origin.any() else self.mean

    def columns(self, which: np.ndarray | slice = slice(None)) -> Any:
        """These columns of `X`."""
        if self.sparse:
            return self.by_column[:, which]
        Z = shifted(self._given[:, which], self._origin[which])
        Z -= self._offset[which]
        return Z

    @cached_property
    def by_column(self) -> Any:
        """A sparse `X`, compressed by column."""
        return self.X.tocsc()

    def average(self, values: Any) -> np.ndarray:
        """What centring takes from each column of `values`."""
        # A dot product of two vectors would wake BLAS's threads, which takes far longer than it.
        total = np.einsum("i,i", self.weight, values) if values.ndim == 1 else self.weight @ values
        return total * (self.centred / self.total_weight)

    def transposed_times(self, values: np.ndarray) -> np.ndarray:
        """X' W values, for a vector or matrix with one entry or row for each row."""
        weighted = (values.T * self.weight).T
        if not self.sparse and weighted[0].size == 1:
            sums = shifted_sums(self._given, self.mean, weighted.ravel())
            return sums.reshape(-1, *values.shape[1:])
        return self._transposed @ weighted - np.multiply.outer(self.shift, weighted.sum(axis=0))

    def gram_times(self, right: np.ndarray) -> np.ndarray:
        """X' W X right, for a sparse X and a vector."""
        right, (values, columns, starts) = np.ascontiguousarray(right, np.float64), self._entries
        level = float(np.einsum("i,i->", self.shift, right))

        def of_piece(piece: slice) -> np.ndarray:
            total, bounds = np.zeros(len(right)), starts[piece.start : piece.stop + 1]
            _add_gram_times(values, columns, bounds, self.weight[piece], right, level, total)
            return total

        # The centred rows' values sum to zero, so the shift has no second part to play.
        return sum(parallel_map(of_piece, self._pieces), np.zeros(len(right)))

    @cached_property
    def _transposed(self) -> Any:
        return self.X.T

    @cached_property
    def _entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return entries_of(self.X)

    @cached_property
    def _pieces(self) -> list[slice]:
        count = max(1, min(thread_count(), self.X.nnz // _WORTH_A_THREAD))
        return slices(len(self.weight), -(-len(self.weight) // count))

    def _sparse_squares(self) -> tuple[np.ndarray, np.ndarray]:
        squares, stored = np.zeros((2, len(self.mean)))
        _add_squares(*entries_of(self._given), self.weight, self.mean, squares, stored)
        absent = self.total_weight - stored
        squares += absent * (absent > 1e-12 * self.total_weight) * self.mean**2
        # A constant column differs from its computed mean by rounding alone.
        return squares * (squares > 1e-26 * self.total_weight * self.mean**2), stored


def filled_means(mean: np.ndarray, squares: np.ndarray, weight: float) -> np.ndarray:
    """The means that exceed their column's spread, and zero for the rest.

    Only these cost digits, and their columns are over half full, so subtracting them is cheap.
    """
    return np.where(weight * mean**2 > squares, mean, 0)


def entries_of(X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A compressed matrix's three arrays. Unsigned indices spare compiled loops a test each."""
    indices, starts = (part.view(f"u{part.itemsize}") for part in (X.indices, X.indptr))
    return X.data, indices, starts


@compiled
def _add_squares(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    mean: np.ndarray,
    squares: np.ndarray,
    stored: np.ndarray,
) -> None:
    for row in range(len(weight)):
        for entry in range(starts[row], starts[row + 1]):
            column = columns[entry]
            squares[column] += weight[row] * (values[entry] - mean[column]) ** 2
            stored[column] += weight[row]


@compiled
def _add_gram_times(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    weight: np.ndarray,
    right: np.ndarray,
    level: float,
    total: np.ndarray,
) -> None:
    for row in range(len(weight)):
        value = -level
        for entry in range(starts[row], starts[row + 1]):
            value += values[entry] * right[columns[entry]]
        value *= weight[row]
        for entry in range(starts[row], starts[row + 1]):
            total[columns[entry]] += values[entry] * value
