"""Find the points that are copies of one another."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.runtime.rows import block_size, map_rows
from onefit.runtime.simd import kernel
from onefit.runtime.threads import slices

# Points that `early_copies` compares at once, which bounds its memory.
HASHED_POINTS = 2**21
_ODD = np.uint64(0x9E3779B97F4A7C15)


def first_copies(points: Any) -> np.ndarray:
    """For each point, the number of the first point that is identical to it."""
    n_points = points.shape[0]
    if points.dtype == object:
        seen: dict[Any, int] = {}
        return np.array([seen.setdefault(one, at) for at, one in enumerate(points.tolist())])
    digests = map_rows(_sparse_digests if sp.issparse(points) else _digests, points, n_jobs=None)
    first = np.empty(n_points, np.intp)
    _first_equal(digests, np.full(1 << (3 * n_points // 2).bit_length(), -1, np.intp), first)
    # A digest only proposes. A point that differs from the one proposed stands alone.
    later = np.flatnonzero(first != np.arange(n_points))
    for piece in slices(len(later), block_size(points)):
        these = later[piece]
        alone = these[_differing(points, these, first[these])]
        first[alone] = alone
    return first


def early_copies(points: np.ndarray, count: int) -> np.ndarray:
    """The numbers of some points that include the first `count` copies of each."""
    early = np.empty(len(points), bool)
    for piece in slices(len(points), HASHED_POINTS):
        first = first_copies(points[piece])
        _mark_early(first, np.full(len(first), count), early[piece])
    return np.flatnonzero(early)


def _differing(points: Any, these: np.ndarray, those: np.ndarray) -> np.ndarray:
    if sp.issparse(points):
        return np.flatnonzero(np.diff((points[these] != points[those]).indptr))
    # `take` is quicker than indexing, but would first copy a whole table that is not in row order.
    fetch = partial(points.take, axis=0) if points.flags.c_contiguous else points.__getitem__
    unequal = _words(fetch(these)) != _words(fetch(those))
    return np.flatnonzero(unequal) // unequal.shape[1]


def _words(block: np.ndarray) -> np.ndarray:
    """The bytes of each row as 64-bit words."""
    raw = np.ascontiguousarray(block).reshape(len(block), -1).view(np.uint8)
    if raw.shape[1] % 8:
        padded = np.zeros((len(raw), raw.shape[1] // 8 * 8 + 8), np.uint8)
        padded[:, : raw.shape[1]] = raw
        raw = padded
    return np.require(raw, requirements="A").view(np.uint64)


def _digests(block: np.ndarray) -> np.ndarray:
    words = _words(block)
    return _mix(words.ravel(), np.arange(len(words) + 1) * words.shape[1])


def _sparse_digests(block: Any) -> np.ndarray:
    words = np.stack([block.indices, block.data], axis=1, dtype=np.float64).view(np.uint64)
    return _mix(words.ravel(), 2 * block.indptr.astype(np.intp))


def _mix(words: np.ndarray, starts: np.ndarray) -> np.ndarray:
    words.flags.writeable = False  # One compiled version then serves read-only input too.
    digests = np.empty(len(starts) - 1, np.uint64)
    _mix_rows(words, starts, digests)
    return digests


@kernel
def _mix_rows(words: np.ndarray, starts: np.ndarray, digests: np.ndarray) -> None:
    """Scramble each word with its place and add them up, which vectorises where a chain cannot."""
    for row in range(len(digests)):
        first, digest = np.uint64(starts[row]), np.uint64(0)
        for at in range(np.uint64(starts[row + 1]) - first):
            word = words[first + at] + at * _ODD
            for _ in range(2):
                word = (word ^ (word >> np.uint64(32))) * _ODD
            digest += word ^ (word >> np.uint64(32))
        digests[row] = digest


@kernel
def _first_equal(digests: np.ndarray, table: np.ndarray, first: np.ndarray) -> None:
    """Find each digest's first place, through a hash table that is at most two thirds full."""
    last = len(table) - 1
    for row in range(len(digests)):
        slot = np.int64(digests[row]) & last
        while table[slot] >= 0 and digests[table[slot]] != digests[row]:
            slot = (slot + 1) & last
        if table[slot] < 0:
            table[slot] = row
        first[row] = table[slot]


@kernel
def _mark_early(first: np.ndarray, left: np.ndarray, early: np.ndarray) -> None:
    for row in range(len(first)):
        early[row] = left[first[row]] > 0
        left[first[row]] -= 1
