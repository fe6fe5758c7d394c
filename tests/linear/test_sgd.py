from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from onefit.linear import Ridge, SGDRegressor
from onefit.linear.descent import shuffled
from tests.linear.reference import regression


@pytest.mark.parametrize("eta0", ["auto", 1e6])
@pytest.mark.parametrize("n_rows", [30, 3000])
def test_unscaled_input_converges(n_rows, eta0, rng):
    x = rng.uniform(50, 250, (n_rows, 1))
    model = SGDRegressor(eta0=eta0).fit(x, 3 * x[:, 0] + 10)
    assert_allclose([*model.coef_, *model.intercept_], [3, 10], rtol=1e-4)
    assert len(model.loss_curve_) == model.n_iter_


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.2])
def test_reaches_the_minimum(alpha, intercept, layout, rng):
    X, y = regression(rng, 4000, 8)
    X[:, 2:] *= rng.random((4000, 6)) < 0.2
    X, weight = X * [1, 1e3, 1, 1, 1e-3, 1, 1, 0], rng.random(4000)
    model = SGDRegressor(alpha=alpha, fit_intercept=intercept).fit(layout(X), y, weight)
    best = Ridge(alpha * weight.sum(), fit_intercept=intercept).fit(X, y, weight)

    def objective(one):
        squares = np.average((one.predict(X) - y) ** 2, weights=weight)
        return (squares + alpha * one.coef_ @ one.coef_) / 2

    assert min(model.loss_curve_) == pytest.approx(objective(model))
    assert objective(model) <= 1.005 * objective(best)


@pytest.mark.parametrize("batch", [1, 50])
def test_partial_fit_converges(batch, rng):
    X, y = regression(rng, 1500, 4)
    X, model = X * 100 + 1e6, SGDRegressor()
    for start in range(0, len(y), batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch])
    assert model.score(X, y) > Ridge().fit(X, y).score(X, y) - 0.02


def test_is_never_worse_than_a_constant(rng):
    X, y = rng.standard_cauchy((200, 5)), rng.standard_cauchy(200)
    assert SGDRegressor(eta0=1e9, learning_rate="constant").fit(X, y).score(X, y) >= -1e-12


def test_a_step_that_was_cut_too_soon_grows_again(rng):
    factors = rng.normal(size=(200, 6))
    X = factors @ rng.normal(size=(6, 1500)) / 3 + 0.4 * rng.normal(size=(200, 1500))
    y = factors[:, 0] + rng.normal(size=200)
    model = SGDRegressor().fit(X, y)
    assert model.score(X, y) > 0.9999 and model.n_iter_ < 80


def test_every_order_of_rows_is_as_likely(rng):
    counts = Counter(tuple(shuffled(draws)) for draws in rng.random((6000, 3)))
    assert set(counts) == set(permutations(range(3))) and min(counts.values()) > 900
