"""Kernels by name. Each is a measure of two rows, taken once, and a profile for each gamma."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np

from onefit.kernel.elementwise import decay_all
from onefit.kernel.measures import Against, Distance, Function, Given, Measure, Product
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows, count_rows, pick
from onefit.runtime.threads import parallel_for, parallel_map, slices
from onefit.search.metrics import make_metric

NAMES = [
    "rbf",
    "laplacian",
    "exponential",
    "polynomial",
    "linear",
    "cosine",
    "sigmoid",
    "precomputed",
]
# Rows measured at a time: enough for BLAS, and few enough to share out evenly between threads.
STRIP = 192
# Fewer pairs than this are not worth waking a thread for.
_THREADED_PAIRS = 400_000


@dataclass(frozen=True)
class Kernel:
    """k(a, b) = profile(gamma * measure(a, b)). With no profile, the measure is the kernel."""

    name: str
    measure: Measure
    profile: Literal["decay", "power", "tanh"] | None = None
    degree: float = 3
    coef0: float = 1

    @property
    def cusped(self) -> bool:
        return self.name in ("laplacian", "exponential")

    @property
    def definite(self) -> bool:
        """Whether it is known to be positive semi-definite on any rows."""
        if isinstance(self.measure, Distance):
            return self.measure.metric.name in ("euclidean", "manhattan")
        polynomial = self.name == "polynomial" and self.coef0 >= 0 and self.degree % 1 == 0
        return polynomial or self.name in ("linear", "cosine")

    def between(self, X: Any, against: Against, gamma: Any = None) -> np.ndarray:
        """The kernel of rows X against some points or, with no gamma, their measure."""
        return self.apply(against(self.measure.prepare(X), 0), gamma)

    def square(self, X: Any, points: Any, gamma: Any = None) -> np.ndarray:
        """The upper triangle of `between`, for training rows against their own points."""
        A, against = self.measure.prepare(X), self.measure.against(points)
        n_rows = count_rows(A)
        matrix = np.zeros((n_rows, n_rows))

        def fill(piece: slice) -> None:
            matrix[piece, piece.start :] = self.apply(against(pick(A, piece), piece.start), gamma)

        # A pair costs as much as 100 columns before any is read.
        pairs = matrix.size * (1 + getattr(A, "size", 0) / n_rows / 100)
        if self.measure.threaded and pairs > _THREADED_PAIRS:
            parallel_for(fill, slices(n_rows, min(STRIP, -(-n_rows // 4))))
        else:
            parallel_for(fill, slices(n_rows, STRIP), 1)
        return matrix

    def apply(self, measures: np.ndarray, gamma: float | None) -> np.ndarray:
        """Overwrite a contiguous array of measures with the kernel, and return it."""
        if gamma is None or self.profile is None:
            return measures
        if self.profile == "decay":
            decay_all(measures.reshape(-1), float(gamma))
            return measures
        measures *= gamma
        measures += self.coef0
        if self.profile == "tanh":
            return np.tanh(measures, out=measures)
        with np.errstate(over="ignore", invalid="ignore"):
            if self.degree == 3:  # A general power costs twenty times as much.
                measures *= measures * measures
            else:
                measures **= self.degree
        if not np.isfinite(measures).all():
            raise InputError("The polynomial kernel is not finite here. Lower gamma or degree.")
        return measures

    def typical_gamma(self, measures: np.ndarray, weights: np.ndarray | None) -> float:
        """One over a typical measure, from the upper triangle for the training rows.

        For distances it is the geometric mean, which a few far-off rows hardly move.
        """
        weights = np.ones(len(measures)) if weights is None else weights
        if self.profile != "decay":
            return 1 / (float(np.average(measures.diagonal(), weights=weights)) or 1.0)

        def sums(piece: slice) -> np.ndarray:
            strip = np.triu(measures[piece, piece.start :], 1)
            apart = (strip > 0) & (strip < np.inf)
            parts = np.log(np.where(apart, strip, 1)), apart.astype(np.float64)
            return np.array([weights[piece] @ part @ weights[piece.start :] for part in parts])

        n_jobs = None if measures.size > _THREADED_PAIRS else 1
        logs, pairs = np.sum(list(parallel_map(sums, slices(len(measures), 64), n_jobs)), axis=0)
        return float(np.exp(-logs / pairs)) if pairs else 1.0

    def gammas(self, typical: float) -> list[float]:
        """The first bandwidths to try. Those of a kernel with a cusp matter less."""
        steps = (1 / 4, 1, 4) if self.cusped else (1 / 9, 1 / 3, 1, 3, 9)
        return [typical * step for step in steps]


def make_kernel(
    kernel: Any,
    *,
    degree: Any = 3,
    coef0: Any = 1,
    metric: Any = "euclidean",
    metric_params: Any = None,
    centred: bool = False,
) -> Kernel:
    """A new Kernel. A function takes two matrices. `centred` says that there is an intercept."""
    if callable(kernel):
        return Kernel("function", Function(kernel))
    name = "polynomial" if isinstance(kernel, str) and kernel == "poly" else kernel
    if not isinstance(name, str) or name not in NAMES:
        raise InputError(f"kernel must be a function or one of {', '.join(NAMES)}, not {kernel!r}.")
    if name != "exponential" and (metric != "euclidean" or metric_params):
        raise InputError(f'Only kernel="exponential" takes a metric, and this one is {name!r}.')
    if name == "rbf":
        return Kernel(name, Distance(make_metric("euclidean"), squared=True), "decay")
    if name == "laplacian":
        return Kernel(name, Distance(make_metric("manhattan")), "decay")
    if name == "exponential":
        chosen = make_metric(metric, 2, metric_params)
        if chosen.pairwise and not chosen.non_negative:
            raise InputError('For a matrix of similarities, use kernel="precomputed".')
        return Kernel(name, Given() if chosen.pairwise else Distance(chosen), "decay")
    if name in ("polynomial", "sigmoid"):
        if not (isinstance(degree, Real) and isinstance(coef0, Real) and float(degree) >= 0):
            raise InputError("degree must be a number of at least 0, and coef0 a number.")
        profile: Any = "tanh" if name == "sigmoid" else "power"
        return Kernel(name, Product(), profile, float(degree), float(coef0))
    if name == "cosine":
        return Kernel(name, Function(over_pairs("cosine")))
    return Kernel(name, Product(centred=centred) if name == "linear" else Given())


def over_pairs(kernel: Any, **parameters: Any) -> Callable[[Any, Any], np.ndarray]:
    """A function of two rows, or scikit-learn's kernel of that name, as one of two matrices."""
    from sklearn.metrics.pairwise import pairwise_kernels

    return partial(pairwise_kernels, metric=kernel, **parameters)


def relative_gamma(X: Any, kernel: str, weights: np.ndarray | None = None) -> float:
    """The middle of the grid that `gamma="auto"` tries for these rows; of 3,000 of them at most."""
    chosen, block = make_kernel(kernel), Rows(X, weight=weights).sample(3000)
    return chosen.typical_gamma(chosen.square(block.X, block.X), block.weight)
