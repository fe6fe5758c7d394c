"""The lasso from covariances: minimise |y - X w|^2 / 2 + penalty |w|_1, to a given duality gap.

Coordinate descent finds the columns and signs. It crawls where columns are correlated, so now and
then one linear solve jumps to the best coefficients with those signs.
"""

from collections import deque
from typing import Any

import numpy as np

from onefit.algebra.centred import entries_of
from onefit.algebra.cholesky import equilibrated, factorize, solve_factored
from onefit.algebra.products import submatrix
from onefit.linear.covariances import Covariances, LazyCovariances, StoredCovariances
from onefit.linear.lasso_loops import descend, descend_sparse, duality_gap

# Sums of squares are known to about this share of y'y.
_ROUNDING = 1e-13
# Up to this many unused columns, descending on them all is quicker than choosing among them.
_FEW_COLUMNS = 256
# Epochs between two looks at the gap.
_STRIDE = 10


class LassoSolver:
    """Solves for one output. Each solution is the start for the next penalty."""

    def __init__(
        self, covariances: Covariances, output: int, *, positive: bool, tol: float, max_iter: int
    ) -> None:
        self._covariances, self._positive = covariances, bool(positive)
        self._tol, self._max_iter = float(tol), max_iter
        self._xy = np.ascontiguousarray(covariances.xy[:, output])
        self._yy = max(float(covariances.yy[output]), 0.0)
        self._noise = _ROUNDING * np.sqrt(covariances.squares * self._yy)
        self._pull = self._xy.copy()  # X'(y - X w)
        self.coefficients = np.zeros(len(self._xy))
        self.gap, self.epochs, self.converged = 0.0, 0, True
        self._path: deque[tuple[float, np.ndarray]] = deque(maxlen=2)

    def solve(self, penalty: float, *, polish: bool = False) -> np.ndarray:
        """With `polish`, the last step is a linear solve, which is exact if the signs are right."""
        if len(self._path) == 2:
            self._extrapolate(penalty)
        self._converge(penalty, polish)
        self._path.append((penalty, self.coefficients.copy()))
        return self._path[-1][1]

    def _extrapolate(self, penalty: float) -> None:
        """The solution is linear in the penalty for as long as the same columns are in use."""
        (earlier, before), (last, latest) = self._path
        reach = (penalty - last) / (last - earlier) if last != earlier else 0
        if 0 < reach <= 1.01:
            values = latest + reach * (latest - before)
            self.coefficients[:] = values * (values * latest > 0)
            self._update_pull()

    def _update_pull(self) -> None:
        active = np.flatnonzero(self.coefficients)
        self._pull[:] = self._xy - self._covariances.times(active, self.coefficients[active])

    def _converge(self, penalty: float, polish: bool) -> None:
        self.epochs, stored = 0, self._covariances
        everything = self._xy, self._noise, self._pull, self.coefficients
        few = len(self._xy) <= _FEW_COLUMNS + int(np.count_nonzero(self.coefficients))
        if isinstance(stored, StoredCovariances) and few:
            self._minimise(stored.xx, *everything, penalty, polish)
            return
        while True:
            chosen = self._working_set(penalty)
            sparse = isinstance(stored, LazyCovariances) and stored.rows.sparse
            if sparse and len(chosen) > _FEW_COLUMNS:
                self._descend_on_columns(stored, chosen, penalty)
            else:
                xy, noise, pull, values = (vector[chosen] for vector in everything)
                gram = stored.entries(chosen, chosen)
                self._minimise(gram, xy, noise, pull, values, penalty, polish)
                self.coefficients[chosen] = values
            self._update_pull()
            self._measure(*everything, penalty)
            if self.converged or self.epochs >= self._max_iter:
                return

    def _working_set(self, penalty: float) -> np.ndarray:
        """The columns in use, and those that are keenest to join them."""
        active = self.coefficients != 0
        pull = self._pull if self._positive else np.abs(self._pull)
        keen = np.flatnonzero((pull > 0.9 * penalty) & ~active)
        room = max(64, int(active.sum()))
        if len(keen) > room:
            keen = keen[np.argpartition(-pull[keen], room)[:room]]
        active[keen] = True
        return np.flatnonzero(active)

    def _descend_on_columns(self, stored: Any, chosen: np.ndarray, penalty: float) -> None:
        """Many sparse columns have far fewer entries than their Gram matrix."""
        rows, values = stored.rows, self.coefficients
        epochs = max(1, min(_STRIDE, self._max_iter - self.epochs))
        columns = *entries_of(rows.by_column), rows.weight, rows.shift, stored.squares, self._xy
        descend_sparse(*columns, chosen, rows.X @ values, values, penalty, self._positive, epochs)
        self.epochs += epochs

    def _minimise(
        self,
        gram: np.ndarray,
        xy: np.ndarray,
        noise: np.ndarray,
        pull: np.ndarray,
        values: np.ndarray,
        penalty: float,
        polish: bool,
    ) -> None:
        while True:
            # Descend for about as long as a linear solve takes.
            spell = 20 + int(np.count_nonzero(values)) // 8
            for _ in range(0, max(1, min(spell, self._max_iter - self.epochs)), _STRIDE):
                epochs = max(1, min(_STRIDE, self._max_iter - self.epochs))
                descend(gram, pull, values, penalty, self._positive, epochs)
                self.epochs += epochs
                self._measure(xy, noise, pull, values, penalty)
                if self.converged:
                    break
            if polish or not self.converged:
                _jump(gram, xy, values, penalty)
                pull[:] = xy - gram @ values
                self._measure(xy, noise, pull, values, penalty)
            if self.converged or self.epochs >= self._max_iter:
                return

    def _measure(
        self,
        xy: np.ndarray,
        noise: np.ndarray,
        pull: np.ndarray,
        values: np.ndarray,
        penalty: float,
    ) -> None:
        objective, self.gap = duality_gap(
            xy, noise, pull, values, penalty, self._yy, self._positive
        )
        self.converged = self.gap <= self._tol * objective + _ROUNDING * self._yy


def _jump(gram: np.ndarray, xy: np.ndarray, values: np.ndarray, penalty: float) -> None:
    """Move towards the best coefficients with the present signs, dropping any that reach zero."""
    active = np.flatnonzero(values)
    if not len(active):
        return
    square = submatrix(gram, active, active)
    scale = np.sqrt(square.diagonal())
    square = equilibrated(square, scale)
    unit = values[active] * scale
    slope = (xy[active] - penalty * np.sign(unit)) / scale - square @ unit
    square.flat[:: len(unit) + 1] += 1e-11  # Dependent columns then slide until one drops out.
    if not factorize(square):
        return
    step = solve_factored(square, slope)
    inverse_columns: list[np.ndarray] = []
    for _ in range(len(unit)):
        crossing = np.flatnonzero(unit * (unit + step) < 0)
        if not len(crossing):
            unit += step
            break
        shares = -unit[crossing] / step[crossing]
        dropped = crossing[shares.argmin()]
        unit += shares.min() * step
        step *= 1 - shares.min()
        # Holding that coefficient at zero changes the inverse by a term of rank one.
        column = solve_factored(square, np.arange(len(unit)) == dropped)
        for earlier in inverse_columns:
            column -= earlier * earlier[dropped]
        if column[dropped] <= 0:
            break
        inverse_columns.append(column / np.sqrt(column[dropped]))
        step -= column * (step[dropped] / column[dropped])
        unit[dropped] = 0
        step[unit == 0] = 0
    values[active] = unit / scale
