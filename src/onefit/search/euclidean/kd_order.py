"""An order of rows in which each aligned stretch of 2^j rows is a cell of a k-d tree."""

import numpy as np

from onefit.runtime.simd import F32, I32, I64, Code, Pointer, Value, Variable, emitted, kernel
from onefit.runtime.threads import parallel_for, slices, thread_count
from onefit.search.euclidean.frame import Frame
from onefit.search.euclidean.stored import Stored

_LOW_BITS = 0xFFFFFFFF


def kd_order(
    rows: Stored, numbers: np.ndarray, frame: Frame, smallest: int, n_jobs: int | None
) -> np.ndarray:
    """`numbers`, split at medians until the cells have `smallest` rows."""
    if len(numbers) <= smallest:
        return numbers
    # Columns are read eight at a time, which can run past the last row.
    points = np.zeros((len(numbers) + 8, rows.width), np.float32)

    def place(part: slice) -> None:
        points[part] = frame.place(rows, numbers[part])[0][:, : rows.width]

    parallel_for(place, slices(len(numbers), 8192), n_jobs)
    # A key is a coordinate above a position, so numpy's vectorised selection moves both at once.
    keys = np.arange(len(numbers))

    def split(part: np.ndarray, size: int, until: int) -> None:
        while size > until:
            _set_keys(points, part, size)
            whole = len(part) // size * size
            part[:whole].reshape(-1, size).partition(size // 2, axis=1)
            if len(part) - whole > size // 2:
                part[whole:].partition(size // 2)
            size //= 2

    size = 1 << (len(numbers) - 1).bit_length()
    while size > smallest:
        # Once a part fits the cache, one thread takes it all the way down.
        shared = size <= 1 << 15 and len(numbers) >= min(size * thread_count(n_jobs), 4 * size)
        until = smallest if shared or len(numbers) < 1 << 13 else size // 2
        parts = [(keys[part], size, until) for part in slices(len(numbers), size)]
        parallel_for(lambda part: split(*part), parts, n_jobs)
        size = until
    keys &= _LOW_BITS
    return numbers[keys]


@emitted()
def _key_cell(code: Code, points: Pointer, width: Value, keys: Pointer, count: Value) -> None:
    """Key a cell's rows by the column in which a sample of them varies most."""
    step = (count >> 5).maximum(1)
    widest, column = Variable(code.constant(F32, -1)), Variable(width.like(0))
    with code.loop(0, width, 8) as first:
        origin = points.load((keys.load() & _LOW_BITS) * width + first, 8)
        total, squares = Variable(origin.like(0)), Variable(origin.like(0))
        with code.loop(0, count, step) as i:
            gap = points.load((keys.load(i) & _LOW_BITS) * width + first, 8) - origin
            total.value += gap
            squares.value += gap * gap
        spread = squares.value * ((count + step - 1) / step).to(F32) - total.value * total.value
        for lane in range(8):
            wider = (first + lane < width) & (spread.lane(lane) > widest.value)
            widest.value = wider.where(spread.lane(lane), widest.value)
            column.value = wider.where(first + lane, column.value)
    with code.loop(0, count) as i:
        position = keys.load(i) & _LOW_BITS
        bits = points.load(position * width + column.value).view(I32)
        ordered = bits ^ ((bits >> 31) & 0x7FFFFFFF)
        keys.store(i, (ordered.to(I64) << 32) | position)


@kernel
def _set_keys(points: np.ndarray, keys: np.ndarray, size: int) -> None:
    for start in range(0, len(keys), size):
        _key_cell(points, points.shape[1], keys[start:], min(size, len(keys) - start))
