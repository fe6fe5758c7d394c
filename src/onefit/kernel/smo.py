"""Sequential minimal optimisation of the support vector dual, on a kernel matrix in memory.

Rows are held by class. Each pair of classes has a signed coefficient for each of its rows, positive
in the earlier class, and a gradient: the row's sign less its margin. A step moves two coefficients,
chosen by the second-order rule of Fan, Chen and Lin, which libsvm uses too.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types

from onefit.runtime.simd import (
    F64,
    Code,
    Pointer,
    Value,
    Variable,
    aligned_rows,
    copy_values,
    emitted,
    kernel,
)

# The lines of the work space for one pair of classes. The last two hold rows of the kernel.
_COEF, _GRADIENT, _LOW, _HIGH, _DIAGONAL, _RISING, _FALLING = range(7)
_LANES = 16
# Stands in for the curvature of a step where the kernel gives it none.
_FLAT = 1e-12


class Duals(NamedTuple):
    """The problems of all pairs of classes. Class c has the rows from `edges[c]` to the next edge.

    As in libsvm, a row's entry for the pair with class c is in line c, or c - 1 past its own class.
    """

    edges: np.ndarray
    bounds: np.ndarray  # (rows,): C times the weight.
    coef: np.ndarray  # (classes - 1, rows)
    gradient: np.ndarray

    @classmethod
    def at_zero(cls, counts: np.ndarray, bounds: np.ndarray) -> "Duals":
        own = np.repeat(np.arange(len(counts)), counts)
        signs = np.where(np.arange(len(counts) - 1)[:, None] >= own, 1.0, -1.0)
        return cls(np.append(0, counts.cumsum()), bounds, np.zeros_like(signs), signs)

    def intercepts(self, pairs: np.ndarray) -> np.ndarray:
        found = np.empty(len(pairs))
        _find_intercepts(self, pairs, found)
        return found


def optimise(
    matrix: np.ndarray,
    starts: np.ndarray,
    duals: Duals,
    pairs: np.ndarray,
    tol: float,
    most: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Take up to `most` steps for each of the `pairs`. Returns the steps, and which are solved.

    The rows of class c stand in `matrix` from `starts[c]` on.
    """
    longest = int(np.diff(duals.edges)[pairs].sum(axis=1).max())
    work = aligned_rows(_FALLING + 1, -(-longest // _LANES) * _LANES + 8)
    steps, solved = np.array(most, np.int64), np.empty(len(pairs), bool)
    _optimise_pairs(matrix, starts, duals, pairs, float(tol), work, steps, solved)
    return steps, solved


def _best_place(code: Code, count: Value, worth: Callable[[Value], Value]) -> Value:
    """The first place with the highest `worth(place)`, which gives a vector of them, or -1."""
    best = Variable(code.constant(F64, -math.inf, _LANES))
    places = Variable(count.like(-1).spread(_LANES))
    lanes = code.vector([count.like(lane) for lane in range(_LANES)])
    with code.loop(0, count, _LANES) as j:
        value = worth(j)
        places.value = (value > best.value).where(lanes + j, places.value)
        best.value = value.maximum(best.value)
    highest = best.value.equals(best.value.fold(Value.maximum))
    return highest.where(places.value, count).fold(Value.minimum)


@emitted(types.int64)
def _advance(code: Code, work: Pointer, stride: Value, count: Value, step: Value) -> Value:
    """Apply a step to the gradient, and find the coefficient that most wants to rise."""

    def worth(j: Value) -> Value:
        coef, gradient, _, high, _, rising, falling = _lines(work, stride, j)
        gradient -= (rising - falling) * step
        work.store(stride * _GRADIENT + j, gradient)
        return (coef < high).where(gradient, -math.inf)

    return _best_place(code, count, worth)


@emitted(types.int64)
def _partner(code: Code, work: Pointer, stride: Value, count: Value, i: Value, tol: Value) -> Value:
    """The coefficient whose fall gains most, or -1 if no gradient is `tol` under that of row i."""
    own_gradient, own_square = (work.load(stride * line + i) for line in (_GRADIENT, _DIAGONAL))
    widest = Variable(code.constant(F64, 0, _LANES))

    def worth(j: Value) -> Value:
        coef, gradient, low, _, diagonal, rising, _ = _lines(work, stride, j)
        gap = (coef > low).where(own_gradient - gradient, 0)
        widest.value = gap.maximum(widest.value)
        curvature = diagonal + own_square - rising * 2
        return (gap > 0).where(gap * gap / (curvature > 0).where(curvature, _FLAT), -math.inf)

    place = _best_place(code, count, worth)
    return (~(widest.value.fold(Value.maximum) < tol)).where(place, -1)


def _lines(work: Pointer, stride: Value, j: Value) -> list[Value]:
    return [work.load(stride * line + j, _LANES) for line in range(_FALLING + 1)]


@kernel
def _position(spans: tuple, place: int) -> int:
    """Where a pair's row stands in the matrix. `spans` has each class's start and count there."""
    first, count, second, _ = spans
    return first + place if place < count else second + place - count


@kernel
def _fetch(matrix: np.ndarray, spans: tuple, place: int, line: np.ndarray) -> None:
    """Copy a row of the kernel."""
    first, count, second, rest = spans
    row = matrix[_position(spans, place)]
    copy_values(row[first:], count, line)
    copy_values(row[second:], rest, line[count:])


@kernel
def _optimise(
    matrix: np.ndarray, spans: tuple, tol: float, most: int, work: np.ndarray
) -> tuple[int, bool]:
    coef, gradient, diagonal = work[_COEF], work[_GRADIENT], work[_DIAGONAL]
    count, stride, step, steps = spans[1] + spans[3], work.shape[1], 0.0, 0
    while True:
        i = _advance(work, stride, count, step)
        if i < 0:
            return steps, True
        _fetch(matrix, spans, i, work[_RISING])
        j = _partner(work, stride, count, i, tol)
        if j < 0 or steps == most:
            return steps, j < 0
        _fetch(matrix, spans, j, work[_FALLING])
        curvature = diagonal[i] + diagonal[j] - 2 * work[_RISING, j]
        up, down = work[_HIGH, i] - coef[i], coef[j] - work[_LOW, j]
        step = min((gradient[i] - gradient[j]) / (curvature if curvature > 0 else _FLAT), up, down)
        risen = work[_HIGH, i] if step == up else coef[i] + step
        fallen = work[_LOW, j] if step == down else coef[j] - step
        if risen == coef[i] and fallen == coef[j]:  # float64 can come no nearer.
            return steps, True
        coef[i], coef[j], steps = risen, fallen, steps + 1


@kernel
def _optimise_pairs(
    matrix: np.ndarray,
    starts: np.ndarray,
    duals: Duals,
    pairs: np.ndarray,
    tol: float,
    work: np.ndarray,
    steps: np.ndarray,
    solved: np.ndarray,
) -> None:
    edges, _, coef, gradient = duals
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        spans = starts[a], edges[a + 1] - edges[a], starts[b], edges[b + 1] - edges[b]
        count = spans[1] + spans[3]
        for place in range(count):
            row, line, low, high = _entry(duals, a, b, place)
            work[_COEF, place], work[_GRADIENT, place] = coef[line, row], gradient[line, row]
            work[_LOW, place], work[_HIGH, place] = low, high
            work[_DIAGONAL, place] = matrix[_position(spans, place), _position(spans, place)]
        for place in range(count, -(-count // _LANES) * _LANES):  # Padding can move neither way.
            work[_COEF, place] = work[_LOW, place] = work[_HIGH, place] = 0.0
        steps[pair], solved[pair] = _optimise(matrix, spans, tol, steps[pair], work)
        for place in range(count):
            row, line, _, _ = _entry(duals, a, b, place)
            coef[line, row], gradient[line, row] = work[_COEF, place], work[_GRADIENT, place]


@kernel
def _entry(duals: Duals, a: int, b: int, place: int) -> tuple[int, int, float, float]:
    """The row at this place among those of classes a and b, its line, and its two bounds."""
    row = duals.edges[a] + place
    if row < duals.edges[a + 1]:
        return row, b - 1, 0.0, duals.bounds[row]
    row += duals.edges[b] - duals.edges[a + 1]
    return row, a, -duals.bounds[row], 0.0


@kernel
def _find_intercepts(duals: Duals, pairs: np.ndarray, found: np.ndarray) -> None:
    """The mean gradient of the coefficients between their bounds, or the middle of what fits."""
    edges = duals.edges
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        total, n_free, least, most = 0.0, 0, -math.inf, math.inf
        for place in range(edges[a + 1] - edges[a] + edges[b + 1] - edges[b]):
            row, line, low, high = _entry(duals, a, b, place)
            coef, gradient = duals.coef[line, row], duals.gradient[line, row]
            if low < coef < high:
                total, n_free = total + gradient, n_free + 1
            elif coef < high:
                least = max(least, gradient)
            else:
                most = min(most, gradient)
        found[pair] = total / n_free if n_free else (least + most) / 2
