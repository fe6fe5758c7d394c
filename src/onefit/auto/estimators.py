"""`AutoClassifier` and `AutoRegressor`: prepare the columns, hold the contest, fit its winner."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import check_random_state

from onefit.auto.budget import largest_in_time
from onefit.auto.contest import MOST_ROWS, Contest, Outcome
from onefit.auto.features import Features, Scored
from onefit.auto.intake import as_table, is_numeric, take_in
from onefit.auto.judging import Judge
from onefit.auto.lineup import check_learners, lineup
from onefit.auto.model import Model, Plan
from onefit.auto.sample import Sample
from onefit.runtime.checks import check_columns, check_label_order, require_fitted
from onefit.runtime.compile import clock
from onefit.runtime.errors import InputError
from onefit.runtime.rows import pick
from onefit.runtime.scores import Classifier, Regressor
from onefit.selection import make_loss

_DESCRIPTION = """

    X is a frame or an array, and may hold gaps, categories, dates and short text.

    Parameters
    ----------
    learners : None for all, or some of "knn", "parzen", "linear", "kernel", "ridge" and
        "logistic". If there are several, an average of them may win.
    time_budget : seconds. Fewer rows are used if need be. With None, the data's size sets the work.
    cv : None, a fold count, a splitter or index pairs. Every inner split keeps to them.
    loss : what decides the contest. The default is "brier" or "squared".
    random_state : the seed of the folds and samples.

    Attributes
    ----------
    winner_, settings_ : the winner's name and settings. Those of an average are its shares.
    leaderboard_ : for each entrant, best first, its name, learner, settings, loss and seconds.
        The losses serve to choose, and the least of them is optimistic. `loss_` names them.
    curves_ : the tuning curve of each entrant that has one.
    preparation_, importances_ : for each column, what was done to it, and its share of the learned
        distance. `importances_` is None if no distance was learned on the columns themselves.
    n_samples_fit_ : the rows that the winner learned from; under a time budget, perhaps not all.
    held_out_rows_, held_out_ : rows of X, and the winner's answers for them from the contest.
    """

# The part of a time budget that the contest may take. The rest is for fitting its winner.
_CONTEST_SHARE = 0.5
_REPORTED = ("winner", "settings", "leaderboard", "loss", "importances")


class _Auto(BaseEstimator):
    columns_: Any  # None where X was an array of numbers.

    def __init__(
        self,
        learners: Any = None,
        *,
        time_budget: float | None = None,
        cv: Any = None,
        loss: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.learners, self.time_budget, self.cv = learners, time_budget, cv
        self.loss, self.random_state = loss, random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Hold the contest, and fit its winner. Rows of one of the `groups` are never parted."""
        start, budget, seed = clock(), self._budget(), self._seed()
        classification = isinstance(self, ClassifierMixin)
        learners = check_learners(self.learners, classification=classification)
        default = "brier" if classification else "squared"
        loss = make_loss(self.loss or default, classification=classification)
        sample, scored, n_folds = self._prepare(X, y, sample_weight, groups, self.cv)
        self._class_scale = _balancing(sample) if loss.balanced else None

        judge = Judge(loss, getattr(self, "classes_", None), self._class_scale)
        emphasis, entrants = self._features.emphasis, lineup(sample, self._features, learners)
        contest = Contest(sample, entrants, emphasis, scored, judge, n_folds, seed)
        n_rows = min(len(sample), MOST_ROWS)
        outcome = largest_in_time(contest.run, n_rows, start + _CONTEST_SHARE * budget)
        plan, ready = _plan(outcome, sample), outcome.spaces if outcome.settled else {}
        self._model = largest_in_time(
            lambda size: Model.fit(plan, sample.at_most(size, seed), emphasis, seed, ready),
            len(sample),
            start + budget,
        )
        self.loss_ = loss.name
        self._report(outcome)
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """A new estimator: the winner alone, with its settings, fitted to these rows."""
        require_fitted(self)
        other = clone(self)
        sample = other._prepare(X, y, sample_weight, groups, None)[0]
        other._class_scale = None if self._class_scale is None else _balancing(sample)
        other._model = Model.fit(
            self._model.plan, sample, other._features.emphasis, self._seed(), {}
        )
        other.__dict__.update({f"{name}_": getattr(self, f"{name}_") for name in _REPORTED})
        return other

    def embed(self, X: Any) -> np.ndarray:
        """The rows as points in the space of the winner, or of its largest part."""
        matrix = self._matrix(X)
        return self._model.embed(matrix)

    def kneighbors(self, X: Any, n_neighbors: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """Distances in that space to the nearest training rows, and their positions in fit's X."""
        matrix = self._matrix(X)
        return self._model.nearest(matrix, n_neighbors)

    def coefficients(self) -> tuple[list[str], np.ndarray, np.ndarray] | None:
        """Names, slopes (outputs, names) in the columns' units and intercepts, if it is linear."""
        require_fitted(self)
        terms = self._model.linear_terms()
        return None if terms is None else (list(self._features.names), *terms)

    def to_state(self) -> dict[str, Any]:
        """Plain values and arrays, from which `from_state` builds the same model."""
        require_fitted(self)
        return {
            **{name: getattr(self, f"{name}_") for name in _REPORTED},
            "classes": getattr(self, "classes_", None),
            "class_scale": self._class_scale,
            "n_columns": self.n_features_in_,
            "column_names": getattr(self, "feature_names_in_", None),
            "columns": self.columns_ and self.columns_.to_state(),
            "features": self._features.to_state(),
            "model": self._model.to_state(),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """The fitted estimator that gave this state, less its curves and held-out answers."""
        self = cls(loss=None if state["class_scale"] is None else "balanced")
        self.__dict__.update({f"{name}_": state[name] for name in _REPORTED})
        self.n_features_in_, self._class_scale = state["n_columns"], state["class_scale"]
        if state["column_names"] is not None:
            self.feature_names_in_ = np.array(state["column_names"], object)
        if isinstance(self, ClassifierMixin):
            self.classes_ = np.asarray(state["classes"])
        self.columns_ = state["columns"] and _columns().from_state(state["columns"])
        self._features = Features.from_state(state["features"])
        self._model = Model.from_state(state["model"], len(getattr(self, "classes_", ())))
        return self

    @property
    def n_samples_fit_(self) -> int:
        require_fitted(self)
        return len(self._model.sample)

    @property
    def preparation_(self) -> dict[str, str]:
        require_fitted(self)
        aside = self.columns_.set_aside if self.columns_ else {}
        typed = self._features.describe()
        done = dict(zip(self._sources(typed), typed.values(), strict=True))
        return done | {name: f"Set aside: {reason}." for name, reason in aside.items()}

    def _prepare(
        self, X: Any, y: Any, weight: Any, groups: Any, cv: Any
    ) -> tuple[Sample, Scored, int | None]:
        table, classification = as_table(X, type(self).__name__), isinstance(self, ClassifierMixin)
        sample, classes, n_folds = take_in(
            table, y, weight, groups, cv, classification=classification
        )
        check_columns(self, table, reset=True)
        if classes is not None:
            self.classes_ = classes
        table = table if len(sample) == len(table) else pick(table, sample.positions)
        self.columns_, table = (None, table) if is_numeric(table) else _columns().learn(table)
        kinds = self.columns_ and self.columns_.kinds
        self._features, matrix, scored = Features.learn(sample.having(table), kinds)
        return sample.having(matrix), scored, n_folds

    def _matrix(self, X: Any) -> np.ndarray:
        require_fitted(self)
        table = as_table(X, type(self).__name__)
        if self.columns_ is not None:
            check_label_order(self, table, reset=False)
            numbers = self.columns_.plain_numbers(table)
            return self._features.apply(self.columns_.apply(table) if numbers is None else numbers)
        if not is_numeric(table):
            table = table.to_numpy(na_value=np.nan) if hasattr(table, "iloc") else table
            table = as_table(np.asarray(table, np.float64), "X")
        check_columns(self, table, reset=False)
        return self._features.apply(table)

    def _answer(self, X: Any) -> np.ndarray:
        matrix = self._matrix(X)
        return self._model.answer(matrix)

    def _report(self, outcome: Outcome) -> None:
        members, self.leaderboard_ = self._model.members, outcome.leaderboard
        fitted = {one.entrant.name: one for one in members}
        for row in self.leaderboard_:
            if member := fitted.get(row["name"]):
                row["settings"] = member.entrant.shown(member.learner.settings)
        self.winner_, self.settings_ = (self.leaderboard_[0][key] for key in ("name", "settings"))
        curves = {entry.entrant.name: entry.curve for entry in outcome.entries}
        curves |= {name: one.learner.curve for name, one in fitted.items() if one.learner.curve}
        self.curves_ = {name: curve for name, curve in curves.items() if curve}
        self.held_out_rows_ = outcome.tested.positions
        self.held_out_ = outcome.answer if outcome.tested.n_classes else outcome.answer[:, 0]
        self.importances_: dict[str, float] | None = None
        spaces = [*(one.space for one in members), *outcome.spaces.values()]
        shares = next((space.shares for space in spaces if space.shares is not None), None)
        if shares is not None and shares.any():
            sources = self._sources(self._features.sources)
            self.importances_ = dict.fromkeys(sources, 0.0)
            for source, share in zip(sources, shares.tolist(), strict=True):
                self.importances_[source] += share

    def _sources(self, names: Iterable[str]) -> list[str]:
        """The user's column that each typed column came from."""
        sources = self.columns_.sources if self.columns_ else {}
        return [sources.get(name, name) for name in names]

    def _budget(self) -> float:
        budget = self.time_budget
        if budget is not None and not (isinstance(budget, Real) and budget > 0):
            raise InputError(f"time_budget must be a positive number of seconds, not {budget!r}.")
        return float(budget or np.inf)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


class AutoClassifier(Classifier, _Auto):
    __doc__ = "The best of k-NN, Parzen, linear and kernel classifiers." + _DESCRIPTION

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class in `classes_`."""
        return self._answer(X)

    def predict(self, X: Any) -> np.ndarray:
        """The likeliest class or, with `loss="balanced"`, the likeliest for its size."""
        answer = self._answer(X)
        scale = 1.0 if self._class_scale is None else self._class_scale
        return self.classes_[(answer * scale).argmax(axis=1)]


class AutoRegressor(Regressor, _Auto):
    __doc__ = "The best of k-NN, Parzen, linear and kernel regressors." + _DESCRIPTION

    def predict(self, X: Any) -> np.ndarray:
        return self._answer(X)[:, 0]


def _plan(outcome: Outcome, sample: Sample) -> Plan:
    return [
        (entry.entrant, share, entry.entrant.kept(entry.settings, *sample.X.shape))
        for entry, share in outcome.winners
    ]


def _balancing(sample: Sample) -> np.ndarray:
    return 1 / np.bincount(sample.y, sample.weights)


def _columns() -> Any:
    from onefit.data.columns import Columns  # It loads pandas, which arrays do not need.

    return Columns
