"""Principal component analysis."""

from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from onefit.algebra.components import Components, components_of, principal_components
from onefit.algebra.design import Design, dense
from onefit.algebra.folds import summarise
from onefit.algebra.moments import Moments
from onefit.algebra.shifting import centred_product, shifted
from onefit.algebra.tiles import has_narrow_product
from onefit.linear.applying import apply_linear
from onefit.linear.base import require_flags, require_one_of
from onefit.linear.rank import evidence_rank, threshold_rank
from onefit.runtime.checks import as_matrix, check_X, require_fitted
from onefit.runtime.chunks import is_dask
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows, map_rows, rows_of

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")
# Up to here, the moments of all pairs of columns are quick to decompose.
_FEW_COLUMNS = 256


class PCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The orthogonal axes along which the rows vary most, exact to rounding.

    Parameters
    ----------
    n_components : None for all; a count; a share of the variance to exceed; "auto" for those above
        the Gavish-Donoho noise threshold; or "mle" for Minka's choice.
    whiten : whether `transform` scales each component to unit variance.
    center : with False, axes pass through the origin, as in a truncated SVD.
    The rest are scikit-learn's ways to trade accuracy for time. They change nothing here.

    Attributes
    ----------
    components_ : (components, columns). The largest entry of each is positive.
    mean_, explained_variance_, explained_variance_ratio_, singular_values_, noise_variance_,
    n_components_, n_samples_ : as in scikit-learn.
    reconstruction_error_ : at position k, from 0 to `n_components_`, the mean squared distance of
        the training rows from their reconstruction by k components.
    """

    _seen: Moments | np.ndarray | None  # What `partial_fit` adds to.

    def __init__(
        self,
        n_components: Any = None,
        *,
        whiten: bool = False,
        center: bool = True,
        copy: bool = True,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: Any = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.whiten = whiten
        self.center = center
        self.copy = copy
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        rows = rows_of(check_X(self, X, reset=True, sparse=True, dask=True))
        count = self._count(min(rows.n_rows, rows.n_columns))
        return self._adopt(principal_components(rows, count, centred=self.center), rows.n_rows)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Add rows. The result is that of `fit` on all rows so far, however they were cut."""
        first = not hasattr(self, "components_")
        earlier = None if first else getattr(self, "_seen", None)
        if not first and earlier is None:
            raise InputError(
                "This PCA was loaded from a file, or fitted on wide or sparse rows, and holds no "
                "sums to add to. Call partial_fit from the first batch on."
            )
        X = check_X(self, X, reset=first, sparse=True, dask=True)
        seen = _with_rows(earlier, X)
        n_rows = round(seen.weight) if isinstance(seen, Moments) else len(seen)
        count = self._count(X.shape[1])
        count = count if isinstance(self.n_components, Integral) else min(count, n_rows)
        if isinstance(seen, Moments):
            self._adopt(components_of(seen, count, centred=self.center), n_rows)
        else:
            self._adopt(principal_components(Rows(seen), count, centred=self.center), n_rows)
        self._seen = seen
        return self

    def transform(self, X: Any) -> Any:
        """The rows' coordinates along the components, in float32 if X is. Lazy for a Dask array."""
        X = check_X(self, X, reset=False, sparse=True, dask=True, finite=False)
        axes = self.components_.T / self._spread() if self.whiten else self.components_.T
        project = partial(_project_near if self._is_near(X, axes) else _project, self.mean_, axes)
        return apply_linear(project, axes, max(1, axes.shape[1]), np.asarray, X)

    def inverse_transform(self, X: Any) -> Any:
        """The points in the original columns that have these coordinates."""
        require_fitted(self)
        X = as_matrix(X, "PCA", sparse=True) if self.n_components_ else np.asarray(X)
        if X.shape[1] != self.n_components_:
            raise InputError(f"X has {X.shape[1]} columns, not {self.n_components_} components.")
        axes = self.components_ * self._spread()[:, None] if self.whiten else self.components_
        rebuild = partial(_rebuild, self.mean_, axes)
        return map_rows(rebuild, X) if is_dask(X) else rebuild(X)

    def get_covariance(self) -> np.ndarray:
        """The covariance of probabilistic PCA: the components' own, and equal noise elsewhere."""
        return self._covariance_to_power(1)

    def get_precision(self) -> np.ndarray:
        return self._covariance_to_power(-1)

    def score_samples(self, X: Any) -> Any:
        """Each row's log density under probabilistic PCA."""
        X = check_X(self, X, reset=False, sparse=True, dask=True)
        density = partial(_log_density, self.mean_, self.components_, *self._variances())
        return map_rows(density, X, block_rows=max(256, 2**16 // len(self.mean_)))

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _count(self, most: int) -> int:
        """How many components to compute."""
        require_flags(self, "whiten", "center")
        require_one_of("svd_solver", self.svd_solver, _SOLVERS)
        wanted = self.n_components
        if isinstance(wanted, Integral) and 0 <= int(wanted) <= most:
            return max(1, int(wanted))
        share = isinstance(wanted, Real) and 0 < float(wanted) < 1
        if share or wanted is None or (isinstance(wanted, str) and wanted in ("auto", "mle")):
            return most
        raise InputError(
            f"n_components={wanted!r} must be between 0 and min(n_samples, n_features)={most}, "
            'a share of the variance between 0 and 1, None, "auto" or "mle".'
        )

    def _choose(self, found: Components, n_rows: int) -> int:
        wanted, width = self.n_components, len(found.mean)
        if wanted is None or isinstance(wanted, Integral):
            return len(found.values) if wanted is None else int(wanted)
        if wanted == "auto":
            return threshold_rank(found.values, n_rows - self.center, width)
        if wanted != "mle":
            short = np.searchsorted(found.values.cumsum(), wanted * found.total, side="right")
            return min(int(short) + 1, max(1, int(np.count_nonzero(found.values))))
        if n_rows < width:
            raise InputError("n_components='mle' is only supported if n_samples >= n_features")
        return evidence_rank(found.values / max(n_rows - 1, 1), n_rows)

    def _adopt(self, found: Components, n_rows: int) -> Self:
        count = self._choose(found, n_rows)
        values, freedom = found.values[:count], max(n_rows - 1, 1)
        # Summed from the small end, so that small errors are not differences of large sums.
        complete = len(found.values) >= min(n_rows, len(found.mean))
        unseen = 0.0 if complete else max(found.total - found.values.sum(), 0)
        left = np.append(found.values, unseen)[::-1].cumsum()[::-1]
        self._seen = found.moments
        self.n_components_, self.n_samples_ = count, n_rows
        self.mean_, self.components_ = found.mean.copy(), found.axes[:count].copy()
        self.singular_values_, self.explained_variance_ = np.sqrt(values), values / freedom
        self.explained_variance_ratio_ = values / (found.total or 1)
        self.reconstruction_error_ = left[: count + 1] / n_rows
        others = min(n_rows, len(found.mean)) - count
        self.noise_variance_ = float(left[count] / freedom / others) if others > 0 else 0.0
        return self

    def _is_near(self, X: Any, axes: np.ndarray) -> bool:
        """Whether it pays, and costs a digit at most, to take off the mean after projecting."""
        variances = self.explained_variance_
        if sp.issparse(X) or has_narrow_product(X, axes) or not len(variances):
            return False
        # The rounding of the others would show in a faint component.
        even = variances[-1] > 1e-3 * variances[0]
        return even and self.mean_ @ self.mean_ <= 100 * self.reconstruction_error_[0]

    def _spread(self) -> np.ndarray:
        """Along an axis with no variance, whitening would only magnify rounding."""
        return np.sqrt(np.where(self.explained_variance_ > 0, self.explained_variance_, 1))

    def _variances(self) -> tuple[np.ndarray, float]:
        """Along the components, and elsewhere. None is zero."""
        require_fitted(self)
        real = self.explained_variance_[self.explained_variance_ > 0]
        noise = self.noise_variance_ or 1e-16 * real.min(initial=1)
        return np.maximum(self.explained_variance_, noise), noise

    def _covariance_to_power(self, power: int) -> np.ndarray:
        variances, noise = self._variances()
        axes = self.components_
        result = axes.T * variances**power @ axes
        if len(axes) < axes.shape[1]:
            result += noise**power * (np.eye(axes.shape[1]) - axes.T @ axes)
        return result

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _with_rows(earlier: Moments | np.ndarray | None, X: Any) -> Moments | np.ndarray:
    """The earlier rows and X: themselves while they are far smaller than their moments."""
    if isinstance(X, np.ndarray) and not isinstance(earlier, Moments):
        parts = [X] if earlier is None else [earlier, X]
        if X.shape[1] > max(4 * sum(map(len, parts)), _FEW_COLUMNS):
            return np.concatenate(parts, dtype=np.float64)
    if isinstance(earlier, np.ndarray):
        earlier = summarise(Rows(earlier), Design(), Moments)
    moments = summarise(rows_of(X), Design(), Moments)
    return moments if earlier is None else moments.absorb(earlier)


def _project(mean: np.ndarray, axes: np.ndarray, X: Any) -> np.ndarray:
    coordinates = centred_product(X, mean, axes)
    return coordinates.astype(np.float32) if X.dtype == np.float32 else coordinates


def _project_near(mean: np.ndarray, axes: np.ndarray, X: Any) -> np.ndarray:
    kind = np.float32 if X.dtype == np.float32 else np.float64
    coordinates = X.astype(kind, copy=False) @ axes.astype(kind, copy=False)
    coordinates -= (mean @ axes).astype(kind)
    return coordinates


def _rebuild(mean: np.ndarray, axes: np.ndarray, X: Any) -> np.ndarray:
    if X.dtype == np.float32:
        mean, axes = mean.astype(np.float32), axes.astype(np.float32)
    if X.shape[0] * len(mean) < 2**15 or not isinstance(X, np.ndarray):
        points = X @ axes
        points += mean
        return points
    # With the mean as one more axis, the result is written only once.
    return np.hstack([X, np.ones((len(X), 1), axes.dtype)]) @ np.vstack([axes, mean])


def _log_density(
    mean: np.ndarray, axes: np.ndarray, variances: np.ndarray, noise: float, X: Any
) -> np.ndarray:
    centred = shifted(dense(X), mean)
    inside, others = centred @ axes.T, len(mean) - len(axes)
    distance = inside**2 @ (1 / variances)
    if others:
        centred -= inside @ axes
        distance += np.einsum("ij,ij->i", centred, centred) / noise
    volume = np.log(2 * np.pi * variances).sum() + others * np.log(2 * np.pi * noise)
    return -(distance + volume) / 2
