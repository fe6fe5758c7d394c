"""Awkward data, and a way to force each route through the search."""

from dataclasses import replace

import numpy as np

from onefit.search.euclidean import EuclideanIndex, dispatch
from onefit.search.euclidean.methods import methods
from tests.search.euclidean.reference import plain_order

ROUTES = ["direct", "integer", "float32", "principal", "tree"]


def with_outliers(rng, n, d):
    X = rng.normal(size=(n, d))
    X[rng.integers(n, size=5)] *= 10.0 ** rng.choice([3, 9, 14, 16, 40, 200], (5, 1))
    return X


def sparse_counts(rng, n, d):
    return rng.integers(1, 4, (n, d)) * (rng.random((n, d)) < 1.5 / d)


KINDS = {
    "gaussian": lambda rng, n, d: rng.normal(size=(n, d)),
    "offset": lambda rng, n, d: 1.7e9 + rng.integers(0, 50, (n, d)) / 4,
    "float32 offset": lambda rng, n, d: np.float32(1000 + rng.random((n, d))),
    "huge": lambda rng, n, d: 1e200 * rng.normal(size=(n, d)),
    "near overflow": lambda rng, n, d: 1.7e308 * rng.uniform(-1, 1, (n, d)),
    "tiny": lambda rng, n, d: 1e-200 * rng.normal(size=(n, d)),
    "subnormal": lambda rng, n, d: 5e-324 * rng.integers(0, 9, (n, min(d, 9))),
    "rows of every size": lambda rng, n, d: (
        rng.normal(size=(n, d)) * 10.0 ** rng.uniform(-30, 30, (n, 1))
    ),
    "columns of every size": lambda rng, n, d: rng.normal(size=(n, d)) * np.logspace(6, -6, d),
    "outliers": with_outliers,
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "tiny clusters": lambda rng, n, d: (
        rng.normal(size=(4, d))[rng.integers(4, size=n)] + 1e-7 * rng.normal(size=(n, d))
    ),
    "low rank": lambda rng, n, d: rng.normal(size=(n, 2)) @ rng.normal(size=(2, d)),
    "ties": lambda rng, n, d: rng.integers(0, 3, (n, d), np.int8),
    "signs": lambda rng, n, d: rng.choice([-1.0, 1.0], (n, 1)) + 0.01 * rng.random((n, d)),
    "copies": lambda rng, n, d: rng.normal(size=(3, d))[rng.integers(3, size=n)],
    "constant": lambda rng, n, d: np.full((n, d), 7, np.uint8),
    "zero rows": sparse_counts,
    "sorted": lambda rng, n, d: np.sort(rng.normal(size=(n, d)), axis=0),
}


def force(monkeypatch, route):
    """Make the dispatcher take `route` for every batch, however small."""

    def only_this(n_rows, width, axes, wanted):
        if route == "direct":
            return {}
        offered = methods(max(n_rows, 1024), 96 if route == "principal" else 8, axes, wanted)
        method = offered.get(route, offered["float32"])
        return {route: method._replace(build_cost=0, query_cost=0, call_cost=0, least_job=0)}

    def any_basis(frame, rows, numbers):
        mixed = np.random.default_rng(0).normal(size=(rows.width, rows.width))
        basis = np.zeros((rows.width, 16), np.float32)
        basis[:, : rows.width] = np.linalg.qr(mixed)[0][:, :16]
        return replace(frame, basis=basis)

    def built_plan(known, batch):
        plan = known.plan
        usable = plan and batch.wanted <= len(plan.shards[0])
        return plan if usable else dispatch._direct(known, batch)

    monkeypatch.setattr(dispatch, "SMALL_CALL", 0)
    monkeypatch.setattr(dispatch.Dispatcher, "_likely_length", lambda *_: 0)
    monkeypatch.setattr(dispatch, "methods", only_this)
    monkeypatch.setattr(dispatch, "_cheapest", built_plan)
    monkeypatch.setattr("onefit.search.euclidean.methods.principal_frame", any_basis)


def assert_exact(X, Q, ks, cosine=False, n_jobs=None):
    """Both kinds of query equal the plain search. Returns the index."""
    distances, order = plain_order(X, Q, cosine)
    index = EuclideanIndex(X, cosine=cosine, n_jobs=n_jobs)
    for k in ks:
        k = min(k, order.shape[1])
        found = index.nearest(Q, k)
        np.testing.assert_array_equal(found[1], order[:, :k])
        np.testing.assert_array_equal(found[0], distances[:, :k])
    if Q is None:
        Q, (distances, order) = X, plain_order(X, X, cosine)
    # Each radius is exactly the distance of some row, which must be included.
    places = np.arange(len(order)) ** 2 % min(order.shape[1], 40)
    radius = distances[np.arange(len(order)), places]
    inside = distances <= radius[:, None]
    indptr, near, rows = index.within(Q, radius)
    np.testing.assert_array_equal(indptr, np.r_[0, inside.sum(axis=1).cumsum()])
    np.testing.assert_array_equal(rows, order[inside])
    np.testing.assert_array_equal(near, distances[inside])
    return index
