"""Z = [X - mean, 1], the matrix of logistic regression, known by its products.

Parameters have shape (outputs, columns + 1), and whatever belongs to rows (outputs, rows). With no
intercept, the mean and the last column are zero.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from onefit.algebra.centred import CentredRows
from onefit.algebra.shifting import read_shifted
from onefit.runtime.compile import compiled
from onefit.runtime.rows import Block, Rows
from onefit.runtime.simd import prefetch
from onefit.runtime.threads import parallel_for, parallel_map, slices

Product = Callable[[np.ndarray], np.ndarray]

# From this many values, a dense X is read where it lies.
_MANY_VALUES = 2**19
# The classes that a row's curvature leaves out have together at most this share of the mean doubt.
# Ten times as much spoils the steps.
_NEGLIGIBLE = 1.5e-2
_GROUP = 4


class LogisticRows(Protocol):
    shape: tuple[int, int]
    size: int  # The values that are stored.
    weight: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # Each column's weighted sum of squares.

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        """parameters Z'."""

    def pull(self, errors: np.ndarray) -> np.ndarray:
        """errors Z."""

    def hessian(self, chances: np.ndarray) -> Product:
        """Nearly the product with the sum over rows of weight * (diag(p) - p p') x z z'."""

    def some(self, which: np.ndarray | slice) -> Any:
        """These rows of Z, perhaps in float32."""


def is_streamed(rows: Rows) -> bool:
    return not rows.sparse and rows.n_rows * rows.n_columns >= _MANY_VALUES


