"""Sparse distances, from each row's size and a sum over the columns that a pair shares.

The points are listed by column, so that a query visits only those that share a column with it.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numba import types

from onefit.runtime.simd import Code, Pointer, Value, emitted, kernel, lowest_bit
from onefit.search.filtered import Results, accept
from onefit.search.metrics.columns import as_kernel_input

EUCLIDEAN, MANHATTAN, COSINE, JACCARD = range(4)
# Where two sizes less what they share cancels down to this part of them, digits have been lost,
# and the differences are summed directly.
CANCELLED = 2.0**-6
# What a filter allows for rounding.
SLACK = 1e-9
STEP = 32


class SparseRows(NamedTuple):
    """The arrays of a CSR matrix, and each row's sum of squares, or for Manhattan of magnitudes."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    sizes: np.ndarray


class Postings(NamedTuple):
    rows: SparseRows
    measures: np.ndarray  # The sizes, or for cosine their roots, padded to whole steps.
    used: np.ndarray  # The columns that have a value, and for those, the arrays of a CSC matrix.
    starts: np.ndarray
    points: np.ndarray
    values: np.ndarray


def by_row(kind: int, X: Any) -> SparseRows:
    if not sp.issparse(X):
        X = sp.csr_array(X.astype(np.float64, copy=False))
    elif not X.has_sorted_indices:
        X = X.sorted_indices()
    places = as_kernel_input(X.indptr, np.intp), as_kernel_input(X.indices, np.intp)
    values = as_kernel_input(X.data != 0 if kind == JACCARD else X.data)
    if kind == COSINE and np.abs(np.frexp(values)[1]).max(initial=0) > 200:
        values = as_kernel_input(_near_one(places[0], values))
    rows = SparseRows(*places, values, np.zeros(X.shape[0]))
    _add_sizes(kind, rows)
    return rows


