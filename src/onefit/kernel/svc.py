"""The support vector classifier as an estimator."""

from typing import Any

from onefit.kernel.calibration import best_class
from onefit.kernel.expansion import KernelEstimator
from onefit.kernel.kernels import Kernel, make_kernel
from onefit.kernel.svm import SupportVectorPath
from onefit.runtime.ranges import whole, within
from onefit.selection import Path, Problem, SelfTuningClassifier, Setting, positive


class SVC(SelfTuningClassifier, KernelEstimator):
    """The support vector classifier, choosing `C` and `gamma` by 5-fold cross-validation.

    Parameters
    ----------
    C, gamma : a number, a list to choose from, or "auto". `gamma` may also be "scale".
    kernel, degree, coef0, metric, metric_params : as for `KernelRidge`, except that a function
        takes two matrices, as in scikit-learn's SVC.
    class_weight, tol, max_iter : as in scikit-learn.
    cache_size : accepted for scikit-learn's sake. It changes nothing here.
    cv, loss, rule : how to choose.

    Attributes
    ----------
    C_, gamma_, curve_ : what was chosen, and from what.
    support_, support_vectors_, n_support_, dual_coef_, intercept_, n_iter_ : as in scikit-learn.
    offset_ : the point about which a linear kernel's products are taken.
    """

    _penalty = Setting("C", positive, "smaller")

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
        cache_size: float = 200,
        cv: Any = None,
        loss: Any = None,
        rule: str = "min",
    ) -> None:
        self.C, self.kernel, self.gamma, self.degree, self.coef0 = C, kernel, gamma, degree, coef0
        self.metric, self.metric_params, self.class_weight = metric, metric_params, class_weight
        self.tol, self.max_iter, self.cache_size = tol, max_iter, cache_size
        self.cv, self.loss, self.rule = cv, loss, rule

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
        within(self.tol, "tol", ends=False)
        within(self.cache_size, "cache_size", ends=False)
        whole(self.max_iter, "max_iter", least=-1)
        kernel = self._make_kernel()
        kernel.measure.learn(problem.rows)
        options = {"tol": self.tol, "max_iter": self.max_iter}
        return SupportVectorPath(problem, kernel, options)

    def _adopt(self, model: Any) -> None:
        machine, self.support_, self.n_iter_ = model
        self._expansion, self.gamma_ = machine, machine.gamma
        self.support_vectors_, self.n_support_ = machine.points, machine.counts
        self.dual_coef_, self.intercept_ = machine.coef.T, machine.intercept
        self.offset_ = machine.kernel.measure.offset

    def decision_function(self, X: Any) -> Any:
        """With two classes, the second one's margin. With more, each one's votes and a fraction."""
        X = self._check_X(X, reset=False)
        return self._expansion(X)

    def predict(self, X: Any) -> Any:
        codes = best_class(self.decision_function(X))
        return self.classes_[codes]
