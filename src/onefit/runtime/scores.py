"""scikit-learn's `score` methods, less the checks that take longer than the predictions do.

Whatever is not a plain vector of valid targets goes to scikit-learn's own functions.
"""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows that are predicted rightly."""
        predicted = self.predict(X)
        if (truth := _plain(y, predicted, sample_weight)) is not None:
            missed = truth[truth != predicted]
            if set(missed.tolist()) <= set(self.classes_.tolist()):
                return (len(truth) - len(missed)) / len(truth)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))


class Regressor(RegressorMixin):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R²: one less the squared error, as a share of that of the best constant."""
        predicted = self.predict(X)
        truth = _plain(y, predicted, sample_weight)
        if truth is not None and truth.dtype.kind in "fiu" and np.isfinite(truth).all():
            truth = truth.astype(np.float64, copy=False)
            error, total = (np.square(truth - guess).sum() for guess in (predicted, truth.mean()))
            if total > 0 and np.isfinite(error):
                return float(1 - error / total)
        return float(r2_score(y, predicted, sample_weight=sample_weight))


def _plain(y: Any, predicted: Any, weight: Any) -> np.ndarray | None:
    """y as an array, if it and the predictions are vectors of one length with no weights."""
    if weight is not None or not isinstance(predicted, np.ndarray) or predicted.ndim != 1:
        return None
    truth = np.asarray(y)
    return truth if truth.shape == predicted.shape else None
