"""Every distance between some queries and some rows."""

import numpy as np
from numba import types

from onefit.runtime.compile import compiled
from onefit.runtime.layout import WIDTH
from onefit.runtime.simd import F64, Code, Pointer, Value, Variable, aligned_rows, emitted, kernel
from onefit.search.euclidean.distance import (
    PANEL,
    SIDE,
    distance,
    distance_from_sum,
    distance_in_place,
    fill_panels,
    square_sums,
    sums_to_panel,
)
from onefit.search.euclidean.stored import COSINE, Stored, read_row


def distances(A: np.ndarray, B: np.ndarray, *, cosine: bool = False) -> np.ndarray:
    """The distance from each row of `A` to each row of `B`: float64, (len(A), len(B))."""
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"Rows of {A.shape[1]} and of {B.shape[1]} columns cannot be compared.")
    return distances_between(
        Stored(A, cosine), np.arange(len(A)), Stored(B, cosine), np.arange(len(B))
    )


def distances_between(
    queries: Stored, which: np.ndarray, rows: Stored, numbers: np.ndarray
) -> np.ndarray:
    """`distances` from the queries numbered `which` to the rows numbered `numbers`."""
    width, out = rows.width, np.empty((len(which), len(numbers)))
    pairs = queries.layout, which, rows.layout, numbers
    if len(which) <= 1:
        _fill_singly(*pairs, np.empty((2, width)), out)
        return out
    # A few rows stay in the first cache, and a block of queries in the second.
    block = min(len(which), max(32, 32768 // (width + 1)))
    points, spare = aligned_rows(-(-block // SIDE) * SIDE, width), np.empty(width)
    if width < 16 + 4 * min(block, 32):  # Wider rows take too long to turn into panels.
        panels = aligned_rows((192 // (width + 1) + 1) * width, PANEL).reshape(-1, width, PANEL)
        _fill_by_panels(*pairs, points, panels, spare, out)
    else:
        _fill_by_squares(*pairs, points, aligned_rows(SIDE, width), np.empty(SIDE**2), spare, out)
    return out


@compiled(inline=True)
def _read_rows(layout: np.ndarray, numbers: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(numbers)):
        read_row(layout, numbers[i], out[i])


@kernel
def _fill_singly(
    queries: np.ndarray,
    which: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    spares: np.ndarray,
    out: np.ndarray,
) -> None:
    point, spare = spares[0], spares[1]
    for i in range(len(which)):
        read_row(queries, which[i], point)
        for j in range(len(numbers)):
            out[i, j] = distance_in_place(point, rows, numbers[j])  # Spares most rows a call.
            if out[i, j] < 0:
                out[i, j] = distance(point, rows, numbers[j], spare)


@emitted(types.boolean)
def _panel_distances(
    code: Code, point: Pointer, panels: Pointer, count: Value, layout: Pointer, out: Pointer
) -> Value:
    """Write `count` distances, with -1 where only `distance` can tell. True if there is such."""
    width, cosine = layout.load(WIDTH), layout.load(COSINE)
    doubts, rest = Variable(code.constant(F64, 0, PANEL) > 0), code.scratch(F64, PANEL)
    with code.loop(0, count, PANEL) as first:
        total = sums_to_panel(code, point, panels + first * width, width)
        found = distance_from_sum.emit(code, total, cosine)
        doubts.value |= found < 0
        with code.when(first + PANEL <= count):
            out.store(first, found)
        with code.when(count < first + PANEL):
            rest.store(0, found)
            with code.loop(first, count) as j:
                out.store(j, rest.load(j - first))
    return doubts.value.mask() > 0


@kernel
def _fill_by_panels(
    queries: np.ndarray,
    which: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    points: np.ndarray,
    panels: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(which), len(points)):
        block = which[first : first + len(points)]
        _read_rows(queries, block, points)
        for start in range(0, len(numbers), PANEL * len(panels)):
            some = numbers[start : start + PANEL * len(panels)]
            fill_panels(rows, some, panels, spare)
            for i in range(len(block)):
                point, found = points[i], out[first + i, start:]
                if _panel_distances(point, panels, len(some), rows, found):
                    for j in range(len(some)):
                        if found[j] < 0:
                            found[j] = distance(point, rows, some[j], spare)


@emitted()
def _square_distances(
    code: Code, points: Pointer, rows: Pointer, stride: Value, layout: Pointer, out: Pointer
) -> None:
    total = square_sums(code, points, rows, stride, layout.load(WIDTH))
    out.store(0, distance_from_sum.emit(code, total, layout.load(COSINE)))


@kernel
def _fill_by_squares(
    queries: np.ndarray,
    which: np.ndarray,
    rows: np.ndarray,
    numbers: np.ndarray,
    points: np.ndarray,
    converted: np.ndarray,
    square: np.ndarray,
    spare: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(which), len(points)):
        block = which[first : first + len(points)]
        _read_rows(queries, block, points)
        for start in range(0, len(numbers), SIDE):
            some = numbers[start : start + SIDE]
            _read_rows(rows, some, converted)
            for top in range(0, len(block), SIDE):
                _square_distances(points[top], converted, points.shape[1], rows, square)
                for i in range(top, min(top + SIDE, len(block))):
                    for j in range(len(some)):
                        found = square[(i - top) * SIDE + j]
                        if found < 0:
                            found = distance(points[i], rows, some[j], spare)
                        out[first + i, start + j] = found
