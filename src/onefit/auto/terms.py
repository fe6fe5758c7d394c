"""Short text, and categories by the hundred, as a few dense features."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from onefit.auto.sample import Sample
from onefit.linear import PCA, Ridge
from onefit.runtime.rows import sample_numbers

MOST_TERMS, MOST_TOPICS, MOST_SCORES = 20_000, 16, 30
_COUNTED_CELLS, _TOPIC_TERMS, _TAUGHT_ROWS = 50_000, 500, 200_000
_WORD = re.compile(r"\w+")
# A category's score is its mean target, drawn to the overall mean as if by this many rows.
_CATEGORY_PENALTY = 10.0
_TEXT_PENALTY = 1.0


@dataclass(frozen=True)
class Scoring:
    """Predicts the target from one column's terms, for any rows of the sample that it came from."""

    vectors: Any
    targets: np.ndarray
    positions: np.ndarray
    weights: np.ndarray
    penalty: float

    def fit(self, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset that these rows teach."""
        rows = self._rows(sample.positions[sample_numbers(len(sample), _TAUGHT_ROWS)])
        ridge = Ridge(self.penalty, tol=1e-4)
        ridge.fit(self.vectors[rows], self.targets[rows], self.weights[rows])
        return np.atleast_2d(ridge.coef_).T, np.atleast_1d(ridge.intercept_)

    def scores(self, positions: np.ndarray, matrix: np.ndarray, offset: np.ndarray) -> np.ndarray:
        return self.vectors[self._rows(positions)] @ matrix + offset

    def crossed(self, sample: Sample, offset: np.ndarray) -> np.ndarray:
        """Each row's scores from the other rows, or learners would trust them too much."""
        scores, sample = np.tile(offset, (len(sample), 1)), sample.having(None)
        for train, test in sample.partition(5) if sample.can_teach else ():
            matrix = self.fit(sample.take(train))[0]
            scores[test] = self.scores(sample.positions[test], matrix, offset)
        return scores

    def _rows(self, positions: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.positions, positions)


@dataclass
class Terms:
    """A cell is a unit vector over `terms`, weighted by `rarity`. Features are linear in that.

    The first `n_scores` features predict the target. The rest are a text's principal components.
    """

    text: bool
    terms: list[str]
    rarity: np.ndarray
    matrix: np.ndarray
    offset: np.ndarray
    n_scores: int

    @classmethod
    def learn(
        cls, cells: Any, sample: Sample, *, text: bool, without: Collection[str] = ()
    ) -> tuple["Terms", np.ndarray, Scoring]:
        """The terms of a pandas column, its own rows' features, and what gave their scores."""
        counted = cells.iloc[sample_numbers(len(cells), _COUNTED_CELLS)].dropna()
        counts = Counter(
            term for cell in counted for term in _terms_of(cell, text) if term not in without
        )
        common = [pair for pair in counts.most_common(MOST_TERMS) if pair[1] > 1] or [("", 1)]
        rarity = np.log1p(len(cells) / np.array([count for _, count in common]))
        terms = cls(text, [term for term, _ in common], rarity, np.empty(0), np.empty(0), 0)

        vectors, targets = terms._vectors(cells), sample.targets(MOST_SCORES)
        weights = sample.weights / sample.weights.mean()
        penalty = _TEXT_PENALTY if text else _CATEGORY_PENALTY
        scoring = Scoring(vectors, targets, sample.positions, weights, penalty)
        matrix, offset = scoring.fit(sample)
        topics = _topics(vectors) if text and sample.can_teach else np.empty((len(rarity), 0))
        terms.matrix, terms.n_scores = np.hstack([matrix, topics]), targets.shape[1]
        terms.offset = np.append(offset, np.zeros(topics.shape[1]))
        return terms, np.hstack([scoring.crossed(sample, offset), vectors @ topics]), scoring

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Terms":
        terms = cls(**state)
        if terms.rarity.shape != (len(terms.terms),):  # A blank row would not show this.
            raise ValueError("Each term needs a rarity.")
        return terms

    def apply(self, cells: Any) -> np.ndarray:
        return self._vectors(cells) @ self.matrix + self.offset

    @cached_property
    def _places(self) -> dict[str, int]:
        return {term: place for place, term in enumerate(self.terms)}

    def _vectors(self, cells: Any) -> Any:
        codes, values = cells.factorize()
        places = self._places
        # Gaps have the code -1, which picks the empty list at the end.
        found = [
            sorted(places[term] for term in _terms_of(value, self.text) if term in places)
            for value in values
        ] + [[]]
        lengths = np.array([len(one) for one in found])
        columns = np.array([place for one in found for place in one], np.intp)
        owners, weights = np.repeat(np.arange(len(found)), lengths), self.rarity[columns]
        weights /= np.sqrt(np.bincount(owners, weights**2))[owners]
        return sp.csr_array((weights, (owners, columns)), shape=(len(found), len(places)))[codes]


def _terms_of(cell: str, text: bool) -> list[str]:
    """A category itself, or a text's words and their runs of three letters, which survive typos."""
    if not text:
        return [cell]
    words = [f" {word} " for word in _WORD.findall(cell.casefold())]
    runs = [word[at : at + 3] for word in words for at in range(len(word) - 2)]
    return list(dict.fromkeys(words + runs))


def _topics(vectors: Any) -> np.ndarray:
    """(terms, topics): the principal axes of the commonest terms."""
    common = vectors[sample_numbers(vectors.shape[0], 5000)][:, :_TOPIC_TERMS].toarray()
    axes = PCA(min(MOST_TOPICS, *common.shape)).fit(common).components_.T
    return np.pad(axes, ((0, vectors.shape[1] - len(axes)), (0, 0)))
