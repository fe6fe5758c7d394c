"""Logistic regression, binary and multinomial, with a warm-started path over C."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from onefit.algebra.centred import CentredRows
from onefit.algebra.design import Design
from onefit.algebra.shifting import readable
from onefit.linear.base import (
    LinearClassifier,
    both_scores,
    require_flags,
    require_one_of,
    require_stopping,
)
from onefit.linear.least_squares import Solution
from onefit.linear.logistic_rows import LogisticRows, StoredRows, StreamedRows, is_streamed
from onefit.linear.logistic_solver import LogisticSolver
from onefit.linear.models import Models
from onefit.linear.paths import LinearPath, Solver, geometric_grid
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.selection import Candidate, Problem, SelfTuningClassifier, Setting, positive_or_infinite

# scikit-learn's names for ways to the same minimum. Its liblinear also penalises the intercept.
_SOLVERS = ("auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")


class LogisticPath(LinearPath):
    def __init__(self, problem: Problem, design: Design, tol: float, max_iter: int) -> None:
        super().__init__(problem, design)
        self._tol, self._max_iter = tol, max_iter
        self.translate = _probabilities
        rows = problem.rows
        if not rows.sparse and rows.n_columns > 2 * rows.n_rows:
            self.narrow()
        rows = self.working.rows
        self._X = readable(rows.X) if is_streamed(rows) else None
        if self._X is not None:
            self.working = replace(self.working, rows=Rows(self._X, rows.y, rows.weight, rows.fold))

    def grid(self, name: str) -> list[float]:
        rows = self.working.rows if self.span is None else self.problem.rows
        if self.span is None and self._X is not None:
            squares = self._matrix(rows).squares[:-1]
        else:
            squares = CentredRows(rows.take(), centred=self.design.intercept).column_squares
        squares = np.sort(squares[squares > 0])
        if not len(squares):
            return [1.0]
        # Among many columns, the faintest are nearly constant (an image's corners), not small.
        faint = squares[0 if len(squares) <= 100 else len(squares) // 5]
        penalties = geometric_grid(squares[-1] / 3, faint / rows.total_weight / 10, 2, 24)
        return [1 / penalty for penalty in penalties]

    def fold_models(self, values: list[Any]) -> Iterator[tuple[Rows, dict[int, Models]]]:
        return self.solve_pairs(self._solver, values, light=self._X is not None)

    def finish(self, candidate: Candidate) -> Solution:
        return self._solver(self.working.rows)(candidate["C"]).lifted(self.span)

    def _matrix(self, rows: Rows) -> LogisticRows:
        if self._X is None:
            return StoredRows(rows.take(), self.design.intercept)
        numbers = rows.numbers() if rows.kept is None else rows.kept
        return StreamedRows(self._X, numbers, rows.weight, self.design.intercept)

    def _solver(self, rows: Rows) -> Solver:
        Z, n_classes = self._matrix(rows), self.problem.n_classes
        solver = LogisticSolver(Z, rows.y, n_classes, tol=self._tol, max_iter=self._max_iter)
        return partial(_solve, solver)


class LogisticRegression(LinearClassifier, SelfTuningClassifier):
    """Minimise C times the sum of weight * log loss, plus |w|^2 / 2. Intercepts are not penalised.

    Parameters
    ----------
    C : a number, a list to choose from, or "auto". `numpy.inf` or `penalty=None` has no penalty.
    class_weight : None, "balanced" or {class: weight}.
    cv, loss, rule : how to choose. The default is 5 folds and the log loss, since the error rate
        cannot tell good probabilities from bad ones.
    tol, max_iter : Newton's method ends with a step that gains under `tol` of the objective.
    penalty, l1_ratio : only the squared penalty, or none, is offered.
    solver, random_state, warm_start, n_jobs, verbose : as in scikit-learn. They change nothing.

    Attributes
    ----------
    coef_, intercept_ : of shapes (classes, columns) and (classes,), with one row for two classes.
    C_, curve_ : the choice, and the held-out loss of each candidate.
    """

    _settings = (Setting("C", positive_or_infinite, "smaller"),)
    _takes_sparse = True

    def __init__(
        self,
        C: Any = "auto",
        *,
        fit_intercept: bool = True,
        class_weight: Any = None,
        cv: Any = None,
        loss: Any = "log",
        rule: str = "min",
        tol: float = 1e-5,
        max_iter: int = 100,
        penalty: str | None = "l2",
        l1_ratio: float | None = 0.0,
        solver: str = "auto",
        random_state: Any = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.cv = cv
        self.loss = loss
        self.rule = rule
        self.tol = tol
        self.max_iter = max_iter
        self.penalty = penalty
        self.l1_ratio = l1_ratio
        self.solver = solver
        self.random_state = random_state
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class in `classes_`."""
        return self._apply(X, _probabilities)

    def predict_log_proba(self, X: Any) -> Any:
        return self._apply(X, _log_probabilities)

    def _tunable_parameters(self, rows: Rows) -> dict[str, Any]:
        return {"C": np.inf if self.penalty is None else self.C}

    def _path(self, problem: Problem) -> LogisticPath:
        require_flags(self, "fit_intercept")
        require_one_of("penalty", self.penalty, ("l2", None))
        require_one_of("l1_ratio", self.l1_ratio, (0.0, None))
        require_one_of("solver", self.solver, _SOLVERS)
        require_stopping(self.tol, self.max_iter)
        if problem.n_classes < 2:
            raise InputError("LogisticRegression needs at least 2 classes, but y has one class.")
        design = Design(self.fit_intercept, problem.n_classes)
        return LogisticPath(problem, design, self.tol, self.max_iter)

    def _adopt(self, model: Solution) -> None:
        self.coef_, self.intercept_ = model.attributes(flat=False)
        self.n_iter_ = np.array([model.steps])


def _solve(solver: LogisticSolver, C: float) -> Solution:
    coefficients, intercept = solver.solve(1 / C)
    if not solver.converged:
        message = f"Newton's method did not converge in {solver.steps} steps. Raise max_iter."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Solution(coefficients, intercept, solver.steps)


def _probabilities(scores: np.ndarray) -> np.ndarray:
    powers = _below_best(scores)
    np.exp(powers, out=powers)
    powers /= powers.sum(axis=0)
    return np.ascontiguousarray(np.moveaxis(powers, 0, -1))


def _log_probabilities(scores: np.ndarray) -> np.ndarray:
    logs = _below_best(scores)
    logs -= np.log(np.exp(logs).sum(axis=0))
    return np.ascontiguousarray(logs.T)


def _below_best(scores: np.ndarray) -> np.ndarray:
    """Each score less its row's best, with classes first so that arithmetic runs in long loops."""
    scores = both_scores(scores / 2) if scores.shape[-1] == 1 else scores
    by_class = np.moveaxis(scores, -1, 0).copy()
    by_class -= by_class.max(axis=0)
    return by_class
