"""What the lasso and matching pursuit share: a path on covariances, and use as a selector."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_selection import SelectorMixin

from onefit.algebra.design import Design
from onefit.algebra.moments import Moments
from onefit.linear.base import LinearRegressor
from onefit.linear.covariances import (
    Covariances,
    LazyCovariances,
    StoredCovariances,
    affordable_passes,
    is_too_wide,
)
from onefit.linear.least_squares import Solution
from onefit.linear.models import Models
from onefit.linear.paths import LinearPath, Solver
from onefit.linear.training import TrainingSummaries
from onefit.runtime.checks import check_X, require_fitted
from onefit.runtime.chunks import is_dask
from onefit.runtime.rows import Rows
from onefit.selection import Problem, SelfTuningRegressor


class SelectingPath(LinearPath):
    def __init__(self, problem: Problem, design: Design) -> None:
        super().__init__(problem, design)
        self._lazy = is_too_wide(problem.rows)
        self._summaries = TrainingSummaries(problem, design, Moments)
        # The values that were scored, for which `finish` traces the coefficients.
        self.tried: list[Any] = []

    @abstractmethod
    def solver(self, covariances: Covariances) -> Solver: ...

    @abstractmethod
    def passes(self, value: Any) -> float:
        """About how many products with X it takes to fit one output with this value."""

    @cached_property
    def lazy_covariances(self) -> LazyCovariances:
        return LazyCovariances(self.problem.rows.take(), self.design)

    @cached_property
    def covariances(self) -> Covariances:
        """Of all rows."""
        problem, lazy = self.problem, self._lazy
        if not lazy and problem.splits is None and (passes := affordable_passes(problem.rows)):
            (value,) = (values[0] for values in problem.given.values() if values)
            lazy = self.design.outputs(problem.rows) == 1 and self.passes(value) < passes
        return self.lazy_covariances if lazy else StoredCovariances(self._summaries.total)

    def fold_models(self, values: list[Any]) -> Iterator[tuple[Rows, dict[int, Models]]]:
        self.tried += values
        if self._lazy:
            yield from self.solve_pairs(self._lazy_solver, values)
            return
        for rows, summaries in self._summaries.batches():
            solvers = [self.solver(StoredCovariances(one)) for one in summaries.values()]
            yield rows, dict(zip(summaries, self.solve(solvers, values), strict=True))

    def _lazy_solver(self, rows: Rows) -> Solver:
        return self.solver(LazyCovariances(rows.take(), self.design))


class SelectingRegressor(LinearRegressor, SelectorMixin, SelfTuningRegressor):
    """A regressor that can also stand in a `Pipeline`, where it keeps the columns that it uses."""

    _takes_sparse = _takes_dask = _takes_outputs = True

    def transform(self, X: Any) -> Any:
        """The columns with a coefficient. `get_feature_names_out()` gives their names."""
        support = np.flatnonzero(self._get_support_mask())
        # scikit-learn keeps the types of a frame's columns, and warns if none is left.
        if is_dask(X) or (len(support) and not hasattr(X, "columns")):
            return check_X(self, X, reset=False, sparse=True, dask=True)[:, support]
        return super().transform(X)

    @property
    def sparse_coef_(self) -> Any:
        return sp.csr_array(np.atleast_2d(self.coef_))

    def _get_support_mask(self) -> np.ndarray:
        require_fitted(self)
        return np.asarray(np.atleast_2d(self.coef_).any(axis=0))

    def _keep_path(self, solutions: list[Solution]) -> None:
        coefficients = np.array([one.coefficients.T for one in solutions])
        self.coef_path_ = coefficients.reshape(len(solutions), *self.coef_.shape)
