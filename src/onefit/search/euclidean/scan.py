"""Search by a cheap scan of every row, which rules out most of them with a proven bound."""

import numpy as np

from onefit.runtime.simd import Choice
from onefit.runtime.threads import parallel_for, slices
from onefit.search.euclidean.batch import Batch
from onefit.search.euclidean.candidates import (
    GUESSED,
    HITS,
    MEASURED,
    PENDING,
    PROVEN,
    keep_within,
    tighten,
)
from onefit.search.euclidean.codes import Coding
from onefit.search.euclidean.frame import Frame
from onefit.search.euclidean.stored import Stored
from onefit.search.euclidean.tiles import ERROR, QUERIES, REACH, Tile, sweep
from onefit.search.lists import Within, join_parts
from onefit.search.sorting import new_list


class Scan:
    """Searches the rows `numbers` of `rows`, as `tile` codes them in `frame`.

    The rows are scanned in a shuffled order, in stages of growing length. What one stage finds is
    then a fair sample, from which each query guesses its final threshold with a wide margin. A
    guess is checked at the end, and the rare query whose guess fails is searched again without.
    """

    def __init__(
        self, rows: Stored, numbers: np.ndarray, frame: Frame, tile: Tile, n_jobs: int | None
    ) -> None:
        self._rows, self._frame, self._choice = rows, frame, Choice(tile).argument()
        self._coding = coding = Coding(tile, frame.width)
        self._numbers = numbers = np.random.default_rng(0).permutation(numbers)
        self._words, self._terms = coding.empty(len(numbers), queries=False)
        # Rows that fill a quarter of a usual second-level cache.
        block = min(1024, 32768 // coding.words, self._terms.shape[1])
        self._block = max(1, block // tile.rows) * tile.rows

        def encode(part: slice) -> None:
            coding.encode(*frame.place(rows, numbers[part]), part.start, self._words, self._terms)

        size = max(256, min(8192, (1 << 18) // rows.width) // 64 * 64)
        parallel_for(encode, slices(len(numbers), size), n_jobs)

    @staticmethod
    def sweep_cost(tile: Tile, width: int) -> float:
        """Nanoseconds to test one pair."""
        return (Coding(tile, width).words * 0.19 + 1.3) / tile.lanes

    def arrange(self, batch: Batch) -> np.ndarray:
        return np.arange(batch.queries.n_rows)

    def most_queries(self, wanted: int) -> int:
        """Enough to share the fetching of rows, in at most 16 MB of candidates."""
        return max(1, min(64, (1 << 24) // (QUERIES * 12 * self._capacity(wanted)))) * QUERIES

    def search(self, batch: Batch, which: np.ndarray) -> float:
        """Answer the queries `which`, and return an estimate of the nanoseconds taken."""
        cost, failed = self._attempt(batch, which, guessing=True)
        return cost + (self._attempt(batch, failed, guessing=False)[0] if len(failed) else 0)

    def collect(self, batch: Batch, which: np.ndarray) -> Within:
        words, terms, _ = self._code_queries(batch, which)
        pending = np.empty((terms.shape[1], 3, 2 * self._block + 8), np.float32)
        start, parts, spares = 0, [], np.empty((2, self._rows.width))
        while start < self._terms.shape[1]:
            counts = np.zeros(terms.shape[1], np.int64)
            start = self._sweep(start, self._terms.shape[1], words, terms, pending, counts)
            room = counts[: len(which)].sum()
            found = np.zeros(len(which) + 1, np.intp), np.empty(room), np.empty(room, np.intp)
            rows, asked = (self._rows.layout, self._numbers), (batch.queries.layout, which)
            keep_within(*rows, *asked, batch.bounds, pending.view(np.int32), counts, spares, found)
            parts.append((np.arange(len(which)), found))
        return join_parts(parts, len(which))

    def _code_queries(
        self, batch: Batch, which: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their words and terms, and their bounds in the frame."""
        words, terms = self._coding.empty(len(which), queries=True)
        self._coding.encode(*self._frame.place(batch.queries, which), 0, words, terms)
        with np.errstate(over="ignore"):
            bounds = batch.bounds[which]
            reach = (np.sqrt(2 * bounds) if self._rows.cosine else bounds) * self._frame.scale
            terms[REACH, : len(which)] = (reach + terms[ERROR, : len(which)]) * (1 + 1e-6)
        return words, terms, reach

    def _sweep(
        self, start: int, stop: int, words: np.ndarray, terms: np.ndarray, *pending: np.ndarray
    ) -> int:
        rows = self._choice, self._words, self._terms
        return sweep(*rows, start, stop, self._block, words, terms, self._coding.run, *pending)

    def _capacity(self, wanted: int) -> int:
        room = 256 + 4 * wanted if self._frame.basis is None else 2048 + 24 * wanted
        return min(room, self._terms.shape[1]) + self._block + 8

    def _attempt(self, batch: Batch, which: np.ndarray, guessing: bool) -> tuple[float, np.ndarray]:
        coding, frame, width = self._coding, self._frame, self._rows.width
        wanted, capacity = batch.wanted, self._capacity(batch.wanted)
        words, terms, reach = self._code_queries(batch, which)
        limits = np.full((2, len(which)), np.inf)
        limits[PROVEN] = reach
        pending = np.empty((terms.shape[1], 3, capacity), np.float32)
        counts = np.zeros((5, terms.shape[1]), np.int64)
        best = np.empty((len(which), 2, wanted), np.int64)
        arguments = (
            (
                self._rows.layout,
                self._numbers,
                self._terms,
                frame.scale,
                coding.slack,
                frame.basis is None,
            ),
            (batch.queries.layout, which, terms),
            batch.answers,
            (pending, counts, limits, best, capacity - self._block),
            (
                np.empty(width),
                np.empty(width),
                np.empty(capacity + 2, np.int64),
                new_list(capacity + wanted),
            ),
        )
        start, places = 0, self._terms.shape[1]
        for stop in _stages(places, coding.tile.rows):
            while start < stop:
                start = self._sweep(start, stop, words, terms, pending, counts[PENDING])
                rank = _likely_rank(wanted, start / places) if guessing else wanted
                tighten(*arguments, rank, start == places)
        hits, measured = counts[[HITS, MEASURED]].sum(axis=1).tolist()
        pairs = len(which) * places * self.sweep_cost(coding.tile, frame.width)
        cost = pairs + 1500 * len(which) + 10 * hits + (30 + 0.4 * width) * measured
        return cost, which[limits[GUESSED] < limits[PROVEN]]


def _stages(places: int, panel: int) -> list[int]:
    stops = [places]
    while stops[-1] > max(128, panel):
        stops.append(-(-stops[-1] // (4 * panel)) * panel)
    return stops[::-1]


def _likely_rank(wanted: int, share: float) -> int:
    """A rank that the `wanted` nearest of all rows are unlikely to fill in a `share` of them."""
    mean = wanted * share
    return min(wanted, int(mean + 3.3 * (mean * (1 - share)) ** 0.5 + 3))
