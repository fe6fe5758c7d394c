"""The lasso, with a warm-started path over its penalty."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from onefit.algebra.design import Design
from onefit.linear.base import require_flags, require_one_of, require_stopping
from onefit.linear.covariances import Covariances, solution_of
from onefit.linear.lasso_solver import LassoSolver
from onefit.linear.least_squares import Solution, solve_nonnegative, solve_ridge
from onefit.linear.paths import geometric_grid
from onefit.linear.selecting import SelectingPath, SelectingRegressor
from onefit.selection import Candidate, Problem, Setting, non_negative


class _Outputs:
    """A solver for each output of one training set."""

    def __init__(self, covariances: Covariances, **options: Any) -> None:
        self._covariances = covariances
        outputs = range(len(covariances.yy))
        self._solvers = [LassoSolver(covariances, output, **options) for output in outputs]

    def __call__(self, alpha: float, *, polish: bool = False) -> Solution:
        penalty = alpha * self._covariances.weight
        outputs = [solver.solve(penalty, polish=polish) for solver in self._solvers]
        if not all(solver.converged for solver in self._solvers):
            message = f"The lasso did not converge at alpha={alpha:.3g}. Raise max_iter or tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        epochs = max(solver.epochs for solver in self._solvers)
        return solution_of(self._covariances, outputs, epochs)

    def gaps(self) -> np.ndarray:
        return np.array([max(solver.gap, 0) for solver in self._solvers]) / self._covariances.weight


@dataclass(frozen=True)
class _Trace:
    """The models on all rows, by penalty, with the duality gaps of the chosen one."""

    solutions: dict[float, Solution]
    gaps: np.ndarray


class LassoPath(SelectingPath):
    def __init__(self, problem: Problem, design: Design, **options: Any) -> None:
        super().__init__(problem, design)
        self._options = options

    def solver(self, covariances: Covariances) -> _Outputs:
        return _Outputs(covariances, **self._options)

    def passes(self, value: float) -> float:
        total = self.lazy_covariances
        return 4 + np.count_nonzero(np.abs(total.xy) > value * total.weight) / 4

    def grid(self, name: str) -> list[float]:
        """From the penalty that keeps every column out, to one that lets the smallest in."""
        total, rows = self.covariances, self.problem.rows
        varying = total.squares > 0
        pulls, sizes = np.abs(total.xy[varying]).max(axis=1), np.sqrt(total.squares[varying])
        if not pulls.any():
            return [1.0]
        reach = 1e-3 if rows.total_weight > rows.n_columns else 1e-2
        # Among very many columns, the faintest are rare words or empty corners, not small units.
        faint = sizes.min() if len(sizes) <= 500 else np.median(sizes)
        bottom = reach * (pulls / sizes).max() * faint
        return geometric_grid(pulls.max() / total.weight, bottom / total.weight, 12, 100)

    def extend(self, name: str, values: list[Any], upward: bool) -> list[float]:
        return [] if upward else [values[0] / step for step in (2, 4, 8, 16)]

    def finish(self, candidate: Candidate) -> _Trace:
        chosen, solutions = candidate["alpha"], {}
        gaps = np.zeros(self.design.outputs(self.problem.rows))
        solve = self.solver(self.covariances)
        for alpha in sorted({*self.tried, chosen} - {0}, reverse=True):
            solutions[alpha] = solve(alpha, polish=alpha == chosen)
            gaps = solve.gaps() if alpha == chosen else gaps
        if 0 in (*self.tried, chosen):
            unpenalised = solve_nonnegative if self._options["positive"] else solve_ridge
            solutions[0] = unpenalised(self.problem.rows, self.design, 0)
        return _Trace(solutions, gaps)


class Lasso(SelectingRegressor):
    """Minimise the weighted mean of (y - X w - b)^2 / 2, plus alpha |w|_1.

    Parameters
    ----------
    alpha : a penalty, a list to choose from, or "auto". Several outputs share it.
    positive : whether to forbid negative coefficients.
    cv, loss, rule : how to choose. The default is 5 folds.
    tol, max_iter : descent stops at a duality gap of `tol` times the objective.
    precompute, copy_X, warm_start, selection, random_state : as in scikit-learn. They change
        nothing here.

    Attributes
    ----------
    coef_, intercept_ : shaped as in `Ridge`.
    alpha_, curve_ : the choice, and the held-out loss of each candidate.
    coef_path_ : `coef_` for each candidate, in the order of `curve_.params`.
    dual_gap_, n_iter_ : a bound on the objective's excess over its minimum, and the epochs taken.
    """

    _settings = (Setting("alpha", non_negative, "larger"),)
    alpha_: float

    def __init__(
        self,
        alpha: Any = "auto",
        *,
        fit_intercept: bool = True,
        positive: bool = False,
        cv: Any = None,
        loss: Any = None,
        rule: str = "min",
        tol: float = 1e-4,
        max_iter: int = 10_000,
        precompute: bool | str = False,
        copy_X: bool = True,
        warm_start: bool = False,
        selection: str = "cyclic",
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.positive = positive
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.tol = tol
        self.max_iter = max_iter
        self.precompute = precompute
        self.copy_X = copy_X
        self.warm_start = warm_start
        self.selection = selection
        self.random_state = random_state

    def _path(self, problem: Problem) -> LassoPath:
        require_flags(self, "fit_intercept", "positive")
        if np.shape(self.precompute) != (problem.rows.n_columns,) * 2:  # Not a Gram matrix.
            require_one_of("precompute", self.precompute, (True, False, "auto"))
        require_stopping(self.tol, self.max_iter)
        self._flat = problem.rows.y.ndim == 1
        design = Design(self.fit_intercept)
        return LassoPath(
            problem, design, positive=self.positive, tol=self.tol, max_iter=self.max_iter
        )

    def _adopt(self, model: _Trace) -> None:
        chosen = model.solutions[self.alpha_]
        self._adopt_squeezed(chosen, flat=self._flat)
        listed = self.curve_.params if self.curve_ else [{"alpha": self.alpha_}]
        self._keep_path([model.solutions[one["alpha"]] for one in listed])
        self.dual_gap_ = model.gaps[0] if self._flat else model.gaps
        self.n_iter_ = chosen.steps
