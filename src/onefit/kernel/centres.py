"""Nystrom centres: which rows they are, and the features that they give."""

import operator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import lapack, solve_triangular

from onefit.algebra.products import mirror_lower
from onefit.kernel.expansion import Expansion
from onefit.kernel.kernels import STRIP, Kernel
from onefit.kernel.measures import Against
from onefit.kernel.path import not_positive_definite, targets_of
from onefit.runtime.rows import Block, Rows, map_rows, pick, sample_numbers

# Rows that compete for each place as a centre.
POOL = 6
# What a centre adds to the span of the others, as a share of the kernel's size: below the first it
# is rounding, and above the second its digits survive being squared in a Gram matrix.
_REDUNDANT, _DISTINCT = 1e-11, 1e-4


def draw_centres(rows: Rows, size: int, rough: Expansion, n_classes: int) -> np.ndarray:
    """The numbers of `size` rows, drawn with a leaning to those that a rough model gets wrong."""
    pool = sample_numbers(rows.n_rows, POOL * size, seed=1)

    def misses(block: Block) -> list[np.ndarray]:
        block = block[pool[np.searchsorted(pool, block.numbers) % len(pool)] == block.numbers]
        if not len(block):
            return []
        squares = np.square(rough(block.X) - targets_of(block, n_classes)).sum(axis=1)
        return [squares if block.weight is None else squares * block.weight]

    errors = np.concatenate(rows.reduce(misses, operator.add))
    chances = errors + (0.05 * errors.mean() or 1.0)
    waits = np.random.default_rng(0).exponential(size=len(pool)) / chances
    return np.sort(pool[np.argsort(waits)[:size]])


@dataclass
class Features:
    """The kernel against the centres, times L^-T if there is a `factor` L of their own kernel."""

    kernel: Kernel
    points: Any
    gamma: Any
    factor: np.ndarray | None

    def __call__(self, X: Any) -> np.ndarray:
        between = partial(self.kernel.between, against=self._against, gamma=self.gamma)
        n_jobs = None if self.kernel.measure.threaded else 1
        values = map_rows(between, X, block_rows=STRIP, n_jobs=n_jobs)
        if self.factor is None:
            return values
        return solve_triangular(self.factor, values.T, lower=True, check_finite=False).T

    def dual(self, coef: np.ndarray) -> np.ndarray:
        """Coefficients of the features, as coefficients of the centres."""
        if self.factor is None:
            return coef
        return solve_triangular(self.factor, coef, lower=True, trans="T", check_finite=False)

    @cached_property
    def _against(self) -> Against:
        return self.kernel.measure.against(self.points)


def span(kernel: Kernel, X: Any, points: Any, gamma: Any) -> tuple[np.ndarray, Features, Any]:
    """The centres that add to the span, their features, and the matrix of the penalty.

    Whitening each row's features doubles the work, so it is done only where the centres are nearly
    dependent. The penalty's matrix is then the identity, and is given as None.
    """
    matrix = kernel.square(X, points, gamma)
    mirror_lower(matrix.T)
    size = abs(matrix.diagonal()).max()
    if not matrix.any():  # A linear kernel of equal rows. Any one feature is zero, as it should be.
        return np.arange(1), Features(kernel, pick(points, slice(1)), gamma, None), None
    factor, pivots, rank, _ = lapack.dpstrf(matrix.T, tol=_REDUNDANT * size, lower=True)
    order, rest = pivots - 1, factor[rank:, :rank]
    unexplained = matrix.diagonal()[order[rank:]] - np.einsum("ij,ij->i", rest, rest)
    if not rank or (unexplained < -1e-4 * size).any():
        raise not_positive_definite()
    distinct = np.count_nonzero(factor.diagonal()[:rank] ** 2 > _DISTINCT * size)
    if distinct < 0.98 * rank or distinct < 0.5 * len(matrix):
        used, lower = order[:rank], np.asfortranarray(factor[:rank, :rank])
        return used, Features(kernel, pick(points, used), gamma, lower), None
    del factor, rest
    used = np.sort(order[:distinct])
    penalty = matrix if distinct == len(matrix) else matrix[np.ix_(used, used)]
    return used, Features(kernel, pick(points, used), gamma, None), penalty
