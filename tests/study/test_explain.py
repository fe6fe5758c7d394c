import numpy as np
import pandas as pd
import pytest

import onefit
from onefit.datasets import GaussianMixture, NoisyCurve, Padded, TwoMoons
from onefit.study import explain_errors, explain_limits, explain_variables
from onefit.study.explain_space import Space, principal_view

FLIPPED = [7, 123, 250]


@pytest.fixture(scope="module", params=[None, "own model"])
def flipped(request):
    """Two classes far apart in the first of four columns, with three labels flipped."""
    X, y = Padded(GaussianMixture([[-5], [5]]), 3).sample(300)
    y[FLIPPED] ^= 1
    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    return onefit.fit_study(table, "y", model=request.param and onefit.KNeighborsClassifier(5))


def test_flipped_labels_head_the_suspects_and_their_neighbours_disagree(flipped):
    found = explain_errors.suspects(flipped, Space(flipped))[:3]
    assert sorted(each.row for each in found) == FLIPPED
    for each in found:
        assert each.row not in each.neighbours and len(each.neighbours) == 3
        assert np.mean(flipped.data.y[each.neighbours] == each.prediction) > 0.5


def test_only_the_useful_column_matters(flipped):
    first, *rest = explain_variables.importances(flipped).ranked
    assert first.name == "a" and first.clear
    assert all(abs(each.rise) < first.rise / 20 for each in rest)


def test_slices_and_confusions_add_up_to_the_error(flipped):
    pieces = explain_errors.slices(flipped, 0)
    assert [piece.rows for piece in pieces] == [75] * 4
    assert np.mean([piece.error for piece in pieces]) == pytest.approx(flipped.error)
    assert sum(count for *_, count in explain_errors.confusions(flipped)) == round(
        300 * flipped.error
    )


def test_the_view_holds_the_first_components_of_the_space(flipped):
    space = Space(flipped)
    left, singular, _ = np.linalg.svd(space.points - space.points.mean(axis=0), full_matrices=False)
    scores = principal_view(flipped, space).scores
    np.testing.assert_allclose(np.abs(scores), np.abs(left * singular)[:, :2], atol=1e-4)


def test_a_doubtful_rows_own_group_does_not_vouch_for_it(rng):
    group = np.arange(90) // 3
    X = rng.normal(size=(30, 2))[group] + rng.normal(size=(90, 2)) / 100
    study = onefit.fit_study(X, group % 2, group=group, model=onefit.KNeighborsClassifier(9))
    found = explain_errors.suspects(study, Space(study))
    assert len(found) == 10 and all(group[each.row] not in group[each.neighbours] for each in found)
    chances = [each.probability for each in found]
    assert chances == sorted(chances)


def test_slices_of_many_levels_hold_every_row(rng):
    table = pd.DataFrame({"a": rng.choice([*"abcdefgh", None], 200), "y": rng.normal(size=200)})
    pieces = explain_errors.slices(onefit.fit_study(table, "y", learner="ridge"), 0)
    assert [piece.value for piece in pieces[5:]] == ["(others)", None]
    assert sum(piece.rows for piece in pieces) == 200


def test_a_useful_column_among_many_is_found_by_screening(rng):
    X = rng.normal(size=(400, 80))
    found = explain_variables.importances(onefit.fit_study(X, 3 * X[:, 70], model=onefit.Ridge()))
    assert len(found.ranked) == 30 and found.ranked[0].name == "x71"
    assert found.ranked[0].rise == pytest.approx(3 * np.sqrt(2), rel=0.2)


def test_more_rows_help_a_hard_curve_but_not_noise(rng):
    X, y = NoisyCurve(0.01, lambda x: np.sin(60 * x)).sample(400)
    model = onefit.KNeighborsRegressor(5)
    hard = explain_limits.growth(onefit.fit_study(X, y, model=model))
    assert hard.least_gain > 0 and hard.errors == sorted(hard.errors, reverse=True)
    noise = explain_limits.growth(onefit.fit_study(X, rng.normal(size=400), model=model))
    assert noise.least_gain < 0 < noise.most_gain


def test_probabilities_show_a_gain_by_their_brier_score():
    X, y = Padded(TwoMoons(), 4).sample(1500)
    found = explain_limits.growth(onefit.fit_study(X, y, model=onefit.KNeighborsClassifier(25)))
    assert found.least_gain < 1 - found.brier[1] / found.brier[0] < found.most_gain
    assert found.least_gain > 0


def test_under_a_time_budget_the_curve_ends_at_the_rows_that_were_learned():
    study = onefit.fit_study(*TwoMoons().sample(2000), learner="knn", time_budget=1e-6)
    learned = study.assessed.estimator.estimator.n_samples_fit_
    assert learned < len(study.assessed.train)
    assert explain_limits.growth(study).sizes[-2:] == [learned // 2, learned]


def test_sizes_that_a_model_refuses_are_skipped():
    study = onefit.fit_study(*TwoMoons().sample(200), model=onefit.KNeighborsClassifier(50))
    assert min(explain_limits.growth(study).sizes) >= 50


@pytest.mark.parametrize(
    ("truth", "model", "power"),
    [
        (TwoMoons(0.3, 0.05), onefit.KNeighborsClassifier, 1),
        (NoisyCurve(), onefit.KNeighborsRegressor, 0.5),
    ],
)
def test_the_range_of_the_best_error_holds_the_true_one(truth, model, power):
    study = onefit.fit_study(*truth.sample(1500), model=model())
    floor = explain_limits.floor(study, Space(study))
    best = onefit.theory.bayes_error(truth) ** power
    assert 0.4 * best < floor.low <= best <= floor.high < 1.4 * best
