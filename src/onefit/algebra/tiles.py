"""Products with a narrow side, which read each row once, in place, and shift it on the way.

BLAS would need the rows converted to float64 first, and is far below its speed on so few columns.
"""

from functools import reduce
from typing import Any

import numpy as np

from onefit.runtime.layout import LANES, WIDTH, convert_row, is_packed, layout_of, row_start
from onefit.runtime.simd import (
    F64,
    I64,
    Code,
    Pointer,
    Value,
    Variable,
    aligned_rows,
    copy_values,
    emitted,
    kernel,
    processor_features,
)
from onefit.runtime.threads import parallel_map, slices

# Fewer values than this should not wait for a loop to compile.
WORTH_COMPILING = 2**16


def has_narrow_gram(X: Any, outputs: int) -> bool:
    """Whether `shifted_gram` beats BLAS, with this many columns in Y."""
    return _is_large(X) and X.shape[1] <= 600 and outputs <= 16


def has_narrow_product(X: Any, right: np.ndarray) -> bool:
    """Whether `shifted_product` beats BLAS."""
    if not _is_large(X) or (X.dtype == np.float64 and X.flags.f_contiguous):
        return False
    return right.ndim == 2 and len(right) == X.shape[1] >= 16 and 0 < right.shape[1] <= 32


def _is_large(X: Any) -> bool:
    return isinstance(X, np.ndarray) and X.size >= WORTH_COMPILING


