"""Rows as the user stores them, read one at a time as float64.

Kernels get a small description of the array and not the array itself, so that one compiled
kernel serves every numeric type and layout.
"""

import numpy as np

from onefit.runtime.simd import F32, F64, I8, I16, I32, I64, Code, Pointer, Value, emitted

ADDRESS, ROW_STRIDE, COLUMN_STRIDE, WIDTH, TYPE = range(5)
ELEMENTS = {"f8": F64, "f4": F32, "f2": I16} | {
    f"{kind}{element.width // 8}": element for kind in "ui" for element in (I8, I16, I32, I64)
}
TYPES = {name: number for number, name in enumerate(ELEMENTS)}
LANES = 8


def layout_of(array: np.ndarray, *more: int) -> tuple[np.ndarray, np.ndarray]:
    """A matrix that kernels can read, which the caller must keep alive, and its description."""
    name = "u1" if array.dtype == bool else array.dtype.str[1:]
    if name not in TYPES or not array.dtype.isnative:
        array, name = array.astype(np.float64), "f8"
    facts = [array.ctypes.data, *array.strides, array.shape[1], TYPES[name], *more]
    return array, np.array(facts, np.int64)


def row_start(layout: Pointer, row: Value) -> Pointer:
    return layout.code.pointer(layout.load(ADDRESS) + row * layout.load(ROW_STRIDE), I8)


def is_packed(layout: Pointer, name: str) -> Value:
    """Whether the rows are of this type, with no gaps between columns."""
    return layout.load(TYPE).equals(TYPES[name]) & layout.load(COLUMN_STRIDE).equals(int(name[1]))


def as_float64(value: Value, name: str) -> Value:
    if name != "f2":
        return value.to(F64, signed=name[0] != "u")
    # Not every processor converts float16, but moving its fields and scaling is exact.
    bits = value.to(I64, signed=False)
    moved = ((bits & 0x8000) << 48) | ((bits & 0x7FFF) << 42)
    not_finite = (bits & 0x7FFF) > 0x7BFF
    return not_finite.where(moved | 0x7FF << 52, moved).view(F64) * 2.0**1008


@emitted()
def convert_row(code: Code, layout: Pointer, row: Value, out: Pointer) -> None:
    start, width, stride = row_start(layout, row), layout.load(WIDTH), layout.load(COLUMN_STRIDE)
    for name, element in ELEMENTS.items():
        with code.when(layout.load(TYPE).equals(TYPES[name])):
            whole = is_packed(layout, name).where(width & -LANES, 0)
            with code.loop(0, whole, LANES) as j:
                out.store(j, as_float64(start.view(element).load(j, LANES), name))
            with code.loop(whole, width) as j:
                out.store(j, as_float64((start + j * stride).view(element).load(), name))


@emitted()
def prefetch_row(code: Code, layout: Pointer, row: Value) -> None:
    """Start fetching a row from memory. The processor follows a long one by itself."""
    start = row_start(layout, row)
    length = (layout.load(WIDTH) * layout.load(COLUMN_STRIDE)).minimum(4096)
    with code.loop(0, length + 63, 64) as offset:
        (start + offset).prefetch()
