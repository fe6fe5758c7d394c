import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline

from onefit.linear import Lasso, LinearRegression, OrthogonalMatchingPursuit
from tests.linear.reference import regression

SELECTORS = [Lasso, OrthogonalMatchingPursuit]


@pytest.mark.parametrize("selector", SELECTORS)
def test_selects_named_columns_in_a_pipeline(selector, rng):
    X = pd.DataFrame(rng.normal(size=(200, 8)), columns=list("abcdefgh"))
    y = 3 * X["b"] - 2 * X["g"] + 0.5 * rng.normal(size=200)
    pipeline = make_pipeline(selector(rule="one_se"), LinearRegression()).fit(X, y)
    assert list(pipeline[0].get_feature_names_out()) == ["b", "g"]
    assert_allclose(pipeline[1].coef_, [3, -2], atol=0.15)


@pytest.mark.parametrize("selector", SELECTORS)
def test_the_path_holds_each_candidates_coefficients(selector, rng):
    X, y = regression(rng)
    model = selector().fit(X, y)
    for params, coefficients in zip(model.curve_.params, model.coef_path_, strict=True):
        assert_allclose(coefficients, selector(**params).fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("shape", [(80, 30), (20, 60), (40, 1200)])
@pytest.mark.parametrize("alpha", [1e-4, 0.1])
def test_lasso_is_optimal_on_correlated_and_repeated_columns(shape, alpha, rng):
    X, y = regression(rng, *shape)
    X += 5 * rng.normal(size=(len(X), 1))
    X[:, 5] = X[:, 0]
    model = Lasso(alpha, tol=1e-9).fit(X, y)
    pull, used = X.T @ (y - model.predict(X)) / len(y), model.coef_ != 0
    assert np.abs(pull).max() <= alpha * (1 + 1e-4)
    assert_allclose(pull[used], alpha * np.sign(model.coef_[used]), rtol=1e-4)
    assert model.dual_gap_ < 1e-8


def test_lasso_with_no_penalty_is_least_squares(rng):
    X, y = regression(rng)
    assert_allclose(Lasso(0).fit(X, y).coef_, LinearRegression().fit(X, y).coef_)
    assert Lasso([0, 9]).fit(X, y).alpha_ == 0


def test_lasso_warns_when_it_is_cut_short(rng):
    with pytest.warns(ConvergenceWarning):
        Lasso(1e-4, max_iter=1).fit(*regression(rng, 30, 100))


def test_pursuit_stops_when_nothing_is_left_to_explain(rng):
    X = rng.normal(size=(30, 6))
    X[:, 4] = X[:, 1]
    model = OrthogonalMatchingPursuit(5).fit(X, 2 * X[:, 1] + 1)
    assert_allclose(model.coef_, [0, 2, 0, 0, 0, 0])
    assert model.n_iter_ == 1


def test_pursuit_grows_its_grid(rng):
    X = rng.normal(size=(400, 90))
    y = X[:, :50].sum(axis=1) + 0.1 * rng.normal(size=400)
    assert 50 <= OrthogonalMatchingPursuit().fit(X, y).n_nonzero_coefs_ <= 56


@pytest.mark.parametrize("intercept", [True, False])
def test_lasso_on_many_sparse_columns_is_optimal(intercept, rng):
    X = sp.random_array((900, 1100), density=0.02, random_state=rng, format="csr")
    y, weight = X @ rng.normal(size=1100) + 3, rng.uniform(0.5, 2, 900)
    model = Lasso(3e-4, fit_intercept=intercept, tol=1e-9).fit(X, y, weight)
    pull = X.T @ (weight * (y - model.predict(X))) / weight.sum() / 3e-4
    used = model.coef_ != 0
    assert used.sum() > 400 and abs(pull).max() < 1 + 1e-5
    assert_allclose(pull[used], np.sign(model.coef_[used]), atol=1e-5)


def test_lasso_accepts_a_gram_matrix_of_the_right_shape(rng):
    X, y = rng.normal(size=(30, 4)), rng.normal(size=30)
    given = Lasso(0.05, fit_intercept=False, precompute=X.T @ X).fit(X, y)
    assert_allclose(given.coef_, Lasso(0.05, fit_intercept=False).fit(X, y).coef_)
    with pytest.raises(ValueError, match="precompute"):
        Lasso(0.05, precompute=X @ X.T).fit(X, y)
