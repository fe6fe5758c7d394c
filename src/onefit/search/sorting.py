"""Picking and sorting candidates with few branches, since distances make branches unpredictable.

A *list* is an int64 array (4, room): the keys of its distances, its row numbers, and two more
lines to sort in.
"""

import math

import numpy as np
from numba import types

from onefit.runtime.simd import F64, I64, Code, Pointer, Value, Variable, emitted, kernel

_RUN = 32
_LAST = 2**63 - 1


def new_list(room: int) -> np.ndarray:
    return np.empty((4, room + 8), np.int64)


@emitted(types.int64)
def key_of(code: Code, distance: Value) -> Value:
    """An integer that orders as the distance does."""
    return _flip((distance + 0).view(I64))  # Adding 0 turns -0 into 0.


@emitted(types.float64)
def distance_of(code: Code, key: Value) -> Value:
    return _flip(key).view(F64)


def _flip(bits: Value) -> Value:
    return bits ^ ((bits >> 63) & _LAST)


@emitted(types.float64)
def cut_off(code: Code, values: Pointer, count: Value, rank: Value) -> Value:
    """A number that at least `rank` of `values[:count]` do not exceed, and seldom many more."""
    infinity = code.constant(values.element, math.inf)
    lows, highs = Variable(infinity.spread(8)), Variable(infinity.like(0).spread(8))
    for j, lanes in code.strides(count, 8):
        part = values.load(j, lanes).spread(8)
        lows.value = lows.value.minimum(part)
        highs.value = highs.value.maximum((part < infinity).where(part, 0))
    low, high = Variable(lows.value.fold(Value.minimum)), Variable(highs.value.fold(Value.maximum))
    best, trial = Variable(infinity), Variable(high.value)
    steps = Variable(count.like(24))
    with code.repeat(lambda: steps.value > 0):
        under = Variable(count.like(0))
        for j, lanes in code.strides(count, 8):
            under.value += (values.load(j, lanes) <= trial.value).mask().apply("ctpop")
        enough = rank <= under.value
        best.value = enough.where(trial.value, best.value)
        high.value = enough.where(trial.value, high.value)
        low.value = enough.where(low.value, trial.value)
        trial.value = low.value * 0.5 + high.value * 0.5
        close = enough & (under.value * 8 <= rank * 9 + 8)
        steps.value = (~close & (best.value < infinity)).where(steps.value - 1, 0)
    return best.value.to(F64)


def _precedes(key: Value, row: Value, other_key: Value, other_row: Value) -> Value:
    return key + (row < other_row).to(I64) < other_key


@emitted()
def _sort_runs(code: Code, lines: Pointer, room: Value, count: Value) -> None:
    """Put each run of 32 in order in the spare lines, by counting what precedes each entry."""
    keys, rows = lines, lines + room
    for line in (keys, rows):
        line.store(count, code.constant(I64, _LAST, 8))
    with code.loop(0, count, _RUN) as start:
        stop = (start + _RUN).minimum(count)
        with code.loop(start, stop, 8) as first:
            own = keys.load(first, 8), rows.load(first, 8)
            places = Variable(start.spread(8))
            with code.loop(start, stop) as j:
                places.value -= _precedes(keys.load(j).spread(8), rows.load(j), *own).to(I64)
            # The padding all lands on the place after the last entry.
            for lane in range(8):
                place = places.value.lane(lane)
                lines.store(room * 2 + place, keys.load(first + lane))
                lines.store(room * 3 + place, rows.load(first + lane))


@emitted()
def _merge_runs(
    code: Code, source: Pointer, target: Pointer, room: Value, count: Value, run: Value
) -> None:
    """Merge each pair of runs from both ends at once, so that two loads are always under way."""

    def precedes(a: Value, b: Value) -> Value:
        return _precedes(*(source.load(line + i) for i in (a, b) for line in (room.like(0), room)))

    def move(from_a: Value, a: Variable, b: Variable, place: Value, step: int) -> None:
        chosen = from_a.to(I64).hidden()  # All ones or all zeros, which must not become a branch.
        taken = b.value + ((a.value - b.value) & chosen)
        target.store(place, source.load(taken))
        target.store(room + place, source.load(room + taken))
        a.value += chosen & step
        b.value += ~chosen & step

    with code.loop(0, count, run * 2) as start:
        middle, stop = (start + run).minimum(count), (start + run * 2).minimum(count)
        fronts = Variable(start), Variable(middle)
        backs = Variable(middle - 1), Variable(stop - 1)
        # The first run is the longer, so neither end can use it up within half of the entries.
        with code.loop(0, (stop - start + 1) >> 1) as done:
            a, b = (front.value for front in fronts)
            move(b.equals(stop) | precedes(a, b), *fronts, start + done, 1)
            a, b = (back.value for back in backs)
            move((b < middle) | precedes(b, a), *backs, stop - done - 1, -1)


