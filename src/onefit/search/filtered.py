"""A scan whose kernel rules most pairs out cheaply, and measures only the rest."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from onefit.runtime.simd import kernel
from onefit.search.lists import Part, Within
from onefit.search.ranking import Nearest, offer
from onefit.search.scan import Scan

# Spans that have been laid out are kept for the next search, if the points have this few values.
KEPT_VALUES = 2**24
# Room for the pairs that one task finds within a radius. If there are more, it runs again.
LISTED_PAIRS = 2**19


class Results(NamedTuple):
    """Where a kernel puts pairs: in the queries' heaps, or if those have no room, in a list."""

    distances: np.ndarray  # Column 0 is how far each query need look.
    indices: np.ndarray
    first: int  # The index of the span's first point.
    n_listed: np.ndarray
    listed_pairs: np.ndarray
    listed_distances: np.ndarray


@kernel
def accept(results: Results, query: int, distance: float, point: int) -> None:
    """Record a pair that is within its query's reach."""
    if results.indices.shape[1]:
        offer(results.distances[query], results.indices[query], distance, results.first + point)
    else:
        at = results.n_listed[0]
        if at < len(results.listed_distances):
            results.listed_pairs[0, at], results.listed_pairs[1, at] = query, point
            results.listed_distances[at] = distance
        results.n_listed[0] += 1


class FilteredScan(Scan):
    def __init__(self, points: Any, *arguments: Any) -> None:
        super().__init__(points, *arguments)
        self._plain = Scan(points, *arguments)
        self._keeps = points.size <= KEPT_VALUES
        self._kept: dict[int, Any] = {}

    def nearest(self, queries: Any, k: int) -> Nearest:
        if queries is None or self._filter_pays(queries, k=k):
            return super().nearest(queries, k)
        return self._plain.nearest(queries, k)

    def within(self, queries: Any, radius: Any) -> Within:
        if self._filter_pays(queries, radius=radius):
            return super().within(queries, radius)
        return self._plain.within(queries, radius)

    def _filter_pays(self, queries: np.ndarray, k: int = 0, radius: Any = None) -> bool:
        """Whether to use the kernel for this search, or a plain scan."""
        return True

    def _lay_out(self, points: np.ndarray) -> Any:
        """A span of points, as the kernel wants it."""
        raise NotImplementedError

    def _run(self, queries: np.ndarray, span: Any, results: Results) -> None:
        """Call the kernel, which passes every pair within reach to `accept`."""
        raise NotImplementedError

    def _load(self, span: slice) -> Any:
        laid_out = self._kept.get(span.start) or self._lay_out(self.points[span])
        if self._keeps:
            self._kept[span.start] = laid_out
        return laid_out

    def _offer(
        self, queries: Any, span: Any, first: int, distances: np.ndarray, indices: np.ndarray
    ) -> None:
        self._run(queries, span, _results(distances, indices, first, 0))

    def _collect(self, queries: Any, span: Any, first: int, radii: np.ndarray) -> Iterator[Part]:
        reach = np.array(radii, np.float64).reshape(-1, 1)
        room, count = 0, min(LISTED_PAIRS, len(reach) * self.points.shape[0])
        while count > room:
            room = count
            results = _results(reach, np.empty((len(reach), 0), np.intp), 0, room)
            self._run(queries, span, results)
            count = results.n_listed[0]
        query, point = results.listed_pairs[:, :count]
        starts = np.append(np.flatnonzero(np.diff(query, prepend=-1)), count)
        found = starts, results.listed_distances[:count].copy(), np.add(point, first, dtype=np.intp)
        yield query[starts[:-1]].astype(np.intp), found


def _results(distances: np.ndarray, indices: np.ndarray, first: int, room: int) -> Results:
    lists = np.empty((2, room), np.int32), np.empty(room)
    return Results(distances, indices, first, np.zeros(1, np.intp), *lists)
