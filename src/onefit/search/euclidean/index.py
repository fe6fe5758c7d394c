"""Exact Euclidean and cosine neighbours of dense rows."""

from typing import Any

import numpy as np

from onefit.runtime.errors import InputError
from onefit.runtime.threads import slices
from onefit.search.euclidean.batch import Batch
from onefit.search.euclidean.dispatch import Dispatcher
from onefit.search.euclidean.stored import Stored
from onefit.search.lists import Within, join_parts
from onefit.search.ranking import Nearest

# Each query takes some 60 bytes while its batch is searched.
BATCH_QUERIES = 2**20


class EuclideanIndex:
    """Searches `X`, a finite 2-d array or memory map of any numeric type and layout.

    `X` is never modified, and must not change while the index is in use. Whatever speeds up the
    search is built once the queries justify it, and kept. Many threads may query at once.
    """

    def __init__(self, X: np.ndarray, *, cosine: bool = False, n_jobs: int | None = None) -> None:
        self.X, self.cosine = X, cosine
        self._dispatcher = Dispatcher(Stored(X, cosine), n_jobs)

    def nearest(self, Q: np.ndarray | None, k: int) -> Nearest:
        """The distances and numbers (m, k) of the nearest rows, ordered by (distance, number).

        With `Q=None` each row of `X` is a query, and is left out of its own list.
        """
        queries, available = self.X if Q is None else Q, len(self.X) - (Q is None)
        if not 1 <= k <= available:
            raise InputError(f"Cannot find {k} neighbours among {available} rows.")
        self._check_width(queries)
        distances, indices = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        for part in slices(len(queries), BATCH_QUERIES):
            count = part.stop - part.start
            asked = Stored(queries if count == len(queries) else queries[part], self.cosine)
            own = np.arange(part.start, part.stop) if Q is None else np.full(count, -1)
            answers = distances[part], indices[part]
            self._dispatcher.search(Batch(asked, own, np.full(count, np.inf), *answers))
        return distances, indices

    def within(self, Q: np.ndarray, radius: Any) -> Within:
        """(starts, distances, numbers) of the rows at most `radius` away, in the same order.

        `radius` is a number, or one for each query.
        """
        self._check_width(Q)
        bounds = np.full(len(Q), radius, np.float64)
        if not (bounds >= 0).all():
            raise InputError("A radius must be a number that is not negative.")
        if not (len(Q) and len(self.X)):
            return join_parts([], len(Q))
        return self._dispatcher.collect(Stored(Q, self.cosine), bounds)

    def _check_width(self, Q: np.ndarray) -> None:
        if Q.shape[1] != self.X.shape[1]:
            raise InputError(f"The queries have {Q.shape[1]} columns, not {self.X.shape[1]}.")
