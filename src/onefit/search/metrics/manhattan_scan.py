"""Manhattan search that filters with 16-bit integers, and decides in float64.

A value x becomes floor(scale * (x - origin)), clipped. That stretches a difference by under 1, so
the integer distance is under scale * distance + columns. Sums wrap around at 2^16, which can only
lower them. So a point whose integer distance exceeds that bound for a query's reach is too far.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numba import types

from onefit.runtime.rows import sample_numbers
from onefit.runtime.simd import (
    I16,
    Code,
    Pointer,
    Value,
    Variable,
    aligned_zeros,
    emitted,
    kernel,
    lowest_bit,
)
from onefit.search.filtered import FilteredScan, Results, accept
from onefit.search.metrics.columns import as_kernel_input

# The sums of this many queries by this many points stay in registers.
QUERIES, GROUP = 4, 32
TOP = 2**16 - 1
# The integer distance from a typical point to the origin. Few distances then wrap around.
TYPICAL = 20_000
# A pair that passes costs about ten of a plain scan's, so the filter must stop most of them.
WORTHWHILE_SHARE = 0.06
SAMPLE = 256


class Codes(NamedTuple):
    rows: np.ndarray
    codes: np.ndarray  # By group, then column, then row. A last column holds each row's sum.


class ManhattanScan(FilteredScan):
    task_queries = 64

    def _filter_pays(self, queries: np.ndarray, k: int = 0, radius: Any = None) -> bool:
        """Whether few enough pairs would pass, judging by a sample of them."""
        n_points, n_columns = self.points.shape
        # Until a heap has seen many points, many are good enough to enter it.
        if n_points < max(2 * SAMPLE, 80 * k):
            return False
        if not self._keeps and len(queries) < 8:
            return False
        some = slice(None, None, -(-len(queries) // 16))
        distances = self.block(queries[some], self._sample)
        reach = distances.min(axis=1) if k else np.broadcast_to(radius, len(queries))[some]
        bounds = reach[:, None] * self._frame[1] + n_columns
        return ((distances * self._frame[1] <= bounds) | (bounds >= TOP)).mean() < WORTHWHILE_SHARE

    @cached_property
    def _sample(self) -> np.ndarray:
        return self.points[sample_numbers(len(self.points), SAMPLE)].astype(np.float64)

    @cached_property
    def _frame(self) -> tuple[np.ndarray, float]:
        """The origin and the scale."""
        origin = np.median(self._sample[::8], axis=0)
        typical = np.median(self.block(origin[None], self._sample))
        return origin, float(TYPICAL / typical) if 1e-290 < typical < np.inf else 1.0

    def _span_rows(self) -> int:
        return max(GROUP, 2**22 // self.cost)

    def _lay_out(self, points: np.ndarray) -> Codes:
        exact = np.float32 if np.can_cast(points.dtype, np.float32) else np.float64
        rows = as_kernel_input(points, exact)
        codes = aligned_zeros(-(-len(rows) // GROUP) * GROUP * (rows.shape[1] + 1), np.uint16)
        _encode(rows, *self._frame, GROUP, codes)
        return Codes(rows, codes)

    def _run(self, queries: np.ndarray, span: Codes, results: Results) -> None:
        rows, (origin, scale) = as_kernel_input(queries), self._frame
        padded = -(-len(rows) // QUERIES) * QUERIES
        codes = np.zeros(padded * (rows.shape[1] + 1), np.uint16)
        _encode(rows, origin, scale, QUERIES, codes)
        # With each code twice in 32 bits, a load alone can spread it over a vector.
        doubled = codes * np.uint32(0x10001)
        work = np.zeros(padded, np.uint16), np.empty(QUERIES, np.int64)
        _search(rows, doubled, span, scale, *work, results)


@kernel
def _encode(
    rows: np.ndarray, origin: np.ndarray, scale: float, group: int, out: np.ndarray
) -> None:
    n_columns = rows.shape[1]
    for row in range(len(rows)):
        at, total = row // group * group * (n_columns + 1) + row % group, 0
        for column in range(n_columns):
            code = int(min(max((rows[row, column] - origin[column]) * scale + 2**15, 0.0), TOP))
            out[at + column * group] = code
            total += code
        out[at + n_columns * group] = total


@kernel
def _search(
    queries: np.ndarray,
    query_codes: np.ndarray,
    span: Codes,
    scale: float,
    bounds: np.ndarray,
    passed: np.ndarray,
    results: Results,
) -> None:
    rows, codes = span
    n_columns, reach = rows.shape[1], results.distances
    for i in range(len(queries)):
        bounds[i] = _bound(reach[i, 0], scale, n_columns)
    for first in range(0, len(rows), GROUP):
        group = codes[first * (n_columns + 1) :]
        for i in range(0, len(queries), QUERIES):
            if not _filter(query_codes, bounds, i, group, n_columns, passed):
                continue
            for query in range(i, min(i + QUERIES, len(queries))):
                hits = passed[query - i] & ((1 << min(GROUP, len(rows) - first)) - 1)
                while hits:
                    point, distance = first + lowest_bit(hits), 0.0
                    hits &= hits - 1
                    for column in range(n_columns):
                        distance += abs(queries[query, column] - rows[point, column])
                    if distance <= reach[query, 0]:
                        accept(results, query, distance, point)
                        bounds[query] = _bound(reach[query, 0], scale, n_columns)


@kernel
def _bound(reach: float, scale: float, n_columns: int) -> int:
    return int(min(reach * scale + n_columns + 1, TOP))


@emitted(types.int64)
def _filter(
    code: Code,
    query_codes: Pointer,
    bounds: Pointer,
    first: Value,
    group: Pointer,
    n_columns: Value,
    passed: Pointer,
) -> Value:
    """For the queries from `first` on, a bit for each point within bounds. Non-zero if any is."""

    def query(number: int, column: Value) -> Value:
        doubled = (query_codes + first * (n_columns + 1)).load(column * QUERIES + number)
        return doubled.spread(GROUP // 2).view(I16)

    # |a - b| is a + b - 2 min(a, b), and the sums of a and of b are known.
    shared = [Variable(code.constant(I16, 0, GROUP)) for _ in range(QUERIES)]
    with code.loop(0, n_columns) as column:
        points = group.load(column * GROUP, GROUP)
        for number, total in enumerate(shared):
            total.value += points.apply("umin", query(number, column))
    sums, anything = group.load(n_columns * GROUP, GROUP), first.like(0)
    for number, total in enumerate(shared):
        distances = sums + query(number, n_columns) - total.value - total.value
        capped = distances.apply("umin", sums.like(bounds.load(first + number)))
        hits = capped.equals(distances).mask()
        passed.store(number, hits)
        anything |= hits
    return anything