class StoredRows:
    """For a sparse or small X, Z is simply formed."""

    def __init__(self, block: Block, intercept: bool) -> None:
        rows = CentredRows(block, centred=intercept)
        last = np.full((len(block), 1), float(intercept))
        if sp.issparse(block.X):
            self._Z = sp.hstack([rows.X, sp.csr_array(last)], format="csr")
        else:
            self._Z = np.hstack([rows.X, last])
        self._transposed = self._Z.T
        self.shape, self.size = self._Z.shape, self._Z.size
        self.weight, self.mean = rows.weight, rows.mean - rows.shift
        squares = rows.column_squares + rows.total_weight * rows.shift**2
        self.squares = np.append(squares, intercept * rows.total_weight)

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self._Z @ parameters.T).T)

    def pull(self, errors: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((self._transposed @ errors.T).T)

    def hessian(self, chances: np.ndarray) -> Product:
        def times(direction: np.ndarray) -> np.ndarray:
            change = chances * self.scores(direction)
            change -= chances * change.sum(axis=0)
            return self.pull(change * self.weight)

        return times

    def some(self, which: np.ndarray | slice) -> Any:
        return self._Z[which]


class StreamedRows:
    """The rows `numbers` of a `readable` X, centred as they are read.

    Steps are found in float32. The scores and the gradient, which decide, stay in float64.
    """

    def __init__(self, X: np.ndarray, numbers: np.ndarray, weight: Any, intercept: bool) -> None:
        self._X, self._numbers, self._last = X, numbers, float(intercept)
        self.shape = len(numbers), X.shape[1] + 1
        self.size = self.shape[0] * self.shape[1]
        self.weight = np.ones(len(numbers)) if weight is None else weight
        count = 2 * -(-self.size // 2**23) if self.size > 2**20 else 1
        self._pieces = slices(len(numbers), -(-len(numbers) // count))
        # Measured from the first row, a constant column is exactly zero.
        self.mean = X[numbers[0]] * np.float64(intercept)
        self.mean += self.pull(self.weight[None])[0, :-1] * (intercept / self.weight.sum())
        self.squares = self._summed(_squares, (1, self.shape[1]), self.weight[:, None])[0]
        least, most = self.squares[self.squares > 0].min(initial=1), self.squares.max()
        self._rough = np.float32 if least > 1e-20 and most < 1e20 else np.float64

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        scores = np.empty((len(parameters), self.shape[0]))

        def fill(piece: slice) -> None:
            _scores(*self._source(piece), parameters, scores, piece.start)

        parallel_for(fill, self._pieces)
        return scores

    def pull(self, errors: np.ndarray) -> np.ndarray:
        return self._summed(_pull, (len(errors), self.shape[1]), np.ascontiguousarray(errors.T))

    def hessian(self, chances: np.ndarray) -> Product:
        doubt = (chances * (1 - chances)).sum(axis=0) @ self.weight / self.weight.sum()
        least = _NEGLIGIBLE * doubt / max(len(chances), 10)
        by_row = np.ascontiguousarray(chances.T)

        def times(direction: np.ndarray) -> np.ndarray:
            bend = partial(_bend, direction.astype(self._rough), least)
            return self._summed(bend, direction.shape, by_row, self.weight)

        return times

    def some(self, which: np.ndarray | slice) -> np.ndarray:
        source = self._source(which)
        Z = np.empty((len(source[1]), self.shape[1]), self._rough)
        _read(*source, Z)
        return Z

    def _source(self, which: np.ndarray | slice) -> tuple[Any, ...]:
        return self._X, self._numbers[which], self.mean, self._last

    def _summed(self, add: Callable[..., None], shape: Any, *by_row: np.ndarray) -> np.ndarray:
        def of_piece(piece: slice) -> np.ndarray:
            total = np.zeros(shape)
            add(*self._source(piece), *(values[piece] for values in by_row), total)
            return total

        return sum(parallel_map(of_piece, self._pieces), np.zeros(shape))


@compiled
def _read(X: np.ndarray, rows: np.ndarray, mean: np.ndarray, last: float, Z: np.ndarray) -> None:
    read_shifted(X, rows, mean, Z)
    for place in range(len(rows)):
        Z[place, len(mean)] = last


@compiled
def _aligned(values: np.ndarray) -> np.ndarray:
    """A copy whose rows start on a cache line, padded with zeros to a whole number of vectors."""
    n_rows, width = values.shape
    padded = -(-width // 64) * 64
    room = np.zeros(n_rows * padded + 16, values.dtype)
    skip = (64 - np.int64(room.ctypes.data) % 64) % 64 // room.itemsize
    copy = room[skip : skip + n_rows * padded].reshape(n_rows, padded)
    for row in range(n_rows):
        for column in range(width):
            copy[row, column] = values[row, column]
    return copy


@compiled(reorder=True)
def _squares(
    X: np.ndarray, rows: np.ndarray, mean: np.ndarray, last: float, weight: Any, total: np.ndarray
) -> None:
    for place in range(len(rows)):
        x, share = X[rows[place]], weight[place, 0]
        for column in range(len(mean)):
            total[0, column] += share * (x[column] - mean[column]) ** 2
        total[0, -1] += share * last


@compiled(reorder=True)
def _scores(
    X: np.ndarray,
    rows: np.ndarray,
    mean: np.ndarray,
    last: float,
    parameters: np.ndarray,
    scores: np.ndarray,
    start: int,
) -> None:
    """Four rows share each pass over an output's parameters."""
    Z, parameters = _aligned(np.zeros((_GROUP, len(mean) + 1))), _aligned(parameters)
    for first in range(0, len(rows), _GROUP):
        group = rows[first : first + _GROUP]
        _read(X, group, mean, last, Z)
        for output in range(len(parameters)):
            a = b = c = d = 0.0
            for column in range(Z.shape[1]):
                value = parameters[output, column]
                a += value * Z[0, column]
                b += value * Z[1, column]
                c += value * Z[2, column]
                d += value * Z[3, column]
            for place in range(len(group)):
                scores[output, start + first + place] = (a, b, c, d)[place]


@compiled(reorder=True)
def _pull(
    X: np.ndarray, rows: np.ndarray, mean: np.ndarray, last: float, errors: Any, total: np.ndarray
) -> None:
    Z, size, sums = _aligned(np.zeros((_GROUP, len(mean) + 1))), np.zeros(_GROUP), _aligned(total)
    for first in range(0, len(rows), _GROUP):
        _read(X, rows[first : first + _GROUP], mean, last, Z)
        for output in range(len(total)):
            for place in range(_GROUP):
                size[place] = errors[first + place, output] if first + place < len(rows) else 0.0
            a, b, c, d = size[0], size[1], size[2], size[3]
            for at in range(Z.shape[1]):
                sums[output, at] += a * Z[0, at] + b * Z[1, at] + c * Z[2, at] + d * Z[3, at]
    total[:] = sums[:, : total.shape[1]]


@compiled(reorder=True)
def _bend(
    direction: np.ndarray,
    least: float,
    X: np.ndarray,
    rows: np.ndarray,
    mean: np.ndarray,
    last: float,
    chances: np.ndarray,
    weight: np.ndarray,
    total: np.ndarray,
) -> None:
    """The Hessian's product, with each row's unlikely classes left out. A sure row is not read."""
    sums = _aligned(np.zeros_like(direction))
    Z, direction = _aligned(direction[:1]), _aligned(direction)
    outputs, width = direction.shape
    likely, change = np.zeros(outputs, np.intp), np.zeros(outputs, direction.dtype)
    zero = change[0]
    for row in range(len(rows)):
        # Of two classes only the second has an output, and the first's score stays at zero.
        count, mass = 0, 1 - chances[row, 0] if outputs == 1 else 0.0
        unlisted = mass > least
        for output in range(outputs):
            if chances[row, output] > least:
                likely[count] = output
                count, mass = count + 1, mass + chances[row, output]
        if count + unlisted < 2:
            continue
        _read(X, rows[row : row + 1], mean, last, Z)
        average, ahead = 0.0, X[rows[min(row + 1, len(rows) - 1)]]
        for column in range(0, len(ahead), 64 // X.itemsize):
            prefetch(ahead, column)
        for place in range(count):
            output, dot = likely[place], zero
            for column in range(width):
                dot += direction[output, column] * Z[0, column]
            change[place] = dot
            average += chances[row, output] / mass * dot
        for place in range(count):
            output = likely[place]
            change[place] = weight[row] * chances[row, output] * (change[place] - average)
            size = change[place]
            for column in range(width):
                sums[output, column] += size * Z[0, column]
    for output in range(outputs):
        for column in range(total.shape[1]):
            total[output, column] = sums[output, column]
