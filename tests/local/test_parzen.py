import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import ShuffleSplit

from onefit import ParzenClassifier, ParzenRegressor
from tests.local.reference import (
    WINDOWS,
    awkward_table,
    euclidean,
    refit_losses,
    verdict,
    window_or_nearest,
)

LINE = np.arange(8)[:, None]


@pytest.fixture(params=[False, True], ids=["every pair", "radius search"])
def either_way(request, monkeypatch):
    monkeypatch.setattr("onefit.local.parzen._search_pays", lambda *_: request.param)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("seed", range(4))
def test_predictions_match_the_plain_vote(window, seed, either_way):
    rng = np.random.default_rng(seed)
    X, weight = awkward_table(rng)
    classes = np.arange(3 if seed else 40)
    labels, values = rng.permutation(len(X)) % len(classes), rng.normal(size=len(X))
    queries, width = np.vstack([X[:8], X[:8] + 0.5, X[:2] + 9]), rng.choice([0.5, 1, 2])
    classifier = ParzenClassifier(width, window=window).fit(X, labels, weight)
    regressor = ParzenRegressor(width, window=window).fit(X, values, weight)
    found = (
        classifier.predict_proba(queries),
        classifier.predict(queries),
        regressor.predict(queries),
    )
    for query, share, winner, mean in zip(queries, *found, strict=True):
        distance = euclidean(X, query)
        say = weight * window_or_nearest(distance, window, width)
        assert_allclose(mean, verdict(say, distance, values, None), atol=1e-10)
        expected = verdict(say, distance, labels, classes)
        assert_allclose(share, expected[0], atol=1e-9)
        assert winner == expected[1]


@pytest.mark.parametrize("cv", ["loo", 3, ShuffleSplit(2, random_state=0)])
@pytest.mark.parametrize(("seed", "window"), list(enumerate([*WINDOWS, lambda u: 1 / (1 + u)])))
def test_one_pass_equals_refitting(cv, seed, window):
    rng = np.random.default_rng(seed)
    X, weight = awkward_table(rng, 24)
    kind = ParzenRegressor if seed % 2 else ParzenClassifier
    y = rng.normal(size=24) if seed % 2 else rng.integers(0, 3, 24)
    groups = rng.integers(0, 5, 24) if seed > 2 and cv in ("loo", 3) else None
    curve = kind([0.3, 1, 2.5], window=window, cv=cv).fit(X, y, weight, groups).curve_
    expected = refit_losses(kind(window=window), X, y, weight, curve.splits, curve.params)
    assert_allclose(curve.mean, expected)


@pytest.mark.parametrize(
    ("window", "width"), [("gaussian", 1), ("hat", 1.5), (WINDOWS["hat"], 1.5)]
)
def test_far_from_all_rows_the_nearest_decide(window, width, either_way):
    model = ParzenRegressor(width, window=window).fit(LINE, LINE[:, 0])
    assert_allclose(model.predict([[50]]), [7.0])


@pytest.mark.parametrize("window", ["gaussian", "hat"])
def test_rows_with_nothing_to_compare_do_not_vote(window, either_way):
    X = [[np.nan, 5], [1, np.nan], [2, 0]]
    model = ParzenRegressor(9, window=window, metric="nan_euclidean").fit(X, [100, 1, 1])
    assert_allclose(model.predict([[1.5, np.nan], [np.nan, np.nan]]), [1, 34])


@pytest.mark.parametrize("columns", [1, 3, 30])
def test_the_automatic_grid_holds_the_best_bandwidth(columns, rng):
    X = rng.uniform(size=(400, columns))
    y = np.sin(6 * X[:, 0]) + 0.3 * rng.normal(size=400)
    wide = ParzenRegressor(np.geomspace(1e-3, 10, 80)).fit(X, y)
    assert ParzenRegressor().fit(X, y).curve_.mean.min() < 1.03 * wide.curve_.mean.min()


def test_the_automatic_grid_scores_as_each_bandwidth_does_alone(rng):
    X, y = rng.uniform(size=(60, 1)), rng.normal(size=60)
    curve = ParzenRegressor().fit(X, y).curve_
    alone = [ParzenRegressor([one["bandwidth"]]).fit(X, y).curve_.mean[0] for one in curve.params]
    assert_allclose(curve.mean, alone, rtol=1e-11)


def test_edit_distance_tunes_itself():
    words = ["cat", "cart", "cast", "coat", "bring", "string", "spring", "sting"]
    model = ParzenClassifier(metric="levenshtein").fit(words, list("aaaabbbb"))
    assert model.predict(["cats", "strong"]).tolist() == ["a", "b"]


def test_bounded_windows_give_the_same_in_blocks(rng, monkeypatch, either_way):
    X, y = np.sort(rng.exponential(size=(300, 1)) ** 3, axis=0)[::-1], rng.normal(size=300)
    model = ParzenRegressor(0.1, window="hat").fit(X, y)
    at_once = model.predict(X + 0.2)
    monkeypatch.setattr("onefit.local.parzen.MOST_ENTRIES", 500)
    assert_allclose(model.predict(X + 0.2), at_once, rtol=1e-14)


def test_only_a_window_that_holds_few_rows_is_searched(rng):
    X, y = rng.normal(size=(600, 2)), rng.normal(size=600)
    assert [ParzenRegressor(h, window="hat").fit(X, y)._searches for h in (0.1, 2)] == [True, False]
    assert not ParzenRegressor(0.1, window="hat").fit(X[:200], y[:200])._searches


def test_an_unknown_window_is_refused():
    with pytest.raises(ValueError, match="epanechnikov"):
        ParzenRegressor(window="round").fit(LINE, LINE[:, 0])
