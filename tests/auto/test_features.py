"""Columns of every kind, through the estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from onefit import AutoClassifier, AutoRegressor


@pytest.fixture
def shop(rng):
    frame = pd.DataFrame(
        {
            "price": 5e6 + 1e6 * rng.normal(size=120),
            "rate": rng.uniform(size=120),
            "colour": rng.choice(["red", "green", "blue"], 120),
            "same": 1.0,
        }
    )
    y = 1e-6 * frame["price"] + 10 * frame["rate"] + 3 * (frame["colour"] == "red")
    return frame, y.to_numpy()


def test_coefficients_are_in_the_columns_own_units(shop):
    frame, y = shop
    model = AutoRegressor("linear").fit(frame, y)
    names, slopes, intercept = model.coefficients()
    slope = dict(zip(names, slopes[0], strict=True))
    assert slope["price"] == pytest.approx(1e-6, rel=1e-3)
    assert slope["rate"] == pytest.approx(10, rel=1e-3)
    assert slope["colour=red"] - slope["colour=blue"] == pytest.approx(3, rel=1e-3)
    assert intercept[0] + slope["colour=blue"] == pytest.approx(0, abs=0.01)
    assert model.preparation_["same"] == "Set aside: constant."
    assert AutoRegressor("knn").fit(frame, y).coefficients() is None


def test_columns_go_by_name_and_new_values_break_nothing(shop):
    frame, y = shop
    model = AutoRegressor().fit(frame, y)
    expected = model.predict(frame)
    np.testing.assert_array_equal(model.predict(frame.iloc[:, ::-1].assign(extra=0)), expected)
    assert np.isfinite(model.predict(frame.assign(colour="mauve", rate=np.nan))).all()
    with pytest.raises(ValueError, match="rate"):
        model.predict(frame.drop(columns="rate"))


def test_polars_and_object_arrays_give_the_same_model(shop):
    frame, y = shop
    expected = AutoRegressor("knn").fit(frame, y).predict(frame)
    for X in (pl.from_pandas(frame), frame.to_numpy()):
        np.testing.assert_allclose(AutoRegressor("knn").fit(X, y).predict(X), expected)
    weights = np.r_[0, np.ones(119)]
    assert (
        AutoRegressor("knn").fit(pl.from_pandas(frame), y, weights).kneighbors(frame, 1)[1].min()
        == 1
    )


@pytest.mark.parametrize("cast", [np.uint8, np.float32, np.asfortranarray, sp.csr_array, list])
def test_arrays_of_any_type_give_the_same_model(rng, cast):
    X = rng.integers(0, 255, (60, 3)).astype(float)
    y = X[:, 0] - X[:, 1] + rng.normal(size=60)
    expected = AutoRegressor().fit(X, y).predict(X)
    np.testing.assert_allclose(
        AutoRegressor().fit(cast(X), y).predict(cast(X)), expected, atol=1e-6
    )


def test_a_gap_can_carry_the_signal(rng):
    X, y = rng.normal(size=(100, 2)), np.arange(100) % 2
    X[y == 1, 0] = np.nan
    X.flags.writeable = False
    model = AutoClassifier().fit(X, y)
    assert model.predict([[np.nan, 0], [0.0, np.nan]]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="infinity in row 1"):
        model.predict([[0, 0], [np.inf, 0]])


def test_short_text_is_read_for_its_words(rng):
    filler = [f"{a}{b}ish" for a in "bcdfghjk" for b in ("an", "or", "el", "um")]
    y = rng.integers(0, 2, 400)
    notes = [
        " ".join(rng.permutation([*rng.choice(filler, 4), ("broken", "lovely")[good]]))
        for good in y
    ]
    frame = pd.DataFrame({"note": notes, "size": rng.normal(size=400)})
    model = AutoClassifier(["linear", "knn"]).fit(frame[:300], y[:300])
    assert model.score(frame[300:], y[300:]) > 0.97
    typed = pd.DataFrame({"note": ["LOVELY banish", "borish brokenn", None], "size": 0.0})
    assert model.predict(typed)[:2].tolist() == [1, 0]


@pytest.mark.parametrize("signal", [0, 1])
def test_hundreds_of_categories_help_and_do_not_leak(rng, signal):
    towns = rng.integers(0, 200, 2400)
    y = signal * rng.normal(size=200)[towns] + 0.5 * rng.normal(size=2400)
    frame = pd.DataFrame({"town": pd.Categorical(towns.astype(str))})
    model = AutoRegressor("linear").fit(frame[:2000], y[:2000])
    assert 0.2 < model.leaderboard_[0]["loss"] < 0.4
    assert np.mean((model.predict(frame[2000:]) - y[2000:]) ** 2) < 0.36


def test_with_no_useful_column_it_predicts_the_mean():
    frame = pd.DataFrame({"a": np.ones(20), "b": "same"})
    assert AutoRegressor().fit(frame, np.arange(20.0)).predict(frame) == pytest.approx(9.5)


def test_scores_from_the_target_do_not_make_noise_look_like_signal():
    ratios = []
    for rng in map(np.random.default_rng, range(4)):
        frame = pd.DataFrame({"town": pd.Categorical(rng.integers(0, 46, 190).astype(str))})
        losses = {
            row["name"]: row["loss"]
            for row in AutoRegressor().fit(frame, rng.normal(size=190)).leaderboard_
        }
        ratios.append(min(losses.values()) / losses["constant"])
    assert min(ratios) > 0.93


def test_a_gap_in_a_yes_no_column_is_neither(rng):
    frame = pd.DataFrame({"smokes": ["no", "yes"] * 20})
    model = AutoRegressor("linear").fit(frame, np.arange(40) % 2)
    asked = pd.DataFrame({"smokes": ["no", "yes", None, "maybe"]})
    assert model.predict(asked) == pytest.approx([0, 1, 0.5, 0.5], abs=0.01)


def test_gaps_of_pandas_in_arrays_and_frames(rng):
    X = rng.normal(size=(40, 2))
    frame = pd.DataFrame(X).astype("Float64")
    frame.iloc[0, 1] = pd.NA
    gappy = frame.to_numpy(float, na_value=np.nan)
    model = AutoRegressor("linear").fit(gappy, X[:, 0])
    np.testing.assert_array_equal(model.predict(frame), model.predict(gappy))
    other = AutoRegressor("linear").fit(frame.to_numpy(), X[:, 0])
    np.testing.assert_allclose(other.predict(frame.to_numpy()), model.predict(gappy))


def test_lazy_frames_arrow_tables_and_weights_that_sum_to_one(shop):
    frame, y = shop
    weights = np.r_[0, np.full(119, 1 / 119)]
    for X in (pl.from_pandas(frame).lazy(), pl.from_pandas(frame).to_arrow()):
        assert AutoRegressor().fit(X, y, weights).score(frame, y) > 0.99


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "int64"])
def test_a_frame_of_plain_numbers_is_read_as_any_other(rng, dtype):
    frame = pd.DataFrame(rng.integers(99, size=(80, 3)), columns=list("abc")).astype(dtype)
    model = AutoRegressor(["ridge"]).fit(frame, frame.a + 2 * frame.b)
    gappy = frame if dtype == "int64" else frame.mask(frame > 90)
    for new in (frame, gappy, gappy[:1]):
        expected = model.predict(new[["c", "a", "b"]])
        np.testing.assert_allclose(model.predict(new), expected, rtol=1e-12)
        np.testing.assert_allclose(model.predict(pl.from_pandas(new)), expected, rtol=1e-12)
