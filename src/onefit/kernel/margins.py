"""The largest margin for each pair of classes, with or without the whole kernel matrix.

Where that is too large, or steps on it have long gone on, a pair is solved a working set at a time:
the rows that are furthest from their optimum, and those that were still moving in the last set.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from onefit.algebra.products import submatrix
from onefit.kernel.smo import Duals, optimise
from onefit.runtime.threads import parallel_for, parallel_map, slices

# Given the numbers of some rows, what gives the kernel of any other rows against those.
Source = Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]

WORKING_ROWS = 1024
# Steps times rows in one call of the compiled loop: a tenth of a second, so Ctrl-C is prompt.
_SPELL = 2**26
_BLOCK_PAIRS = 2**17


@dataclass(frozen=True)
class Margins:
    """In libsvm's layout: `coef` is (classes - 1, rows), and the rest have an entry a pair."""

    coef: np.ndarray
    intercept: np.ndarray
    steps: np.ndarray


def find_margins(
    kernel: np.ndarray | Source,
    counts: np.ndarray,
    bounds: np.ndarray,
    *,
    tol: float,
    max_iter: int,
    n_jobs: int | None = None,
) -> Margins:
    """For rows held by class, `counts` of each, whose coefficients are at most `bounds`."""
    duals = Duals.at_zero(counts, bounds)
    pairs = np.ascontiguousarray(np.argwhere(~np.tri(len(counts), dtype=bool)))
    sizes, most = counts[pairs].sum(axis=1), max_iter if max_iter >= 0 else 2**62
    steps, solved = np.zeros(len(pairs), np.int64), np.zeros(len(pairs), bool)

    source = partial(_from_matrix, kernel) if isinstance(kernel, np.ndarray) else kernel
    allowed = np.minimum(np.minimum(500 + 2 * sizes, _SPELL // sizes), most)

    def begin(some: np.ndarray | slice) -> None:
        if isinstance(kernel, np.ndarray):
            matrix, starts = kernel, duals.edges
        else:
            matrix, starts = _of_classes(source, duals.edges, np.unique(pairs[some]), n_jobs)
        steps[some], solved[some] = optimise(matrix, starts, duals, pairs[some], tol, allowed[some])

    if isinstance(kernel, np.ndarray):
        parallel_for(begin, slices(len(pairs), 2**21 // int(sizes.max()) ** 2), n_jobs)
    else:
        parallel_for(begin, _small_batches(duals.edges, pairs), n_jobs)
    for pair in np.flatnonzero(~solved).tolist():
        problem = _Pair(duals, *pairs[pair])
        more, solved[pair] = problem.solve(source, tol, most - steps[pair], n_jobs)
        steps[pair] += more
    if not solved.all():
        message = f"The solver stopped early, at max_iter={max_iter}. Raise it, or lower C."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Margins(duals.coef, duals.intercepts(pairs), steps)


def _small_batches(edges: np.ndarray, pairs: np.ndarray) -> list[np.ndarray]:
    """Those of the pairs whose classes are small, in batches that have few rows between them."""
    small = np.flatnonzero((np.diff(edges)[pairs] <= WORKING_ROWS).all(axis=1))
    # Classes that start in one stretch of rows go together, and a batch is a pair of stretches.
    earlier, later = edges[pairs[small]].T // (WORKING_ROWS // 2)
    batch = earlier * edges[-1] + later
    order = np.argsort(batch, kind="stable")
    return np.split(small[order], np.flatnonzero(np.diff(batch[order])) + 1) if len(small) else []


def _of_classes(
    source: Source, edges: np.ndarray, classes: np.ndarray, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel matrix of some classes' rows, and where each class starts in it."""
    rows = np.concatenate([np.arange(edges[one], edges[one + 1]) for one in classes])
    return _square(source, rows, n_jobs), np.searchsorted(rows, edges)


class _Pair:
    """The problem of classes a and b, on their rows alone."""

    def __init__(self, duals: Duals, a: int, b: int) -> None:
        earlier, later = (np.arange(*duals.edges[one : one + 2]) for one in (a, b))
        self._duals, self._n_earlier = duals, len(earlier)
        self._rows = np.concatenate([earlier, later])
        self._at = np.repeat([b - 1, a], [len(earlier), len(later)]), self._rows
        self._bounds = duals.bounds[self._rows]
        self._high = np.where(np.arange(len(self._rows)) < len(earlier), self._bounds, 0)
        self._low = self._high - self._bounds
        self._coef, self._gradient = duals.coef[self._at], duals.gradient[self._at]

    def solve(self, source: Source, tol: float, most: int, n_jobs: int | None) -> tuple[int, bool]:
        """The steps taken, and whether they were enough."""
        steps, moved = 0, np.empty(0, np.intp)
        while True:
            rising = np.where(self._coef < self._high, self._gradient, -np.inf)
            falling = np.where(self._coef > self._low, self._gradient, np.inf)
            gap = rising.max() - falling.min()
            if not gap >= tol or steps >= most:
                break
            chosen = self._working_set(rising, falling, moved)
            aim = max(tol, 0.1 * gap) if len(chosen) < len(rising) else tol
            taken, moved = self._improve(source, chosen, aim, most - steps, n_jobs)
            steps += taken
            if not taken:  # float64 can come no nearer.
                break
        self._duals.coef[self._at], self._duals.gradient[self._at] = self._coef, self._gradient
        return steps, not gap >= tol or steps < most

    def _working_set(
        self, rising: np.ndarray, falling: np.ndarray, moved: np.ndarray
    ) -> np.ndarray:
        wanted = (rising > falling.min()) | (falling < rising.max())
        size = min(max(WORKING_ROWS, len(wanted) // 6), 3 * WORKING_ROWS)
        if np.count_nonzero(wanted) > size:
            # Without the rows that last moved, two sets can undo each other's work for long.
            free = moved[rising[moved] == falling[moved]][: size // 2]
            wanted[:] = False
            wanted[free] = True
            each = (size - len(free)) // 2
            for reluctance in (-rising, falling):
                keenest = np.argpartition(np.where(wanted, np.inf, reluctance), each)[:each]
                wanted[keenest] = True
        return np.flatnonzero(wanted)

    def _improve(
        self, source: Source, chosen: np.ndarray, tol: float, most: int, n_jobs: int | None
    ) -> tuple[int, np.ndarray]:
        """Optimise the rows `chosen`. Returns the steps taken, and the rows that moved."""
        rows, before = self._rows[chosen], self._coef[chosen]
        edges = np.array([0, np.searchsorted(chosen, self._n_earlier), len(chosen)])
        part = Duals(edges, self._bounds[chosen], before[None].copy(), self._gradient[None, chosen])
        matrix, allowed = _square(source, rows, n_jobs), [min(most, _SPELL // 4 // len(chosen))]
        steps = optimise(matrix, edges, part, np.array([[0, 1]]), tol, np.array(allowed))[0][0]
        change = part.coef[0] - before
        moved = np.flatnonzero(change)
        others = np.delete(np.arange(len(self._rows)), chosen)
        if len(moved) and len(others):
            against, change = source(rows[moved]), change[moved]
            pulls = _blocks(
                lambda some: against(some) @ change, self._rows[others], len(moved), n_jobs
            )
            self._gradient[others] -= np.concatenate(list(pulls))
        self._coef[chosen], self._gradient[chosen] = part.coef[0], part.gradient[0]
        return int(steps), chosen[moved]


def _square(source: Source, rows: np.ndarray, n_jobs: int | None) -> np.ndarray:
    matrix = np.empty((len(rows), len(rows)))
    return np.concatenate(list(_blocks(source(rows), rows, len(rows), n_jobs)), out=matrix)


def _blocks(
    function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, width: int, n_jobs: int | None
) -> Iterator[np.ndarray]:
    """`function` of a few rows at a time, so that their kernel values stay in cache."""
    pieces = slices(len(rows), _BLOCK_PAIRS // max(width, 32))
    return parallel_map(function, (rows[piece] for piece in pieces), n_jobs)


def _from_matrix(matrix: np.ndarray, columns: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    return lambda rows: submatrix(matrix, columns, rows).T
