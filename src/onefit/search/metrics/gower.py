"""Gower distance, for tables with numbers, categories and gaps."""

from typing import Any

import numpy as np

from onefit.runtime.checks import check_columns, require_fitted
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Rows
from onefit.runtime.simd import Value
from onefit.search.metrics.base import Metric
from onefit.search.metrics.columns import over_columns
from onefit.search.metrics.gaps import mean_of_shared, refuse_infinity, refuse_lazy
from onefit.search.metrics.inputs import column_weights


class Gower(Metric):
    """The mean, over the columns that both rows have, of each column's own distance.

    For numbers and times that is the difference over the training rows' range. For anything else,
    and for a column that never varies, it is 0 if the values are equal and 1 if not.
    """

    name = "gower"
    gaps = True
    text = True

    def __init__(self, w: Any = None) -> None:
        self.w = w

    def check(self, estimator: Any, X: Any, *, reset: bool, dask: bool = False) -> Any:
        import pandas as pd

        refuse_lazy(X, self.name)
        if not reset:
            require_fitted(estimator)
        if hasattr(X, "columns"):
            table = X if isinstance(X, pd.DataFrame) else X.to_pandas()
        else:
            X = np.asarray(X, object) if isinstance(X, list | tuple) else X
            if getattr(X, "ndim", 0) != 2 or X.dtype.kind not in "OUM":
                return pd.DataFrame(super().check(estimator, X, reset=reset))
            table = pd.DataFrame(X)
        check_columns(estimator, X, reset=reset)
        if table.empty:
            raise InputError(f"X has shape {table.shape}, but a row and a column are required.")
        return table

    def learn(self, rows: Rows) -> None:
        self.weights = column_weights(self.w, rows.n_columns)
        self.columns = [_learn_column(column) for _, column in rows.X.items()]
        # Codes differ by 1 or more, so capping their difference compares them as categories.
        capped = [isinstance(column, _Categories) for column in self.columns]
        self.caps = np.where(capped, self.weights, np.inf)

    def prepare(self, X: Any) -> np.ndarray:
        pairs = zip(self.columns, X.items(), strict=True)
        points = np.stack([column.encode(values) for column, (_, values) in pairs], axis=1)
        refuse_infinity(points)
        # Twice the weight keeps a difference of codes above its cap, however it is rounded.
        return points * np.where(self.caps < np.inf, 2 * self.weights, self.weights)

    def block(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return mean_of_shared(_sum_capped(A, B, self.caps), A, B, self.weights)


class _Numbers:
    def __init__(self, low: float, spread: float, times: bool) -> None:
        self.low, self.spread, self.times = low, spread, times

    def encode(self, column: Any) -> np.ndarray:
        return (_as_floats(column, self.times) - self.low) / self.spread


class _Categories:
    def __init__(self, column: Any) -> None:
        self.codes = {value: code for code, value in enumerate(column.dropna().unique())}

    def encode(self, column: Any) -> np.ndarray:
        places, values = column.factorize()
        # A gap has place -1, and so takes the last entry. Code -1 matches no training row.
        return np.array([*(self.codes.get(value, -1) for value in values), np.nan])[places]


def _learn_column(column: Any) -> _Numbers | _Categories:
    from pandas.api.types import infer_dtype

    holds = infer_dtype(column.dropna())
    if holds in ("mixed", "mixed-integer"):
        texts = [value for value in column.dropna() if isinstance(value, str)]
        if texts:
            raise InputError(
                f"Column {column.name!r} mixes text, such as {texts[0]!r}, with other values. Use "
                "None for a gap, or give the column the 'category' type."
            )
    times = holds in ("datetime64", "datetime", "date")
    if times or holds in ("integer", "floating", "mixed-integer-float", "decimal", "timedelta64"):
        values = _as_floats(column, times)
        refuse_infinity(values)
        values = values[~np.isnan(values)]
        if len(values) and np.ptp(values) > 0:
            return _Numbers(values.min(), np.ptp(values), times)
    return _Categories(column)


def _as_floats(column: Any, times: bool) -> np.ndarray:
    import pandas as pd

    try:
        if times:
            column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        if column.dtype.kind == "m":
            column = column.dt.total_seconds()
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        held = "times" if times else "numbers"
        raise InputError(f"Column {column.name!r} held {held} in training: {error}.") from None


@over_columns
def _sum_capped(total: Value, a: Value, b: Value, cap: Value) -> Value:
    return total + (a - b).apply("fabs").maximum(0).minimum(cap)  # The maximum turns NaN into 0.
