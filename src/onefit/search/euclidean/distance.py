"""The one distance function, which decides on every path.

Differences and squares are taken in float64, and nothing is fused. The order of summation is
fixed: column j of each whole group of eight goes to partial sum j mod 8, the eight partial sums
are added as a balanced tree, and the remaining columns follow one by one. The cosine distance is
half of that sum for the rows at unit length, which stays accurate at small angles.

The sum is laid out in three ways that give the same bits: along one pair of rows, along a *square*
of four queries by four rows, and across a *panel* of 16 rows that are stored column by column.
"""

import math
from collections.abc import Callable
from itertools import product

import numpy as np
from numba import types

from onefit.runtime.layout import (
    ELEMENTS,
    LANES,
    WIDTH,
    as_float64,
    is_packed,
    prefetch_row,
    row_start,
)
from onefit.runtime.simd import (
    F64,
    Code,
    Pointer,
    Value,
    Variable,
    emitted,
    kernel,
    processor_features,
    scatter,
)
from onefit.search.euclidean.stored import COSINE, read_row

PANEL, SIDE = 16, 4
# A smaller sum may have lost digits to underflow.
TINY = 1e-280


def _pair_sum(code: Code, gap: Callable[[Value, int], Value], width: Value) -> Value:
    """The sum of squares of `gap(column, lanes)`, which gives that many columns at once."""
    sums = Variable(code.constant(F64, 0, LANES))
    with code.loop(0, width & -LANES, LANES) as j:
        sums.value += _square(gap(j, LANES))
    total = Variable(sums.value.fold(Value.__add__))
    with code.loop(width & -LANES, width) as j:
        total.value += _square(gap(j, 1))
    return total.value


def _square(value: Value) -> Value:
    return value * value


def _gap(point: Pointer, row: Pointer, name: str) -> Callable[[Value, int], Value]:
    return lambda j, lanes: point.load(j, lanes) - as_float64(row.load(j, lanes), name)


def square_sums(code: Code, points: Pointer, rows: Pointer, stride: Value, width: Value) -> Value:
    """The sums for each of four points with each of four rows, which lie `stride` apart."""
    cells, whole = list(product(range(SIDE), repeat=2)), width & -LANES
    sums = {cell: Variable(code.constant(F64, 0, LANES)) for cell in cells}
    roomy = "avx512f" in processor_features()
    step = SIDE if roomy else 2  # As many as stay in registers.
    # a + -1 b is a - b to the bit, and runs on the multipliers, which have less to do.
    minus_one = code.constant(F64, -1, LANES).hidden() if roomy else None
    for top, left in product(range(0, SIDE, step), repeat=2):
        with code.loop(0, whole, LANES) as column:
            for i, j in product(range(top, top + step), range(left, left + step)):
                point = points.load(stride * i + column, LANES)
                row = rows.load(stride * j + column, LANES)
                gap = row.apply("fma", minus_one, point) if minus_one and j % 2 else point - row
                sums[i, j].value += _square(gap)
    parts = [sums[cell].value for cell in cells]
    while len(parts) > 2:  # Each level of the tree adds neighbouring lanes of two vectors at once.
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [a.pick(range(0, 16, 2), b) + a.pick(range(1, 16, 2), b) for a, b in pairs]
    total = Variable(parts[0].pick(range(len(cells)), parts[1]))
    with code.loop(whole, width) as column:
        ours, theirs = (
            code.vector([side.load(stride * i + column) for i in range(SIDE)]).pick(lanes)
            for side, lanes in zip((points, rows), zip(*cells, strict=True), strict=True)
        )
        total.value += _square(ours - theirs)
    return total.value


def panel_sum(code: Code, gap: Callable[[Value], Value], width: Value) -> Value:
    """The sums of squares of `gap(column)`, a vector with one lane for each row of a panel."""
    zero = code.constant(F64, 0, PANEL)
    total, whole = Variable(zero), width & -LANES
    with code.when(whole > 0), code.loop(0, whole.like(LANES), 4) as half:
        pairs = []
        for lane in (0, 2):
            even, odd = Variable(zero), Variable(zero)
            with code.loop(half + lane, whole, LANES) as j:
                even.value += _square(gap(j))
                odd.value += _square(gap(j + 1))
            pairs.append(even.value + odd.value)
        total.value += pairs[0] + pairs[1]
    with code.loop(whole, width) as j:
        total.value += _square(gap(j))
    return total.value


def sums_to_panel(code: Code, point: Pointer, panel: Pointer, width: Value) -> Value:
    return panel_sum(code, lambda j: panel.load(j * PANEL, PANEL) - point.load(j), width)


def _doubtful(total: Value, cosine: Value) -> Value:
    # A zero vector lies at 0 or 1 from the others, where the cosine distance must be 1.
    near_one = (total - 1).apply("fabs") < cosine.equals(0).where(total.like(0), 1e-9)
    return (total < TINY) | total.equals(math.inf) | near_one


def _from_sum(total: Value, cosine: Value) -> Value:
    return cosine.equals(0).where(total.apply("sqrt"), total * 0.5)


@emitted(types.float64)
def distance_from_sum(code: Code, total: Value, cosine: Value) -> Value:
    """The distance for a sum of squares, or -1 if only `distance` can tell."""
    return (~_doubtful(total, cosine)).where(_from_sum(total, cosine), -1)


@emitted(types.float64)
def distance_in_place(code: Code, point: Pointer, layout: Pointer, row: Value) -> Value:
    """The distance for the usual types, which need no copy, or -1 if only `distance` can tell."""
    total = Variable(code.constant(F64, 0))
    for name in ("f8", "f4", "u1"):
        with code.when(is_packed(layout, name) & layout.load(COSINE).equals(0)):
            start = row_start(layout, row).view(ELEMENTS[name])
            total.value = _pair_sum(code, _gap(point, start, name), layout.load(WIDTH))
    return distance_from_sum.emit(code, total.value, row.like(0))


@emitted(types.float64)
def _scaled_sum(code: Code, point: Pointer, row: Pointer, width: Value, scale: Value) -> Value:
    """The sum for differences times `scale`, a power of two."""
    return _pair_sum(code, lambda j, lanes: _gap(point, row, "f8")(j, lanes) * scale, width)


@kernel
def distance(point: np.ndarray, layout: np.ndarray, row: int, spare: np.ndarray) -> float:
    """The distance from `point`, as `read_row` gave it, to a stored row."""
    found = distance_in_place(point, layout, row)
    if found >= 0:
        return found
    width = layout[WIDTH]
    directed = read_row(layout, row, spare)
    total = _scaled_sum(point, spare, width, 1.0)
    if layout[COSINE]:
        first = 0
        while first < width and point[first] == 0:
            first += 1
        return 0.5 * total if directed and first < width else 1.0
    if TINY <= total < math.inf:
        return math.sqrt(total)
    scale = 2.0**600 if total < TINY else 2.0**-600
    return math.sqrt(_scaled_sum(point, spare, width, scale)) / scale


@kernel
def fill_panels(
    layout: np.ndarray, numbers: np.ndarray, panels: np.ndarray, spare: np.ndarray
) -> None:
    """Store the rows `numbers` in `panels` (count, width, 16). The last row fills any rest."""
    for place in range((len(numbers) + PANEL - 1) & -PANEL):
        if place < len(numbers):
            prefetch_row(layout, numbers[min(place + 8, len(numbers) - 1)])
            read_row(layout, numbers[place], spare)
        scatter(spare, layout[WIDTH], panels[place >> 4], PANEL, place & 15)
