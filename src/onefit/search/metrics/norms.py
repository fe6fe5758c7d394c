"""The Minkowski norm of one pair's differences, for any finite p."""

import numpy as np

from onefit.runtime.exponential import decay, logarithm
from onefit.runtime.simd import kernel

# A sum of powers under this may have lost terms to underflow.
TINY = 1e-290
# From this many columns, powers are quicker taken side by side.
_LONG = 16


def pair_cost(n_columns: int, p: float) -> int:
    """What one distance costs a `Scan`. A general power takes as long as forty sums."""
    return (n_columns + 8) * (1 if p in (1, np.inf) else 40)


@kernel
def norm(gaps: np.ndarray, p: float) -> float:
    """The p-norm of non-negative `gaps`, which it may overwrite."""
    if p > 1 and len(gaps) >= _LONG and p != 1.5 and p != 3 and p != 4:
        return _norm_by_logarithms(gaps, p)
    total = _sum_powers(gaps, p, 1.0)
    if TINY < total < np.inf:
        return total ** (1 / p)
    largest = _largest(gaps)
    if not 0 < largest < np.inf:
        return largest
    return largest * _sum_powers(gaps, p, largest) ** (1 / p)


@kernel
def _norm_by_logarithms(gaps: np.ndarray, p: float) -> float:
    largest, total = _largest(gaps), 0.0
    if not 0 < largest < np.inf:
        return largest
    for at in range(len(gaps)):
        gaps[at] = decay(p * logarithm(gaps[at] / largest))
    for at in range(len(gaps)):
        total += gaps[at]
    return largest * total ** (1 / p)


@kernel
def _largest(gaps: np.ndarray) -> float:
    largest = 0.0
    for at in range(len(gaps)):
        largest = max(largest, gaps[at])
    return largest


@kernel
def _sum_powers(gaps: np.ndarray, p: float, unit: float) -> float:
    total = 0.0
    for at in range(len(gaps)):
        gap = gaps[at] if unit == 1 else gaps[at] / unit
        # Products and a square root cost a small part of a general power.
        if p == 3 or p == 4:
            total += gap * gap * (gap if p == 3 else gap * gap)
        elif p == 0.5 or p == 1.5:
            total += np.sqrt(gap) * (gap if p == 1.5 else 1.0)
        else:
            total += gap**p
    return total
