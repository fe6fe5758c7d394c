"""Least squares by stochastic gradient descent, for data too large to factor."""

import operator
import warnings
from itertools import pairwise
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from onefit.linear.base import (
    LinearRegressor,
    regression_rows,
    require_flags,
    require_number,
    require_one_of,
    require_stopping,
)
from onefit.linear.descent import Descent, Spreads, shuffled
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.runtime.scores import Regressor
from onefit.runtime.threads import slices

# An epoch's model is the mean of the iterates at up to this many points.
_SNAPSHOTS = 32
# What the step is divided by after an epoch that gains too little.
_SLOWING = 3
# Past this many times the natural step, an implicit step hardly grows.
_BOLDEST = 10


class SGDRegressor(LinearRegressor, Regressor, BaseEstimator):
    """Minimise the weighted mean of (y - X w - b)^2 / 2, plus alpha |w|^2 / 2, a row at a time.

    Columns are standardised inside, so their units do not matter. `fit` returns the best of its
    epochs, which is never worse than a constant.

    Parameters
    ----------
    alpha : the penalty. `penalty=None` also turns it off.
    eta0 : the first step size, on standardised columns, or "auto".
    learning_rate : "adaptive" shrinks the step when an epoch gains too little, and grows it while
        gains are steady. In `partial_fit` with `eta0="auto"`, it shrinks as rows accumulate.
        "constant" never changes it.
    tol, n_iter_no_change, max_iter : stop after that many epochs in a row that gain less than `tol`
        of the objective, or after `max_iter` in all. With `tol=None`, run them all.
    shuffle, random_state : the order of rows. None is a fixed seed.

    Attributes
    ----------
    coef_, intercept_ : of shapes (columns,) and (1,).
    loss_curve_ : the objective after each epoch, or on each batch after `partial_fit` has seen it.
    eta_, n_iter_ : the last step size, and the epochs run.
    """

    eta_: float

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0,
        fit_intercept: bool = True,
        eta0: float | str = "auto",
        learning_rate: str = "adaptive",
        tol: float | None = 1e-3,
        n_iter_no_change: int = 3,
        max_iter: int = 1000,
        shuffle: bool = True,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.eta0 = eta0
        self.learning_rate = learning_rate
        self.tol = tol
        self.n_iter_no_change = n_iter_no_change
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        rows, descent = self._begin(X, y, sample_weight, reset=True)
        parameters = np.append(np.zeros(rows.n_columns), self._spreads.y_mean * self.fit_intercept)
        best, lowest = parameters.copy(), descent.objective(parameters)
        # A perfect fit gains a steady share in each epoch for ever, so gains have a floor.
        floor, idle = 1e-3 * lowest, 0
        losses: list[float] = []
        while len(losses) < self.max_iter and (self.tol is None or idle < self.n_iter_no_change):
            averaged = self._epoch(rows, descent, parameters)
            losses.append(descent.objective(averaged))
            idle = 0 if losses[-1] < lowest - (self.tol or 0) * (lowest + floor) else idle + 1
            if losses[-1] < lowest:
                best, lowest = averaged, losses[-1]
            if idle and self.learning_rate == "adaptive":
                self.eta_ /= _SLOWING
                parameters = best.copy()
            elif self.learning_rate == "adaptive" and _is_crawling(losses):
                self.eta_ = max(
                    self.eta_, min(self.eta_ * _SLOWING, _BOLDEST * descent.natural_step)
                )
        if self.tol is not None and not idle:
            message = f"The loss was still falling after max_iter={self.max_iter} epochs."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self._adopt(descent, best, losses)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these rows, from the present model."""
        first = not hasattr(self, "coef_")
        rows, descent = self._begin(X, y, sample_weight, reset=first)
        parameters = np.append(np.zeros(rows.n_columns), self._spreads.y_mean * self.fit_intercept)
        if not first:
            parameters = np.append(self.coef_, self.intercept_ + descent.shift @ self.coef_)
        if self.eta0 == "auto" and self.learning_rate == "adaptive":
            self.eta_ /= np.sqrt(1 + self.eta_ * self._spreads.n_rows / 10)
        averaged = self._epoch(rows, descent, parameters)
        losses = [] if first else self.loss_curve_
        return self._adopt(descent, averaged, [*losses, descent.objective(averaged)])

    def _begin(self, X: Any, y: Any, weight: Any, *, reset: bool) -> tuple[Rows, Descent]:
        require_one_of("loss", self.loss, ("squared_error",))
        require_one_of("penalty", self.penalty, ("l2", None))
        require_one_of("learning_rate", self.learning_rate, ("adaptive", "constant"))
        require_flags(self, "fit_intercept", "shuffle")
        require_stopping(self.tol or 0, self.max_iter)
        require_number("alpha", self.alpha)
        if self.eta0 != "auto" and (isinstance(self.eta0, str) or not 0 < self.eta0 < np.inf):
            raise InputError(f'eta0 must be a number above 0 or "auto", not {self.eta0!r}.')
        rows = regression_rows(self, X, y, weight, several=False, dask=False, reset=reset)
        spreads = rows.reduce(Spreads.of, operator.add, n_jobs=None)
        if reset or not hasattr(self, "_spreads"):
            self._spreads = spreads
            seed = self.random_state
            self._generator = np.random.default_rng(
                0 if seed is None else check_random_state(seed).randint(2**31 - 1)
            )
        else:
            self._spreads += spreads
        alpha = self.alpha if self.penalty else 0.0
        descent = Descent(rows, self._spreads, alpha=alpha, intercept=self.fit_intercept)
        self.eta_ = descent.natural_step if self.eta0 == "auto" else float(self.eta0)
        return rows, descent

    def _epoch(self, rows: Rows, descent: Descent, parameters: np.ndarray) -> np.ndarray:
        """Advance `parameters` over all rows. Returns their mean over the later iterates."""
        order = shuffled(self._generator.random(rows.n_rows)) if self.shuffle else rows.numbers()
        worth_a_call = 256 if rows.sparse else min(512, 1 + 2**15 // rows.n_columns)
        size = max(worth_a_call, -(-rows.n_rows // _SNAPSHOTS))
        pieces = slices(rows.n_rows, min(size, descent.block_rows))
        averaged, advance = np.zeros_like(parameters), descent.stepper(self.eta_)
        for place, piece in enumerate(pieces):
            advance(parameters, order[piece])
            # The nth iterate counts n times, so that the first, which are far off, fade.
            averaged += (parameters - averaged) * (2 / (place + 2))
        return averaged

    def _adopt(self, descent: Descent, parameters: np.ndarray, losses: list[float]) -> Self:
        self.coef_ = parameters[:-1]
        self.intercept_ = parameters[-1:] - descent.shift @ self.coef_
        self.loss_curve_, self.n_iter_ = losses, len(losses)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _is_crawling(losses: list[float]) -> bool:
    """Whether the last epochs all gained about as much, which shows that the step is too short."""
    gains = [before - after for before, after in pairwise(losses[-4:])]
    return len(gains) == 3 and min(gains) > 0.3 * max(gains) > 0
