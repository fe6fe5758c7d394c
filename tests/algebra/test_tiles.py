"""The compiled products, and the fits that use them, against plain numpy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import onefit
from onefit.algebra import tiles
from onefit.algebra.shifting import sparse_shifted
from tests.guard_zones import assert_guards_hold

FORMS = {
    "float64": lambda X: X,
    "float32": np.float32,
    "float16": np.float16,
    "integers": lambda X: (X * 9).astype(np.int16),
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[::-1, ::2],
}


@pytest.fixture(autouse=True)
def always_compiled(monkeypatch):
    monkeypatch.setattr(tiles, "WORTH_COMPILING", 0)


def assert_products_match(rng, X, outputs):
    origin, weight = rng.normal(size=X.shape[1] + outputs), rng.random(len(X))
    Y, right = rng.normal(size=(len(X), outputs)), rng.normal(size=(X.shape[1], outputs))
    Z, x_origin = np.c_[np.c_[X, Y] - origin, np.ones(len(X))], origin[: X.shape[1]]
    shifted, which = Z[:, : X.shape[1]], np.flatnonzero(weight > 0.3)
    for weights in (None, weight[which]):
        found = tiles.shifted_gram(X, which, Y[which], origin, weights)
        expected = Z[which].T * (1 if weights is None else weights) @ Z[which]
        assert_allclose(np.tril(found), np.tril(expected), atol=1e-9)
    assert_allclose(tiles.shifted_product(X, x_origin, right), shifted @ right, atol=1e-11)
    assert_allclose(tiles.shifted_product(X, None, right), X @ right, atol=1e-11)
    assert_allclose(tiles.shifted_sums(X, x_origin, weight), weight @ shifted, atol=1e-10)
    assert_allclose(tiles.shifted_sums(X, x_origin, weight, squared=True), weight @ shifted**2)


@pytest.mark.parametrize("form", FORMS)
def test_products_match_numpy_and_stay_in_their_buffers(monkeypatch, rng, form):
    def work(_):
        for n_rows, width, outputs in [(1, 1, 1), (9, 7, 8), (700, 8, 9), (131, 70, 3)]:
            assert_products_match(rng, FORMS[form](rng.normal(size=(n_rows, width))), outputs)

    assert_guards_hold(monkeypatch, work, "onefit.algebra.tiles")


@pytest.mark.parametrize("dtype", [np.float64, np.float32, bool])
def test_sparse_products_match_scipy(monkeypatch, rng, dtype):
    def work(_):
        X = sp.csr_array(rng.normal(size=(300, 20)) * (rng.random((300, 20)) < 0.1), dtype=dtype)
        for outputs in (2, 3, 7, 8, 9, 16, 17, 32):
            right = rng.normal(size=(outputs, 20)).T
            assert_allclose(tiles.sparse_product(X, right), X @ right, atol=1e-13)

    assert_guards_hold(monkeypatch, work, "onefit.algebra.tiles")


def test_sums_of_many_rows_are_shared_out(rng):
    X, weight = rng.random((30_001, 40), np.float32), rng.random(30_001)
    assert_allclose(tiles.shifted_sums(X, np.ones(40), weight), weight @ (X - np.ones(40)))


@pytest.mark.parametrize(
    "model",
    [
        onefit.Ridge(cv=3),
        onefit.RidgeClassifier(1.0),
        onefit.LinearRegression(fit_intercept=False),
        onefit.Lasso(0.05),
        onefit.OrthogonalMatchingPursuit(3),
        onefit.PCR(4),
    ],
    ids=lambda model: type(model).__name__,
)
def test_fits_equal_those_by_blas(monkeypatch, rng, model):
    X, weight = rng.normal(size=(600, 260)) * np.linspace(1, 0.5, 260), rng.random(600)
    y = np.digitize(X[:, 0] + X[:, 1], [-1, 1])
    X = np.float32(X + 100)
    X[:, 5] = 0.1
    found = model.fit(X, y, weight).coef_, model.predict(X)
    monkeypatch.setattr(tiles, "WORTH_COMPILING", np.inf)
    monkeypatch.setattr("onefit.linear.selecting.affordable_passes", lambda rows: 0)
    assert_allclose(found[0], model.fit(X, y, weight).coef_, rtol=1e-6, atol=1e-9)
    assert_allclose(found[1], model.predict(X), atol=1e-7)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("form", [np.asarray, np.float32, sp.csr_array])
def test_a_gap_under_zero_coefficients_is_refused(rng, form, bad):
    X = rng.normal(size=(200, 20))
    model = onefit.Lasso(0.1).fit(X, X[:, :2])
    X[77, 9] = bad
    assert not model.coef_[:, 9].any()
    with pytest.raises(ValueError, match="row 77"):
        model.predict(form(X))


@pytest.mark.parametrize("filled", [[0], [8], [2, 3, 7], list(range(9))])
def test_shifting_sparse_rows(rng, filled):
    X, origin = rng.integers(0, 3, (30, 9)) * (rng.random((30, 9)) < 0.5), np.zeros(9)
    origin[filled] = 2
    found = sparse_shifted(sp.csr_array(X), origin)
    assert_array_equal(found.toarray(), X - origin)
    assert found.has_canonical_format and found.nnz == np.count_nonzero(X - origin)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", [3, 19])
def test_a_gap_in_float16_is_refused(rng, bad, column):
    X = np.float16(rng.normal(size=(400, 20)))
    X[5, column] = np.finfo(np.float16).max
    model = onefit.Ridge(1.0).fit(X, rng.normal(size=(400, 2)))
    assert_allclose(model.predict(X), model.predict(np.float64(X)))
    X[77, column] = bad
    with pytest.raises(ValueError, match="row 77"):
        model.predict(X)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_coefficients_of_another_width_are_refused(rng, form):
    X = rng.normal(size=(400, 40))
    model = onefit.Ridge(1.0).fit(X, X[:, :2])
    model.coef_ = model.coef_[:, :20]
    with pytest.raises(ValueError, match="mismatch"):
        model.predict(form(X))
