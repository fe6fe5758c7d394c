"""Keeping the square matrices small: samples of the rows, and a refusal where none will do."""

from collections.abc import Iterator

import numpy as np
import psutil

from onefit.algebra.lapack import threads_for
from onefit.kernel.kernels import Kernel
from onefit.kernel.measures import Given
from onefit.runtime.errors import InputError
from onefit.runtime.rows import Block, Rows
from onefit.selection import Splits, make_splits


def canonical_order(block: Block, kernel: Kernel) -> np.ndarray:
    """The rows in an order that their values decide, whatever their order, unit and origin."""
    X = block.X
    if getattr(X, "ndim", 1) != 2 or getattr(X, "dtype", np.dtype(object)).kind not in "fiub":
        return np.arange(len(block))
    if isinstance(kernel.measure, Given):
        return np.argsort(X.sum(axis=1), kind="stable")
    with threads_for(X.size):  # Threads that BLAS woke here would spin through the kernel matrix.
        return np.argsort(X @ np.random.default_rng(0).normal(size=X.shape[1]), kind="stable")


def pairs_within(splits: Splits, block: Block) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each split's number and its two sides, as positions in a block of some of the rows."""
    place = np.full(splits.n_rows, -1)
    place[block.numbers] = np.arange(len(block))
    for split, pair in enumerate(splits):
        train, test = (place[side][place[side] >= 0] for side in pair)
        if len(train) and len(test):
            yield split, train, test


def splits_within(splits: Splits | None, block: Block, rows: Rows) -> Splits:
    """The like of `splits` for a sample, which is given as a block and as rows of its own."""
    found = pairs_within(splits, block) if splits is not None and splits.kind == "pairs" else ()
    if pairs := [(train, test) for _, train, test in found]:
        return Splits("pairs", rows.n_rows, len(pairs), pairs=pairs)
    grouped = block.fold is not None and np.ptp(block.fold) > 0
    return make_splits("loo", rows, block.fold if grouped else None)


def require_memory(n_rows: int, n_matrices: int, advice: str) -> None:
    """Refuse square matrices that the computer could never hold."""
    needed = 8 * n_matrices * n_rows**2
    if needed > 2**28 and needed > 0.8 * psutil.virtual_memory().total:
        raise InputError(
            f"A kernel matrix of {n_rows:,} rows needs {needed / 1e9:,.1f} GB to solve, which is "
            f"more than this computer can spare. {advice}"
        )
