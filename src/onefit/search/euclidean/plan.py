"""One way of searching, run on threads and, if it is too large to keep, one shard at a time."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from onefit.runtime.progress import stage
from onefit.runtime.threads import parallel_map, slices, thread_count
from onefit.search.euclidean.batch import Batch
from onefit.search.euclidean.stored import Stored
from onefit.search.lists import Part, Within, join_parts, sort_lists, stack_within
from onefit.search.ranking import merge_nearest

Result = TypeVar("Result")

# Nanoseconds of work for one thread at a time: worth handing over, yet quick to interrupt.
_LEAST_WORK, _MOST_WORK = 1.5e5, 2e8
_MANY_ENTRIES = 2**18


class Engine(Protocol):
    def arrange(self, batch: Batch) -> np.ndarray:
        """The numbers of the queries, in the order in which they are best searched."""

    def most_queries(self, wanted: int) -> int:
        """How many queries one call of `search` should take at most."""

    def search(self, batch: Batch, which: np.ndarray) -> float:
        """Answer the queries `which`, and return an estimate of the nanoseconds taken."""

    def collect(self, batch: Batch, which: np.ndarray) -> Within:
        """All rows within the bound of each of the queries `which`, in any order."""


@dataclass(frozen=True)
class Plan:
    build: Callable[[np.ndarray], Engine]
    shards: list[np.ndarray]  # Row numbers, ascending throughout.
    query_cost: float  # Nanoseconds for one query over all shards.
    call_cost: float = 0  # Nanoseconds for a batch, whatever its size, with any building.
    kept: Engine | None = None  # The engine of the only shard.
    size: int = 0  # Its bytes.

    def cost(self, n_queries: int) -> float:
        return self.call_cost + n_queries * self.query_cost

    def run(self, batch: Batch, n_jobs: int | None) -> None:
        """Write the nearest rows into the batch's answers."""

        def search(engine: Engine, shard: int, which: np.ndarray) -> float:
            return _improve(engine, batch, which) if shard else engine.search(batch, which)

        deque(self._sweep(search, batch, n_jobs), maxlen=0)

    def collect(self, batch: Batch, expected: int, n_jobs: int | None) -> Within:
        """All rows within the batch's bounds, of which there are about `expected`."""
        whole = len(self.shards) == 1

        def collect(engine: Engine, _: int, which: np.ndarray) -> Part:
            found = engine.collect(batch, which)
            return which, sort_lists(found) if whole else found  # While it is still in cache.

        parts = self._sweep(collect, batch, n_jobs)
        # Direct search keeps the queries in order, so its lists need not all be held twice.
        if whole and self.kept is None and expected > _MANY_ENTRIES:
            return stack_within((found for _, found in parts), expected + expected // 4)
        found = join_parts(list(parts), batch.queries.n_rows, n_jobs)
        return found if whole else sort_lists(found, n_jobs)

    def _sweep(
        self, work: Callable[[Engine, int, np.ndarray], Result], batch: Batch, n_jobs: int | None
    ) -> Iterator[Result]:
        """`work(engine, its shard's number, some queries)` for all such pairings."""
        order = None
        with stage("Searching for neighbours", len(self.shards) * batch.queries.n_rows) as advance:
            for number, shard in enumerate(self.shards):
                engine = self.kept or self.build(shard)
                order = engine.arrange(batch) if order is None else order
                tasks = self._tasks(order, engine.most_queries(batch.wanted), n_jobs)
                done = parallel_map(partial(work, engine, number), tasks, n_jobs)
                for result, task in zip(done, tasks, strict=True):
                    yield result
                    advance(len(task))
                del engine, done  # Before the next is built.

    def _tasks(self, order: np.ndarray, most: int, n_jobs: int | None) -> list[np.ndarray]:
        """The queries, in parts of at most `most` that keep the threads equally busy."""
        each = self.query_cost / len(self.shards)
        parts = -(-len(order) // min(most, max(6, int(_MOST_WORK / each))))
        if len(order) * each > 2 * _LEAST_WORK and len(order) > 1:
            threads = min(thread_count(n_jobs), int(len(order) * each / _LEAST_WORK))
            parts = -(-parts // threads) * threads
        return [order[piece] for piece in slices(len(order), -(-len(order) // parts))]


def _improve(engine: Engine, batch: Batch, which: np.ndarray) -> float:
    """Merge a later shard's rows into the answers, looking only as far as those reach."""
    earlier = batch.distances[which], batch.indices[which]
    later = np.empty_like(earlier[0]), np.empty_like(earlier[1])
    queries = Stored(batch.queries.array[which], batch.queries.cosine)
    bounds = np.minimum(batch.bounds[which], earlier[0][:, -1])
    cost = engine.search(Batch(queries, batch.own[which], bounds, *later), np.arange(len(which)))
    batch.distances[which], batch.indices[which] = merge_nearest(earlier, later, later[0].shape[1])
    return cost