@kernel
def sort_list(found: np.ndarray, count: int) -> None:
    """Order the first `count` entries by (distance, row). No row may be there twice."""
    room = found.shape[1]
    _sort_runs(found, room, count)
    line, run = 2, _RUN
    while run < count:
        _merge_runs(found[line], found[2 - line], room, count, run)
        line, run = 2 - line, 2 * run
    if line:
        copy_entries(found[2:], room, found, room, count)


@emitted()
def copy_entries(
    code: Code, source: Pointer, source_room: Value, target: Pointer, room: Value, count: Value
) -> None:
    """Copy `count` distances and rows from one pair of lines to another."""
    for j, lanes in code.strides(count, 4):
        target.store(j, source.load(j, lanes))
        target.store(room + j, source.load(source_room + j, lanes))


@emitted(types.float64)
def _largest(code: Code, values: Pointer, count: Value, sign: Value) -> Value:
    """The largest of `values[:count]` times `sign`."""
    most = Variable(code.constant(F64, -math.inf, 8))
    for j, lanes in code.strides(count, 8):
        most.value = most.value.maximum(values.load(j, lanes) * sign)
    return most.value.fold(Value.maximum)


@kernel
def sort_by_digits(
    distances: np.ndarray, indices: np.ndarray, spare: np.ndarray, counts: np.ndarray
) -> bool:
    """Sort in place by two digits of each distance's place in their range, and then by insertion.

    False means that ties or outliers left too much to insert, and the order is unfinished.
    """
    count, bits = len(distances), 6
    while bits < 11 and 1 << 2 * bits < 64 * count:
        bits += 1
    lowest, last = -_largest(distances, count, -1.0), (1 << bits) - 1
    scale = ((1 << 2 * bits) - 1) / (_largest(distances, count, 1.0) - lowest)
    if not 0 < scale < math.inf or count >> 32:
        return False
    keys, rows, coded, halfway = spare[0], spare[1], spare[2], spare[3]
    for at in range(count):
        keys[at], rows[at] = key_of(distances[at]), indices[at]
        coded[at] = np.int64((distances[at] - lowest) * scale) << 32 | at
    low, high = counts[0], counts[1]
    for digit in range(last + 1):
        low[digit] = high[digit] = 0
    for at in range(count):
        low[np.uintp(coded[at] >> 32 & last)] += 1
        high[np.uintp(coded[at] >> 32 + bits)] += 1
    before_low = before_high = 0
    for digit in range(last + 1):
        low[digit], before_low = before_low, before_low + low[digit]
        high[digit], before_high = before_high, before_high + high[digit]
    _deal(coded[:count], 32, last, low, halfway)
    _deal(halfway[:count], 32 + bits, last, high, coded)
    for at in range(count):
        source = np.uintp(coded[at] & 0xFFFFFFFF)
        distances[at], indices[at] = distance_of(keys[source]), rows[source]
    return _insert(distances, indices, 4 * count)


@kernel
def _deal(source: np.ndarray, shift: int, last: int, free: np.ndarray, target: np.ndarray) -> None:
    for at in range(len(source)):
        digit = np.uintp(source[at] >> shift & last)
        target[free[digit]] = source[at]
        free[digit] += 1


@kernel
def _insert(distances: np.ndarray, indices: np.ndarray, moves: int) -> bool:
    """Insertion sort, which gives up after about this many moves."""
    for entry in range(len(distances) - 1):
        if distances[entry] < distances[entry + 1]:
            continue
        distance, index, at = distances[entry + 1], indices[entry + 1], entry + 1
        while at and comes_before(distance, index, distances[at - 1], indices[at - 1]):
            distances[at], indices[at] = distances[at - 1], indices[at - 1]
            at, moves = at - 1, moves - 1
        distances[at], indices[at] = distance, index
        if moves < 0:
            return False
    return True


@kernel
def comes_before(distance: float, index: int, other_distance: float, other_index: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (index < other_index))
