"""A setting that can tune itself: one value, a list of candidates, or "auto"."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from onefit.runtime.errors import InputError

Candidate = dict[str, Any]


@dataclass(frozen=True)
class Setting:
    """`check(name, value)` returns a valid value or raises. `simpler` says which wins a tie."""

    name: str
    check: Callable[[str, Any], Any]
    simpler: Literal["larger", "smaller", "first"] = "larger"

    def candidates(self, given: Any) -> list[Any] | None:
        """The distinct values that the user allows, in the order given. None for "auto"."""
        if isinstance(given, str) and given == "auto":
            return None
        values = [self.check(self.name, value) for value in (given if is_list(given) else [given])]
        if not values:
            raise InputError(f"{self.name} is an empty list: give at least one candidate.")
        return [value for place, value in enumerate(values) if value not in values[:place]]

    def simplest_first(self, values: list[Any]) -> list[int]:
        """The positions in `values`, from the simplest model to the most flexible."""
        places = range(len(values))
        if self.simpler == "first" or not all(isinstance(value, Real) for value in values):
            return list(places)
        return sorted(places, key=values.__getitem__, reverse=self.simpler == "larger")


def is_list(given: Any) -> bool:
    return isinstance(given, list | tuple | range) or np.ndim(given) > 0


def count(name: str, value: Any) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1:
        return int(value)
    raise _refusal(name, "a whole number of at least 1", value)


def positive(name: str, value: Any) -> float:
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    raise _refusal(name, "a number above 0", value)


def positive_or_infinite(name: str, value: Any) -> float:
    return math.inf if isinstance(value, Real) and value == math.inf else positive(name, value)


def non_negative(name: str, value: Any) -> float:
    if isinstance(value, Real) and 0 <= float(value) < math.inf:
        return float(value)
    raise _refusal(name, "a number of at least 0", value)


def _refusal(name: str, kind: str, value: Any) -> InputError:
    return InputError(f'{name} must be {kind}, a list of those or "auto", not {value!r}.')
