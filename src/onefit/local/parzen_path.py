"""The Parzen path: one pass over the distances scores every bandwidth."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from onefit.local.base import LocalPath
from onefit.local.votes import FullPoll, Voters, decide
from onefit.local.windows import GAUSSIAN, STEP, sweep
from onefit.runtime.progress import stage
from onefit.runtime.rows import Block, pick, sample_numbers
from onefit.runtime.threads import parallel_map, slices
from onefit.search.cells import Cells
from onefit.search.metrics.base import Metric
from onefit.selection import Candidate, HeldOut, Problem

# The default scheme scores as many rows as make this many pairs, and at least LEAST_SCORED.
MOST_PAIRS, LEAST_SCORED = 10**8, 1000
# Distances are measured for a few queries at a time, and weighed while they are still in cache.
BLOCK_PAIRS, CACHED_PAIRS = 2**20, 2**15
NEIGHBOURS = 8


class ParzenPath(LocalPath):
    def __init__(
        self, problem: Problem, metric: Metric, n_jobs: int | None, sampled: bool, window: Any
    ) -> None:
        most_scored = max(MOST_PAIRS // problem.rows.n_rows, LEAST_SCORED) if sampled else None
        super().__init__(problem, metric, n_jobs, most_scored)
        self.window = window

    def grid(self, name: str) -> list[float]:
        """From under the gap between neighbours to over the span of the data."""
        cells = Cells(self.index, self.problem.rows.weight)
        n_points = len(cells)
        if n_points < 2:
            return [1.0]
        which = sample_numbers(n_points, max(MOST_PAIRS // n_points, LEAST_SCORED))
        k = min(NEIGHBOURS, n_points - 1)
        distances = cells.index.nearest(cells.index.points[which], k + 1)[0][:, 1:]
        usable = (distances > 0) & (distances < np.inf)
        weight = cells.weight[which, None] * usable
        ranks = np.flatnonzero(usable.any(axis=0))
        if not len(ranks):
            return [1.0]
        near, far = (
            np.average(np.where(usable, distances, 0)[:, rank], weights=weight[:, rank])
            for rank in ranks[[0, -1]]
        )
        # Distance grows with rank as rank ** (1 / dimensions), which gives the span for free.
        growth = np.clip(np.log(far / near) / np.log(max(k, 2)), 0.1, 1)
        lowest = near / (8 if self.window == GAUSSIAN or callable(self.window) else 2)
        steps = np.log(2 * far * (n_points / k) ** growth / lowest) / np.log(STEP)
        return (lowest * STEP ** np.arange(int(steps + 1e-6) + 1)).tolist()

    def held_out(self, candidates: list[Candidate]) -> Iterator[HeldOut]:
        bandwidths = [candidate["bandwidth"] for candidate in candidates]
        n_jobs = self.index.n_jobs if self.index.metric.threaded else 1
        for voting, held, scored, split in self.trials():
            everyone = voting.take()
            weight = np.ones(len(everyone)) if everyone.weight is None else everyone.weight
            voters = Voters(everyone.y.reshape(len(everyone), -1), self.n_classes, weight)
            size = BLOCK_PAIRS // max(voting.n_rows, len(candidates) * voters.width)
            score = partial(self._score, everyone, voters, bandwidths, split)
            blocks = (held.take(scored[piece]) for piece in slices(len(scored), size))
            with stage("Choosing the bandwidth", len(scored)) as advance:
                for result in parallel_map(score, blocks, n_jobs):
                    yield result
                    advance(len(result.block))

    def _score(
        self, voting: Block, voters: Voters, bandwidths: list[float], split: int | None, held: Block
    ) -> HeldOut:
        distance = self.index.metric.block(held.X, voting.X)
        hidden = held.fold[:, None] == voting.fold if split is None else None
        results = smooth(distance, voters, self.window, bandwidths, hidden)
        return self.package(held, results, split)


def smooth(
    distance: np.ndarray, voters: Voters, window: Any, bandwidths: list[float], hidden: Any = None
) -> np.ndarray:
    """(bandwidths, queries, width): the vote of all the voters that are not `hidden`."""
    results = np.empty((len(bandwidths), len(distance), voters.width))
    for piece in slices(len(distance), max(CACHED_PAIRS // distance.shape[1], 16)):
        part, nearest = _seen(distance[piece], pick(hidden, piece))
        bounds = np.arange(len(part) + 1) * part.shape[1]
        says = sweep(window, bounds, part.ravel(), nearest, bandwidths)
        for result, say in zip(results, says, strict=True):
            result[piece] = decide(FullPoll(part, say.reshape(part.shape)), voters)
    return results


def _seen(distance: np.ndarray, hidden: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distances with none under 0 and the `hidden` at infinity, and each query's least."""
    if hidden is None and distance.flags.c_contiguous:
        nearest = distance.min(axis=1)
        if nearest.min() >= 0 and nearest.max() < np.inf:
            return distance, nearest
    distance = np.maximum(distance, 0, order="C")
    if hidden is not None:
        distance[hidden] = np.inf
    nearest = distance.min(axis=1)
    # A query that can be compared with no row is equally near to all.
    for query in np.flatnonzero(nearest == np.inf):
        distance[query, slice(None) if hidden is None else ~hidden[query]] = nearest[query] = 0
    return distance, nearest
