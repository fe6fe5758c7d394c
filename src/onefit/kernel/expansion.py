"""A fitted kernel model, and what the kernel estimators share."""

import operator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.kernel.kernels import STRIP, Kernel
from onefit.kernel.measures import Against, Given
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Block, Rows, count_rows, map_rows
from onefit.search.metrics import tag_inputs
from onefit.selection import SelfTuning, Setting, positive

GAMMA = Setting("gamma", positive, "smaller")


@dataclass
class Expansion:
    """f(x) = sum_j coef_j k(x, point_j) + intercept. Each output may have a gamma of its own."""

    kernel: Kernel
    points: Any
    gamma: Any
    coef: np.ndarray
    intercept: Any

    def __call__(self, X: Any) -> Any:
        """The values for checked rows X; lazy for a Dask array."""
        block_rows = max(STRIP, 2**18 // count_rows(self.points))
        n_jobs = None if self.kernel.measure.threaded else 1
        return map_rows(self._of_block, X, block_rows=block_rows, n_jobs=n_jobs)

    def combine(self, values: np.ndarray) -> np.ndarray:
        """The outputs, from the kernel of some rows against the points."""
        return values @ self.coef + self.intercept

    def _of_block(self, X: Any) -> np.ndarray:
        measures = self.kernel.between(X, self._against)
        if not np.ndim(self.gamma):
            return self.combine(self.kernel.apply(measures, self.gamma))
        outputs = np.empty((len(measures), len(self.gamma)))
        for gamma in np.unique(self.gamma):
            values = self.combine(self.kernel.apply(measures.copy(), gamma))
            np.copyto(outputs, values, where=self.gamma == gamma)
        return outputs

    @cached_property
    def _against(self) -> Against:
        return self.kernel.measure.against(self.points)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


class KernelEstimator(SelfTuning):
    """An estimator with `kernel`, `gamma`, `metric` and `metric_params`, and one `_penalty`."""

    _takes_sparse = True
    _penalty: Setting
    kernel: Any
    gamma: Any
    metric: Any
    metric_params: Any
    gamma_: Any
    _expansion: Expansion

    def _make_kernel(self) -> Kernel:
        raise NotImplementedError

    @property
    def _settings(self) -> tuple[Setting, ...]:  # type: ignore[override]
        return (self._penalty, GAMMA) if self._make_kernel().profile else (self._penalty,)

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return self._make_kernel().measure.check(self, X, reset=reset, dask=self._takes_dask)

    def _tunable_parameters(self, rows: Rows) -> dict[str, Any]:
        gamma = self.gamma
        if gamma is None:
            gamma = 1 / rows.n_columns
        elif isinstance(gamma, str) and gamma == "scale" and GAMMA in self._settings:
            gamma = 1 / (rows.n_columns * _variance(rows) or 1.0)
        return {self._penalty.name: getattr(self, self._penalty.name), "gamma": gamma}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        try:
            kernel = self._make_kernel()
        except InputError:
            return tags  # Tags are read before `fit`, which reports the mistake.
        if kernel.name == "exponential":
            return tag_inputs(tags, self.metric, self.metric_params)
        tags.input_tags.pairwise = isinstance(kernel.measure, Given)
        return tags


def _variance(rows: Rows) -> float:
    """The weighted variance of all entries of X, taken together."""
    first = rows.take(slice(1)).X
    origin = 0.0 if sp.issparse(first) else float(first.mean(dtype=np.float64))

    def sums(block: Block) -> np.ndarray:
        X = (
            sp.csr_array(block.X, dtype=float)
            if sp.issparse(block.X)
            else block.X - np.float64(origin)
        )
        weight = np.ones(len(block)) if block.weight is None else block.weight
        return np.array([weight @ X.sum(axis=1), weight @ (X * X).sum(axis=1)])

    mean, square = rows.reduce(sums, operator.add) / (rows.total_weight * rows.n_columns)
    if not np.isfinite(square):
        raise InputError("X has values so large that their squares overflow. Rescale it.")
    return max(float(square - mean**2), 0.0)
