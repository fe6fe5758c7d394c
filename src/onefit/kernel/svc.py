"""The support vector classifier as an estimator."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from onefit.kernel.calibration import best_class
from onefit.kernel.expansion import KernelEstimator
from onefit.kernel.kernels import Kernel, make_kernel
from onefit.kernel.svm import Machine, SupportVectorPath
from onefit.runtime.errors import InputError
from onefit.runtime.ranges import whole, within
from onefit.runtime.rows import pick
from onefit.search.metrics.inputs import check_objects, is_strings
from onefit.selection import Path, Problem, SelfTuningClassifier, Setting, positive_or_infinite


class SVC(SelfTuningClassifier, KernelEstimator):
    """The support vector classifier, choosing `C` and `gamma` by 5-fold cross-validation.

    Parameters
    ----------
    C, gamma : a number, a list to choose from, or "auto". `gamma` may also be "scale".
    kernel, degree, coef0, metric, metric_params : as for `KernelRidge`, except that a function
        takes two matrices, or two vectors of strings, as in scikit-learn's SVC.
    class_weight, tol, max_iter, decision_function_shape : as in scikit-learn.
    cache_size, shrinking, break_ties, verbose, random_state : accepted for scikit-learn's sake.
        They change nothing here: tied votes always go to the larger margin.
    probability : only False.
    cv, loss, rule : how to choose.

    Attributes
    ----------
    C_, gamma_, curve_ : what was chosen, and from what.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_ : as in scikit-learn.
    coef_ : with a linear kernel, (pairs of classes, columns). It is sparse if X was.
    """

    _penalty = Setting("C", positive_or_infinite, "smaller")
    _expansion: Machine

    def __init__(
        self,
        C: Any = "auto",
        *,
        kernel: Any = "rbf",
        gamma: Any = "auto",
        degree: float = 3,
        coef0: float = 0.0,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        class_weight: Any = None,
        tol: float = 1e-3,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        cache_size: float = 200,
        shrinking: bool = True,
        break_ties: bool = True,
        probability: bool = False,
        verbose: int = False,
        random_state: Any = None,
        cv: Any = None,
        loss: Any = None,
        rule: str = "min",
    ) -> None:
        self.C, self.kernel, self.gamma, self.degree, self.coef0 = C, kernel, gamma, degree, coef0
        self.metric, self.metric_params, self.class_weight = metric, metric_params, class_weight
        self.tol, self.max_iter, self.cache_size = tol, max_iter, cache_size
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.shrinking, self.probability = shrinking, probability
        self.verbose, self.random_state = verbose, random_state
        self.cv, self.loss, self.rule = cv, loss, rule

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        if callable(self.kernel) and is_strings(X):
            return check_objects(self, X, reset=reset)
        return super()._check_X(X, reset=reset)

    def _make_kernel(self) -> Kernel:
        return make_kernel(
            self.kernel,
            degree=self.degree,
            coef0=self.coef0,
            metric=self.metric,
            metric_params=self.metric_params,
            centred=True,
        )

    def _path(self, problem: Problem) -> Path:
        if self.probability:
            raise InputError(
                "SVC gives no probabilities. Use KernelRidgeClassifier, or scikit-learn's "
                "CalibratedClassifierCV(SVC(), ensemble=False)."
            )
        if (shape := self.decision_function_shape) not in ("ovr", "ovo"):
            raise InputError(f'decision_function_shape must be "ovr" or "ovo", not {shape!r}.')
        within(self.tol, "tol", ends=False)
        within(self.cache_size, "cache_size", ends=False)
        whole(self.max_iter, "max_iter", least=-1)
        kernel = self._make_kernel()
        kernel.measure.learn(problem.rows)
        options = {"tol": self.tol, "max_iter": self.max_iter}
        return SupportVectorPath(problem, kernel, options)

    def _adopt(self, model: Any) -> None:
        machine, support, self.n_iter_ = model
        self._expansion, self.gamma_, self.n_support_ = machine, machine.gamma, machine.counts
        # The machine keeps its own order, so that its sums do not depend on the order of the rows.
        self._order = np.lexsort((support, np.arange(len(machine.counts)).repeat(machine.counts)))
        self.support_, self.dual_coef_ = support[self._order], machine.coef[self._order].T
        self.intercept_ = machine.intercept
        if np.ndim(centre := machine.kernel.measure.offset):
            self.intercept_ = machine.intercept - self.coef_ @ centre
        self.__dict__.pop("support_vectors_", None)

    @cached_property
    def support_vectors_(self) -> Any:
        return pick(self._expansion.points, self._order)

    @property
    def coef_(self) -> Any:
        machine = self._expansion
        if machine.kernel.name != "linear":
            raise AttributeError("coef_ is only available with a linear kernel.")
        centre = machine.kernel.measure.offset
        points = machine.points - centre if np.ndim(centre) else machine.points
        return machine.pair_coefficients() @ points

    def decision_function(self, X: Any) -> Any:
        """With two classes, the second one's margin. With more, each one's votes and a fraction.

        With `decision_function_shape="ovo"`, each pair's margin for its first class.
        """
        X = self._check_X(X, reset=False)
        if self.decision_function_shape == "ovo":
            return replace(self._expansion, by_pair=True)(X)
        return self._expansion(X)

    def predict(self, X: Any) -> Any:
        X = self._check_X(X, reset=False)
        return self.classes_[best_class(self._expansion(X))]
