"""A list of neighbours for each query, of any length: picking, joining and sorting them."""

from collections.abc import Iterable

import numpy as np
from numba import types

from onefit.runtime.simd import Code, Pointer, Value, emitted, kernel, lowest_bit
from onefit.runtime.threads import parallel_for, slices
from onefit.search.sorting import distance_of, key_of, new_list, sort_by_digits, sort_list

# Where each query's entries start, then their distances and indices, as in a CSR matrix.
Within = tuple[np.ndarray, np.ndarray, np.ndarray]
# The queries that some lists belong to, and those lists. A query may have several, in any parts.
Part = tuple[np.ndarray, Within]

# About how many entries are worth a task of their own.
TASK_ENTRIES = 2**16
# From this length, a list is sorted by the digits of its distances.
_LONG = 96


def pick_within(table: np.ndarray, radii: np.ndarray, numbers: np.ndarray) -> Within:
    """Each row's entries up to its radius, in no order. Column j is for the point `numbers[j]`."""
    table, radii = np.ascontiguousarray(table), np.array(radii, np.float64)
    starts = np.zeros(len(table) + 1, np.intp)
    _count_within(table, radii, starts)
    found = starts, np.empty(starts[-1]), np.empty(starts[-1], np.intp)
    _pick_within(table, radii, numbers, found)
    return found


def without_empty(queries: np.ndarray, found: Within) -> Part:
    """Only the lists that have entries, so that a part takes no more memory than those need."""
    starts, distances, indices = found
    filled = np.flatnonzero(starts[1:] > starts[:-1])
    return queries[filled], (np.append(starts[filled], starts[-1]), distances, indices)


