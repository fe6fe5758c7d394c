"""For each query, the nearest cells up to a total weight of k, ties included. No labels here."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.rows import pick
from onefit.runtime.simd import kernel
from onefit.runtime.threads import parallel_map, slices
from onefit.search.cells import Cells
from onefit.search.index import Index
from onefit.search.ranking import Nearest

# Distances this close to the last one tie with it.
TIE = 1e-9
# Weights that add up to k on paper may fall this far short of it in floating point.
SHORTFALL = 1e-12
# Neighbours held at once, however many tie.
MOST_ENTRIES = 3_000_000
# Neighbours that one thread works on at once.
PIECE_ENTRIES = 2**16


@dataclass(frozen=True)
class Neighbourhood:
    """Query q has the entries from `starts[q]` to `stops[q]`, nearest first."""

    starts: np.ndarray
    stops: np.ndarray
    distance: np.ndarray
    weight: np.ndarray
    slot: np.ndarray

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, queries: slice | np.ndarray) -> "Neighbourhood":
        return replace(self, starts=self.starts[queries], stops=self.stops[queries])

    def spend(self, k: float) -> tuple["Neighbourhood", np.ndarray, np.ndarray]:
        """Spend k units of weight on the nearest entries; those that tie last share what is left.

        Returns the entries that get some, end to end; what each of them gets; and each query's
        last distance, which is infinite if it ran out of entries. Entries at infinity get nothing,
        unless there are no others.
        """
        size = int((self.stops - self.starts).sum())
        bounds, last = np.zeros(len(self) + 1, np.intp), np.empty(len(self))
        kept = np.empty(size), np.empty(size), np.empty(size, np.intp), np.empty(size)
        entries = self.distance, self.weight, self.slot
        _spend(self.starts, self.stops, entries, float(k), bounds, kept, last)
        distance, weight, slot, spent = (part[: bounds[-1]] for part in kept)
        return Neighbourhood(bounds[:-1], bounds[1:], distance, weight, slot), spent, last


# Some queries, by their positions among those asked, and their neighbourhoods.
Found = tuple[np.ndarray, Neighbourhood]


class Neighbourhoods:
    """Searches `cells`, and yields each query once, in blocks of bounded size and in no order."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def around(self, queries: Any, k: float, fold: np.ndarray | None = None) -> Iterator[Found]:
        """Neighbourhoods of weight k. With `fold`, a query does not see rows of its own fold."""
        everyone = np.arange(queries.shape[0])
        return self._search(queries, everyone, k, self._first_width(k), fold)

    def around_own(self, k: float) -> Iterator[Found]:
        """The same for each training row, which does not see its own fold."""
        cells, width = self.cells, self._first_width(k)
        points, fold = cells.index.points, cells.fold
        rows = np.arange(len(cells.point_of_row))
        queries = _Lookup(points, cells.point_of_row)
        if width * points.shape[0] > MOST_ENTRIES:
            yield from self._search(queries, rows, k, width, fold)
            return
        # Each point is searched for once, however many rows it has, and no row is copied.
        distances, indices = cells.index.nearest(points, width)

        def fetch(piece: slice) -> Nearest:
            return _part(distances, indices, cells.point_of_row[piece])

        short = yield from self._settle_all(rows, fetch, k, width, fold, len(indices))
        yield from self._search_further(queries, short, k, width, fold)

    def _search(
        self,
        queries: Any,
        which: np.ndarray,
        k: float,
        width: int,
        fold: Any,
        among: tuple[Index, np.ndarray] | None = None,
    ) -> Iterator[Found]:
        """Fetch `width` points for the queries `which`, then more for those that need them."""
        index = self.cells.index if among is None else among[0]
        n_points = index.points.shape[0]
        width = min(width, n_points)
        short = []
        for block in self._blocks(len(which), width, MOST_ENTRIES):
            # A slice of the queries is a view, where a list of them would be a copy.
            asked = queries[block if len(which) == queries.shape[0] else which[block]]
            distances, indices = index.nearest(asked, width)
            fetch = partial(_part, distances, indices if among is None else among[1][indices])
            short.append(
                (yield from self._settle_all(which[block], fetch, k, width, fold, n_points))
            )
        if len(rest := np.concatenate(short)) and among is None:
            yield from self._search_further(queries, rest, k, width, fold)
        elif len(rest):
            yield from self._search(queries, rest, k, 4 * width, fold, among)

    def _search_further(
        self, queries: Any, which: np.ndarray, k: float, width: int, fold: Any
    ) -> Iterator[Found]:
        """Search again for queries whose ties, light neighbours or own fold used up `width`."""
        cells = self.cells
        if fold is not None and len(which) and width > 2 * self._first_width(k):
            # A large group hides all else from its rows, so they search the other points instead.
            for one in np.flatnonzero(np.bincount(fold[which]) * width > len(cells)).tolist():
                others = np.unique(cells.point_of_row[cells.fold != one])
                if 0 < len(others) < cells.index.points.shape[0] - width:
                    index = Index(
                        cells.index.points[others], cells.index.metric, cells.index.n_jobs
                    )
                    own, which = which[fold[which] == one], which[fold[which] != one]
                    yield from self._search(queries, own, k, width, fold, (index, others))
        if len(which):
            yield from self._search(queries, which, k, 3 * width, fold)

    def _settle_all(
        self,
        which: np.ndarray,
        fetch: Callable[[slice], Nearest],
        k: float,
        width: int,
        fold: Any,
        n_points: int,
    ) -> Generator[Found, None, np.ndarray]:
        """Yield the neighbourhoods that the points fetched make whole. Return the other queries."""

        def settle(piece: slice) -> tuple[np.ndarray, Neighbourhood, np.ndarray]:
            these = which[piece]
            return these, *self._settle(*fetch(piece), k, pick(fold, these), n_points)

        pieces, short = self._blocks(len(which), width, PIECE_ENTRIES), []
        for these, found, whole in parallel_map(settle, pieces, self.cells.index.n_jobs):
            yield these[whole], found[whole]
            short.append(these[~whole])
        return np.concatenate(short)

    def _settle(
        self, distances: np.ndarray, indices: np.ndarray, k: float, fold: Any, n_points: int
    ) -> tuple[Neighbourhood, np.ndarray]:
        """The neighbourhoods among the points fetched, and which of them are whole."""
        bounds = np.arange(len(indices) + 1) * indices.shape[1]
        found = self.expand(bounds, distances.ravel(), indices.ravel(), fold)
        found, _, last = found.spend(k)
        farthest = distances[:, -1]
        whole = farthest > last + TIE * np.abs(last)
        if (farthest == np.inf).any():
            comparable = np.append(found.distance, np.inf)[found.starts] < np.inf
            comparable &= found.stops > found.starts
            if self.cells.index.metric.pairwise and not comparable.all():
                raise InputError("A row has no neighbours in the precomputed distances.")
            whole |= comparable & (farthest == np.inf)
        return found, whole | (indices.shape[1] == n_points)

    def expand(
        self, bounds: np.ndarray, distances: np.ndarray, points: np.ndarray, fold: Any = None
    ) -> Neighbourhood:
        """The slots that each query sees of its points, which run from `bounds[q]` to the next."""
        cells = self.cells
        if fold is None and self._most_cells == 1:
            weight = cells.weight.take(points)
            return Neighbourhood(bounds[:-1], bounds[1:], distances, weight, points)
        size = len(points) if self._most_cells == 1 else int(np.diff(cells.starts)[points].sum())
        starts, distance, slot = np.zeros_like(bounds), np.empty(size), np.empty(size, np.intp)
        fold = np.empty(0, np.intp) if fold is None else fold.astype(np.intp, copy=False)
        _expand(
            (bounds, distances, points, fold),
            (cells.starts, cells.part_starts, cells.part_fold, cells.weight),
            (starts, distance, slot),
        )
        slot = slot[: starts[-1]]
        weight = cells.weight.take(slot)
        return Neighbourhood(starts[:-1], starts[1:], distance[: starts[-1]], weight, slot)

    def _first_width(self, k: float) -> int:
        """Points to fetch so that most queries need no second search."""
        weight, hidden = self._typical
        needed = k / weight
        n_points = self.cells.index.points.shape[0]
        # Where rows repeat, distances do too.
        for_ties = needed / (16 if n_points == len(self.cells.point_of_row) else 4) + 3
        # Three standard deviations of the count that a query's own fold hides.
        for_fold = 3 * (needed * hidden) ** 0.5 / (1 - hidden)
        width = needed / (1 - hidden) + np.hypot(for_ties, for_fold)  # They seldom both run high.
        return int(min(width, n_points))

    @cached_property
    def _typical(self) -> tuple[float, float]:
        """The usual weight of a point, and the share of the rows that a query's fold hides."""
        cells = self.cells
        weights = np.sort(np.bincount(cells.point_of_row, cells.row_weight))
        shares = np.zeros(1) if cells.fold is None else np.bincount(cells.fold) / len(cells.fold)
        return float(min(weights[len(weights) // 2], weights.mean())), min(
            float(shares @ shares), 0.5
        )

    @cached_property
    def _most_cells(self) -> int:
        return int(np.diff(self.cells.starts).max())

    def _blocks(self, n_queries: int, width: int, entries: int) -> list[slice]:
        return slices(n_queries, entries // min(width * self._most_cells, len(self.cells)))


@dataclass(frozen=True)
class _Lookup:
    """The points of the training rows, fetched when they are needed."""

    points: Any
    point_of_row: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.point_of_row.shape

    def __getitem__(self, rows: slice | np.ndarray) -> Any:
        return self.points[self.point_of_row[rows]]


def _part(distances: np.ndarray, indices: np.ndarray, which: Any) -> Nearest:
    return distances[which], indices[which]


@kernel
def _expand(found: Any, cells: Any, out: Any) -> None:
    bounds, distances, points, fold = found
    cell_starts, part_starts, part_fold, weight = cells
    starts, distance, slots = out
    size = 0
    for query in range(len(bounds) - 1):
        for entry in range(bounds[query], bounds[query + 1]):
            for cell in range(cell_starts[points[entry]], cell_starts[points[entry] + 1]):
                slot = cell
                if len(fold):
                    low, high = part_starts[cell], part_starts[cell + 1] - 1
                    while low < high:
                        middle = (low + high) >> 1
                        if part_fold[middle] < fold[query]:
                            low = middle + 1
                        else:
                            high = middle
                    if part_fold[low] == fold[query]:
                        slot = len(part_starts) - 1 + low
                if weight[slot] > 0:
                    distance[size], slots[size] = distances[entry], slot
                    size += 1
        starts[query + 1] = size


@kernel
def _spend(
    starts: np.ndarray,
    stops: np.ndarray,
    entries: tuple,
    k: float,
    bounds: np.ndarray,
    kept: tuple,
    last: np.ndarray,
) -> None:
    for query in range(len(starts)):
        own = slice(starts[query], stops[query])
        distance, weight, slot = entries[0][own], entries[1][own], entries[2][own]
        count = len(distance)
        while count and distance[count - 1] == np.inf and distance[0] < np.inf:
            count -= 1
        total, farthest, first_tied = 0.0, np.inf, count
        for entry in range(count):
            total += weight[entry]
            if total >= k * (1 - SHORTFALL):
                farthest, first_tied = distance[entry], entry
                break
        margin, stop = TIE * abs(farthest) if farthest < np.inf else 0.0, first_tied
        while first_tied and distance[first_tied - 1] >= farthest - margin:
            first_tied -= 1
        while stop < count and distance[stop] <= farthest + margin:
            stop += 1
        rest = slice(bounds[query], None)
        kept_distance, kept_weight, kept_slot = kept[0][rest], kept[1][rest], kept[2][rest]
        spent, before, tied = kept[3][rest], 0.0, 0.0
        for entry in range(stop):
            kept_distance[entry], kept_slot[entry] = distance[entry], slot[entry]
            kept_weight[entry] = spent[entry] = weight[entry]
            before += weight[entry] if entry < first_tied else 0.0
            tied += 0.0 if entry < first_tied else weight[entry]
        for entry in range(first_tied, stop):
            spent[entry] = (k - before) * (weight[entry] / tied)
        bounds[query + 1], last[query] = bounds[query] + stop, farthest
