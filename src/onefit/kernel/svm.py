"""The path for support vector classification: all folds share one matrix of distances."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.algebra.products import mirror_lower, submatrix
from onefit.kernel.calibration import class_scores
from onefit.kernel.expansion import Expansion
from onefit.kernel.kernels import Kernel
from onefit.kernel.margins import Source, find_margins
from onefit.kernel.path import by_gamma
from onefit.kernel.sampling import canonical_order, pairs_within, require_memory
from onefit.runtime.errors import InputError
from onefit.runtime.progress import stage
from onefit.runtime.rows import Block, pick, sample_numbers
from onefit.runtime.threads import parallel_map, thread_count
from onefit.selection import Candidate, HeldOut, Path, Problem

# Past the first number of rows, tuning uses a sample of the second.
MATRIX_ROWS, SAMPLE_ROWS = 10_000, 5000
# On fewer columns and more rows, working sets' few kernel values cost less than the whole matrix.
WIDE, FEW_ROWS = 24, 3000
# Each job holds a kernel matrix of its own, and together they stay within this.
_JOB_BYTES = 2**31


@dataclass
class Machine(Expansion):
    """A margin for each pair of classes. `coef` is (points, classes - 1), with `counts` a class."""

    counts: np.ndarray
    by_pair: bool = False  # Whether to give each pair's margin in place of the votes.

    def combine(self, values: np.ndarray) -> np.ndarray:
        """The margin for two classes; otherwise votes, with summed margins breaking their ties."""
        if len(self.counts) == 2:
            return values @ self.coef[:, 0] + self.intercept[0]
        n_classes = len(self.counts)
        # margins[:, a, b] starts as what the points of class a say of a against b.
        margins = np.empty((len(values), n_classes, n_classes))
        for own, (part, coef) in enumerate(self._by_class):
            np.matmul(values[:, part], coef, out=margins[:, own])
        margins += self._offsets
        margins = margins - margins.mT
        if self.by_pair:
            return margins[:, ~np.tri(n_classes, dtype=bool)]
        total = margins.sum(axis=2)
        votes = (np.sign(margins).sum(axis=2) + n_classes - 1) / 2
        return votes + total / (3 * (abs(total) + 1))

    def pair_coefficients(self) -> Any:
        """`coef` as a sparse matrix of (pairs, points)."""
        n_classes = len(self.counts)
        pairs = np.zeros((n_classes, n_classes), np.intp)
        pairs[np.triu_indices(n_classes, 1)] = np.arange(len(self.intercept))
        of_class = (pairs + pairs.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)
        starts = np.arange(len(self.coef) + 1) * (n_classes - 1)
        entries = self.coef.ravel(), of_class.repeat(self.counts, axis=0).ravel(), starts
        return sp.csc_array(entries, (len(self.intercept), len(self.coef))).tocsr()

    @cached_property
    def _by_class(self) -> list[tuple[slice, np.ndarray]]:
        """Each class's points, and their coefficients against each class, signed in its favour."""
        ends = self.counts.cumsum().tolist()
        found = []
        for own, part in enumerate(map(slice, [0, *ends], ends)):
            coef = self.coef[part]
            found.append((part, np.hstack([-coef[:, :own], 0 * coef[:, :1], coef[:, own:]])))
        return found

    @cached_property
    def _offsets(self) -> np.ndarray:
        offsets = np.zeros((len(self.counts),) * 2)
        offsets[~np.tri(len(offsets), dtype=bool)] = self.intercept
        return offsets


