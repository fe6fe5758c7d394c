"""Orthogonal matching pursuit: forward selection, with every support size from one run."""

from functools import partial
from typing import Any

import numpy as np

from onefit.algebra.design import Design
from onefit.linear.base import require_flags, require_one_of, require_stopping
from onefit.linear.covariances import Covariances, solution_of
from onefit.linear.least_squares import Solution
from onefit.linear.paths import Solver
from onefit.linear.pursuit_solver import PursuitSolver
from onefit.linear.selecting import SelectingPath, SelectingRegressor
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.selection import Candidate, Problem, Setting, count

# The automatic grid has every size up to here, and each extension goes this many times as far.
_FIRST_SIZES, _GROWTH = 32, 4


class PursuitPath(SelectingPath):
    """With `tol`, each output stops once its sum of squared residuals is no more than that."""

    def __init__(self, problem: Problem, design: Design, tol: float | None) -> None:
        super().__init__(problem, design)
        self._tol = tol

    def solver(self, covariances: Covariances) -> Solver:
        outputs = range(len(covariances.yy))
        solvers = [PursuitSolver(covariances, output, self._tol) for output in outputs]
        return partial(_solve, covariances, solvers)

    def passes(self, value: int) -> float:
        return 3 + value

    def grid(self, name: str) -> list[int]:
        return self._sizes(1, _FIRST_SIZES)

    def extend(self, name: str, values: list[Any], upward: bool) -> list[int]:
        return self._sizes(values[-1], _GROWTH * values[-1]) if upward else []

    def admits(self, candidate: Candidate) -> bool:
        return candidate["n_nonzero_coefs"] <= self.problem.rows.n_columns

    def finish(self, candidate: Candidate) -> dict[int, Solution]:
        if not self.admits(candidate):
            raise InputError("The number of atoms cannot be more than the number of features.")
        solve = self.solver(self.covariances)
        return {size: solve(size) for size in sorted({*self.tried, *candidate.values()})}

    def _sizes(self, first: int, last: int) -> list[int]:
        rows = self.problem.rows
        last = min(last, rows.n_columns, rows.n_rows)
        return np.unique(np.linspace(first, last, _FIRST_SIZES).round().astype(int)).tolist()


class OrthogonalMatchingPursuit(SelectingRegressor):
    """Add the column with the largest product with the residual, refit least squares, and repeat.

    Columns are taken as given, so a large one is chosen sooner: standardise mixed units first.

    Parameters
    ----------
    n_nonzero_coefs : a count, a list to choose from, or "auto". None is a tenth of the columns.
    tol : if given, add columns until the sum of squared residuals is no more than this instead.
    cv, loss, rule : how to choose. The default is 5 folds.
    precompute : as in scikit-learn. It changes nothing here.

    Attributes
    ----------
    coef_, intercept_ : shaped as in `Ridge`. Each output has its own columns.
    n_nonzero_coefs_, curve_ : the choice, and the held-out loss of each candidate.
    coef_path_ : `coef_` for each candidate, in the order of `curve_.params`.
    n_iter_ : the columns added, which are fewer than asked for if the rest explain nothing.
    """

    _settings = (Setting("n_nonzero_coefs", count, "smaller"),)
    n_nonzero_coefs_: Any

    def __init__(
        self,
        n_nonzero_coefs: Any = "auto",
        *,
        tol: float | None = None,
        fit_intercept: bool = True,
        cv: Any = None,
        loss: Any = None,
        rule: str = "min",
        precompute: bool | str = "auto",
    ) -> None:
        self.n_nonzero_coefs = n_nonzero_coefs
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.precompute = precompute

    def _tunable_parameters(self, rows: Rows) -> dict[str, Any]:
        size = (
            max(rows.n_columns // 10, 1) if self.n_nonzero_coefs is None else self.n_nonzero_coefs
        )
        return {"n_nonzero_coefs": size if self.tol is None else rows.n_columns}

    def _path(self, problem: Problem) -> PursuitPath:
        require_flags(self, "fit_intercept")
        require_one_of("precompute", self.precompute, (True, False, "auto"))
        require_stopping(self.tol or 0)
        self._flat = problem.rows.y.ndim == 1
        return PursuitPath(problem, Design(self.fit_intercept), self.tol)

    def _adopt(self, model: dict[int, Solution]) -> None:
        chosen = model[self.n_nonzero_coefs_]
        self._adopt_squeezed(chosen, flat=self._flat)
        listed = self.curve_.params if self.curve_ else [{"n_nonzero_coefs": self.n_nonzero_coefs_}]
        self._keep_path([model[one["n_nonzero_coefs"]] for one in listed])
        self.n_iter_ = int(np.count_nonzero(chosen.coefficients, axis=0).max())
        if self.tol is not None:
            self.n_nonzero_coefs_ = None


def _solve(covariances: Covariances, solvers: list[PursuitSolver], size: int) -> Solution:
    return solution_of(covariances, [solver.solve(size) for solver in solvers])
