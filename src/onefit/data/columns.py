"""The types of a table's columns: learned once, then applied to new rows by name."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from onefit.data.findings import spike_notes
from onefit.data.frames import table_from
from onefit.data.inference import Finding, infer
from onefit.data.kinds import KINDS, Category, Column, Date, Letters, Number, Text
from onefit.data.names import match_names
from onefit.data.table import Table
from onefit.data.wording import counted, listed, suggestion
from onefit.runtime.checks import column_labels
from onefit.runtime.errors import InputError
from onefit.runtime.threads import parallel_map

_SET_ASIDE = {
    "empty": "for being empty",
    "constant": "for having one value throughout",
    "identifier": "for identifying rows or subjects; --number or --category keeps such a column",
    "index": "for being the frame's index",
}
_STATE = ("names", "has_header", "missing", "set_aside")
_LONG_TABLE = 20_000
_TYPED = "onefit.typed"


@dataclass
class Columns:
    """How each raw column becomes numbers, categories or short text in a typed frame."""

    names: list[str]  # every raw column, in order
    used: list[Column]
    has_header: bool = True
    missing: list[str] = field(default_factory=list)
    set_aside: dict[str, str] = field(default_factory=dict)
    repeating_ids: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def learn(
        cls, X: Any, leave_out: Mapping[str, str] | None = None
    ) -> tuple["Columns", pd.DataFrame]:
        """Type a frame, array or table, less the columns that `leave_out` gives a reason for."""
        if is_typed(X):
            return cls(list(X.columns), [_declared(*pair) for pair in X.dtypes.items()]), X
        table = table_from(X)
        set_aside = dict(leave_out or {})
        forced = {
            table.find(name): kind
            for kind in ("number", "category")
            for name in getattr(table.options, kind)
        }
        positions = [at for at, name in enumerate(table.names) if name not in set_aside]
        found = parallel_map(
            lambda at: infer(table.cells(at), forced.get(at)), positions, _threads(table)
        )
        findings = {table.names[at]: finding for at, finding in zip(positions, found, strict=True)}
        if not any(finding.column for finding in findings.values()):
            for at in positions:  # With nothing else to go by, 0, 1, 2... must be a measurement.
                if findings[table.names[at]].counts_rows:
                    findings[table.names[at]] = infer(table.cells(at), "number")
        set_aside |= {name: finding.reason for name, finding in findings.items() if finding.reason}
        ranked = _ranked_groups(table, findings, set_aside)
        columns = cls(
            list(table.names),
            [finding.column for finding in findings.values() if finding.column],
            table.has_header,
            list(table.options.missing),
            set_aside,
            sorted(ranked, key=ranked.__getitem__),
        )
        columns.notes = columns._describe(findings)
        return columns, _frame([finding.typed for finding in findings.values()], len(table))

    def apply(self, X: Any, notes: list[str] | None = None) -> pd.DataFrame:
        """Type new rows as those were. Cells that had to be taken as gaps are put in `notes`."""
        if is_typed(X) and self._gave(X):
            return X
        table = table_from(X)
        missing = [*self.missing, *table.options.missing]
        table = replace(table, options=replace(table.options, missing=missing))
        notes = [] if notes is None else notes
        positions = self.locate([column.name for column in self.used], table)
        typed = [
            column.read(table.cells(at), notes)
            for column, at in zip(self.used, positions, strict=True)
        ]
        return _frame(typed, len(table))

    def plain_numbers(self, X: Any) -> np.ndarray | None:
        """The typed frame's values, if X is a frame of just those, with nothing in it to read."""
        if not self._all_numbers or column_labels(X) != self.names:
            return None
        kinds = {str(kind).lower() for kind in set(X.dtypes)}
        if not len(X) or kinds not in ({"float32"}, {"float64"}):
            return None
        values = X.to_numpy()
        return values if values.dtype.kind == "f" and not np.isinf(values).any() else None

    @cached_property
    def _all_numbers(self) -> bool:
        numbers = [column.name for column in self.used if isinstance(column, Number)]
        return self.has_header and numbers == self.names and not self.missing

    @property
    def kinds(self) -> dict[str, str]:
        """For each column of the typed frame: "number", "category" or "text"."""
        return {name: column.gives for column in self.used for name in column.outputs()}

    @property
    def sources(self) -> dict[str, str]:
        """For each column of the typed frame, the raw column that it came from."""
        return {name: column.name for column in self.used for name in column.outputs()}

    def locate(self, wanted: list[str], table: Table) -> list[int]:
        """Where the wanted columns are in a new table: by name or, with no header, by place."""
        found = match_names(wanted, table.names)
        by_place = not table.has_header and (table.unit != "line" or not self.has_header)
        if by_place or (None in found and not self.has_header):
            names = self._names_by_place(table)
            if set(table.names) == set(map(str, range(len(names)))):  # pandas numbered them.
                names = [names[int(number)] for number in table.names]
            found = match_names(wanted, names)
        absent = [name for name, at in zip(wanted, found, strict=True) if at is None]
        if absent:
            hint = suggestion(absent[0], set(table.names) - set(self.names))
            raise InputError(
                f"{table.source} lacks {counted(len(absent), 'column')} that the model was "
                f"fitted with: {listed(absent, 20)}."
                + (hint if table.has_header else " It needs a header line that names them.")
            )
        return [at for at in found if at is not None]

    def to_state(self) -> dict[str, Any]:
        """Plain values from which `from_state` builds the same columns."""
        kind_of = {kind: name for name, kind in KINDS.items()}
        used = [{"kind": kind_of[type(column)], **asdict(column)} for column in self.used]
        return {"used": used, **{name: getattr(self, name) for name in _STATE}}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Columns":
        """The columns that gave this state."""
        used = [KINDS[column.pop("kind")](**column) for column in map(dict, state["used"])]
        return cls(used=used, **{name: state[name] for name in _STATE})

    def _gave(self, frame: pd.DataFrame) -> bool:
        """Whether a typed frame has just these columns, with the same categories."""
        dtypes = frame.dtypes.to_dict()
        return list(dtypes) == list(self.kinds) and all(
            _declared(column.name, dtypes[column.name]) == column
            for column in self.used
            if isinstance(column, Category)
        )

    def _names_by_place(self, table: Table) -> list[str]:
        """The table has the columns that fit had, with or without the target."""
        names = [name for name in self.names if self.set_aside.get(name) != "index"]
        while self.set_aside.get(names[-1]) == "empty" and len(names) > 1:
            names.pop()
        features = [name for name in names if self.set_aside.get(name) != "target"]
        width, filled = len(table.names), table.find("last") + 1
        if filled == len(features) < width and features != names[:-1] and features != names:
            target = next(at for at, name in enumerate(names) if name not in features)
            if table.columns[target].null_count < len(table):
                raise InputError(
                    f"The last column of {table.source} is empty, so it is unclear whether column "
                    f"{target + 1} is the target. Leave out the target's column, and end no line "
                    "with a separator unless its last value is missing."
                )
        if filled <= len(names) <= width:
            return names
        if width == len(features):
            return features
        raise InputError(
            f"{table.source} has {counted(width, 'column')} and no names to match them by, but "
            f"the model was fitted with {len(features)}."
        )

    def _describe(self, findings: dict[str, Finding]) -> list[str]:
        notes = [
            f"Set aside {listed(names, 30)} {why}."
            for reason, why in _SET_ASIDE.items()
            if (names := [name for name, given in self.set_aside.items() if given == reason])
        ]
        ways: dict[str, list[str]] = {}
        for column in self.used:
            ways.setdefault(_way_of_reading(column), []).append(column.name)
        notes += [f"Read {listed(names)} {way}." for way, names in ways.items() if way]
        notes += spike_notes({name: finding.spike for name, finding in findings.items()})
        return notes + [note for finding in findings.values() for note in finding.notes]