class SupportVectorPath(Path):
    """Rows are held by class, and within a class in an order of their own."""

    def __init__(self, problem: Problem, kernel: Kernel, options: dict[str, Any]) -> None:
        super().__init__(problem)
        if problem.loss.needs == "probabilities":
            raise InputError("SVC gives no probabilities. For this loss use KernelRidgeClassifier.")
        if len(np.unique(problem.rows.y)) < problem.n_classes or problem.n_classes < 2:
            raise InputError(
                "SVC needs at least 2 classes, each with some weight, but got 1 class."
            )
        self.kernel, self.options = kernel, options
        n_rows = problem.rows.n_rows
        sampled = problem.splits is not None and n_rows > MATRIX_ROWS
        self.block = self._ordered(sample_numbers(n_rows, SAMPLE_ROWS if sampled else n_rows))
        self.points = kernel.measure.points(problem.rows, self.block)

    def _ordered(self, numbers: np.ndarray) -> Block:
        block = self.problem.rows.take(numbers)
        order = canonical_order(block, self.kernel)
        return block[order[np.argsort(block.y[order], kind="stable")]]

    @cached_property
    def measures(self) -> np.ndarray:
        return self._matrix(self.block, self.points, None)

    def _matrix(self, block: Block, points: Any, gamma: Any) -> np.ndarray:
        require_memory(len(block), 1, "Give fewer rows, or use KernelRidgeClassifier.")
        matrix = self.kernel.square(block.X, points, gamma)
        mirror_lower(matrix.T)
        return matrix

    @cached_property
    def _unit(self) -> float:
        """One over the kernel's typical size, which is what C is measured against."""
        return 1.0 if self.kernel.profile else abs(self._typical_gamma)

    @cached_property
    def _typical_gamma(self) -> float:
        return self.kernel.typical_gamma(self.measures, self.block.weight)

    def grid(self, name: str) -> list[Any]:
        if name == "gamma":
            return self.kernel.gammas(self._typical_gamma)
        return [self._unit * step for step in (0.3, 3.0, 30.0)]

    def extend(self, name: str, values: list[Any], upward: bool) -> list[Any]:
        more = super().extend(name, values, upward)[: 2 if name == "gamma" and upward else 1]
        # On classes that overlap, the time grows with C while the answer hardly changes.
        return [value for value in more if name == "gamma" or value < 1e4 * self._unit]

    def held_out(self, candidates: list[Candidate]) -> Iterator[HeldOut]:
        assert self.problem.splits is not None
        pairs: Any = [(0, np.arange(len(self.block)), None)]
        if self.problem.validation is None:
            pairs = list(pairs_within(self.problem.splits, self.block))
        jobs, measures = list(product(by_gamma(candidates), pairs)), self.measures

        def score(job: Any) -> HeldOut:
            places, (split, train, test) = job
            return self._score_split(measures, candidates, places, split, np.sort(train), test)

        n_jobs = min(thread_count(), max(1, _JOB_BYTES // measures.nbytes))
        with stage("Tuning the support vector classifier", len(jobs)) as advance:
            for held in parallel_map(score, jobs, n_jobs):
                advance(1)
                yield held

    def _score_split(
        self,
        measures: np.ndarray,
        candidates: list[Candidate],
        places: list[int],
        split: int,
        train: np.ndarray,
        test: Any,
    ) -> HeldOut:
        gamma, validation = candidates[places[0]].get("gamma"), self.problem.validation
        matrix = self.kernel.apply(submatrix(measures, train, train), gamma)
        if validation is None:
            block = self.block[test]
            values = self.kernel.apply(submatrix(measures, test, train), gamma)
        else:
            block = validation.take()
            values = self.kernel.between(block.X, self.kernel.measure.against(self.points), gamma)
        y, weight = self.block.y[train], pick(self.block.weight, train)
        present = np.unique(y)
        scores = np.full((len(places), len(block), self.problem.n_classes), -np.inf)
        scores[..., present], bounded = 0, len(present) > 1
        for rank, place in enumerate(places):  # The smallest C comes first.
            if not bounded:  # No coefficient has reached its bound, so a larger C changes nothing.
                scores[rank] = scores[max(rank - 1, 0)]
                continue
            bounds = _bounds(candidates[place]["C"], weight, len(y))
            machine, support, _ = self._fit(matrix, y, bounds, None, gamma)
            scores[rank][:, present] = class_scores(machine.combine(values.take(support, axis=1)))
            bounded = (abs(machine.coef.T) > 0.999 * bounds[support]).any()
        return HeldOut(block, scores, places, split)

    def _fit(
        self, kernel: np.ndarray | Source, y: np.ndarray, bounds: Any, points: Any, gamma: Any
    ) -> tuple[Machine, np.ndarray, np.ndarray]:
        """The model, the positions of its support vectors, and the steps for each pair."""
        _, own, counts = np.unique(y, return_inverse=True, return_counts=True)
        n_jobs = None if self.kernel.measure.threaded else 1
        found = find_margins(kernel, counts, bounds, n_jobs=n_jobs, **self.options)
        if not np.isfinite(found.intercept).all():
            raise InputError("The kernel's values overflow on this X. Rescale it.")
        support = np.flatnonzero(found.coef.any(axis=0))
        if not len(support):
            raise InputError("The solver took no step. Lower tol, or raise max_iter.")
        sign = -1 if len(counts) == 2 else 1  # As in scikit-learn, the second class is positive.
        coef = np.ascontiguousarray(sign * found.coef[:, support].T)
        intercept = sign * found.intercept
        counts = np.bincount(own[support], minlength=len(counts)).astype(np.int32)
        machine = Machine(self.kernel, pick(points, support), gamma, coef, intercept, counts)
        return machine, support, found.steps

    def finish(self, candidate: Candidate) -> tuple[Machine, np.ndarray, np.ndarray]:
        """The model, its support vectors' numbers in the user's X, and the steps for each pair."""
        rows, kernel, gamma = self.problem.rows, self.kernel, candidate.get("gamma")
        whole = len(self.block) == rows.n_rows
        block = self.block if whole else self._ordered(rows.numbers())
        points = kernel.measure.points(rows, block)

        def source(columns: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
            against = kernel.measure.against(pick(points, columns))
            return lambda some: kernel.between(pick(block.X, some), against, gamma)

        values: np.ndarray | Source = source
        if whole and "measures" in vars(self):
            values = kernel.apply(vars(self).pop("measures"), gamma)
        elif rows.n_rows <= (FEW_ROWS if rows.n_columns < WIDE else MATRIX_ROWS):
            values = self._matrix(block, points, gamma)
        bounds = _bounds(candidate["C"], block.weight, len(block))
        with stage("Fitting the support vector classifier"):
            machine, support, steps = self._fit(values, block.y, bounds, points, gamma)
        support = block.numbers[support]
        return machine, support if rows.kept is None else rows.kept[support], steps


def _bounds(C: float, weight: np.ndarray | None, n_rows: int) -> np.ndarray:
    C = min(C, 1e100)  # The solver subtracts bounds, which infinity would turn into NaN.
    return np.full(n_rows, float(C)) if weight is None else C * weight