def shifted_gram(
    X: np.ndarray, which: np.ndarray, Y: np.ndarray, origin: np.ndarray, weight: Any
) -> np.ndarray:
    """Z' W Z in the lower triangle, where Z is [X[which], Y] - origin and then a column of ones."""
    X, layout = layout_of(X)
    size = len(origin) + 1
    shift = np.append(origin, -1)  # What is read of the last column is zero.
    root = np.empty(0) if weight is None else np.sqrt(weight)
    # Rows that lie an odd number of cache lines apart do not evict one another.
    stride = (-(-size // LANES) | 1) * LANES
    Z, total = aligned_rows(max(64, 4096 // size), stride), aligned_rows(stride, stride)
    _add_gram(layout, which, np.array(Y, np.float64, order="C"), shift, root, Z, total)
    return total[:size, :size]


def shifted_product(X: np.ndarray, origin: np.ndarray | None, right: np.ndarray) -> np.ndarray:
    """(X - origin) @ right, for a matrix `right`. No NaN or infinity in X fails to show in it."""
    X, layout = layout_of(X)
    width, outputs = right.shape
    padded, Z = aligned_rows(width, outputs), aligned_rows(LANES, width)
    padded[:, :outputs] = right
    shift = np.empty(0) if origin is None else np.array(origin, np.float64)
    out = np.empty((len(X), outputs))
    _multiply(layout, shift, padded, Z, aligned_rows(LANES, outputs), out)
    return out


def sparse_product(X: Any, right: np.ndarray) -> np.ndarray:
    """X @ right in float64. SciPy's own loop takes one output at a time."""
    narrow = right.ndim == 2 and 1 < right.shape[1] <= 32 and X.format == "csr"
    if not narrow or len(right) != X.shape[1] or X.nnz < max(WORTH_COMPILING, 4 * len(right)):
        return np.asarray(X @ right, np.float64)
    padded, out = aligned_rows(*right.shape), np.empty((X.shape[0], right.shape[1]))
    padded[:, : right.shape[1]] = right
    values, columns = np.ascontiguousarray(X.data, np.float64), np.ascontiguousarray(X.indices)
    _multiply_sparse(values, columns, X.indptr, padded, aligned_rows(1, right.shape[1]), out)
    return out


def shifted_sums(
    X: np.ndarray, origin: np.ndarray, factors: np.ndarray, *, squared: bool = False
) -> np.ndarray:
    """factors @ (X - origin), or with `squared`, factors @ (X - origin)**2."""
    if not _is_large(X):
        Z = np.subtract(X, origin, dtype=np.float64)
        return np.einsum("i,ij->j", factors, Z * Z if squared else Z)
    X, layout = layout_of(X)
    origin, factors = np.array(origin, np.float64), np.array(factors, np.float64)

    def of_piece(piece: slice) -> np.ndarray:
        row, total = aligned_rows(2, len(origin))
        _add_rows(layout, piece.start, origin, factors[piece], squared, row, total)
        return total[: len(origin)]

    pieces = 2 * -(-X.size // 2**23) if X.size > 2**20 else 1
    return reduce(np.add, parallel_map(of_piece, slices(len(X), -(-len(X) // pieces))))


@emitted()
def _add_tile(
    code: Code, left: Pointer, down: Value, along: Value, right: Pointer, stride: Value,
    depth: Value, out: Pointer,
) -> None:  # fmt: skip
    """out[i, :8] += the sum over k of left[i * down + k * along] * right[k, :8], for 8 rows i.

    The rows of `right` and of `out` lie `stride` apart.
    """
    step = LANES if "avx512f" in processor_features() else 4  # As many as stay in registers.
    for top in range(0, LANES, step):
        sums = {i: Variable(code.constant(out.element, 0, LANES)) for i in range(top, top + step)}
        with code.loop(0, depth) as k:
            row = right.load(k * stride, LANES)
            for i, total in sums.items():
                factor = left.load(down * i + k * along).spread(LANES)
                total.value = row.apply("fmuladd", factor, total.value)
        for i, total in sums.items():
            out.store(stride * i, out.load(stride * i, LANES) + total.value)


@emitted()
def _shift_row(code: Code, row: Pointer, shift: Pointer, width: Value, factor: Value) -> None:
    for j, lanes in code.strides(width, LANES):
        row.store(j, (row.load(j, lanes) - shift.load(j, lanes)) * factor)


@emitted()
def _add_row(
    code: Code, layout: Pointer, row: Value, shift: Pointer, factor: Value, squared: Value,
    spare: Pointer, total: Pointer,
) -> None:  # fmt: skip
    def add(values: Pointer) -> None:
        for j, lanes in code.strides(layout.load(WIDTH), LANES):
            gap = values.load(j, lanes) - shift.load(j, lanes)
            scale = squared.where(gap, 1) * factor
            total.store(j, gap.apply("fmuladd", scale, total.load(j, lanes)))

    with code.when(is_packed(layout, "f8")):
        add(row_start(layout, row).view(F64))
    with code.when(~is_packed(layout, "f8")):
        convert_row.emit(code, layout, row, spare)
        add(spare)


@kernel
def _add_rows(
    layout: np.ndarray,
    first: int,
    shift: np.ndarray,
    factors: np.ndarray,
    squared: bool,
    row: np.ndarray,
    total: np.ndarray,
) -> None:
    for i in range(len(factors)):
        _add_row(layout, first + i, shift, factors[i], squared, row, total)


@kernel
def _add_gram(
    layout: np.ndarray,
    which: np.ndarray,
    Y: np.ndarray,
    shift: np.ndarray,
    root: np.ndarray,
    Z: np.ndarray,
    total: np.ndarray,
) -> None:
    width, stride = layout[WIDTH], Z.shape[1]
    for first in range(0, len(which), len(Z)):
        count = min(len(Z), len(which) - first)
        for i in range(count):
            convert_row(layout, which[first + i], Z[i])
            for output in range(Y.shape[1]):
                Z[i, width + output] = Y[first + i, output]
            Z[i, len(shift) - 1] = 0
        for i in range(count):
            _shift_row(Z[i], shift, len(shift), root[first + i] if len(root) else 1.0)
        for top in range(0, len(shift), LANES):
            for left in range(0, top + 1, LANES):
                _add_tile(Z[0, top:], 1, stride, Z[0, left:], stride, count, total[top, left:])


@kernel
def _multiply(
    layout: np.ndarray,
    shift: np.ndarray,
    right: np.ndarray,
    Z: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    width, stride = right.shape
    for first in range(0, len(out), LANES):
        count = min(LANES, len(out) - first)
        for i in range(count):
            convert_row(layout, first + i, Z[i])
        for i in range(count if len(shift) else 0):
            _shift_row(Z[i], shift, width, 1.0)
        _clear(sums, sums.size)
        for left in range(0, stride, LANES):
            _add_tile(Z, Z.shape[1], 1, right[0, left:], stride, width, sums[0, left:])
        for i in range(count):
            copy_values(sums[i], out.shape[1], out[first + i])


@emitted()
def _sum_entries(
    code: Code, values: Pointer, columns: Pointer, count: Value, right: Pointer, stride: Value,
    sums: Pointer,
) -> None:  # fmt: skip
    with code.loop(0, stride, LANES) as left:
        total = Variable(code.constant(F64, 0, LANES))
        with code.loop(0, count) as entry:
            row = right.load(columns.load(entry).to(I64) * stride + left, LANES)
            total.value = row.apply("fmuladd", values.load(entry).spread(LANES), total.value)
        sums.store(left, total.value)


@kernel
def _multiply_sparse(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    right: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(out)):
        first, count = starts[row], np.int64(starts[row + 1] - starts[row])
        _sum_entries(values[first:], columns[first:], count, right, right.shape[1], sums)
        copy_values(sums, out.shape[1], out[row])


@emitted()
def _clear(code: Code, values: Pointer, count: Value) -> None:
    with code.loop(0, count, LANES) as j:
        values.store(j, code.constant(values.element, 0, LANES))
