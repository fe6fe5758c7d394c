"""scikit-learn's four ways to ask a fitted estimator for neighbours."""

from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import get_config

from onefit.runtime.checks import require_fitted
from onefit.runtime.chunks import is_dask
from onefit.runtime.errors import InputError
from onefit.runtime.rows import map_rows
from onefit.runtime.threads import thread_count
from onefit.search.index import Index
from onefit.search.lists import Within
from onefit.search.metrics import make_metric, tag_inputs
from onefit.search.metrics.base import Metric

ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")


class NeighbourQueries:
    """For an estimator whose `fit` starts with `_make_metric` and ends with `_keep_index`.

    In each method, `X=None` asks about the training rows, and leaves each out of its own list.
    """

    metric: Any
    p: Any
    metric_params: Any
    n_jobs: int | None
    n_samples_fit_: int
    _kept: Any = None  # The number of each point's row, if some rows were dropped.

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and indices of each row's nearest training rows, in that order.

        Both have shape (rows, n_neighbors), and equal distances come in order of index. For a
        Dask array of rows, both are lazy.
        """
        queries = self._points(X)
        k = self._how_many(n_neighbors, queries)
        distances, indices = self._index.nearest(queries, k)
        if self._index.metric.pairwise and (distances[:, -1] == np.inf).any():
            raise InputError(
                f"{k} neighbors per samples are required, but some samples have only "
                f"{np.isfinite(distances).sum(axis=1).min()} in the precomputed graph. Ask for "
                "fewer, or compute the graph with more."
            )
        indices = self._as_given(indices)
        return (distances, indices) if return_distance else indices

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """A CSR matrix (rows x training rows) with 1 or the distance for each near pair."""
        check_mode(mode)
        distances, indices = self.kneighbors(X, n_neighbors)
        if is_dask(indices):
            import dask

            distances, indices = dask.compute(distances, indices)
        starts = np.arange(len(indices) + 1) * indices.shape[1]
        return self._graph((starts, distances.ravel(), indices.ravel()), mode)

    def radius_neighbors(
        self,
        X: Any = None,
        radius: Any = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """The distances and indices of the training rows up to `radius` from each row.

        Both hold one array for each row, always sorted by (distance, index). `radius` is a
        number, or one for each row.
        """
        starts, distances, indices = self._within(X, radius)
        if return_distance:
            return _split(distances, starts), _split(indices, starts)
        return _split(indices, starts)

    def radius_neighbors_graph(
        self,
        X: Any = None,
        radius: Any = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """A CSR matrix (rows x training rows) with 1 or the distance for each pair in reach."""
        check_mode(mode)
        return self._graph(self._within(X, radius), mode)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        return tag_inputs(tags, self.metric, self.metric_params, self.p)

    def _make_metric(self) -> Metric:
        """Check the parameters of the search, and return its metric."""
        algorithm = getattr(self, "algorithm", "auto")
        if algorithm not in ALGORITHMS:
            raise InputError(f"algorithm must be one of {ALGORITHMS}, not {algorithm!r}.")
        check_count(getattr(self, "leaf_size", 1), "leaf_size")
        thread_count(self.n_jobs)
        return make_metric(self.metric, self.p, self.metric_params)

    def _keep_index(self, index: Index) -> None:
        self._index = index
        self.effective_metric_ = self.metric
        self.effective_metric_params_ = params = dict(self.metric_params or {})
        if self.metric == "minkowski":
            p, w = params.pop("p", self.p), params.pop("w", None)
            if w is None and index.metric.name != "minkowski":
                self.effective_metric_ = index.metric.name
            else:
                params.update(p=p, w=w)

    def _points(self, X: Any) -> Any:
        """Queries, checked and prepared. None stays None."""
        require_fitted(self)
        if X is None:
            if self._kept is not None:
                raise InputError(
                    "X=None stands for the training rows, but those of weight 0 were dropped. "
                    "Pass the rows to ask about, or fit without those."
                )
            return None
        metric = self._index.metric
        X = metric.check(self, X, reset=False, dask=True)
        return map_rows(metric.prepare, X) if is_dask(X) else metric.prepare(X)

    def _how_many(self, n_neighbors: Any, queries: Any) -> int:
        if n_neighbors is None:
            n_neighbors = vars(self).get("n_neighbors_", vars(self).get("n_neighbors"))
        k, n_points = check_count(n_neighbors, "n_neighbors"), self._index.points.shape[0]
        if k > n_points - (queries is None):
            relation, n_queries = ("<", n_points) if queries is None else ("<=", queries.shape[0])
            raise InputError(
                f"Expected n_neighbors {relation} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {n_points}, n_samples = {n_queries}."
            )
        return k

    def _within(self, X: Any, radius: Any) -> Within:
        queries = self._points(X)
        radii = check_radius(getattr(self, "radius", None) if radius is None else radius)
        n_queries = (self._index.points if queries is None else queries).shape[0]
        if radii.shape not in ((), (n_queries,)):
            raise InputError(
                f"radius must be a number, or one for each of the {n_queries} rows, but has "
                f"shape {radii.shape}."
            )
        starts, distances, indices = self._index.within(
            queries, radii if radii.ndim else float(radii)
        )
        return starts, distances, self._as_given(indices)

    def _as_given(self, indices: Any) -> Any:
        """The numbers of points, as those of their rows in the X that `fit` was given."""
        return indices if self._kept is None else map_rows(np.asarray(self._kept).take, indices)

    def _graph(self, found: Within, mode: str) -> Any:
        starts, distances, indices = found
        if mode == "connectivity":
            distances.fill(1)
        as_array = get_config().get("sparse_interface") == "sparray"
        shape = (len(starts) - 1, self.n_samples_fit_)
        return (sp.csr_array if as_array else sp.csr_matrix)((distances, indices, starts), shape)


def check_count(value: Any, name: str) -> int:
    if not isinstance(value, Integral):
        raise _NotWhole(f"{name} does not take {type(value)} value, enter integer value.")
    if value < 1:
        raise InputError(f"Expected {name} > 0. Got {value}.")
    return int(value)


def check_radius(radius: Any) -> np.ndarray:
    radii = np.asarray(radius)
    if radii.dtype.kind not in "fiu" or not (radii >= 0).all():
        raise InputError(f"radius must be a number that is 0 or more, not {radius!r:.60}.")
    return radii.astype(np.float64)


def check_mode(mode: Any) -> None:
    if mode not in ("connectivity", "distance"):
        raise InputError(
            f'Unsupported mode, must be one of "connectivity", or "distance" but got "{mode}" '
            "instead."
        )


class _NotWhole(InputError, TypeError):
    """A mistake that scikit-learn's users catch as either kind of error."""


def _split(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    lists = (values[start:stop] for start, stop in pairwise(starts.tolist()))
    return np.fromiter(lists, object, len(starts) - 1)
