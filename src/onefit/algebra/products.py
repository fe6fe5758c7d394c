"""The Gram matrix of a piece of rows, by the quickest route that loses no digits."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import blas

from onefit.runtime.compile import compiled
from onefit.runtime.errors import InputError
from onefit.runtime.threads import parallel_for, slices

# float32 holds every whole number below this.
_EXACT_BELOW = 2.0**24
# A float32 product pays from this many rows and columns, and this many multiplications.
_FLOAT32_SIDE, _FLOAT32_WORK = 192, 2**27
# The share by which the difference of two rounded values, such as 254/255 and 253/255, can be off.
_ROUNDING = 256 * np.finfo(np.float64).eps
# Past this many columns, a temporary square matrix is a burden on memory.
_IN_PLACE_WIDTH = 2048
_ABOVE = ~np.tri(128, dtype=bool)


def add_gram(total: np.ndarray, Z: Any) -> None:
    """Add Z'Z to the lower triangle of `total`. Its upper triangle is left undefined."""
    if sp.issparse(Z):
        product = (Z.T @ Z).tocoo()
        total[product.row, product.col] += product.data
        return
    unit, parts = _whole_parts(Z)
    for part in parts:
        _add_scaled(total.ravel(), (part.T @ part).ravel(), unit**2)
    if parts:
        return
    if len(total) > _IN_PLACE_WIDTH:
        blas.dsyrk(1.0, Z.T, beta=1.0, c=total.T, overwrite_c=True)
    else:
        total += Z.T @ Z


def require_squares(gram: np.ndarray) -> None:
    if not np.isfinite(gram.trace()):
        raise InputError("X has values so large that their squares overflow. Rescale it.")


def add_outer(total: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Add the outer product of two vectors to `total`, a few rows at a time."""
    for piece in slices(len(left), 2**16 // max(len(right), 1)):
        total[piece] += left[piece, None] * right


def mirror_lower(square: np.ndarray) -> None:
    """Make `square` symmetric, from its lower triangle."""

    def mirror(piece: slice) -> None:
        corner = square[piece, piece]
        np.copyto(corner, corner.T, where=_ABOVE[: len(corner), : len(corner)])
        square[piece, piece.stop :] = square[piece.stop :, piece].T

    parallel_for(mirror, slices(len(square), len(_ABOVE)), None if len(square) > 1000 else 1)


@compiled
def submatrix(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix[rows][:, columns], which numpy takes several times as long to gather."""
    result = np.empty((len(rows), len(columns)))
    for place in range(len(rows)):
        row = matrix[rows[place]]
        for other in range(len(columns)):
            result[place, other] = row[np.uintp(columns[other])]
    return result


def _whole_parts(Z: np.ndarray) -> tuple[float, list[np.ndarray]]:
    """Z as a unit times float32 parts whose Gram matrices are exact, or no parts.

    Pixels, counts and flags are small whole numbers of some unit. While each column's sum of
    squares stays below 2**24, so does every partial sum of products (by Cauchy-Schwarz), and
    float32, which is twice as fast, never rounds.
    """
    if min(Z.shape) < _FLOAT32_SIDE or Z.shape[1] * Z.size < _FLOAT32_WORK:
        return 1, []
    values = Z.ravel(order="K")
    sizes = np.abs(values[:: len(values) // 2000 | 1])
    sizes = sizes[sizes > 0]
    if not len(sizes) or not sizes.max() < 2**12 * sizes.min():
        return 1, []
    unit = sizes.max() / np.rint(sizes.max() / sizes.min())
    if np.abs(sizes / unit - np.rint(sizes / unit)).max() > 1e-9:
        return 1, []
    whole = np.empty_like(Z, np.float32)
    if _count_units(values, 1 / unit, whole.ravel(order="K")):
        return 1, []
    parts, pending = [], [whole]
    while pending:
        part = pending.pop()
        if np.einsum("ij,ij->j", part, part).max() < _EXACT_BELOW:
            parts.append(part)
        elif len(part) < 2 * _FLOAT32_SIDE:
            return 1, []
        else:
            pending += np.array_split(part, 2)
    return unit, parts


@compiled
def _count_units(values: np.ndarray, per_unit: float, whole: np.ndarray) -> int:
    """Fill `whole`, and count the values that miss a whole number by more than their rounding."""
    misses = 0
    for place in range(len(values)):
        units = values[place] * per_unit
        nearest = np.rint(units)
        whole[place] = nearest
        misses += not abs(units - nearest) <= _ROUNDING * abs(nearest) <= 1e-9
    return misses


@compiled
def _add_scaled(total: np.ndarray, values: np.ndarray, scale: float) -> None:
    for place in range(len(total)):
        total[place] += scale * values[place]
