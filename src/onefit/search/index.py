"""Exact neighbours under any metric, wherever the points and the queries live."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.runtime.chunks import is_dask
from onefit.runtime.rows import BLOCK_VALUES
from onefit.runtime.threads import slices
from onefit.search.lists import Within, stack_within, within_others
from onefit.search.metrics.base import Metric
from onefit.search.ranking import Nearest, stack_nearest
from onefit.search.scan import Searcher

# A radius search starts with this many queries, and then takes enough to find this many pairs.
FIRST_QUERIES, BLOCK_ENTRIES = 4096, 2**21


class Index:
    """Searches `points`, which come from `metric.fit`, for queries from `metric.prepare`.

    Neighbours come in order of (distance, index). With `None` for the queries, each point is
    searched for, and left out of its own list. Nothing is built before the first search.
    """

    def __init__(self, points: Any, metric: Metric, n_jobs: int | None = None) -> None:
        self.points, self.metric, self.n_jobs = points, metric, n_jobs

    def nearest(self, queries: Any, k: int) -> Nearest:
        """Distances and indices of shape (queries, k). They are lazy if the queries are."""
        if is_dask(self.points) or is_dask(queries):
            from onefit.search.distributed import nearest_on_cluster

            return nearest_on_cluster(self, queries, k)
        if not self._must_be_dense(queries):
            return self._searcher.nearest(queries, k)
        pieces = slices(queries.shape[0], BLOCK_VALUES // queries.shape[1])
        return stack_nearest([self._searcher.nearest(queries[at].toarray(), k) for at in pieces])

    def within(self, queries: Any, radius: Any) -> Within:
        """(starts, distances, indices) of the points up to `radius`: a number, or one a query."""
        if is_dask(self.points) or is_dask(queries):
            from onefit.search.distributed import within_on_cluster

            return within_on_cluster(self, queries, radius)
        blocks = self._blocks_within(queries, radius)
        n_queries = (self.points if queries is None else queries).shape[0]
        first = list(islice(blocks, 1))
        if first and len(first[0][0]) > n_queries:
            return first[0]
        return stack_within(chain(first, blocks))

    def __reduce__(self) -> tuple[Any, ...]:
        # What the searcher has built may suit only this processor.
        return Index, (self.points, self.metric, self.n_jobs)

    @cached_property
    def _searcher(self) -> Searcher:
        return self.metric.searcher(self.points, self.n_jobs)

    def _blocks_within(self, queries: Any, radius: Any) -> Iterator[Within]:
        """The results for consecutive blocks of queries, each sized by what the last one found."""
        asked, dense = self.points if queries is None else queries, self._must_be_dense(queries)
        n_queries, start, size = asked.shape[0], 0, FIRST_QUERIES
        while start < n_queries:
            size = max(1, min(size, BLOCK_VALUES // asked.shape[1]) if dense else size)
            at = slice(start, start + size)
            block = asked if size >= n_queries and not start else asked[at]
            reach = radius[at] if np.ndim(radius) else radius
            found = self._searcher.within(block.toarray() if dense else block, reach)
            yield within_others(found, start) if queries is None else found
            start, size = at.stop, BLOCK_ENTRIES * size // (size + len(found[1]))

    def _must_be_dense(self, queries: Any) -> bool:
        """Sparse queries meet dense points one block at a time."""
        return sp.issparse(queries) and not (sp.issparse(self.points) or self.metric.pairwise)
