"""How much better a study could get: with more rows, and at best."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from onefit.local import KNeighborsClassifier, KNeighborsRegressor
from onefit.study.explain_errors import overall, row_losses
from onefit.study.explain_space import Space, affordable, some
from onefit.study.heldout import HeldOut
from onefit.study.procedure import Fitted, is_contest
from onefit.study.result import Study
from onefit.study.sample import Sample
from onefit.theory import bayes_error_range

_TESTED_ROWS = 2000
_LEAST_ROWS = 8
# Refits stay under this size, or under this share of the rows, to keep the report cheap.
_REFIT_ROWS, _REFIT_SHARE = 800, 1 / 8


@dataclass(frozen=True)
class Growth:
    """The `errors`, on the same `tested` rows, of models trained on `sizes` rows.

    `least_gain` and `most_gain` are a 90% interval for the share of the loss that each doubling
    took away in the last step. That loss is the Brier score if `brier` holds its last two values.
    """

    sizes: list[int]
    errors: list[float]
    brier: tuple[float, float] | None
    tested: int
    least_gain: float
    most_gain: float


def growth(study: Study) -> Growth | None:
    """Refit the assessed model on nested parts of its rows. None if it has too few to halve."""
    test = _test_rows(study)
    answers = dict(_smaller_models(study, test))
    if not answers:
        return None
    answers[_rows_learned(study)] = study.assessed.estimator.test(study.tested, test, 0)
    sizes, last_two = list(answers), list(answers.values())[-2:]
    steady = all(held.probabilities is not None for held in last_two)
    before, last = (row_losses(held, steady=steady) for held in last_two)
    gain = np.bincount(np.unique(study.tested.units[test], return_inverse=True)[1], before - last)
    # One more row might have gone either way, which matters when few of them differ.
    margin = 1.645 * np.sqrt(gain.var() * len(gain) + (1 if study.classes else 0))
    total = (before.sum() or 1) * np.log2(sizes[-1] / sizes[-2])
    least, most = (float((gain.sum() + side * margin) / total) for side in (-1, 1))
    errors = [overall(study, row_losses(held)) for held in answers.values()]
    brier = (float(before.mean()), float(last.mean())) if steady else None
    return Growth(sizes, errors, brier, len(test), least, most)


def _rows_learned(study: Study) -> int:
    """Under a time budget, the assessed model may have learned from only some of its rows."""
    estimator = study.assessed.estimator.estimator
    return estimator.n_samples_fit_ if is_contest(estimator) else len(study.assessed.train)


def _smaller_models(study: Study, test: np.ndarray) -> Iterator[tuple[int, HeldOut]]:
    """Each size of training set, smallest first, and its model's answers for the `test` rows."""
    train = study.assessed.train
    # Whole groups are added in turn, since more visits are not worth as much as more patients.
    units = np.unique(study.data.units[train], return_inverse=True)[1]
    order = train[np.argsort(np.random.default_rng(study.seed).permutation(units.max() + 1)[units])]
    learned = _rows_learned(study)
    largest = min(learned // 2, max(_REFIT_ROWS, int(_REFIT_SHARE * learned)))
    for size in (largest >> halvings for halvings in (3, 2, 1, 0)):
        if size >= _LEAST_ROWS:
            with suppress(ValueError):  # A model's k or folds can need more rows.
                fitted = _refit(study, study.data.take(np.sort(order[:size])))
                yield size, fitted.test(study.tested, test, 0)


@dataclass(frozen=True)
class Floor:
    """A rough range for the least error of any model, and the 1-NN error that went into it."""

    low: float
    high: float
    nearest: float


def floor(study: Study, space: Space) -> Floor | None:
    """Cover and Hart's range. None if too few training rows are at hand.

    1-NN is usually far from its limit, so the model's error stands in for that where it is lower.
    For numbers, the limiting squared error of 1-NN is twice the noise.
    """
    known, test = np.isin(space.rows, study.assessed.train), _test_rows(study)
    if known.sum() < _LEAST_ROWS:
        return None
    learner = KNeighborsRegressor if study.classes is None else KNeighborsClassifier
    model = learner(1).fit(space.points[known], study.data.y[space.rows[known]])
    predicted = model.predict(space.place(study.tested, test))
    held = HeldOut(test, np.zeros(len(test)), study.tested.y[test], predicted)
    nearest = overall(study, row_losses(held))
    limit = min(nearest, study.error)
    if study.classes is None:
        low = limit / np.sqrt(2)
    else:
        count = len(study.classes)
        low = bayes_error_range(min(limit, study.baseline, (count - 1) / count), count)[0]
    return Floor(float(low), study.interval[1], nearest)


def _test_rows(study: Study) -> np.ndarray:
    return some(study.assessed.test, affordable(study.tested.X, _TESTED_ROWS))


def _refit(study: Study, sample: Sample) -> Fitted:
    assessed = study.assessed.estimator
    if not is_contest(assessed.estimator) or np.ptp(sample.y) == 0:
        return study.procedure.fit(sample)
    model = assessed.estimator.refit(sample.X, sample.y, groups=sample.groups)
    return Fitted(model, getattr(model, "classes_", None), assessed.n_classes)
