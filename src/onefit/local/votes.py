"""Count the votes: one rule for prediction and for cross-validation, for k-NN and for Parzen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp

from onefit.runtime.simd import kernel
from onefit.search.neighbourhoods import TIE

# What `predict_proba` moves to the winner of a tied vote, so that it is the argmax.
NUDGE = 1e-12
# Up to this many classes, a dense product counts votes faster than a sparse one.
FEW_CLASSES = 32


@dataclass(frozen=True)
class Voters:
    """What each voter stands for: `y` is (voters, outputs), as values or as class codes."""

    y: np.ndarray
    n_classes: list[int] | None
    weight: Any = None  # Needed by FullPoll only.

    @property
    def width(self) -> int:
        """The columns of a result: the outputs, or the classes of all outputs side by side."""
        return self.y.shape[1] if self.n_classes is None else sum(self.n_classes)

    @cached_property
    def edges(self) -> np.ndarray:
        """The column at which each output's classes start, and then the width."""
        return np.cumsum([0, *(self.n_classes or ())])

    @cached_property
    def class_columns(self) -> np.ndarray:
        """The column of each voter's class in a result."""
        return np.ascontiguousarray(self.y + self.edges[:-1])

    @cached_property
    def matrix(self) -> Any:
        """(voters, width), weighted. Regression has a last column for the weights themselves."""
        if self.n_classes is None:
            return np.vstack([self.y.T * self.weight, self.weight]).T
        n_voters, n_outputs = self.y.shape
        entries = (self.weight.repeat(n_outputs), self.class_columns.ravel())
        matrix = sp.csr_array(
            (*entries, np.arange(n_voters + 1) * n_outputs), (n_voters, self.width)
        )
        return matrix.toarray("F") if self.width <= FEW_CLASSES else matrix


class Poll(Protocol):
    def totals(self, voters: Voters) -> np.ndarray:
        """For each query, the sums of the say by class; or of say times y, and then of say."""

    def by_distance(self, queries: np.ndarray) -> "Poll":
        """The poll of these queries, with each say multiplied by its distance."""


@dataclass(frozen=True)
class ListPoll:
    """Query q hears the entries from `bounds[q]` to `bounds[q + 1]`. `say` includes weights."""

    bounds: np.ndarray
    voter: np.ndarray
    distance: np.ndarray
    say: np.ndarray

    def totals(self, voters: Voters) -> np.ndarray:
        totals = np.zeros((len(self.bounds) - 1, voters.width + (voters.n_classes is None)))
        if voters.n_classes is None:
            _add_values(self.bounds, self.voter, self.say, voters.y, totals)
        else:
            _add_classes(self.bounds, self.voter, self.say, voters.class_columns, totals)
        return totals

    def by_distance(self, queries: np.ndarray) -> "ListPoll":
        starts, stops = self.bounds[queries], self.bounds[queries + 1]
        bounds = np.append(0, (stops - starts).cumsum())
        entries = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(stops - starts)
        distance = self.distance[entries]
        return ListPoll(bounds, self.voter[entries], distance, self.say[entries] * distance)


@dataclass(frozen=True)
class FullPoll:
    """Every query hears every voter: both are (queries, voters), and `say` is before weights."""

    distance: np.ndarray
    say: np.ndarray

    def totals(self, voters: Voters) -> np.ndarray:
        return np.ascontiguousarray(self.say @ voters.matrix)

    def by_distance(self, queries: np.ndarray) -> "FullPoll":
        distance, say = self.distance[queries], self.say[queries]
        return FullPoll(distance, say * np.where(say > 0, distance, 0))


def decide(poll: Poll, voters: Voters) -> np.ndarray:
    """(queries, width): the weighted mean of y, or each class's share of the vote.

    A tied vote goes to the class with the smaller weighted sum of distances, and then to the
    first class.
    """
    totals = poll.totals(voters)
    if voters.n_classes is None:
        return totals[:, :-1] / totals[:, -1:]
    tied = np.empty(len(totals), np.intp)
    tied = tied[: _share_out(totals, voters.edges, tied)]
    if len(tied):
        _break_ties(totals, voters.edges, tied, poll.by_distance(tied).totals(voters))
    return totals


def by_output(shares: Any, n_classes: list[int]) -> list[Any]:
    """The classes of each output, from a result of `decide`."""
    edges = np.cumsum([0, *n_classes]).tolist()
    return [
        shares[..., start : start + size] for start, size in zip(edges, n_classes, strict=False)
    ]


@kernel
def _add_values(
    bounds: np.ndarray, voter: np.ndarray, say: np.ndarray, y: np.ndarray, totals: np.ndarray
) -> None:
    for query in range(len(totals)):
        for entry in range(bounds[query], bounds[query + 1]):
            for output in range(y.shape[1]):
                totals[query, output] += say[entry] * y[voter[entry], output]
            totals[query, y.shape[1]] += say[entry]


@kernel
def _add_classes(
    bounds: np.ndarray, voter: np.ndarray, say: np.ndarray, columns: np.ndarray, totals: np.ndarray
) -> None:
    for output in range(columns.shape[1]):
        for query in range(len(totals)):
            for entry in range(bounds[query], bounds[query + 1]):
                totals[query, columns[voter[entry], output]] += say[entry]


@kernel
def _share_out(totals: np.ndarray, edges: np.ndarray, tied: np.ndarray) -> int:
    """Turn totals into shares, in place. List the queries whose vote is tied, and count them."""
    n_tied = 0
    for query in range(len(totals)):
        any_tied = False
        for output in range(len(edges) - 1):
            total = top = second = 0.0
            for column in range(edges[output], edges[output + 1]):
                total += totals[query, column]
                second = max(second, min(top, totals[query, column]))
                top = max(top, totals[query, column])
            for column in range(edges[output], edges[output + 1]):
                totals[query, column] /= total
            any_tied |= second / total >= top / total * (1 - TIE)
        tied[n_tied] = query
        n_tied += any_tied
    return n_tied


@kernel
def _break_ties(
    shares: np.ndarray, edges: np.ndarray, tied: np.ndarray, spread: np.ndarray
) -> None:
    for at in range(len(tied)):
        for output in range(len(edges) - 1):
            share = shares[tied[at], edges[output] : edges[output + 1]]
            far = spread[at, edges[output] : edges[output + 1]]
            level, least, total, n_tied = 0.0, np.inf, 0.0, 0
            for one in range(len(share)):
                level = max(level, share[one] * (1 - TIE))
            for one in range(len(share)):
                if share[one] >= level:
                    least, total, n_tied = min(least, far[one]), total + share[one], n_tied + 1
            undecided = n_tied > 1
            for one in range(len(share) if undecided else 0):
                if share[one] >= level:
                    share[one] = total / n_tied - NUDGE / (n_tied - 1)
                    if undecided and far[one] <= least * (1 + TIE):
                        share[one], undecided = total / n_tied + NUDGE, False
