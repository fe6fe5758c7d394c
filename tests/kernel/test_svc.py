import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from onefit import SVC
from onefit.algebra.design import dense
from onefit.kernel import margins
from onefit.kernel import svm as path
from tests.guard_zones import assert_guards_hold


def blobs(rng, n_classes, width=3):
    y = np.arange(90) % n_classes
    return rng.normal(size=(90, width)) + 1.5 * np.eye(width)[y % width], y


@pytest.fixture(params=["whole matrix", "small classes", "working sets"])
def route(request, monkeypatch):
    if request.param != "whole matrix":
        monkeypatch.setattr(path, "MATRIX_ROWS", 0)
        monkeypatch.setattr(path, "FEW_ROWS", 0)
        monkeypatch.setattr(margins, "WORKING_ROWS", 20 if request.param == "working sets" else 50)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    ("n_classes", "width", "form"), [(2, 3, np.asarray), (4, 30, np.asarray), (3, 3, sp.csr_matrix)]
)
def test_fixed_settings_give_scikit_learns_model(rng, kernel, n_classes, width, form):
    X, y = blobs(rng, n_classes, width)
    X, weights = form(X), rng.uniform(0.5, 2, 90)
    settings = {"C": 2, "kernel": kernel, "gamma": 0.1, "tol": 1e-8, "class_weight": {0: 2}}
    ours = SVC(**settings).fit(X, y, weights)
    theirs = svm.SVC(break_ties=True, **settings).fit(X, y, weights)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.support_, theirs.support_)
    assert abs(ours.support_vectors_ - X[ours.support_]).max() == 0
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(ours.dual_coef_, dense(theirs.dual_coef_), atol=1e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    assert hasattr(ours, "coef_") == (kernel == "linear")
    if kernel == "linear":
        assert sp.issparse(ours.coef_) == sp.issparse(X)
        assert_allclose(dense(ours.coef_), dense(theirs.coef_), atol=1e-3)
    predicted = ours.predict(X)
    for model in (ours, theirs):
        model.set_params(decision_function_shape="ovo")
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), predicted)


def test_scikit_learns_other_parameters_are_accepted(rng):
    X, y = blobs(rng, 3)
    model = SVC(**svm.SVC(random_state=0).get_params() | {"probability": False}).fit(X, y)
    assert_array_equal(model.predict(X), SVC(1, gamma="scale").fit(X, y).predict(X))
    with pytest.raises(ValueError, match="CalibratedClassifierCV"):
        SVC(probability=True).fit(X, y)
    with pytest.raises(ValueError, match="decision_function_shape"):
        SVC(decision_function_shape="all").fit(X, y)


def test_a_second_fit_replaces_the_support_vectors(rng):
    model = SVC(1, gamma=1.0)
    for X, y in (blobs(rng, 2), blobs(rng, 3)):
        assert_array_equal(model.fit(X, y).support_vectors_, X[model.support_])


@pytest.mark.usefixtures("route")
def test_an_infinite_c_gives_a_hard_margin(rng):
    X, y = blobs(rng, 2)
    margins = SVC(np.inf, gamma=2.0).fit(X, y).decision_function(X)
    assert ((2 * y - 1) * margins).min() > 0.99


@pytest.mark.parametrize("C", [1, "auto"])
def test_a_kernel_function_may_take_strings(rng, C):
    def letters(words):
        return np.array([[word.count(letter) for letter in "abc"] for word in words])

    words = ["".join(rng.choice(list("abc"), 6)) for _ in range(40)]
    y = letters(words)[:, 0] > 2
    model = SVC(C, kernel=lambda A, B: letters(A) @ letters(B).T, gamma="scale", tol=1e-8)
    found = model.fit(words, y).decision_function(words[:5])
    expected = SVC(model.C_, kernel="linear", tol=1e-8).fit(letters(words), y)
    assert_allclose(found, expected.decision_function(letters(words[:5])), atol=1e-6)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_values_too_large_for_a_variance_are_named(rng):
    X, y = blobs(rng, 2)
    with pytest.raises(ValueError, match="Rescale"):
        SVC(1, gamma="scale").fit(X * 1e200, y)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("C", [1e-3, 1, 1e4])
def test_the_answer_meets_the_conditions_for_an_optimum(rng, C):
    X = rng.normal(size=(150, 2)).round(1).repeat(2, axis=0)
    y = np.where(X[:, 0] + rng.normal(size=300) > 0, 1, -1)
    model = SVC(C, gamma=1.0, tol=1e-6).fit(X, y)
    alpha, margin = np.zeros(300), y * model.decision_function(X)
    alpha[model.support_] = y[model.support_] * model.dual_coef_[0]
    assert alpha.min() >= 0 and alpha.max() <= C and abs(alpha @ y) < 1e-9 * C
    assert (margin[alpha < C] > 1 - 2e-6).all() and (margin[alpha > 0] < 1 + 2e-6).all()


