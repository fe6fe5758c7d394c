"""From the filter's candidates to exact answers.

Each query has a threshold that only falls, *pending* rows with a lower and an upper bound on their
distance, and a sorted list of the *best* rows measured so far. A row is measured late, and most
promising first, so that most pending rows are dropped without being measured.
"""

import math

import numpy as np
from numba import types

from onefit.runtime.layout import prefetch_row
from onefit.runtime.simd import F32, I32, Code, Pointer, Value, Variable, emitted, kernel
from onefit.search.euclidean.batch import write_answer
from onefit.search.euclidean.distance import distance, distance_in_place
from onefit.search.euclidean.stored import COSINE, read_row
from onefit.search.euclidean.tiles import ERROR, LOWER, PLACE, REACH, SQUARE, UPPER
from onefit.search.sorting import copy_entries, cut_off, distance_of, key_of, sort_list

# A query's counts: pending rows, those of them that have bounds yet, best rows, and work done.
PENDING, BOUNDED, BEST, HITS, MEASURED = range(5)
# A query's thresholds: one that is proven, and one guessed from the rows seen so far.
PROVEN, GUESSED = range(2)


@emitted()
def _bound(
    code: Code, pending: Pointer, capacity: Value, start: Value, stop: Value,
    row_terms: Pointer, n_places: Value, square: Value, error: Value, slack: Value,
) -> None:  # fmt: skip
    """Turn scores into bounds: the rounded rows' distance, give or take both rounding errors."""
    fresh = pending + start
    for j, lanes in code.strides(stop - start, 8):
        places = fresh.view(I32).load(capacity * PLACE + j, lanes)
        row_square, row_error = ((row_terms + n_places * t).gather(places) for t in (SQUARE, ERROR))
        least = (fresh.load(j, lanes) - square).maximum(0)
        most = least + (row_square - square) * (slack * 3).to(F32)
        fresh.store(j, (least.apply("sqrt") - (row_error + error)).maximum(0))
        fresh.store(capacity * UPPER + j, most.apply("sqrt") + (row_error + error))


@emitted(types.int64)
def _take(
    code: Code, pending: Pointer, capacity: Value, count: Value, low: Value, high: Value,
    n_rows: Value, taken: Pointer, n_taken: Pointer,
) -> Value:  # fmt: skip
    """Move out the places whose lower bound is at most `low`, and drop those above `high`."""
    kept, moved = Variable(count.like(0)), Variable(count.like(0))
    with code.loop(0, count) as j:
        entry = [pending.load(capacity * line + j) for line in (LOWER, UPPER, PLACE)]
        lower, place = entry[LOWER].to(low.element), entry[PLACE].view(I32).to(j.element)
        for line, value in enumerate(entry):
            pending.store(capacity * line + kept.value, value)
        taken.store(moved.value, place)
        wanted = (lower <= high) & (place < n_rows)
        kept.value -= (wanted & (lower > low)).to(j.element)
        moved.value -= (wanted & (lower <= low)).to(j.element)
    n_taken.store(0, moved.value)
    return kept.value


