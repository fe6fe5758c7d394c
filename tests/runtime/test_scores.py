import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, r2_score

from onefit import KNeighborsClassifier, Ridge


@pytest.mark.parametrize(
    "names", [[0, 1, 5], [0.0, 1.0, 5.0], ["a", "b", "c"], [True, False, True]]
)
@pytest.mark.parametrize("form", [np.array, list, pd.Series, pd.Categorical])
def test_accuracy_is_scikit_learns(rng, names, form):
    X, y = rng.normal(size=(60, 2)), np.array(names)[np.arange(60) % 3]
    for seen in (y == y, y != y[0]):
        model = KNeighborsClassifier(3).fit(X[seen], y[seen])
        for weight in (None, rng.random(60)):
            expected = accuracy_score(y, model.predict(X), sample_weight=weight)
            assert model.score(X, form(y), weight) == pytest.approx(expected, abs=1e-15)


@pytest.mark.parametrize("wrong", [[0.5, 1], [0, np.nan], [0, 1, 1]])
def test_labels_of_another_kind_are_refused(wrong):
    model = KNeighborsClassifier(1).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError):
        model.score([[0], [1]], wrong)


def test_text_against_numbers_is_left_to_scikit_learn(monkeypatch):
    """Its later versions refuse this, and its earlier ones score 0."""
    monkeypatch.setattr("onefit.runtime.scores.accuracy_score", lambda *_, **__: -1)
    assert KNeighborsClassifier(1).fit([[0], [1]], [0, 1]).score([[0], [1]], ["a", "b"]) == -1


def test_r_squared_is_scikit_learns(rng):
    X, y = rng.normal(size=(50, 3)), rng.normal(size=50)
    model = Ridge(1.0).fit(X, y)
    for truth in (y, list(y), np.int8(y * 40), np.ones(50), y[:, None], y > 0):
        assert model.score(X, truth) == pytest.approx(r2_score(truth, model.predict(X)), rel=1e-12)
    with pytest.raises(ValueError, match="NaN"):
        model.score(X, y * np.nan)
