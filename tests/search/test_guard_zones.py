"""Every search, with its buffers between guard zones."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from onefit import NearestNeighbors
from onefit.search.metrics.manhattan_scan import ManhattanScan
from tests.guard_zones import assert_guards_hold
from tests.search.euclidean.cases import ROUTES, assert_exact, force
from tests.search.plain_distances import assert_search_matches


@pytest.mark.parametrize("route", ROUTES)
def test_euclidean_routes(monkeypatch, rng, route):
    def search(numpy):
        shapes = [(1, 1, 1), (17, 3, 5), (255, 9, 7), (2049, 5, 13), (300, 131, 6), (1500, 8, 1)]
        for n, d, m in shapes:
            X = numpy.full((n, d), rng.normal(size=(n, d)), np.float32)
            # Far queries pass every row, which fills each buffer to its brim.
            Q = numpy.full((m, d), rng.normal(size=(m, d)) * 1e20 ** (np.arange(m) % 2)[:, None])
            for cosine in (False, True):
                assert_exact(X, Q, [1, 33, n], cosine)

    force(monkeypatch, route)
    assert_guards_hold(monkeypatch, search)


@pytest.mark.parametrize(
    ("metric", "form"),
    [(name, np.asarray) for name in ("hamming", "jaccard", "cityblock", "chebyshev")]
    + [("cityblock", sp.csr_array)],
)
def test_other_distances(monkeypatch, rng, metric, form):
    def search(numpy):
        for shape in [(3, 17), (1025, 64), (1537, 513), (2049, 3)]:
            X = numpy.full(shape, rng.random(shape) < 0.5, np.float64)
            Q = numpy.full((5, shape[1]), np.r_[X[:2], np.ones((3, shape[1]))])
            model, matrix = NearestNeighbors(metric=metric).fit(form(X)), cdist(Q, X, metric)
            assert_search_matches(model._index, model._points(Q), matrix, 2, matrix[:, 1])

    monkeypatch.setattr(ManhattanScan, "_filter_pays", lambda *_, **__: True)
    assert_guards_hold(monkeypatch, search)
