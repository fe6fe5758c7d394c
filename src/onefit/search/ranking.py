"""Putting neighbours in order of (distance, index): heaps and merges."""

import numpy as np

from onefit.runtime.simd import kernel, lowest_bit
from onefit.search.lists import at_most, sort_lists
from onefit.search.sorting import comes_before

# Distances and indices, each with one row for each query.
Nearest = tuple[np.ndarray, np.ndarray]

NOBODY = np.iinfo(np.intp).max


def empty_heaps(n_queries: int, k: int) -> Nearest:
    """For each query, a heap of its k nearest so far, with the farthest of them first."""
    return np.full((n_queries, k), np.inf), np.full((n_queries, k), NOBODY)


@kernel
def offer(distances: np.ndarray, indices: np.ndarray, distance: float, index: int) -> None:
    """Put a neighbour into one query's heap, if it comes before the farthest there."""
    if not comes_before(distance, index, distances[0], indices[0]):
        return
    at, size = 0, len(distances)
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = child + 1 if child + 1 < size else child
        child += comes_before(distances[child], indices[child], distances[other], indices[other])
        if not comes_before(distance, index, distances[child], indices[child]):
            break
        distances[at], indices[at] = distances[child], indices[child]
        at = child
    distances[at], indices[at] = distance, index


@kernel
def offer_block(block: np.ndarray, first: int, distances: np.ndarray, indices: np.ndarray) -> None:
    """Offer each row of `block` to its heap. Its columns are the points from `first` on."""
    for i in range(block.shape[0]):
        row, limit = block[i], distances[i, 0]
        for start in range(0, len(row), 32):
            hits = at_most(row, start, limit)
            while hits:
                j = start + lowest_bit(hits)
                hits &= hits - 1
                if row[j] <= limit:
                    offer(distances[i], indices[i], row[j], first + j)
                    limit = distances[i, 0]


def sort_nearest(distances: np.ndarray, indices: np.ndarray, n_jobs: int | None) -> Nearest:
    """Sort each query's neighbours, in place."""
    starts = np.arange(len(distances) + 1) * distances.shape[1]
    sort_lists((starts, distances.reshape(-1), indices.reshape(-1)), n_jobs)
    return distances, indices


def merge_nearest(earlier: Nearest, later: Nearest, k: int) -> Nearest:
    """The k nearest of two sorted results, where `later` has the higher indices."""
    distances, indices = (np.hstack(pair) for pair in zip(earlier, later, strict=True))
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(indices, order, 1)


def nearest_others(found: Nearest, first: int = 0) -> Nearest:
    """The k nearest other rows, from the k + 1 nearest of the training rows from `first` on."""
    distances, indices = found
    other = indices != np.arange(first, first + len(indices))[:, None]
    other[other.all(axis=1), -1] = False  # A row may come after k + 1 copies of itself.
    return distances[other].reshape(len(other), -1), indices[other].reshape(len(other), -1)


def stack_nearest(results: list[Nearest]) -> Nearest:
    """One result from those of consecutive blocks of queries."""
    distances, indices = zip(*results, strict=True)
    return np.vstack(distances), np.vstack(indices)
