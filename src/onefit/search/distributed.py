"""Search on Dask: each chunk is searched where it lives, and the candidates merge as a tree."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import getitem
from typing import Any

import dask
import numpy as np

from onefit.runtime.chunks import is_dask
from onefit.runtime.cluster import DaskRows, as_node, merge_as_tree, stack_lazily
from onefit.runtime.rows import Block
from onefit.search.index import Index
from onefit.search.lists import Within, join_parts, sort_lists, stack_within, within_others
from onefit.search.metrics.base import Metric
from onefit.search.ranking import Nearest, merge_nearest, nearest_others


def nearest_on_cluster(index: Index, queries: Any, k: int) -> Nearest:
    """`index.nearest`, where the points, the queries or both are a Dask array."""
    if queries is None:
        found = _search(index, index.points, _nearest, partial(merge_nearest, k=k + 1), k + 1)
        results = [dask.delayed(nearest_others)(result, first) for first, result in found]
        return _as_arrays(results, index.points, k)
    results = [
        found for _, found in _search(index, queries, _nearest, partial(merge_nearest, k=k), k)
    ]
    return _as_arrays(results, queries, k) if is_dask(queries) else results[0].compute()


def within_on_cluster(index: Index, queries: Any, radius: Any) -> Within:
    """`index.within`, where the points, the queries or both are a Dask array."""
    found = _search(index, index.points if queries is None else queries, _within, _unite, radius)
    results = [
        dask.delayed(within_others)(result, first) if queries is None else result
        for first, result in found
    ]
    return stack_within(dask.compute(*results))


def _search(
    index: Index, queries: Any, search: Callable[..., Any], merge: Callable[..., Any], reach: Any
) -> list[tuple[int, Any]]:
    """For each chunk of queries, its first row and its delayed result.

    `reach` is k or the radius, and `search(index, first point, queries, reach)` searches a chunk.
    """
    if is_dask(index.points):
        in_chunk = as_node(partial(_search_chunk, search, index.metric))
        searches = [partial(in_chunk, chunk) for chunk in DaskRows(index.points).chunks()]
    else:
        searches = [as_node(partial(search, Index(index.points, index.metric, 1), 0))]
    results = []
    for chunk, start, stop in _chunks(queries):
        own_reach = _node(reach[start:stop]) if np.ndim(reach) else reach
        results.append((start, merge_as_tree([one(chunk, own_reach) for one in searches], merge)))
    return results


def _chunks(queries: Any) -> list[tuple[Any, int, int]]:
    """The delayed chunks of queries, each with its range of rows."""
    if not is_dask(queries):
        return [(_node(queries), 0, queries.shape[0])]
    ranges = pairwise(np.cumsum([0, *queries.chunks[0]]).tolist())
    chunks = zip(queries.to_delayed(False).ravel(), ranges, strict=True)
    return [(chunk, start, stop) for chunk, (start, stop) in chunks]


def _node(value: Any) -> Any:
    return dask.delayed(value, traverse=False, pure=False)


def _as_arrays(results: list[Any], queries: Any, k: int) -> Nearest:
    distances, indices = (
        stack_lazily(
            [dask.delayed(getitem)(result, part) for result in results],
            queries,
            np.empty((0, k), dtype),
        )
        for part, dtype in enumerate((np.float64, np.intp))
    )
    return distances, indices


def _search_chunk(search: Callable[..., Any], metric: Metric, chunk: Block, *asked: Any) -> Any:
    # One thread for each task: Dask runs as many tasks as a worker has threads.
    return search(Index(chunk.X, metric, 1), chunk.start, *asked)


def _nearest(index: Index, first: int, queries: Any, k: int) -> Nearest:
    distances, indices = index.nearest(queries, min(k, index.points.shape[0]))
    return distances, indices + first


def _within(index: Index, first: int, queries: Any, radius: Any) -> Within:
    starts, distances, indices = index.within(queries, radius)
    return starts, distances, indices + first


def _unite(earlier: Within, later: Within) -> Within:
    queries = np.arange(len(earlier[0]) - 1)
    return sort_lists(join_parts([(queries, earlier), (queries, later)], len(queries)))
