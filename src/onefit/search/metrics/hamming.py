"""Hamming distance: the share of places in which two rows, or two strings, differ."""

from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows, map_rows, rows_of
from onefit.runtime.simd import Value
from onefit.search.metrics.base import Metric
from onefit.search.metrics.bit_scan import BitScan
from onefit.search.metrics.bits import count_differing, pack, unpack
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.inputs import check_strings, code_points, column_weights, is_strings
from onefit.search.scan import Searcher

# With up to this many symbols, a bit for each is quicker than comparing the symbols themselves.
PACKED_SYMBOLS = 32


class Hamming(Metric):
    """Where it can, it packs points into uint64 words. No other points have that type.

    Bits are packed as they are. With a few symbols, each place has a bit for each symbol and one
    for any other, so that a mismatch makes two bits differ.
    """

    name = "hamming"
    text = True

    def __init__(self, w: Any = None) -> None:
        self.w = w

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool = False) -> Any:
        if is_strings(X):
            return check_strings(estimator, X, self.name, reset=reset)
        return super().check(estimator, X, reset=reset, dask=dask)

    def learn(self, rows: Rows) -> None:
        self.strings = rows.dtype == object
        self.length = len(rows.X[0]) if self.strings else rows.n_columns
        self.weights = column_weights(self.w, self.length)
        self.symbols = None
        if self.w is None:
            coded = rows_of(code_points(rows.X, self.length)) if self.strings else rows
            self.symbols = coded.reduce(lambda block: _symbols(block.X), _unite)
        self.bits = self.symbols is not None and _are_bits(self.symbols)
        self.divisor = self.length if self.bits else 2 * self.length

    def prepare(self, X: np.ndarray) -> np.ndarray:
        if self.strings != (X.dtype == object):
            held = "strings" if self.strings else "numbers"
            raise InputError(f"The training rows were {held}, so the queries must be {held} too.")
        codes = code_points(X, self.length) if self.strings else X
        if self.symbols is None or (self.bits and not _are_bits(codes)):
            return codes.astype(np.float64) if codes.dtype == np.uint64 else codes
        return pack(codes) if self.bits else map_rows(self._pack_symbols, codes)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        if A.dtype == B.dtype == np.uint64:
            return count_differing(A, B) / self.divisor
        A, B = (unpack(X, self.length) if X.dtype == np.uint64 else X for X in (A, B))
        return _sum_unequal(A, B, self.weights) / self.weights.sum()

    def searcher(self, points: np.ndarray, n_jobs: int | None) -> Searcher:
        if points.dtype == np.uint64:
            return BitScan(points, self.block, self.divisor, n_jobs)
        return super().searcher(points, n_jobs)

    def _pack_symbols(self, codes: np.ndarray) -> np.ndarray:
        symbols: Any = self.symbols
        known = codes[:, None, :] == symbols[:, None]
        flags = np.concatenate([known, ~known.any(axis=1, keepdims=True)], axis=1)
        return pack(flags.reshape(len(codes), -1))


def _symbols(X: np.ndarray) -> np.ndarray | None:
    """The distinct values in X, or None if there are many."""
    if _are_bits(X):
        return np.unique([X.min(), X.max()])
    symbols = np.unique(X.astype(np.promote_types(X.dtype, np.int32)))  # Narrow types sort slowly.
    return symbols if len(symbols) <= PACKED_SYMBOLS else None


def _unite(some: np.ndarray | None, more: np.ndarray | None) -> np.ndarray | None:
    return None if some is None or more is None else _symbols(np.concatenate([some, more]))


def _are_bits(X: np.ndarray) -> bool:
    if X.dtype.kind == "f":
        return bool(((X == 0) | (X == 1)).all())
    return X.dtype == bool or bool(X.max() <= 1 and (X.dtype.kind == "u" or X.min() >= 0))


@over_columns
def _sum_unequal(total: Value, a: Value, b: Value, weight: Value) -> Value:
    return total + a.equals(b).where(a.like(0), weight)
