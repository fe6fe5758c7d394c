"""The Minkowski norm of one pair's differences, for any finite p."""

import numpy as np

from onefit.runtime.simd import kernel

# A sum of powers under this may have lost terms to underflow.
TINY = 1e-290


def pair_cost(n_columns: int, p: float) -> int:
    """What one distance costs a `Scan`. A general power takes as long as forty sums."""
    return (n_columns + 8) * (1 if p in (1, np.inf) else 40)


@kernel
def norm(gaps: np.ndarray, p: float) -> float:
    """The p-norm of non-negative `gaps`."""
    total = _sum_powers(gaps, p, 1.0)
    if TINY < total < np.inf:
        return total ** (1 / p)
    largest = 0.0
    for at in range(len(gaps)):
        largest = max(largest, gaps[at])
    if not 0 < largest < np.inf:
        return largest
    return largest * _sum_powers(gaps, p, largest) ** (1 / p)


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