def _near_one(starts: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row times a power of two, which changes no cosine and keeps its squares in range."""
    counts = np.diff(starts)
    largest = np.maximum.reduceat(np.abs(values), starts[:-1][counts > 0])
    return np.ldexp(values, -np.frexp(largest)[1].repeat(counts[counts > 0]))


def post(kind: int, X: Any) -> Postings:
    rows = by_row(kind, X)
    used, places = np.arange(min(X.shape[1], 8 * len(rows.columns) + 1)), rows.columns
    if len(used) < X.shape[1]:  # Hashed features have billions of columns.
        used, places = np.unique(rows.columns, return_inverse=True)
    shape = (X.shape[0], max(len(used), 1))
    columns = sp.csr_array((rows.values, places, rows.starts), shape).tocsc()
    measures = np.zeros(-(-X.shape[0] // STEP) * STEP)
    measures[: X.shape[0]] = np.sqrt(rows.sizes) if kind == COSINE else rows.sizes
    lists = columns.indptr.astype(np.uintp), columns.indices.astype(np.uint32), columns.data
    return Postings(rows, measures, used, *lists)


@kernel
def fill_block(kind: int, A: SparseRows, B: Postings, distances: np.ndarray) -> None:
    for i in range(len(distances)):
        row = distances[i]
        _sum_shared(kind, A, i, B, row)
        for j in range(len(row)):
            row[j] = _distance(kind, row[j], A.sizes[i], B.rows.sizes[j])
            if row[j] < 0:
                row[j] = _direct_distance(kind, A, i, B.rows, j)


@kernel
def search_postings(
    kind: int, A: SparseRows, B: Postings, sums: np.ndarray, results: Results
) -> None:
    reach, sizes = results.distances, B.rows.sizes
    for i in range(len(A.sizes)):
        _sum_shared(kind, A, i, B, sums)
        slope, offset = _least_shared(kind, A.sizes[i], reach[i, 0])
        for start in range(0, len(sizes), STEP):
            hits = _sharing_enough(sums, B.measures, start, slope, offset)
            hits &= (1 << min(STEP, len(sizes) - start)) - 1
            while hits:
                j = start + lowest_bit(hits)
                hits &= hits - 1
                distance = _distance(kind, sums[j], A.sizes[i], sizes[j])
                if distance < 0:
                    distance = _direct_distance(kind, A, i, B.rows, j)
                if distance <= reach[i, 0]:
                    accept(results, i, distance, j)
                    slope, offset = _least_shared(kind, A.sizes[i], reach[i, 0])


@kernel
def _sum_shared(kind: int, A: SparseRows, i: int, B: Postings, sums: np.ndarray) -> None:
    """For each point, its dot product with row i; for Manhattan, the length that both cover."""
    for j in range(len(sums)):
        sums[j] = 0.0
    for at in range(A.starts[i], A.starts[i + 1]):
        column, a = _position(B.used, A.columns[at]), A.values[at]
        if column < 0:
            continue
        for entry in range(B.starts[column], B.starts[column + 1]):
            b = B.values[entry]
            sums[B.points[entry]] += max(min(a, b), -max(a, b), 0.0) if kind == MANHATTAN else a * b


@kernel
def _distance(kind: int, shared: float, size: float, other: float) -> float:
    """The distance, or -1 where it must be summed directly."""
    if kind == COSINE:
        return 1.0 if shared == 0 else min(max(1 - shared / np.sqrt(size * other), 0.0), 2.0)
    apart = size + other - 2 * shared
    if kind == JACCARD:
        return apart / max(apart + shared, 1.0)
    if not apart >= CANCELLED * (size + other):
        return -1.0
    return np.sqrt(apart) if kind == EUCLIDEAN else apart


@kernel
def _least_shared(kind: int, size: float, reach: float) -> tuple[float, float]:
    """To be within reach, a point must share at least slope * its measure + offset."""
    if kind == COSINE:
        return (1 - reach - SLACK) * np.sqrt(size), 0.0
    if kind == JACCARD:
        slope = (1 - min(reach, 1.0)) / (2 - min(reach, 1.0)) - SLACK
        return slope, slope * size
    return 0.5 - SLACK, (0.5 - SLACK) * size - (0.5 + SLACK) * _term(kind, reach)


@emitted(types.int64)
def _sharing_enough(
    code: Code, sums: Pointer, measures: Pointer, start: Value, slope: Value, offset: Value
) -> Value:
    """A bit for each point of the next step. A bound that is NaN rules nothing out."""
    return (~(sums.load(start, STEP) < measures.load(start, STEP) * slope + offset)).mask()


@kernel
def _term(kind: int, value: float) -> float:
    return abs(value) if kind == MANHATTAN else value * value


@kernel
def _add_sizes(kind: int, X: SparseRows) -> None:
    for row in range(len(X.sizes)):
        for at in range(X.starts[row], X.starts[row + 1]):
            X.sizes[row] += _term(kind, X.values[at])


@kernel
def _position(ordered: np.ndarray, value: int) -> int:
    """Where `value` stands in an ordered vector, or -1."""
    low, size = 0, len(ordered)
    while size > 1:
        half = size // 2
        low += half * (ordered[low + half] <= value)
        size -= half
    return low if size and ordered[low] == value else -1


@kernel
def _direct_distance(kind: int, A: SparseRows, i: int, B: SparseRows, j: int) -> float:
    a, a_end, b, b_end = A.starts[i], A.starts[i + 1], B.starts[j], B.starts[j + 1]
    total = 0.0
    while a < a_end or b < b_end:
        in_a = b == b_end or (a < a_end and A.columns[a] <= B.columns[b])
        in_b = a == a_end or (b < b_end and B.columns[b] <= A.columns[a])
        total += _term(kind, (A.values[a] if in_a else 0.0) - (B.values[b] if in_b else 0.0))
        a, b = a + in_a, b + in_b
    return np.sqrt(total) if kind == EUCLIDEAN else total
