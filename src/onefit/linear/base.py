"""What linear estimators share: their fitted attributes, and prediction from those alone."""

from functools import partial, reduce
from operator import matmul
from typing import Any

import numpy as np

from onefit.algebra.shifting import centred_product
from onefit.linear.applying import apply_linear
from onefit.linear.least_squares import Solution
from onefit.runtime.checks import check_X, require_fitted
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows, rows_of
from onefit.runtime.targets import check_targets, check_weights, without_weightless


class LinearModel:
    """X @ coef_.T + intercept_."""

    coef_: np.ndarray
    intercept_: Any

    def _apply(self, X: Any, finish: Any = np.asarray) -> Any:
        """`finish` of each block's scores."""
        X = check_X(self, X, reset=False, sparse=True, dask=True, finite=False)
        factors = self._factors()
        scores = partial(_affine, factors, self.intercept_)
        return apply_linear(scores, factors[0], factors[-1][0].size, finish, X)

    def _factors(self) -> list[np.ndarray]:
        """Matrices whose product is `coef_.T`."""
        return [self.coef_.T]


class LinearRegressor(LinearModel):
    fit_intercept: bool

    def _adopt_squeezed(self, solution: Solution, *, flat: bool) -> None:
        """As in scikit-learn's penalised models, one column of y gives a flat `coef_`."""
        self.coef_, intercept = solution.attributes(flat=len(solution.intercept) == 1)
        self._adopt_intercept(intercept if flat else solution.intercept)

    def _adopt_intercept(self, intercept: Any) -> None:
        self.intercept_ = intercept if self.fit_intercept else np.float64(0)

    def predict(self, X: Any) -> Any:
        """One value a row, or one for each output. Lazy for a Dask array."""
        return self._apply(X)


class LinearClassifier(LinearModel):
    classes_: Any

    def decision_function(self, X: Any) -> Any:
        """A score for each class. Two classes share one, which is positive for the second."""
        return self._apply(X, _without_lone_axis)

    def predict(self, X: Any) -> Any:
        """The class with the highest score."""
        require_fitted(self)
        return self._apply(X, partial(_best_class, self.classes_))


def regression_rows(
    estimator: Any, X: Any, y: Any, weight: Any, *, several: bool, dask: bool, reset: bool = True
) -> Rows:
    """The checked training rows of a regressor that has nothing to choose."""
    rows = rows_of(check_X(estimator, X, reset=reset, sparse=True, dask=dask))
    y, weight = check_targets(y, rows, several=several), check_weights(weight, rows)
    return without_weightless(rows.having(y=y, weight=weight))


def both_scores(scores: np.ndarray) -> np.ndarray:
    """A score for each class on the last axis, where a single one is the second class's."""
    return np.concatenate([-scores, scores], axis=-1) if scores.shape[-1] == 1 else scores


def best_codes(scores: np.ndarray) -> np.ndarray:
    """The winning class, from scores on the last axis. A single score is the second class's."""
    return (scores[..., 0] > 0).astype(np.intp) if scores.shape[-1] == 1 else scores.argmax(axis=-1)


def require_one_of(name: str, value: Any, allowed: tuple[Any, ...]) -> None:
    if not isinstance(value, str | bool | int | float | np.generic | None) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}.")


def require_flags(estimator: Any, *names: str) -> None:
    for name in names:
        require_one_of(name, getattr(estimator, name), (True, False))


def require_number(name: str, value: Any) -> None:
    if not isinstance(value, int | float | np.number) or not 0 <= value < np.inf:
        raise InputError(f"{name} must be a number of at least 0, not {value!r}.")


def require_stopping(tol: Any, max_iter: Any = None) -> None:
    require_number("tol", tol)
    if max_iter is not None and (not isinstance(max_iter, int | np.integer) or max_iter < 1):
        raise InputError(f"max_iter must be a whole number of at least 1, not {max_iter!r}.")


def _affine(factors: list[np.ndarray], intercept: Any, X: Any) -> np.ndarray:
    scores = reduce(matmul, factors[1:], centred_product(X, None, factors[0]))
    scores += intercept
    return scores


def _without_lone_axis(scores: np.ndarray) -> np.ndarray:
    return scores[:, 0] if scores.shape[1] == 1 else scores


def _best_class(classes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return classes[best_codes(scores)]