def join_parts(parts: list[Part], n_queries: int, n_jobs: int | None = 1) -> Within:
    """One list for each query, which holds its lists in `parts` end to end."""
    starts = np.zeros(n_queries + 2, np.intp)
    for queries, found in parts:
        _add_lengths(queries, found[0], starts[2:])
    starts.cumsum(out=starts)
    # Handing out places moves each query's start on to its end, which is the next query's start.
    places = [np.empty(len(queries), np.intp) for queries, _ in parts]
    for (queries, found), own in zip(parts, places, strict=True):
        _take_places(queries, found[0], starts[1:], own)
    whole = starts[:-1], np.empty(starts[-1]), np.empty(starts[-1], np.intp)
    threads = n_jobs if starts[-1] > max(4, len(parts) // 4) * TASK_ENTRIES else 1
    parallel_for(lambda at: _move(parts[at][1], places[at], whole), range(len(parts)), threads)
    return whole


def sort_lists(found: Within, n_jobs: int | None = 1) -> Within:
    """Put each list in order of (distance, index), in place."""
    starts, distances, indices = found

    def sort(piece: slice) -> None:
        own = starts[piece.start : piece.stop + 1]
        longest = int((own[1:] - own[:-1]).max())
        if longest < _LONG:
            _sort_short(own, distances, indices, new_list(longest))
        else:
            _sort_long(own, distances, indices, new_list(longest), np.empty((2, 2048), np.uint32))

    pieces = slices(len(starts) - 1, TASK_ENTRIES * len(starts) // (len(indices) + 1))
    parallel_for(sort, pieces, n_jobs)
    return found


def owners(found: Within) -> np.ndarray:
    """The query of each entry."""
    return np.repeat(np.arange(len(found[0]) - 1), np.diff(found[0]))


def keep_entries(found: Within, keep: np.ndarray) -> Within:
    starts, distances, indices = found
    return np.concatenate([[0], keep.cumsum()])[starts], distances[keep], indices[keep]


def within_radius(found: Within, radius: np.ndarray | float) -> Within:
    """The entries up to `radius`: a number, or one for each query."""
    radii = np.broadcast_to(radius, len(found[0]) - 1)
    return keep_entries(found, found[1] <= radii[owners(found)])


def within_others(found: Within, first: int = 0) -> Within:
    """The lists of the training rows from `first` on, each without the row itself."""
    return keep_entries(found, found[2] != owners(found) + first)


def stack_within(results: Iterable[Within], expected: int = 0) -> Within:
    """One result from those of consecutive blocks of queries, which are freed as they come.

    It grows in place once the entries are more than `expected`.
    """
    all_starts, size = [np.zeros(1, np.intp)], 0
    whole = np.ndarray(expected, np.float64), np.ndarray(expected, np.intp)
    for starts, *entries in results:
        all_starts.append(starts[1:] + size)
        start, size = size, size + len(entries[0])
        for part, more in zip(whole, entries, strict=True):
            if size > len(part):
                part.resize(size, refcheck=False)
            part[start:size] = more
    for part in whole:
        part.resize(size, refcheck=False)
    return np.concatenate(all_starts), *whole


@emitted(types.int64)
def _compare(code: Code, row: Pointer, start: Value, limit: Value) -> Value:
    return (row.load(start, 32) <= limit).mask()


@kernel
def at_most(row: np.ndarray, start: int, limit: float) -> int:
    """A bit for each of the next 32 values, or of those that are left, that is at most `limit`."""
    if start + 32 <= len(row):
        return _compare(row, start, limit)
    hits = 0
    for place in range(len(row) - start):
        hits |= (row[start + place] <= limit) << place
    return hits


@kernel
def _count_within(table: np.ndarray, radii: np.ndarray, starts: np.ndarray) -> None:
    for i in range(len(table)):
        count, radius = 0, radii[i]
        for j in range(table.shape[1]):
            count += table[i, j] <= radius
        starts[i + 1] = starts[i] + count


@kernel
def _pick_within(table: np.ndarray, radii: np.ndarray, numbers: np.ndarray, found: tuple) -> None:
    distances, indices, at = found[1], found[2], np.uintp(0)
    for i in range(len(table)):
        row = table[i]
        for start in range(0, len(row), 64):
            hits = at_most(row, start, radii[i]) | at_most(row, start + 32, radii[i]) << 32
            while hits:
                j = np.uintp(start + lowest_bit(hits))
                distances[at], indices[at] = row[j], numbers[j]
                hits, at = hits & (hits - 1), at + np.uintp(1)


@kernel
def _add_lengths(queries: np.ndarray, starts: np.ndarray, lengths: np.ndarray) -> None:
    for i in range(len(queries)):
        lengths[queries[i]] += starts[i + 1] - starts[i]


@kernel
def _take_places(
    queries: np.ndarray, starts: np.ndarray, free: np.ndarray, places: np.ndarray
) -> None:
    for i in range(len(queries)):
        places[i] = free[queries[i]]
        free[queries[i]] += starts[i + 1] - starts[i]


@kernel
def _move(found: tuple, places: np.ndarray, whole: tuple) -> None:
    for i in range(len(places)):
        own, rest = slice(found[0][i], found[0][i + 1]), slice(places[i], None)
        distances, indices, to_distances, to_indices = (
            found[1][own], found[2][own], whole[1][rest], whole[2][rest],
        )  # fmt: skip
        for at in range(len(distances)):
            to_distances[at], to_indices[at] = distances[at], indices[at]


@kernel
def _sort_short(
    starts: np.ndarray, distances: np.ndarray, indices: np.ndarray, spare: np.ndarray
) -> None:
    for query in range(len(starts) - 1):
        first, count = starts[query], starts[query + 1] - starts[query]
        for at in range(count):
            spare[0, at], spare[1, at] = key_of(distances[first + at]), indices[first + at]
        sort_list(spare, count)
        for at in range(count):
            distances[first + at], indices[first + at] = distance_of(spare[0, at]), spare[1, at]


@kernel
def _sort_long(
    starts: np.ndarray,
    distances: np.ndarray,
    indices: np.ndarray,
    spare: np.ndarray,
    counts: np.ndarray,
) -> None:
    for query in range(len(starts) - 1):
        own = slice(starts[query], starts[query + 1])
        short = own.stop - own.start < _LONG
        if short or not sort_by_digits(distances[own], indices[own], spare, counts):
            _sort_short(starts[query : query + 2], distances, indices, spare)
