"""From typed columns to one matrix of numbers, in the columns' own units and with no gaps."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from onefit.auto.sample import Sample
from onefit.auto.terms import Scoring, Terms
from onefit.runtime.errors import InputError
from onefit.runtime.rows import block_size, sample_numbers
from onefit.runtime.threads import slices

MOST_LEVELS = 40
_MEDIAN_ROWS = 5000
# Two categories differ in two indicators, so each counts for less than a yes/no column.
_EMPHASIS = {"number": 1.0, "flag": 1.0, "level": 0.7, "score": 1.0, "topic": 0.3}

# The features that are made from the target, and what makes them.
Scored = list[tuple[slice, Scoring]]


@dataclass
class Features:
    """The matrix holds the numbers, then flags for their gaps, then indicators, then `terms`.

    `names`, `sources` and `kinds` describe each of its columns. `levels` maps a category's column
    to the codes that have an indicator; the code -1 is a gap or a category that fit did not see.
    """

    numbers: list[str]
    fill: np.ndarray
    flagged: np.ndarray
    levels: dict[str, list[int]] = field(default_factory=dict)
    two_valued: list[str] = field(default_factory=list)  # There, code -1 is half way.
    terms: dict[str, Terms] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    kinds: list[str] = field(default_factory=list)

    @classmethod
    def learn(
        cls, sample: Sample, kinds: dict[str, str] | None
    ) -> tuple["Features", np.ndarray, Scored]:
        """The features of a typed frame with these `kinds`, or of an array, and a new matrix."""
        X = sample.X
        kinds = {f"x{at + 1}": "number" for at in range(X.shape[1])} if kinds is None else kinds
        names = [name for name, kind in kinds.items() if kind == "number"]
        numbers = _numbers(X, names)
        flagged = np.flatnonzero(_has_gaps(numbers))
        features = cls(names, _medians(numbers, flagged), flagged)
        for name in names:
            features._add(name, "number", [name])
        for at in flagged:
            features._add(names[at], "flag", [f"{names[at]} is missing"])
        for name in (name for name, kind in kinds.items() if kind == "category"):
            features._learn_levels(name, X[name])
        scored: Scored = []
        values = [
            features._learn_terms(name, X[name], sample, scored, text=kind == "text")
            for name, kind in kinds.items()
            if kind == "text" or (kind == "category" and X[name].nunique() > MOST_LEVELS)
        ]
        if not features.names:
            features._add("(nothing)", "flag", ["(nothing)"])
        matrix = features._matrix(X, numbers, values)
        return features, np.array(matrix, order="C", copy=matrix is numbers or None), scored

    def apply(self, X: Any) -> np.ndarray:
        scored = [terms.apply(X[name]) for name, terms in self.terms.items()]
        return self._matrix(X, _numbers(X, self.numbers), scored)

    @property
    def emphasis(self) -> np.ndarray:
        """How much each feature counts in a distance, before any learning."""
        return np.array([_EMPHASIS[kind] for kind in self.kinds])

    def describe(self) -> dict[str, str]:
        """What was done to each column, in a sentence."""
        done = dict.fromkeys(self.numbers, "Used as a number, centred and scaled.")
        for at in self.flagged:
            done[self.numbers[at]] += f" Gaps are flagged, and filled with {self.fill[at]:.4g}."
        for name, codes in self.levels.items():
            done[name] = f"{len(codes)} yes/no columns." if len(codes) > 1 else "One yes/no column."
        for name, terms in self.terms.items():
            done[name] = (
                "Words and letter runs, reduced to topics and a prediction of the target."
                if terms.text
                else "Yes/no columns for the commonest categories, and the others' mean targets."
            )
        return done

    def to_state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Features":
        return cls(
            **{
                **state,
                "terms": {name: Terms.from_state(one) for name, one in state["terms"].items()},
            }
        )

    def _add(self, source: str, kind: str, names: list[str]) -> None:
        self.names += names
        self.sources += [source] * len(names)
        self.kinds += [kind] * len(names)

    def _learn_levels(self, name: str, column: Any) -> None:
        codes, counts = np.unique(column.array.codes, return_counts=True)
        kept = np.sort(codes[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]).tolist()
        if len(kept) == 2 and kept[0] >= 0:
            self.two_valued.append(name)
        self.levels[name] = kept = kept[1:] if len(kept) == 2 else kept
        labels = column.array.categories
        names = [f"{name}={labels[code]}" if code >= 0 else f"{name} is missing" for code in kept]
        self._add(name, "level" if len(kept) > 1 else "flag", names)

    def _learn_terms(
        self, name: str, column: Any, sample: Sample, scored: Scored, *, text: bool
    ) -> np.ndarray:
        # Beside its own indicator, a category's mean over other rows would give a row's y away.
        shown = {column.array.categories[code] for code in self.levels.get(name, ()) if code >= 0}
        self.terms[name], values, scoring = Terms.learn(column, sample, text=text, without=shown)
        n_scores = self.terms[name].n_scores
        scored.append((slice(len(self.names), len(self.names) + n_scores), scoring))
        for kind, count in (("score", n_scores), ("topic", values.shape[1] - n_scores)):
            self._add(name, kind, [f"{name} ({kind} {at + 1})" for at in range(count)])
        return values

    def _indicators(self, name: str, codes: np.ndarray) -> np.ndarray:
        found = codes == self.levels[name]
        return np.where(codes < 0, 0.5, found) if name in self.two_valued else found

    def _matrix(self, X: Any, numbers: np.ndarray, scored: list[np.ndarray]) -> np.ndarray:
        gappy = np.flatnonzero(_has_gaps(numbers))
        if numbers.shape[1] == len(self.names) and not len(gappy):
            return numbers
        matrix = np.zeros((len(numbers), len(self.names)), np.result_type(numbers, np.float32))
        indicators = (self._indicators(name, X[name].array.codes[:, None]) for name in self.levels)
        start = 0
        for part in (numbers, np.isnan(numbers[:, self.flagged]), *indicators, *scored):
            matrix[:, start : start + part.shape[1]] = part
            start += part.shape[1]
        for at in gappy:
            matrix[np.isnan(numbers[:, at]), at] = self.fill[at]
        return matrix


def _numbers(X: Any, names: list[str]) -> np.ndarray:
    if isinstance(X, np.ndarray):
        return np.asarray(X)
    return (X if len(names) == X.shape[1] else X[names]).to_numpy(None if names else np.float64)


def _has_gaps(numbers: np.ndarray) -> np.ndarray:
    """Whether each column holds NaN. Infinity is refused."""
    gaps = np.zeros(numbers.shape[1], bool)
    for piece in slices(len(numbers), block_size(numbers)) if numbers.dtype.kind == "f" else ():
        if np.isfinite(numbers[piece]).all():
            continue
        if len(rows := np.flatnonzero(np.isinf(numbers[piece]).any(axis=1))):
            raise InputError(
                f"Input X contains infinity in row {piece.start + rows[0]} (counting from 0). "
                "Use NaN for a value that is not known."
            )
        gaps |= np.isnan(numbers[piece]).any(axis=0)
    return gaps


def _medians(numbers: np.ndarray, gappy: np.ndarray) -> np.ndarray:
    some = numbers[sample_numbers(len(numbers), _MEDIAN_ROWS)]
    medians = np.sort(some, axis=0)[len(some) // 2].astype(np.float64)
    for at in gappy:
        known = numbers[~np.isnan(numbers[:, at]), at]
        medians[at] = np.median(known) if len(known) else 0.0
    return medians
