"""The one place that chooses how a batch of queries is searched."""

import threading
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from onefit.runtime.threads import parallel_for, slices
from onefit.search.copies import early_copies, first_copies
from onefit.search.euclidean.batch import Batch
from onefit.search.euclidean.direct import Direct
from onefit.search.euclidean.frame import Frame, frame_of, spread_sample
from onefit.search.euclidean.methods import Method, methods
from onefit.search.euclidean.plan import Plan
from onefit.search.euclidean.stored import Stored
from onefit.search.euclidean.table import distances_between
from onefit.search.lists import Within
from onefit.search.ranking import NOBODY

# Bytes that structures may take beyond the size of the rows, and the most for a memory map.
SPARE_BYTES, MAPPED_BYTES = 160 << 20, 1 << 30
# A call of fewer nanoseconds than this is answered directly, however often it comes.
SMALL_CALL = 5e4
DIRECT_ROWS = 1 << 16
_PILOTS = 12
# A search within a radius uses the plan that would suit this many nearest rows.
_PLANNED = 10


@dataclass(frozen=True)
class _Knowledge:
    """What has been learned and built. It is replaced whole, so that threads can share it."""

    rows: Stored
    numbers: np.ndarray  # The rows that can be among the nearest `enough_for`.
    enough_for: int
    budget: int
    frame: Frame | None = None
    plan: Plan | None = None
    tried: frozenset[str] = frozenset()


