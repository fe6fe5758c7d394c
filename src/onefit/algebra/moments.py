"""The quick summary: sums of products. It squares the condition number, and says if that hurts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from onefit.algebra.centre import Centre, typical_row
from onefit.algebra.cholesky import equilibrated, factorize, solve_factored
from onefit.algebra.design import Design, dense
from onefit.algebra.eigen import eigh_reach
from onefit.algebra.factor import Factor
from onefit.algebra.lapack import pstrf, solve_triangular
from onefit.algebra.products import add_gram, add_outer, mirror_lower, require_squares
from onefit.algebra.shifting import shifted
from onefit.algebra.spectrum import Spectrum
from onefit.algebra.summary import Summary, piece_of, piece_rows
from onefit.algebra.tiles import has_narrow_gram, shifted_gram
from onefit.runtime.rows import Block
from onefit.runtime.threads import slices

# A column that is this close to the span of the others, for its size, is in it.
_RANK_TOLERANCE = 1e-6
# With a condition number up to this, solving from the Gram matrix keeps about eight digits.
_TRUSTED_CONDITION = 1e8

# About an origin: X'X in the lower triangle, X'y, the diagonal of y'y, the sums, and the weight.
_Sums = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]


@dataclass
class Moments(Summary):
    """X'X, X'y and the diagonal of y'y, about the weighted mean."""

    centre: Centre
    width: int
    xx: np.ndarray
    xy: np.ndarray
    yy: np.ndarray

    @classmethod
    def of(cls, block: Block, which: np.ndarray, design: Design) -> Self:
        origin = typical_row(block, which, design)
        width = design.n_features or block.X.shape[1]
        if design.one_hot:
            origin[width:] = -1  # What remains of a row's targets is a single 2.
        narrow = design.features is None and has_narrow_gram(block.X, len(origin) - width)
        add_up = _sums_by_tiles if narrow else _sums_by_blas
        with np.errstate(over="ignore", invalid="ignore"):
            xx, xy, yy, sums, weight = add_up(block, which, design, origin, width)
        require_squares(xx)
        offset = sums / weight
        add_outer(xx, -sums[:width], offset[:width])
        add_outer(xy, -sums[:width], offset[width:])
        mirror_lower(xx)
        yy -= sums[width:] * offset[width:]
        return cls(Centre(weight, origin, offset), width, xx, xy, yy)

    def column_squares(self) -> np.ndarray:
        return np.maximum(self.xx.diagonal(), 0)

    def trusted(self, alpha: float) -> bool:
        """Whether penalties from `alpha` up get their digits from these moments."""
        return self._cholesky(alpha) is not None

    def solve(self, alpha: float | np.ndarray) -> np.ndarray:
        solution = self.solve_if_trusted(alpha) if np.ndim(alpha) == 0 and alpha > 0 else None
        return super().solve(alpha) if solution is None else solution

    def solve_if_trusted(self, alpha: float | np.ndarray) -> np.ndarray | None:
        """The ridge coefficients for one penalty, by one Cholesky factor, if that is accurate."""
        found = self._cholesky(float(alpha))
        if found is None:
            return None
        lower, scale = found
        return solve_factored(lower, self.xy / scale) / scale

    def factor(self) -> Factor:
        scale = self._scales(_RANK_TOLERANCE)
        unit = equilibrated(self.xx, scale)
        noise = _RANK_TOLERANCE**2
        visible = unit.diagonal().max() > noise  # LAPACK always accepts its first pivot.
        upper, pivots, rank, _ = pstrf(unit, tol=noise, overwrite_a=True)
        upper, order = np.triu(upper[: rank * visible]), pivots - 1
        basis = order[: len(upper)]
        rotated = self.xy[basis] / scale[basis, None]
        if rotated.size:
            rotated = solve_triangular(upper[:, : len(upper)], rotated, trans="T")
        return Factor(upper, order, scale, rotated)

    def spectrum(self) -> Spectrum:
        values, vectors = np.linalg.eigh(self.xx)
        rank = np.count_nonzero(values > eigh_reach(self.width) * values[-1])
        # The rest are either zero, or real and lost beside a large column. The factor can tell.
        if rank < self.width or self.column_squares().min() < self._noise():
            factor = self.factor()
            if len(factor.upper) != rank:
                return factor.spectrum()
        vectors = np.ascontiguousarray(vectors[:, ::-1][:, :rank])
        return Spectrum(values[::-1][:rank].copy(), vectors, vectors.T @ self.xy)

    def _noise(self) -> float:
        """A sum of squares above which no column is mere rounding."""
        return float((_RANK_TOLERANCE * self._scales(_RANK_TOLERANCE).max()) ** 2)

    def _cholesky(self, alpha: float) -> tuple[np.ndarray, np.ndarray] | None:
        """The factor and scales of the equilibrated X'X + alpha I, if it is well conditioned."""
        squares = self.column_squares()
        scale = np.hypot(self._scales(_RANK_TOLERANCE) * (squares > 0), np.sqrt(alpha))
        scale[scale == 0] = 1
        unit = equilibrated(self.xx, scale)
        unit.flat[:: self.width + 1] = np.where(squares > 0, (squares + alpha) / scale**2, 1)
        size = max(lapack.dlange("1", unit), 1)
        if not factorize(unit) or lapack.dpocon(unit, size, uplo="L")[0] * _TRUSTED_CONDITION < 1:
            return None
        return unit, scale[:, None]

    def _add(self, row: np.ndarray, other: Self | None = None) -> None:
        x, y = row[: self.width], row[self.width :]
        add_outer(self.xx, x, x)
        add_outer(self.xy, x, y)
        self.yy += y * y
        if other is not None:
            self.xx += other.xx
            self.xy += other.xy
            self.yy += other.yy


def _sums_by_blas(
    block: Block, which: np.ndarray, design: Design, origin: np.ndarray, width: int
) -> _Sums:
    xx, xy = np.zeros((width, width)), np.zeros((width, len(origin) - width))
    sums, yy, weight = np.zeros_like(origin), np.zeros(xy.shape[1]), 0.0
    for part in slices(len(which), piece_rows(width)):
        piece = piece_of(block, which[part])
        Z = shifted(design.matrix(piece.X), origin[:width])
        Y = _shifted_targets(piece, design, origin[width:])
        root = np.ones(len(piece)) if piece.weight is None else np.sqrt(piece.weight)
        if piece.weight is not None:
            Z, Y = Z * root[:, None], Y * root[:, None]
        add_gram(xx, Z)
        xy += dense(Y.T @ Z).T
        yy += (Y * Y).sum(axis=0)
        sums[:width] += root @ Z
        sums[width:] += root @ Y
        weight += len(piece) if piece.weight is None else float(piece.weight.sum())
    return xx, xy, yy, sums, weight


def _sums_by_tiles(
    block: Block, which: np.ndarray, design: Design, origin: np.ndarray, width: int
) -> _Sums:
    piece = piece_of(replace(block, X=None), which)
    square = shifted_gram(block.X, which, design.targets(piece), origin, piece.weight)
    xx, xy = square[:width, :width].copy(), square[width:-1, :width].T.copy()
    weight = float(len(piece) if piece.weight is None else piece.weight.sum())
    return xx, xy, square.diagonal()[width:-1].copy(), square[-1, :-1], weight


def _shifted_targets(piece: Block, design: Design, origin: np.ndarray) -> np.ndarray:
    if not design.one_hot:
        return design.targets(piece) - origin
    entries = (np.full(len(piece), 2.0), piece.y, np.arange(len(piece) + 1))
    return sp.csr_array(entries, shape=(len(piece), design.n_classes))
