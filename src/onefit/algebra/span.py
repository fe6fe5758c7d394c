"""Wide data: the rows' Gram matrix, and coordinates in the few dimensions that the rows span."""

from abc import ABC, abstractmethod
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.centre import typical_row
from onefit.algebra.design import Design, dense
from onefit.algebra.factor import graded_qr
from onefit.algebra.lapack import pstrf, solve_triangular
from onefit.algebra.products import add_gram, mirror_lower, require_squares
from onefit.algebra.shifting import shifted
from onefit.algebra.tiles import shifted_sums
from onefit.runtime.rows import Block, Rows
from onefit.runtime.threads import parallel_map, slices, thread_count

# Up to here, a square matrix of the columns is too small to be worth avoiding.
_FEW_COLUMNS = 48
# The rows' Gram matrix serves if its pivots are clearly real or clearly zero, ...
_REAL_PIVOT, _ZERO_PIVOT = 1e-7, 1e-13
# ... and if no column's square is so far above the usual one that it drowns the others.
_LOUDEST = 1e6


def is_wide(rows: Rows) -> bool:
    """Whether to work from the rows' Gram matrix, which needs them in one place."""
    return not rows.distributed and rows.n_columns > max(rows.n_rows, _FEW_COLUMNS)


class WideRows:
    """Z = X - origin, where the origin is a typical row or zero. Z is never formed whole."""

    def __init__(self, block: Block, *, centred: bool) -> None:
        self.X, (self.n_rows, width) = block.X, block.X.shape
        self.origin = np.zeros(width)
        if centred:
            rows = Block(block.numbers, block.X, weight=block.weight)
            self.origin = typical_row(rows, np.arange(len(block)), Design())
        count = 1 if sp.issparse(self.X) or width <= 1024 else 2 * -(-width // 2048)
        self._pieces = slices(width, -(-width // count))
        self.column_squares = np.zeros(width)

    def gram(self) -> np.ndarray:
        """Z Z'. This also fills `column_squares`."""

        def of_some(pieces: list[slice]) -> np.ndarray:
            total = np.zeros((self.n_rows, self.n_rows))
            for piece in pieces:
                Z = self._columns(piece)
                add_gram(total, Z.T)
                squares = (Z * Z).sum(axis=0) if sp.issparse(Z) else np.einsum("ij,ij->j", Z, Z)
                self.column_squares[piece] = squares
            return total

        shares = max(1, min(thread_count(), len(self._pieces), 2**26 // self.n_rows**2))
        parts = parallel_map(of_some, [self._pieces[first::shares] for first in range(shares)])
        total = reduce(lambda total, part: np.add(total, part, out=total), parts)
        require_squares(total)
        mirror_lower(total)
        return total

    def combine(self, dual: np.ndarray) -> np.ndarray:
        """Z' dual, of shape (columns, outputs) and in Fortran order."""
        if dual.shape[1] == 1 and not sp.issparse(self.X):
            return shifted_sums(self.X, self.origin, dual[:, 0])[:, None]
        result = np.empty((dual.shape[1], len(self.origin)))

        def fill(piece: slice) -> None:
            Z = self._columns(piece)
            if sp.issparse(Z):
                result[:, piece] = dual.T @ Z
            else:
                np.matmul(dual.T, Z, out=result[:, piece])

        list(parallel_map(fill, self._pieces))
        return result.T

    def products(self, X: Any) -> np.ndarray:
        """(X - origin) Z', for other rows X."""
        parts = (self._columns(piece, X) @ self._columns(piece).T for piece in self._pieces)
        return reduce(np.add, map(dense, parts))

    def _columns(self, piece: slice, X: Any = None) -> Any:
        X = self.X if X is None else X
        return shifted(X if len(self._pieces) == 1 else X[:, piece], self.origin[piece])


class Span(ABC):
    """An orthonormal basis of the rows of X - origin.

    A model that is unchanged by rotation (ridge, PCR, least norm) can be fitted on the rows'
    `coordinates`, of shape (rows, rank), and its coefficients lifted back.
    """

    origin: np.ndarray
    coordinates: np.ndarray

    @abstractmethod
    def project(self, X: Any) -> np.ndarray:
        """The coordinates of other rows."""

    @abstractmethod
    def lift(self, coefficients: np.ndarray) -> np.ndarray:
        """From (rank, outputs) to (columns, outputs)."""


def span_of(block: Block, *, centred: bool) -> Span:
    rows = WideRows(block, centred=centred)
    gram = rows.gram()
    varying = rows.column_squares[rows.column_squares > 0]
    if len(varying) and varying.max() < _LOUDEST * np.median(varying):
        largest = gram.diagonal().max()
        lower, pivots, rank, _ = pstrf(
            gram.T, tol=_ZERO_PIVOT * largest, lower=True, overwrite_a=True
        )
        if lower[rank - 1, rank - 1] ** 2 > _REAL_PIVOT * largest:
            lower = _without_noise(
                np.tril(lower[:, :rank]), 1e-14 * largest / lower.diagonal()[:rank]
            )
            return _ImplicitSpan(rows, lower, pivots - 1)
    return _ExplicitSpan(rows)


def _without_noise(coordinates: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """A fold can have nothing but noise along a direction, and would take it for a small unit."""
    coordinates[np.abs(coordinates) < noise] = 0
    return coordinates


class _ImplicitSpan(Span):
    """From Z Z' = L L': the coordinates are L, and the basis is never formed."""

    def __init__(self, rows: WideRows, lower: np.ndarray, order: np.ndarray) -> None:
        rank = lower.shape[1]
        self._rows, self._triangle, self._basic = rows, lower[:rank], order[:rank]
        self.origin, self.coordinates = rows.origin, lower[np.argsort(order)]

    def project(self, X: Any) -> np.ndarray:
        products = self._rows.products(X)[:, self._basic]
        return solve_triangular(self._triangle, products.T, lower=True).T

    def lift(self, coefficients: np.ndarray) -> np.ndarray:
        dual = np.zeros((self._rows.n_rows, coefficients.shape[1]))
        dual[self._basic] = solve_triangular(self._triangle, coefficients, lower=True, trans="T")
        return self._rows.combine(dual)


class _ExplicitSpan(Span):
    """From a QR decomposition of Z', for columns in mixed units and nearly dependent rows."""

    def __init__(self, rows: WideRows) -> None:
        self.origin = rows.origin
        Z = dense(rows.X) - rows.origin
        basis, upper, pivots = graded_qr(Z.T)
        # A direction is noise if the rows vary along it no more than their values' rounding.
        noise = 1e-13 * (np.sqrt(rows.column_squares) @ np.abs(basis))
        real = np.abs(upper).max(axis=1) > noise
        real[0] = True
        self._basis = basis[:, real]
        self.coordinates = _without_noise(upper[real].T[np.argsort(pivots)], noise[real] / 100)

    def project(self, X: Any) -> np.ndarray:
        return (dense(X) - self.origin) @ self._basis

    def lift(self, coefficients: np.ndarray) -> np.ndarray:
        return self._basis @ coefficients