@kernel
def tighten(
    rows: tuple, batch: tuple, answers: tuple, state: tuple, spares: tuple, rank: int, last: bool
) -> None:
    """Lower each query's threshold to about its `rank`-th distance, and make room for more rows.

    A rank below the number wanted makes the threshold a guess. The `last` call writes the answers,
    and leaves a guess below the proven threshold only where it was wrong.
    """
    layout, numbers, row_terms, scale, slack, has_upper = rows
    query_layout, which, query_terms = batch
    pending, counts, limits, best, room = state
    point, spare, taken, found = spares
    capacity, wanted = pending.shape[2], best.shape[2]
    for i in range(len(which), counts.shape[1]):
        counts[PENDING, i] = 0
    for i in range(len(which)):
        own, count, n_best = pending[i], counts[PENDING, i], counts[BEST, i]
        proven, guessed = limits[PROVEN, i], limits[GUESSED, i]
        square, error = query_terms[SQUARE, i], query_terms[ERROR, i]
        start = counts[BOUNDED, i]
        _bound(own, capacity, start, count, row_terms, row_terms.shape[1], square, error, slack)
        counts[HITS, i] += count - start
        reached = cut_off(own[UPPER], count, rank) if has_upper and count >= rank else math.inf
        # How many rows to measure next: 0 only drops the hopeless, and -1 does not even that.
        # Without upper bounds, only measuring lowers the threshold.
        share = rank if not has_upper else 0 if last or count > room // 2 else -1
        loaded = False
        while True:
            if rank < wanted:
                guessed = min(guessed, reached)
            else:
                proven = min(proven, reached)
            if share < 0:
                break
            limit = min(proven, guessed)
            low = -1.0 if share == 0 else limit
            if 0 < share < count * 2 // 3 - 4:
                low = cut_off(own[LOWER], count, share)
            count = _take(own, capacity, count, low, limit, len(numbers), taken[1:], taken)
            if taken[0]:
                if not loaded:
                    loaded = read_row(query_layout, which[i], point) or True
                copy_entries(best[i], wanted, found, found.shape[1], n_best)
                farthest = answers[1][which[i]]
                if n_best == wanted:
                    farthest = distance_of(found[0, wanted - 1])
                counts[MEASURED, i] += taken[0]
                n_best = _measure(point, layout, numbers, taken, farthest, found, n_best, spare)
                n_best = min(n_best, wanted)
                copy_entries(found, found.shape[1], best[i], wanted, n_best)
                if n_best >= rank:
                    reached = distance_of(found[0, rank - 1])
                    reached = (math.sqrt(2 * reached) if layout[COSINE] else reached) * scale
            crowded = count > (0 if last else room // 2)
            share = max(rank, 2 * share) if crowded else -1
        counts[PENDING, i] = counts[BOUNDED, i] = count
        counts[BEST, i] = n_best
        limits[PROVEN, i], limits[GUESSED, i] = proven, guessed
        query_terms[REACH, i] = (min(proven, guessed) + error) * (1 + 1e-6)
        if last:
            write_answer(best[i], n_best, which[i], answers)


@kernel
def _measure(
    point: np.ndarray,
    layout: np.ndarray,
    numbers: np.ndarray,
    taken: np.ndarray,
    farthest: float,
    found: np.ndarray,
    count: int,
    spare: np.ndarray,
) -> int:
    """Add to the sorted list `found` each of the `taken[0]` places after it that is near enough."""
    before, stop = count, taken[0] + 1
    for j in range(1, stop):
        taken[j] = numbers[taken[j]]
    for j in range(-2, stop):
        if j + 3 < stop:
            prefetch_row(layout, taken[j + 3])
        if j > 0:
            measured = distance_in_place(point, layout, taken[j])  # Spares most rows a call.
            if measured < 0:
                measured = distance(point, layout, taken[j], spare)
            found[0, count], found[1, count] = key_of(measured), taken[j]
            count += measured <= farthest
    if count > before:
        sort_list(found, count)
    return count


@kernel
def keep_within(
    layout: np.ndarray,
    numbers: np.ndarray,
    query_layout: np.ndarray,
    which: np.ndarray,
    bounds: np.ndarray,
    pending: np.ndarray,
    counts: np.ndarray,
    spares: np.ndarray,
    found: tuple,
) -> None:
    """Measure all pending rows, and list those within their query's bound."""
    starts, distances, indices = found
    point, spare, size = spares[0], spares[1], 0
    for i in range(len(which)):
        places, count = pending[i, PLACE], counts[i]
        while count and places[count - 1] >= len(numbers):  # Padding, which comes last.
            count -= 1
        if count:
            read_row(query_layout, which[i], point)
        for j in range(count):
            prefetch_row(layout, numbers[places[min(j + 3, count - 1)]])
            row = numbers[places[j]]
            measured = distance_in_place(point, layout, row)
            if measured < 0:
                measured = distance(point, layout, row, spare)
            distances[size], indices[size] = measured, row
            size += measured <= bounds[which[i]]
        starts[i + 1] = size
