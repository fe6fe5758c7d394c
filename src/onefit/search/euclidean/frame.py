"""Coordinates in which rows are of order 1 and fit float32, with a bound on what that loses."""

from dataclasses import dataclass, replace

import numpy as np
from numba import types

from onefit.runtime.layout import WIDTH, prefetch_row
from onefit.runtime.simd import F32, F64, Code, Pointer, Value, Variable, emitted, kernel
from onefit.search.euclidean.stored import Stored, read_row

ROUNDING = 2.0**-24
# Lengths between 1 / RANGE and RANGE can be squared in float32.
RANGE = 1e15


@dataclass(frozen=True)
class Frame:
    """Maps a row to (row - centre) * scale, and then onto the orthonormal columns of `basis`."""

    centre: np.ndarray
    scale: float
    axes: float  # How many columns of equal variance would spread the rows as widely.
    basis: np.ndarray | None = None

    @property
    def width(self) -> int:
        return len(self.centre) if self.basis is None else self.basis.shape[1]

    def place(self, rows: Stored, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows in float32, padded with zeros to a multiple of 8 columns, and their errors.

        A row that has no place here, being huge or without direction, has an infinite error.
        """
        points = np.zeros((len(numbers), -(-rows.width // 8) * 8), np.float32)
        lengths = np.empty(len(numbers), np.float32)
        _place(rows.layout, numbers, self.centre, self.scale, np.empty(rows.width), points, lengths)
        loss = 8 * ROUNDING
        if self.basis is not None:
            points = points[:, : rows.width] @ self.basis
            loss += (rows.width + 8) * ROUNDING * self.width**0.5
        return points, lengths * np.float32(loss) + np.float32(1 / RANGE)


def spread_sample(numbers: np.ndarray, size: int) -> np.ndarray:
    """At most `size` of `numbers`, in order, at uneven steps that no period in the data matches."""
    if len(numbers) <= size:
        return numbers
    steps = np.arange(size)
    return numbers[(steps * len(numbers) + steps**2 * 2654435761 % len(numbers)) // size]


def frame_of(rows: Stored, numbers: np.ndarray) -> Frame:
    """A frame centred on the bulk of the rows, whatever their outliers."""
    chosen = spread_sample(numbers, min(128, 32 + (1 << 15) // rows.width))
    sample = np.array(rows.array[chosen], np.float64)
    with np.errstate(all="ignore"):
        if rows.cosine:
            sample /= np.abs(sample).max(axis=1, keepdims=True).clip(min=1e-300)
            sample /= np.linalg.norm(sample, axis=1, keepdims=True).clip(min=1e-300)
        few = sample[:: len(sample) // 12 + 1]
        middle = np.sort(few, axis=0)[len(few) // 2]
        sample -= middle
        reach = np.abs(sample).max(axis=1)
        usual = np.sort(reach)[len(reach) * 9 // 10]
        # Rows that are far enough apart to tie at infinity must get no place in the frame.
        scale = 1 / min(max(float(usual or reach.max() or 1), 1e-300), 1e305 / RANGE)
        bulk = sample[reach <= usual] * scale
        shift = bulk.sum(axis=0) / len(bulk)
        centre = middle + shift / scale
        variances = np.einsum("ij,ij->j", bulk, bulk) / len(bulk) - shift * shift
        axes = variances.sum() ** 2 / (variances @ variances)
    centre[~np.isfinite(centre)] = 0
    return Frame(centre, scale, float(axes) if axes > 1 else 1.0)


def principal_frame(frame: Frame, rows: Stored, numbers: np.ndarray) -> Frame | None:
    """`frame` cut down to a few directions that hold most of the variance, if there are such.

    Any orthonormal basis gives a true lower bound, so a rough one from a sample will do.
    """
    if _effective_rank(_directions(frame, rows, numbers, 96)) > rows.width / 8:
        return None
    most = min(rows.width // 3, len(numbers) // 4, 384) // 16 * 16
    sample = _directions(frame, rows, numbers, 8 * most)
    held_out, sample = sample[::8], np.delete(sample, np.s_[::8], axis=0)
    generator = np.random.default_rng(0)
    basis = generator.standard_normal((rows.width, most), np.float32)
    for _ in range(2):
        # The small shift keeps the columns independent where the data has a lower rank.
        basis = _orthonormal(sample.T @ (sample @ basis) + np.float32(1e-4 * len(sample)) * basis)
    share = np.cumsum(np.square(held_out @ basis).sum(axis=0)) / np.square(held_out).sum()
    if not share[-1] > 0.85:
        return None
    width = min(most, int(np.searchsorted(share, share[-1] - 0.01)) // 16 * 16 + 16)
    # Mixing the directions evens out their sizes, so that rounding to integers loses less.
    mixing = np.linalg.qr(generator.standard_normal((width, width)))[0]
    basis = _orthonormal(basis[:, :width].astype(np.float64) @ mixing)
    return replace(frame, basis=basis)


def _directions(frame: Frame, rows: Stored, numbers: np.ndarray, size: int) -> np.ndarray:
    """A sample of rows at unit length, so that no outlier dominates it."""
    points = frame.place(rows, spread_sample(numbers, size))[0][:, : rows.width]
    return points / (np.sqrt(np.einsum("ij,ij->i", points, points)) + 1 / RANGE)[:, None]


def _effective_rank(directions: np.ndarray) -> float:
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    return 1 / (float(np.square(cosines).mean()) + 1 / RANGE)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """Gram-Schmidt by Cholesky, several times faster than QR for such well-conditioned columns."""
    from scipy.linalg.lapack import dtrtri

    columns = columns.astype(np.float64)
    inverse = dtrtri(np.linalg.cholesky(columns.T @ columns), lower=True)[0]
    return (columns @ inverse.T).astype(np.float32)


@emitted(types.float64)
def _shift(
    code: Code, row: Pointer, width: Value, centre: Pointer, scale: Value, out: Pointer
) -> Value:
    """Write the row in the frame, and return its length there."""
    sums = {lanes: Variable(code.constant(F64, 0, lanes)) for lanes in (8, 1)}
    for j, lanes in code.strides(width, 8):
        part = (row.load(j, lanes) - centre.load(j, lanes)) * scale
        out.store(j, part.to(F32))
        sums[lanes].value += part * part
    return (sums[8].value.fold(Value.__add__) + sums[1].value).apply("sqrt")


@kernel
def _place(
    layout: np.ndarray,
    numbers: np.ndarray,
    centre: np.ndarray,
    scale: float,
    spare: np.ndarray,
    points: np.ndarray,
    lengths: np.ndarray,
) -> None:
    width = layout[WIDTH]
    for i in range(len(numbers)):
        prefetch_row(layout, numbers[min(i + 4, len(numbers) - 1)])
        directed = read_row(layout, numbers[i], spare)
        lengths[i] = _shift(spare, width, centre, scale, points[i])
        if not (directed and lengths[i] < RANGE):
            _shift(centre, width, centre, scale, points[i])
            lengths[i] = np.inf
