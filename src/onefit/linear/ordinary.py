"""Ordinary least squares."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from onefit.algebra.design import Design
from onefit.algebra.factor import Factor
from onefit.algebra.refinement import refined
from onefit.linear.base import LinearRegressor, regression_rows, require_flags, require_stopping
from onefit.linear.least_squares import (
    Solution,
    accurate_summary,
    is_large_sparse,
    narrowed,
    solve_nonnegative,
    solve_ridge,
)
from onefit.runtime.scores import Regressor


class LinearRegression(LinearRegressor, Regressor, BaseEstimator):
    """Minimise the sum of weight * (y - X w - b)^2. Of several minimisers, take the least |w|.

    Parameters
    ----------
    positive : whether to forbid negative coefficients.
    tol : for conjugate gradients, which solve a sparse X that is large both ways.
    copy_X, n_jobs : as in scikit-learn. They change nothing here.

    Attributes
    ----------
    coef_, intercept_ : of shapes (columns,) and (), or (outputs, columns) and (outputs,).
    rank_, singular_ : of the centred, weighted X. The rank does not depend on the columns' units.
        Both are None with `positive` or conjugate gradients.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        tol: float = 1e-6,
        copy_X: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.tol = tol
        self.copy_X = copy_X
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        require_flags(self, "fit_intercept", "positive")
        require_stopping(self.tol)
        rows = regression_rows(self, X, y, sample_weight, several=True, dask=True)
        design = Design(self.fit_intercept)
        self.rank_: int | None = None
        self.__dict__.pop("singular_", None)
        self._factor: Factor | None = None
        if self.positive:
            solution = solve_nonnegative(rows, design, 0)
        elif is_large_sparse(rows, design):
            solution = solve_ridge(rows, design, 0, tol=self.tol)
        else:
            narrow, span = narrowed(rows, design)
            summary = accurate_summary(narrow, design, 0)
            factor = summary.factor()
            solution = Solution(*refined(narrow, design, summary, factor)).lifted(span)
            self.rank_, self._factor = len(factor.upper), factor
            self._most = min(rows.n_rows, rows.n_columns)
        self.coef_, intercept = solution.attributes(flat=rows.y.ndim == 1)
        self._adopt_intercept(intercept)
        return self

    @cached_property
    def singular_(self) -> np.ndarray | None:
        """Found when first read, since that can take as long as the fit."""
        if self._factor is None:
            return None
        values = self._factor.singular_values()[: self._most]
        return np.append(values, np.zeros(self._most - len(values)))

    def __getstate__(self) -> dict[str, Any]:
        """With the singular values in place of the square matrix that they come from."""
        state = dict(super().__getstate__())
        if "_factor" in state:
            del state["_factor"]
            state["singular_"] = self.singular_
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags
