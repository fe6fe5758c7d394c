"""Parzen-window estimators that choose their bandwidth from one pass over the distances."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from onefit.local.base import Keep, LocalClassifier, LocalEstimator, LocalRegressor, assemble
from onefit.local.electorate import Electorate
from onefit.local.parzen_path import BLOCK_PAIRS, ParzenPath, smooth
from onefit.local.votes import ListPoll, decide
from onefit.local.weighting import Vote
from onefit.local.windows import BOUNDED, WINDOWS, weigh
from onefit.runtime.checks import refuse_dask
from onefit.runtime.errors import InputError
from onefit.runtime.rows import BLOCK_VALUES, block_size, sample_numbers
from onefit.runtime.threads import parallel_map, slices, thread_count
from onefit.search.index import Index
from onefit.search.neighbourhoods import MOST_ENTRIES, TIE, Found
from onefit.search.scan import THREADED_VALUES
from onefit.selection import Problem, Setting, positive

_PARAMETERS = """

    Every training row has a say of window(distance / bandwidth) times its weight. Where no row
    falls in the window, the nearest rows decide.

    Parameters
    ----------
    bandwidth : a distance, a list of them, or "auto".
    window : "gaussian", exp(-u² / 2); "hat" or "triangular", 1 - u; "epanechnikov", 1 - u²;
        "box", 1; or a function of an array of u. All but the first end at u = 1.
    metric, p, metric_params, n_jobs : as in `NearestNeighbors`.
    cv : None is leave-one-out, which past 10,000 rows scores a sample of at least 1,000.
    loss, rule : what to minimise, and "min" or "one_se".

    Attributes
    ----------
    bandwidth_ : the choice.
    curve_ : the held-out loss of each candidate, or None if there was nothing to choose.
    """

# Among no more points than this, weighing them all is quicker than any search.
_FEW_POINTS = 400
# Results, with the positions of the queries that they are for.
Pieces = Iterator[tuple[Any, np.ndarray]]


class _Parzen(LocalEstimator):
    _settings = (Setting("bandwidth", positive),)

    bandwidth_: float

    def __init__(
        self,
        bandwidth: Any = "auto",
        *,
        window: Any = "gaussian",
        p: float = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        cv: Any = None,
        loss: Any = None,
        rule: str = "min",
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.window = window
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.n_jobs = n_jobs

    def _path(self, problem: Problem) -> ParzenPath:
        if not callable(self.window) and self.window not in list(WINDOWS):
            raise InputError(
                f"window must be one of {', '.join(WINDOWS)} or a function, not {self.window!r}."
            )
        self._window = self.window if callable(self.window) else WINDOWS[self.window]
        return ParzenPath(problem, self._metric, self.n_jobs, self.cv is None, self._window)

    def _adopt(self, model: Electorate) -> None:
        super()._adopt(model)
        self._searches = self._window in BOUNDED and _search_pays(model.index, self.bandwidth_)

    def _vote(self, queries: Any, keep: Keep) -> Any:
        refuse_dask(queries, type(self).__name__)
        if queries is None:
            raise InputError(f"{type(self).__name__} needs rows to predict, but X is None.")
        pieces = self._vote_within(queries) if self._searches else self._vote_all(queries)
        return assemble(((where, keep(result)) for where, result in pieces), queries.shape[0])

    def _vote_all(self, queries: Any) -> Pieces:
        cells, voters = self._electorate.cells, self._electorate.voters
        metric, points = cells.index.metric, cells.index.points
        columns = slice(None) if len(cells) == points.shape[0] else cells.points()

        def vote(piece: slice) -> tuple[slice, np.ndarray]:
            distance = metric.block(queries[piece], points)[:, columns]
            return piece, smooth(distance, voters, self._window, [self.bandwidth_])[0]

        n_queries, n_jobs = queries.shape[0], self.n_jobs if metric.threaded else 1
        shares = thread_count(n_jobs) if n_queries * points.size > 4 * THREADED_VALUES else 1
        pieces = slices(n_queries, min(BLOCK_PAIRS // len(cells), -(-n_queries // shares)))
        return parallel_map(vote, pieces, n_jobs)

    def _vote_within(self, queries: Any) -> Pieces:
        electorate, bandwidth = self._electorate, self.bandwidth_
        cells, voters = electorate.cells, electorate.voters
        empty = []
        for positions, near in self._windows(queries):
            heard = near.stops > near.starts
            empty.append(positions[~heard])
            if heard.any():
                distance = np.maximum(near.distance, 0)
                bounds = np.append(near.starts[heard], len(distance))
                say = weigh(self._window, bounds, distance, distance[bounds[:-1]], bandwidth)
                poll = ListPoll(bounds, near.slot, distance, say * near.weight)
                yield positions[heard], decide(poll, voters)
        if len(alone := np.concatenate(empty)):
            # The least weight reaches just the nearest rows, and they share it.
            least = cells.weight.min()
            for positions, near, _ in electorate.ballots(queries[alone], least):
                yield alone[positions], Vote.among(near, least).count("uniform", 1.0, voters)

    def _windows(self, queries: Any) -> Iterator[Found]:
        """The rows in each query's window, in blocks of bounded size."""
        electorate, n_queries = self._electorate, queries.shape[0]
        radius = self.bandwidth_ * (1 + 3 * TIE)
        most = min(BLOCK_VALUES // electorate.voters.width, block_size(queries))
        # The first block has room for windows that hold every row. The later ones go by the last,
        # which the shuffle makes a fair sample.
        size = min(most, 4 * MOST_ENTRIES // len(electorate.cells))
        rest = np.arange(n_queries)
        if n_queries > size:
            np.random.default_rng(0).shuffle(rest)
        while len(rest):
            positions, rest = np.sort(rest[: max(size, 1)]), rest[max(size, 1) :]
            asked = queries if len(positions) == n_queries else queries[positions]
            near = electorate.neighbourhoods.expand(*electorate.cells.index.within(asked, radius))
            yield positions, near
            fitting = MOST_ENTRIES * len(positions) // (len(positions) + len(near.slot))
            size = min(most, 4 * len(positions), fitting)


class ParzenClassifier(_Parzen, LocalClassifier):
    __doc__ = "A vote of all rows, weighted by a window of self-tuned width." + _PARAMETERS


class ParzenRegressor(_Parzen, LocalRegressor):
    __doc__ = "The Nadaraya-Watson mean, weighted by a window of self-tuned width." + _PARAMETERS


def _search_pays(index: Index, radius: float) -> bool:
    """Whether so few pairs lie within `radius` that finding them beats weighing every pair."""
    points = index.points
    if points.shape[0] <= _FEW_POINTS:
        return False
    some = sample_numbers(points.shape[0], 48)
    return bool(np.mean(index.metric.block(points[some[::2]], points[some[1::2]]) <= radius) < 0.1)
