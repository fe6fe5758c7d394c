"""The base of every self-tuning estimator: check the input, build a path, tune, finish."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from onefit.runtime.checks import check_X
from onefit.runtime.chunks import map_chunks
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows, rows_of
from onefit.runtime.scores import Classifier, Regressor
from onefit.runtime.targets import (
    check_labels,
    check_targets,
    check_vector,
    check_weights,
    class_weights,
    distinct,
    encode,
    find_classes,
    without_weightless,
)
from onefit.selection.curve import RULES, Curve
from onefit.selection.losses import make_loss
from onefit.selection.path import Path, Problem
from onefit.selection.settings import Setting, is_list
from onefit.selection.splits import Splits, make_splits
from onefit.selection.tuning import tune

DEFAULT_FOLDS = 5


class SelfTuning(BaseEstimator, metaclass=ABCMeta):
    """A subclass lists its `_settings`, and writes `__init__`, `_path`, `_adopt` and `predict`."""

    # In the order in which they break ties. Each is a parameter, and its choice is `<name>_`.
    _settings: tuple[Setting, ...]
    _takes_sparse: ClassVar[bool] = False
    _takes_dask: ClassVar[bool] = False
    _takes_outputs: ClassVar[bool] = False

    cv: Any
    loss: Any
    rule: str
    curve_: Curve | None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, validation: Any = None
    ) -> Self:
        """Choose the settings that are not fixed, and fit all rows with them.

        Parameters
        ----------
        X, y : the training rows and their targets.
        sample_weight : a count for each row. Rows of weight 0 are as if absent.
        groups : a name for each row. Rows of one group are held out together.
        validation : (X, y) on which to score the candidates, in place of `cv`.
        """
        if self.rule not in RULES:
            raise InputError(f'rule must be "min" or "one_se", not {self.rule!r}.')
        loss = make_loss(self.loss, classification=isinstance(self, ClassifierMixin))
        rows, groups = self._training_rows(X, y, sample_weight, groups)
        parameters = self._tunable_parameters(rows)
        given = {one.name: one.candidates(parameters[one.name]) for one in self._settings}
        choosing = any(given[name] is None or is_list(parameters[name]) for name in given)

        splits = held = None
        if validation is not None and (choosing or self._always_splits()):
            held = self._validation_rows(validation, rows)
            pair = (np.arange(rows.n_rows), np.arange(held.n_rows))
            splits = Splits("validation", rows.n_rows, 1, pairs=[pair])
        elif choosing or self._always_splits():
            splits = self._splits(rows, groups)
            rows = rows.having(fold=splits.fold)
        path = self._path(Problem(rows, given, loss, splits, held, self._output_classes()))

        if choosing and splits is not None:
            choice, self.curve_ = tune(path, self._settings, splits, self.rule, self._per_output())
        else:
            choice = {name: values[0] for name, values in given.items() if values}
            self.curve_ = None
        for name, value in choice.items():
            setattr(self, f"{name}_", value)
        self._adopt(path.finish(choice))
        return self

    @abstractmethod
    def _path(self, problem: Problem) -> Path:
        """Do the expensive step."""

    @abstractmethod
    def _adopt(self, model: Any) -> None:
        """Set the fitted attributes from what the path's `finish` returned."""

    @abstractmethod
    def _targets(self, rows: Rows, *, reset: bool) -> Rows:
        """`rows` with y in the form that paths use."""

    def _check_X(self, X: Any, *, reset: bool) -> Any:
        return check_X(self, X, reset=reset, sparse=self._takes_sparse, dask=self._takes_dask)

    def _tunable_parameters(self, rows: Rows) -> dict[str, Any]:
        """Each setting's value, list or "auto". Override this to accept other spellings."""
        return {setting.name: getattr(self, setting.name) for setting in self._settings}

    def _default_cv(self, rows: Rows, grouped: bool) -> str | int:
        """The best cheap scheme, for `cv=None`. A fold count is cut to the rows or groups."""
        return DEFAULT_FOLDS

    def _always_splits(self) -> bool:
        """Whether the path needs splits even with nothing to choose, as calibration does."""
        return False

    def _per_output(self) -> bool:
        """Whether each output gets a choice of its own."""
        return False

    def _output_classes(self) -> list[np.ndarray] | None:
        return None

    def _rows(self, X: Any, y: Any, *, reset: bool) -> Rows:
        rows = rows_of(self._check_X(X, reset=reset))
        check = check_labels if isinstance(self, ClassifierMixin) else check_targets
        return rows.having(y=check(y, rows, several=self._takes_outputs))

    def _training_rows(self, X: Any, y: Any, weight: Any, groups: Any) -> tuple[Rows, Any]:
        rows = self._rows(X, y, reset=True)
        rows = rows.having(weight=check_weights(weight, rows))
        if groups is not None:
            groups = check_vector(groups, rows, "groups")
        # Groups ride as `fold`, so that they are dropped with their rows.
        rows = without_weightless(rows.having(fold=groups))
        rows = self._targets(rows, reset=True)
        return rows.having(fold=None), rows.fold

    def _validation_rows(self, validation: Any, training: Rows) -> Rows:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError("validation must be a pair: (X, y).")
        rows = self._rows(*validation, reset=False)
        if np.prod(rows.y.shape[1:]) != np.prod(training.y.shape[1:]):
            raise InputError("The validation y must have as many outputs as the training y.")
        rows = rows.having(y=rows.y.reshape(-1, *training.y.shape[1:]))
        return self._targets(rows, reset=False)

    def _splits(self, rows: Rows, groups: Any) -> Splits:
        cv = self.cv
        if cv is None:
            cv = self._default_cv(rows, groups is not None)
            if isinstance(cv, int):
                cv = min(cv, rows.n_rows if groups is None else len(distinct(groups, "groups")))
        stratify = isinstance(self, ClassifierMixin) and rows.y.ndim == 1
        return make_splits(cv, rows, groups, stratify=stratify)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.target_tags.multi_output = self._takes_outputs
        return tags


class SelfTuningRegressor(Regressor, SelfTuning):
    def _targets(self, rows: Rows, *, reset: bool) -> Rows:
        return rows


class SelfTuningClassifier(Classifier, SelfTuning):
    """Paths see each class as its position in `classes_`. A `class_weight` is applied here."""

    classes_: Any

    def _targets(self, rows: Rows, *, reset: bool) -> Rows:
        outputs = [rows.y] if rows.y.ndim == 1 else list(rows.y.T)
        if reset:
            classes = [find_classes(labels) for labels in outputs]
            self.classes_ = classes[0] if rows.y.ndim == 1 else classes
        codes = list(map(encode, outputs, self._output_classes()))
        rows = rows.having(y=codes[0] if rows.y.ndim == 1 else np.stack(codes, axis=1))
        if reset and getattr(self, "class_weight", None) is not None:
            return self._weigh_classes(rows)
        return rows

    def _output_classes(self) -> list[np.ndarray]:
        return self.classes_ if isinstance(self.classes_, list) else [self.classes_]

    def _weigh_classes(self, rows: Rows) -> Rows:
        scale = class_weights(self.class_weight, self.classes_, rows)
        weight = map_chunks(scale.take, rows.y, np.float64)
        weight = check_weights(weight if rows.weight is None else weight * rows.weight, rows)
        return without_weightless(rows.having(weight=weight))