class Dispatcher:
    """Starts with direct search, and tries a method once the queries so far would have repaid it.

    A trial builds the method and counts its work on a few queries. The cheapest so far is kept.
    """

    def __init__(self, rows: Stored, n_jobs: int | None) -> None:
        self._rows, self._n_jobs = rows, n_jobs
        self._known: _Knowledge | None = None
        self._asked, self._length = 0, 0.0
        self._lock = threading.Lock()

    def search(self, batch: Batch) -> None:
        """Write the nearest rows into the batch's answers."""
        _cheapest(self._informed(batch), batch).run(batch, self._n_jobs)

    def collect(self, queries: Stored, bounds: np.ndarray) -> Within:
        """All rows within each query's bound."""
        rows, n_queries = self._rows, queries.n_rows
        no_answers = np.empty((0, min(_PLANNED, rows.n_rows)))
        batch = Batch(queries, np.full(n_queries, -1), bounds, no_answers, no_answers)
        plan, length = _direct(self._current(batch.copies), batch), self._likely_length(batch)
        # A filter measures its finds one by one, which is several times slower than in a table.
        if length * (30 + 0.2 * rows.width) < plan.query_cost:
            plan = _cheapest(self._informed(batch), batch)
        plan = replace(plan, query_cost=plan.query_cost + 30 * length)
        found = plan.collect(batch, int(length * n_queries), self._n_jobs)
        self._length = len(found[1]) / n_queries
        return found

    def _likely_length(self, batch: Batch) -> float:
        """The rows within a bound: by a sample, or for a small job, as they were last time."""
        rows, n_queries = self._rows, batch.queries.n_rows
        if n_queries < _PILOTS or n_queries * rows.n_rows < 2**16:
            return self._length
        which = spread_sample(np.arange(n_queries), _PILOTS)
        numbers = spread_sample(np.arange(rows.n_rows), 128)
        table = distances_between(batch.queries, which, rows, numbers)
        return rows.n_rows * float((table <= batch.bounds[which, None]).mean())

    def _informed(self, batch: Batch) -> _Knowledge:
        """What is known, after any trials that this batch makes worthwhile."""
        known, n_queries = self._current(batch.copies), batch.queries.n_rows
        if _direct(known, batch).cost(n_queries) > SMALL_CALL:
            self._asked += n_queries
            if self._promising(known, batch):
                return self._learn(batch)
        return known

    def _current(self, copies: int) -> _Knowledge:
        known, rows = self._known, self._rows
        if known is None or known.enough_for < copies:
            mapped = isinstance(rows.array, np.memmap)
            size = rows.array.nbytes + SPARE_BYTES
            budget = min(size, MAPPED_BYTES) if mapped else size
            known = self._known = _Knowledge(rows, np.arange(rows.n_rows), NOBODY, budget)
        return known

    def _promising(self, known: _Knowledge, batch: Batch) -> tuple[str, Method] | None:
        """The untried method that would have cost least so far, if clearly less than was spent."""
        n_rows, n_queries = len(known.numbers), batch.queries.n_rows
        calls = self._asked / n_queries
        spent = calls * _cheapest(known, batch).cost(n_queries)

        def cost(item: tuple[str, Method]) -> float:
            method = item[1]
            builds = 1 if method.row_bytes * n_rows <= known.budget else calls
            each = method.call_cost + n_queries * method.query_cost
            return min(builds * method.build_cost + calls * each, builds * method.gamble)

        width = known.rows.width
        offered = methods(n_rows, width, known.frame.axes if known.frame else width, batch.wanted)
        untried = [
            (name, method)
            for name, method in offered.items()
            if name not in known.tried and spent >= method.least_job
        ]
        best = min(untried, key=cost, default=None)
        return best if best and cost(best) < 0.8 * spent else None

    def _learn(self, batch: Batch) -> _Knowledge:
        # The lock only saves building twice. Its holder may be waiting for this very thread's
        # pool, or be lost in a fork, so nobody waits for it for long.
        locked = self._lock.acquire(timeout=3)
        try:
            known = self._current(batch.copies)
            if known.frame is None:
                known = _survey(known, batch.copies, self._n_jobs)
            while trial := self._promising(known, batch):
                name, method = trial
                self._known = known = replace(
                    known, plan=self._better(known, method, batch), tried=known.tried | {name}
                )
            self._known = known
            return known
        finally:
            if locked:
                self._lock.release()

    def _better(self, known: _Knowledge, method: Method, batch: Batch) -> Plan | None:
        """The plan for `method` if a trial shows that it is better, and otherwise the old one."""
        assert known.frame is not None
        numbers, old = known.numbers, known.plan
        build = method.prepare(known.rows, numbers, known.frame, self._n_jobs)
        if build is None:
            return old
        size = method.row_bytes * len(numbers)
        room = max(known.budget - (old.size if old else 0), SPARE_BYTES // 4)
        count = 1 if size <= room else -(-size // min(room, SPARE_BYTES))
        shards = np.array_split(numbers, count)
        engine = build(shards[0])
        pilots = _pilots(known, batch)
        n_pilots = pilots.queries.n_rows
        each = count * engine.search(pilots, np.arange(n_pilots)) / n_pilots
        if count > 1:
            new = Plan(build, shards, each, count * method.call_cost + method.build_cost)
        else:
            new = Plan(build, [numbers], each, method.call_cost, engine, size)
        if old and old.cost(self._asked) <= new.cost(self._asked):
            return old
        return new


def _direct(known: _Knowledge, batch: Batch) -> Plan:
    rows, numbers = known.rows, known.numbers
    size = max(batch.wanted, min(DIRECT_ROWS, (1 << 25) // (rows.width + 1)))
    cost = Direct.cost(len(numbers), rows.width, batch.queries.n_rows, batch.wanted)
    return Plan(partial(Direct, rows), [numbers[part] for part in slices(len(numbers), size)], cost)


def _cheapest(known: _Knowledge, batch: Batch) -> Plan:
    direct, plan, n_queries = _direct(known, batch), known.plan, batch.queries.n_rows
    # Nothing can be ruled out when a large share of the rows is wanted.
    if plan is None or 4 * batch.wanted > len(plan.shards[0]):
        return direct
    return plan if plan.cost(n_queries) < direct.cost(n_queries) else direct


def _pilots(known: _Knowledge, batch: Batch) -> Batch:
    """A few of the queries, or of the rows where there are too few queries to judge by."""
    if batch.queries.n_rows >= _PILOTS:
        source, which = batch.queries, spread_sample(np.arange(batch.queries.n_rows), _PILOTS)
        own, bounds = batch.own[which], batch.bounds[which]
    else:
        source, which = known.rows, spread_sample(known.numbers, _PILOTS)
        own, bounds = which, np.full(len(which), batch.bounds[0])
    shape = len(which), batch.indices.shape[1]
    queries = Stored(source.array[which], source.cosine)
    return Batch(queries, own, bounds, np.empty(shape), np.empty(shape, np.int64))


def _survey(known: _Knowledge, wanted: int, n_jobs: int | None) -> _Knowledge:
    """Prepare the rows for any method: set surplus copies aside, and choose a frame."""
    rows, X = known.rows, known.rows.array
    if _has_many_copies(X, wanted):
        # Ties go by number, so the later copies of a row never win.
        enough = 1 << (wanted + 1).bit_length()
        known = replace(known, numbers=early_copies(X, enough), enough_for=enough)
    # Fetching one row of a column-ordered table misses the cache once for each column.
    scattered = abs(X.strides[1]) > 64 and rows.width > 4 and not isinstance(X, np.memmap)
    if scattered and X.size + 20 * len(X) <= SPARE_BYTES:
        packed = np.empty(X.shape, X.dtype)
        parts = slices(len(X), max(64, (1 << 16) // rows.width))
        parallel_for(lambda part: np.copyto(packed[part], X[part]), parts, n_jobs)
        known = replace(known, rows=Stored(packed, rows.cosine), budget=known.budget - X.nbytes)
    frame = frame_of(known.rows, known.numbers)
    if len(known.numbers) < rows.n_rows // 2:
        # Most queries then find all that they want among the copies in a leaf or two.
        frame = replace(frame, axes=1.0)
    return replace(known, frame=frame)


def _has_many_copies(X: np.ndarray, wanted: int) -> bool:
    sample = X[spread_sample(np.arange(len(X)), min(512, 64 + (1 << 16) // X.shape[1]))]
    sizes = np.bincount(first_copies(np.asarray(sample)))
    return len(X) * int((sizes * (sizes - 1)).sum()) / len(sample) ** 2 > 32 + 2 * wanted
