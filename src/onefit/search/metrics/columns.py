"""The loop behind each distance that adds up one term for each column.

Columns are taken strictly in order, so a pair's distance is the same in any block and on any
processor. The speed comes from working on 32 pairs at once.
"""

from collections.abc import Callable
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from onefit.runtime.simd import F64, Code, Pointer, Value, Variable, emitted, kernel
from onefit.runtime.threads import slices

# The totals of this many queries by this many points stay in registers.
QUERIES, POINTS = 4, 8
# The values of a strip of points, and of a block of queries, stay in the second-level cache.
STRIP_VALUES = 2**14
QUERY_VALUES = 2**18

Step = Callable[[Value, Value, Value, Value], Value]


def over_columns(step: Step) -> Callable[..., np.ndarray]:
    """Turn `step(total, a, b, setting)` into `totals(A, B, setting)`, a matrix over all pairs.

    `step` gives the total after one more column, in the vector code of `onefit.runtime.simd`.
    `setting` is a number, or one for each column.
    """

    @emitted()
    def fold(code: Code, A: Any, strip: Any, settings: Any, totals: Any, sizes: Any) -> None:
        _fold(code, step, A, strip, settings, totals, sizes)

    # numba cannot cache a closure. This copy counts as a function in the file of `step`, so an
    # edit there renews it.
    source = _call_fold.__code__.replace(co_filename=step.__code__.co_filename)
    function = FunctionType(source, {"__name__": step.__module__, "fold": fold})
    function.__qualname__ = step.__qualname__
    return partial(_totals, kernel(function))


def as_kernel_input(values: Any, dtype: Any = np.float64) -> np.ndarray:
    """A read-only, contiguous view or copy, so that numba compiles for one type of array."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view


def _call_fold(A: Any, strip: Any, settings: Any, totals: Any, sizes: Any) -> None:
    fold(A, strip, settings, totals, sizes)  # type: ignore[name-defined]  # noqa: F821


def _totals(fold: Any, A: np.ndarray, B: np.ndarray, setting: Any = 0.0) -> np.ndarray:
    n_points, n_columns = B.shape
    if 0 < n_points < POINTS:
        return _totals(fold, A, B[np.arange(POINTS) % n_points], setting)[:, :n_points].copy()
    totals, settings = np.empty((len(A), n_points)), np.full(n_columns, setting, np.float64)
    # An odd number of cache lines in each of a strip's rows spreads them over the cache.
    room = (min(STRIP_VALUES // n_columns, n_points) // POINTS + 1 | 1) * POINTS
    strip = np.empty((n_columns, room))
    for rows in slices(len(A), max(64, QUERY_VALUES // n_columns)):
        queries = as_kernel_input(A[rows])
        for points in slices(n_points, room):
            first = min(points.start, n_points - POINTS)
            count = points.stop - first
            strip[:, :count] = B[first : points.stop].T
            sizes = np.array([len(queries), count, n_columns, room, n_points])
            fold(queries, strip, settings, totals[rows].reshape(-1)[first:], sizes)
    return totals


def _fold(
    code: Code,
    step: Step,
    A: Pointer,
    strip: Pointer,
    settings: Pointer,
    totals: Pointer,
    sizes: Pointer,
) -> None:
    n_queries, count, n_columns, room, stride = (sizes.load(at) for at in range(5))
    with code.loop(0, n_queries, QUERIES) as i, code.loop(0, count, POINTS) as j:
        # A tile that would overhang an edge repeats some pairs instead.
        rows = [(i + row).minimum(n_queries - 1) for row in range(QUERIES)]
        first = j.minimum(count - POINTS)
        tile = [Variable(code.constant(F64, 0, POINTS)) for _ in rows]
        with code.loop(0, n_columns) as column:
            b = strip.load(column * room + first, POINTS)
            setting = b.like(settings.load(column))
            for row, total in zip(rows, tile, strict=True):
                a = b.like((A + row * n_columns).load(column))
                total.value = step(total.value, a, b, setting)
        for row, total in zip(rows, tile, strict=True):
            totals.store(row * stride + first, total.value)