@pytest.mark.usefixtures("route")
def test_a_kernel_that_is_not_definite_or_is_given(rng):
    X, y = blobs(rng, 3)
    assert SVC(1, kernel="sigmoid", gamma=0.5).fit(X, y).score(X, y) > 0.5
    given = SVC(1, kernel="precomputed", tol=1e-8).fit(X @ X.T, y).decision_function(X @ X.T)
    expected = SVC(1, kernel="linear", tol=1e-8).fit(X, y).decision_function(X)
    assert_allclose(given, expected, atol=1e-6)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("max_iter", [1, 7])
def test_max_iter_stops_with_a_warning(rng, max_iter):
    X, y = blobs(rng, 3)
    with pytest.warns(ConvergenceWarning, match=f"max_iter={max_iter}"):
        model = SVC(10, gamma=1.0, max_iter=max_iter).fit(X, y)
    assert model.n_iter_.tolist() == [max_iter] * 3


def test_a_kernel_that_overflows_is_refused(rng):
    X, y = blobs(rng, 2)
    with pytest.raises(ValueError, match="Rescale"):
        SVC(1, kernel="linear").fit(X * 1e200, y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("cv", [3, TimeSeriesSplit(2)])
def test_the_curve_is_that_of_a_grid_search(rng, n_classes, cv):
    X, y = blobs(rng, n_classes)
    grid = {"C": [0.1, 1e3, 1e4], "gamma": [0.2, 3.0]}
    curve = SVC(**grid, cv=cv, tol=1e-6).fit(X, y).curve_
    search = GridSearchCV(svm.SVC(break_ties=True, tol=1e-6), grid, cv=curve.splits).fit(X, y)
    assert curve.params == search.cv_results_["params"]
    assert_allclose(curve.mean, 1 - search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("settings", [{}, {"C": 1, "gamma": "scale"}, {"kernel": "linear"}])
def test_units_and_shifts_change_nothing(rng, settings):
    X, y = blobs(rng, 3)
    X = np.round(X * 256) / 256
    expected = SVC(**settings).fit(X, y).decision_function(X)
    moved = X * 1024 + 1e9
    assert_allclose(SVC(**settings).fit(moved, y).decision_function(moved), expected, atol=2e-3)


def test_the_order_of_the_rows_changes_nothing(rng):
    (X, y), order = blobs(rng, 3), rng.permutation(90)
    model = SVC(1, gamma=0.5)
    expected = model.fit(X, y).decision_function(X)
    assert_allclose(model.fit(X[order], y[order]).decision_function(X), expected)


def test_a_split_may_lack_classes(rng):
    X, y = blobs(rng, 3)
    order = np.argsort(y)
    model = SVC(cv=TimeSeriesSplit(2)).fit(X[order], y[order])
    assert_array_equal(model.curve_.mean, 1)


def test_validation_rows_and_a_sample_of_many_rows(rng, monkeypatch):
    X, y = blobs(rng, 3)
    model = SVC().fit(X[:60], y[:60], validation=(X[60:], y[60:]))
    assert model.curve_.mean.min() == pytest.approx(1 - model.score(X[60:], y[60:]))
    monkeypatch.setattr(path, "MATRIX_ROWS", 60)
    monkeypatch.setattr(path, "SAMPLE_ROWS", 50)
    model = SVC().fit(X, y)
    fixed = SVC(model.C_, gamma=model.gamma_).fit(X, y)
    assert_array_equal(model.decision_function(X), fixed.decision_function(X))


def test_a_loss_on_probabilities_is_refused(rng):
    with pytest.raises(ValueError, match="KernelRidgeClassifier"):
        SVC(loss="brier").fit(*blobs(rng, 2))


def test_the_solver_stays_in_its_buffers(monkeypatch, rng):
    def work(_):
        for counts in ([1, 1], [15, 1], [16, 17], [3, 40, 1, 9], [8, 8], [1, 32], [7, 2], [48, 16]):
            y = np.repeat(np.arange(len(counts)), counts)
            X = rng.normal(size=(len(y), 2))
            assert SVC(1e6, gamma=50.0).fit(X, y).score(X, y) == 1

    assert_guards_hold(monkeypatch, work, "onefit.kernel.smo")


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("stop", [{"max_iter": 0}, {"tol": 3}])
def test_a_model_with_no_support_vectors_is_refused(rng, stop):
    with pytest.raises(ValueError, match="took no step"):
        SVC(C=1, gamma=1, **stop).fit(*blobs(rng, 2))
