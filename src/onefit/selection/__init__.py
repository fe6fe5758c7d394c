"""Splitting, scoring and choosing, written once. Nothing here knows a learner."""

from onefit.selection.curve import Curve
from onefit.selection.estimator import SelfTuning, SelfTuningClassifier, SelfTuningRegressor
from onefit.selection.losses import Loss, make_loss
from onefit.selection.path import BlockPath, Path, Problem, RefitPath
from onefit.selection.scoring import HeldOut, Scorer, Tally
from onefit.selection.settings import (
    Candidate,
    Setting,
    count,
    non_negative,
    positive,
    positive_or_infinite,
)
from onefit.selection.splits import Splits, make_splits

__all__ = [
    "BlockPath",
    "Candidate",
    "Curve",
    "HeldOut",
    "Loss",
    "Path",
    "Problem",
    "RefitPath",
    "Scorer",
    "SelfTuning",
    "SelfTuningClassifier",
    "SelfTuningRegressor",
    "Setting",
    "Splits",
    "Tally",
    "count",
    "make_loss",
    "make_splits",
    "non_negative",
    "positive",
    "positive_or_infinite",
]
