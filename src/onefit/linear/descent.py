"""Stochastic gradient descent on standardised columns, with steps that cannot overshoot.

Each step is implicit: it uses the row's error after the step, which for least squares only means
dividing by 1 + step |z|^2. It is therefore stable for any step size and any outlier.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from onefit.algebra.centred import CentredRows, entries_of, filled_means
from onefit.algebra.shifting import is_readable, readable, sparse_shifted
from onefit.runtime.compile import compiled
from onefit.runtime.rows import BLOCK_VALUES, Block, Rows
from onefit.runtime.simd import prefetch
from onefit.runtime.threads import parallel_map, slices

# A strided or float16 X is converted once if it has no more values than this, and else in pieces.
_CONVERTED_VALUES = 2**25
# Rows come in random order, so each is asked of memory this many steps before it is used.
_AHEAD = 4


@dataclass(frozen=True)
class Spreads:
    """Weighted means and sums of squares of the columns, and the weight that is stored in each."""

    n_rows: int
    weight: float
    y_mean: float
    mean: np.ndarray
    squares: np.ndarray
    stored: np.ndarray

    @classmethod
    def of(cls, block: Block) -> "Spreads":
        rows = CentredRows(block, centred=True)
        columns = rows.mean, rows.column_squares, rows.stored_weight
        return cls(len(block), rows.total_weight, float(rows.average(block.y)), *columns)

    def __add__(self, other: "Spreads") -> "Spreads":
        weight, gap = self.weight + other.weight, other.mean - self.mean
        share = other.weight / weight
        return Spreads(
            self.n_rows + other.n_rows,
            weight,
            self.y_mean + share * (other.y_mean - self.y_mean),
            self.mean + share * gap,
            self.squares + other.squares + self.weight * share * gap**2,
            self.stored + other.stored,
        )


class Descent:
    """The model is (X - shift) @ parameters[:-1] + parameters[-1], in X's own units."""

    def __init__(self, rows: Rows, spreads: Spreads, *, alpha: float, intercept: bool) -> None:
        self._rows, self._alpha, self._intercept = rows, alpha, float(intercept)
        self._y = np.ascontiguousarray(rows.y)
        self._weight = np.ones(rows.n_rows) if rows.weight is None else rows.weight.copy()
        self._mean_weight = spreads.weight / spreads.n_rows
        self.shift = spreads.mean * intercept
        if rows.sparse:
            self.shift = filled_means(self.shift, spreads.squares, spreads.weight)
        squares = spreads.squares / spreads.weight + (spreads.mean - self.shift) ** 2
        presence = np.where(self.shift != 0, 1, spreads.stored / spreads.weight)
        presence[presence == 0] = 1
        # A rare column is scaled by the size of its entries, and penalised only when it is there.
        self._penalties = alpha / presence
        sizes = squares / presence + self._penalties
        self._rates = np.divide(1, sizes, out=np.zeros_like(sizes), where=squares > 0)
        self.natural_step = 1 / (1 + float(squares @ self._rates))
        self.block_rows = 2**14 if rows.sparse else 1 + BLOCK_VALUES // 4 // rows.n_columns
        self._X: tuple[np.ndarray, ...] | None = None
        if rows.sparse:
            self._X = entries_of(sparse_shifted(rows.X, self.shift))
        elif rows.n_rows * rows.n_columns <= _CONVERTED_VALUES or (
            rows.kept is None and is_readable(rows.X)
        ):
            self._X = readable(rows.X), self.shift

    def stepper(self, step: float) -> Callable[[np.ndarray, np.ndarray], None]:
        """What updates parameters with one step for each of some rows, in their order."""
        loop = _sparse_steps if self._rows.sparse else _dense_steps
        decay = 1 / (1 + step * self._penalties * self._rates)
        terms = step / self._mean_weight, self._rates, decay, self._intercept
        return lambda parameters, which: self._on(loop, which)(*terms, parameters)

    def objective(self, parameters: np.ndarray) -> float:
        rows, coefficients = self._rows, parameters[:-1]
        loop = _sparse_squares if rows.sparse else _dense_squares

        def squares(piece: slice) -> float:
            return self._on(loop, np.arange(piece.start, piece.stop))(parameters)

        pieces = slices(rows.n_rows, self.block_rows)
        total = sum((parallel_map if len(pieces) > 2 else map)(squares, pieces)) / rows.total_weight
        return (total + self._alpha * float(np.square(coefficients).sum())) / 2

    def _on(self, loop: Callable[..., Any], which: np.ndarray) -> Callable[..., Any]:
        """A compiled loop, bound to the rows `which`."""
        if self._X is not None:
            return partial(loop, *self._X, which, self._y, self._weight)
        X, numbers = readable(self._rows.take(which).X), np.arange(len(which))
        return partial(loop, X, self.shift, numbers, self._y[which], self._weight[which])