def is_typed(X: Any) -> bool:
    """Whether X is a typed frame, or some rows of one."""
    return isinstance(X, pd.DataFrame) and _TYPED in X.attrs


def _ranked_groups(
    table: Table, findings: dict[str, Finding], set_aside: dict[str, str]
) -> dict[str, tuple[int, int]]:
    """The identifiers that repeat. One that is ignored still ties its subject's rows together."""
    findings = dict(findings)
    for at, name in enumerate(table.names):
        if set_aside.get(name) in ("ignored", "index"):
            with suppress(InputError):  # It may be ignored for being unreadable.
                findings[name] = infer(table.cells(at))
    return {name: rank for name, finding in findings.items() if (rank := finding.group_rank)}


def _declared(name: str, dtype: Any) -> Column:
    if isinstance(dtype, pd.CategoricalDtype):
        return Category(name, list(dtype.categories))
    return Number(name) if dtype.kind == "f" else Text(name)


def _way_of_reading(column: Column) -> str:
    match column:
        case Date(order=order):
            return f"as {order + ' dates' if order else 'dates or times'}, counted in days"
        case Letters(length=length):
            return f"as a sequence, with one category for each of its {length} positions"
        case Text():
            return "as short text, not as categories"
        case Number(unit=unit) if unit:
            return f"as numbers in {unit}"
        case Number(percent=True):
            return "as percentages, so that 7% is 0.07"
        case Number(grouped=True, decimal=mark):
            return f"with {'a point' if mark == ',' else 'a comma'} between the thousands"
        case Number(decimal=","):
            return "with a decimal comma"
    return "" if isinstance(column, Number) else "as categories"


def _threads(table: Table) -> int | None:
    return None if len(table) >= _LONG_TABLE else 1


def _frame(parts: list[dict[str, Any]], n_rows: int) -> pd.DataFrame:
    values = {name: column for part in parts for name, column in part.items()}
    if len(values) < sum(map(len, parts)):
        raise InputError("A column is named like a position of a sequence, as seq[1]. Rename it.")
    # Copying joins the columns in one block, which spares a wide table much work for each of them.
    frame = pd.DataFrame(values, index=pd.RangeIndex(n_rows), copy=n_rows < _LONG_TABLE)
    frame.attrs[_TYPED] = True
    return frame
