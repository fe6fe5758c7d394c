"""Search by computing every distance. It needs no preparation, so it suits small jobs."""

import numpy as np

from onefit.runtime.simd import kernel
from onefit.search.euclidean.batch import Batch, write_answer
from onefit.search.euclidean.stored import Stored
from onefit.search.euclidean.table import distances_between
from onefit.search.euclidean.tiles import float_tile
from onefit.search.lists import Within, pick_within
from onefit.search.sorting import cut_off, key_of, new_list, sort_list


class Direct:
    """Searches the rows `numbers` of `rows`."""

    def __init__(self, rows: Stored, numbers: np.ndarray) -> None:
        self._rows, self._numbers = rows, numbers

    @staticmethod
    def cost(n_rows: int, width: int, n_queries: int, wanted: int) -> float:
        """Nanoseconds for each of `n_queries`."""
        reading = (5 + 0.15 * width) / min(n_queries, 32)
        pair = (2.5 + 0.1 * width) * (0.6 if float_tile().lanes == 16 else 1)
        return n_rows * (pair + reading) + 20 * wanted

    def arrange(self, batch: Batch) -> np.ndarray:
        return np.arange(batch.queries.n_rows)

    def most_queries(self, wanted: int) -> int:
        return max(1, min(1 << 21, max(1 << 17, 32 * len(self._numbers))) // len(self._numbers))

    def search(self, batch: Batch, which: np.ndarray) -> float:
        """Answer the queries `which`, and return an estimate of the nanoseconds taken."""
        table = distances_between(batch.queries, which, self._rows, self._numbers)
        found = new_list(len(self._numbers))
        _select(table, which, self._numbers, batch.wanted, found, batch.answers)
        return len(which) * self.cost(
            len(self._numbers), self._rows.width, len(which), batch.wanted
        )

    def collect(self, batch: Batch, which: np.ndarray) -> Within:
        table = distances_between(batch.queries, which, self._rows, self._numbers)
        return pick_within(table, batch.bounds[which], self._numbers)


@kernel
def _select(
    table: np.ndarray,
    which: np.ndarray,
    numbers: np.ndarray,
    wanted: int,
    found: np.ndarray,
    answers: tuple,
) -> None:
    for i in range(len(which)):
        line = table[i]
        limit = min(answers[1][which[i]], cut_off(line, len(line), wanted))
        count = 0
        for j in range(len(line)):
            found[0, count], found[1, count] = key_of(line[j]), numbers[j]
            count += line[j] <= limit
        sort_list(found, count)
        write_answer(found, count, which[i], answers)