@compiled
def shuffled(draws: np.ndarray) -> np.ndarray:
    """A permutation, from uniform numbers below 1. numpy's own takes half as long as an epoch."""
    order = np.zeros(len(draws), np.intp)
    for row in range(len(draws)):
        other = np.uintp(draws[row] * (row + 1))
        order[row], order[other] = order[other], row
    return order


@compiled(reorder=True)
def _dense_steps(
    X: np.ndarray,
    shift: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    step: float,
    rates: np.ndarray,
    decay: np.ndarray,
    intercept: float,
    parameters: np.ndarray,
) -> None:
    scaled = np.empty(len(shift))
    for place, row in enumerate(rows):
        later = rows[min(place + _AHEAD, len(rows) - 1)]
        prefetch(y, later)
        prefetch(weight, later)
        for column in range(0, min(len(shift), 512), 64 // X.itemsize):
            prefetch(X, later * len(shift) + column)
        error, size = parameters[-1] - y[row], intercept
        for column in range(len(shift)):
            value = X[row, column] - shift[column]
            scaled[column] = value * rates[column]
            error += value * parameters[column]
            size += value * scaled[column]
        move = step * weight[row] * error / (1 + step * weight[row] * size)
        for column in range(len(shift)):
            parameters[column] = (parameters[column] - move * scaled[column]) * decay[column]
        parameters[-1] -= move * intercept


@compiled(reorder=True)
def _dense_squares(
    X: np.ndarray,
    shift: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    parameters: np.ndarray,
) -> float:
    total = 0.0
    for row in rows:
        error = parameters[-1] - y[row]
        for column in range(len(shift)):
            error += (X[row, column] - shift[column]) * parameters[column]
        total += weight[row] * error * error
    return total


@compiled
def _sparse_steps(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    step: float,
    rates: np.ndarray,
    decay: np.ndarray,
    intercept: float,
    parameters: np.ndarray,
) -> None:
    for place, row in enumerate(rows):
        later = np.intp(starts[rows[min(place + _AHEAD, len(rows) - 1)]])
        prefetch(values, later)
        prefetch(columns, later)
        error, size = parameters[-1] - y[row], intercept
        for entry in range(starts[row], starts[row + 1]):
            error += values[entry] * parameters[columns[entry]]
            size += values[entry] ** 2 * rates[columns[entry]]
        move = step * weight[row] * error / (1 + step * weight[row] * size)
        for entry in range(starts[row], starts[row + 1]):
            column = columns[entry]
            moved = parameters[column] - move * values[entry] * rates[column]
            parameters[column] = moved * decay[column]
        parameters[-1] -= move * intercept


@compiled
def _sparse_squares(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    parameters: np.ndarray,
) -> float:
    total = 0.0
    for row in rows:
        error = parameters[-1] - y[row]
        for entry in range(starts[row], starts[row + 1]):
            error += values[entry] * parameters[columns[entry]]
        total += weight[row] * error * error
    return total
