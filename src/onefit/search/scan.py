"""Exact search under any distance, by measuring every pair, one tile at a time."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol

import numpy as np

from onefit.runtime.progress import stage
from onefit.runtime.threads import parallel_map, slices, thread_count
from onefit.search.lists import Part, Within, join_parts, pick_within, sort_lists, without_empty
from onefit.search.ranking import Nearest, empty_heaps, nearest_others, offer_block, sort_nearest

# A tile of distances stays in cache until it is read, yet dwarfs the Python around it.
TILE_PAIRS = 2**16
# Pairs times their cost in one thread's task: about a tenth of a second, so Ctrl-C is prompt.
TASK_VALUES = 2**28
# Less work than this is done before a second thread would wake.
THREADED_VALUES = 2**20


class Searcher(Protocol):
    """Finds neighbours in order of (distance, index)."""

    def nearest(self, queries: Any, k: int, /) -> Nearest:
        """`None` for the queries asks for each point's nearest others."""

    def within(self, queries: Any, radius: Any, /) -> Within: ...


class Scan:
    """Takes the points one span at a time, and shares the queries among threads.

    `block(queries, points)` gives the distances. `FilteredScan` puts a kernel in its place.
    `cost` is roughly the steps in one distance, if that is not the number of columns.
    """

    task_queries = 128

    def __init__(
        self,
        points: Any,
        block: Callable[[Any, Any], np.ndarray],
        n_jobs: int | None,
        cost: int | None = None,
    ) -> None:
        self.points, self.block, self.n_jobs = points, block, n_jobs
        self.cost = cost or (points.shape[1] + 8 if points.ndim == 2 else 256)

    def nearest(self, queries: Any, k: int) -> Nearest:
        if queries is None:
            return nearest_others(self.nearest(self.points, k + 1))
        distances, indices = empty_heaps(queries.shape[0], k)

        def visit(span: Any, first: int, piece: slice) -> None:
            self._offer(queries[piece], span, first, distances[piece], indices[piece])

        self._sweep(visit, queries.shape[0])
        return sort_nearest(distances, indices, self.n_jobs)

    def within(self, queries: Any, radius: Any) -> Within:
        radii = np.broadcast_to(radius, queries.shape[0])

        def visit(span: Any, first: int, piece: slice) -> list[Part]:
            parts = self._collect(queries[piece], span, first, radii[piece])
            return [
                without_empty(which + piece.start, found) for which, found in parts if len(found[1])
            ]

        parts = [part for some in self._sweep(visit, len(radii)) for part in some]
        return sort_lists(join_parts(parts, len(radii), self.n_jobs), self.n_jobs)

    def _sweep(self, visit: Callable[[Any, int, slice], Any], n_queries: int) -> list[Any]:
        """The results of `visit(span, its first point, some queries)` for all such pairings."""
        n_points = self.points.shape[0]
        small = n_queries * n_points * self.cost < THREADED_VALUES
        threads = 1 if small else thread_count(self.n_jobs)
        pieces = slices(n_queries, min(self.task_queries, -(-n_queries // threads)))
        results = []
        with stage("Searching for neighbours", n_points * len(pieces)) as advance:
            for span in slices(n_points, self._span_rows()):
                work = partial(visit, self._load(span), span.start)
                for result in parallel_map(work, pieces, threads):
                    results.append(result)
                    advance(span.stop - span.start)
        return results

    def _span_rows(self) -> int:
        return max(1, TASK_VALUES // (self.task_queries * self.cost))

    def _load(self, span: slice) -> Any:
        return self.points[span]

    def _tiles(self, queries: Any, span: Any) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of distances from all these queries, each with its first point in the span."""
        for tile in slices(span.shape[0], TILE_PAIRS // queries.shape[0]):
            yield tile.start, self.block(queries, span[tile])

    def _offer(
        self, queries: Any, span: Any, first: int, distances: np.ndarray, indices: np.ndarray
    ) -> None:
        """Update the heaps of these queries with the span's points."""
        for start, tile in self._tiles(queries, span):
            offer_block(np.ascontiguousarray(tile), first + start, distances, indices)

    def _collect(self, queries: Any, span: Any, first: int, radii: np.ndarray) -> Iterator[Part]:
        """For each of these queries, the span's points that are near enough."""
        for start, tile in self._tiles(queries, span):
            numbers = np.arange(tile.shape[1]) + first + start
            yield np.arange(len(radii)), pick_within(tile, radii, numbers)
