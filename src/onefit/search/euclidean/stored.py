"""The rows that a search reads: in place, and at unit length for the cosine distance."""

import numpy as np
from numba import types

from onefit.runtime.layout import LANES, TYPE, WIDTH, convert_row, layout_of
from onefit.runtime.simd import F64, Code, Pointer, Value, Variable, emitted, kernel

COSINE = TYPE + 1


class Stored:
    """Keeps `array` alive, with the `layout` by which kernels read it."""

    def __init__(self, array: np.ndarray, cosine: bool) -> None:
        self.array, self.layout = layout_of(array, cosine)
        self.n_rows, self.width = array.shape
        self.cosine = cosine


@emitted(types.boolean)
def _normalise(code: Code, row: Pointer, width: Value) -> Value:
    # Dividing by the largest entry first cannot overflow, and makes proportional rows identical.
    peaks = Variable(code.constant(F64, 0, LANES))
    for j, lanes in code.strides(width, LANES):
        peaks.value = peaks.value.maximum(row.load(j, lanes).apply("fabs"))
    peak = peaks.value.fold(Value.maximum)
    with code.when(peak > 0):
        sums = {lanes: Variable(code.constant(F64, 0, lanes)) for lanes in (LANES, 1)}
        for j, lanes in code.strides(width, LANES):
            part = row.load(j, lanes) / peak
            row.store(j, part)
            sums[lanes].value += part * part
        length = (sums[LANES].value.fold(Value.__add__) + sums[1].value).apply("sqrt")
        inverse = length.like(1) / length
        for j, lanes in code.strides(width, LANES):
            row.store(j, row.load(j, lanes) * inverse)
    return peak > 0


@kernel
def read_row(layout: np.ndarray, row: int, out: np.ndarray) -> bool:
    """Write a row to `out`, at unit length for cosine. False means that it has no direction."""
    convert_row(layout, row, out)
    return _normalise(out, layout[WIDTH]) if layout[COSINE] else True
