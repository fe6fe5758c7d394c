"""A batch of queries, and how kernels write their answers."""

import math
from typing import NamedTuple

import numpy as np

from onefit.runtime.simd import kernel, prefetch
from onefit.search.euclidean.stored import Stored
from onefit.search.ranking import NOBODY
from onefit.search.sorting import distance_of


class Batch(NamedTuple):
    """Queries, and the arrays that their answers go in.

    Where all rows within the bounds are wanted, those arrays are empty, and k only guides a plan.
    """

    queries: Stored
    own: np.ndarray  # (m,): the row that each query must leave out, or -1.
    bounds: np.ndarray  # (m,): no row farther than this is wanted.
    distances: np.ndarray  # (m, k)
    indices: np.ndarray  # (m, k), ending in NOBODY where too few rows are within the bound.

    @property
    def wanted(self) -> int:
        """How many rows to find, so that k remain without the query's own."""
        return self.indices.shape[1] + int(self.own[0] >= 0)

    @property
    def copies(self) -> int:
        """How many copies of one row an answer can need."""
        return self.wanted if len(self.indices) else NOBODY

    @property
    def answers(self) -> tuple[np.ndarray, ...]:
        return self[1:]


@kernel
def prefetch_answer(query: int, answers: tuple) -> None:
    own, bounds, distances, indices = answers
    prefetch(own, query)
    prefetch(bounds, query)
    k = indices.shape[1]
    for place in (query * k, query * k + k // 2, query * k + k - 1):
        prefetch(distances, place)
        prefetch(indices, place)


@kernel
def write_answer(found: np.ndarray, count: int, query: int, answers: tuple) -> None:
    """Write a sorted list as the answer to a query, without the query's own row."""
    own, _, distances, indices = answers
    source = 0
    for place in range(indices.shape[1]):
        source += source < count and found[1, source] == own[query]
        filled = source < count
        distances[query, place] = distance_of(found[0, source]) if filled else math.inf
        indices[query, place] = found[1, source] if filled else NOBODY
        source += 1
