"""`where`: which rows are read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from klbandits._util.hints import Bools
from klbandits._util.spelling import option

from .blocks import Column, plain_cell
from .errors import listed, quote
from .labels import fold, label_of
from .notation import read_number

_VALUES_SHOWN = 10


class Condition(NamedTuple):
    column: str
    value: str
    keeps: bool  # Or else it leaves out the rows with the value.

    def __str__(self) -> str:
        return option("where", f"{self.column}{'=' if self.keeps else '!='}{self.value}")


def conditions_of(where: Any) -> tuple[Condition, ...]:
    if isinstance(where, Mapping):
        return tuple(
            Condition(column, label_of(plain_cell(value)), keeps=True)
            for column, values in where.items()
            for value in _values_of(column, values)
        )
    texts = where if isinstance(where, list | tuple) else [] if where is None else [where]
    return tuple(map(_condition, texts))


def _values_of(column: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    if not (values := list(values)):
        raise ValueError(f"where has no value for {quote(column)}, so no row would be left")
    return list(values)


def _condition(text: object) -> Condition:
    if not isinstance(text, str):
        raise TypeError(f"where must be text, a list of texts or a dict, not {quote(text)}")
    column, equals, value = text.partition("=")
    if not equals or not column.removesuffix("!").strip():
        raise ValueError(f"{option('where')} must be COL=VALUE or COL!=VALUE, not {quote(text)}")
    return Condition(column.removesuffix("!").strip(), label_of(value), not column.endswith("!"))


def _values_in(column: Column, values: set[str]) -> list[str | None]:
    """Which of them each cell is. Text is compared as a label is, and a number as a number."""
    texts = {f"{value} 00:00:00": value for value in values}  # A day matches its midnight.
    truths = (value for value in values if value.lower() in ("true", "false"))
    texts |= {
        form: value for value in truths for form in (value.lower(), value.title(), value.upper())
    }
    texts |= {value: value for value in values}
    numbers = {parsed.point: value for value in values if (parsed := read_number(value))}
    return [
        texts.get(
            label_of(cell),
            numbers.get(float(cell)) if isinstance(cell, bool | float | Decimal) else None,
        )
        for cell in column.listed()
    ]


class Selection:
    """A row must have one of the values that are kept in each column, and none that is left out."""

    def __init__(self, conditions: Iterable[Condition]) -> None:
        self._by_column: dict[str, list[Condition]] = {}
        for each in conditions:
            self._by_column.setdefault(fold(each.column), []).append(each)
        self.columns = [first.column for first, *_ in self._by_column.values()]
        self._met: set[Condition] = set()
        self._seen: list[dict[str, None]] = [{} for _ in self.columns]

    def rows_in(self, columns: Sequence[Column]) -> Bools:
        is_kept = np.ones(len(columns[0].codes), dtype=bool)
        for conditions, column, seen in zip(
            self._by_column.values(), columns, self._seen, strict=True
        ):
            if len(seen) <= _VALUES_SHOWN:
                seen |= dict.fromkeys(
                    map(label_of, column.compacted().listed()[: 2 * _VALUES_SHOWN])
                )
            values = _values_in(column, {each.value for each in conditions})
            present = {values[code] for code in np.flatnonzero(np.bincount(column.codes)).tolist()}
            self._met |= {each for each in conditions if each.value in present}
            kept, left_out = (
                {each.value for each in conditions if each.keeps == way} for way in (True, False)
            )
            passes = [value not in left_out and (not kept or value in kept) for value in values]
            is_kept &= np.array(passes, dtype=bool)[column.codes]
        return is_kept

    def notes(self) -> list[str]:
        """After the last row. A value that no row has may be a slip."""
        notes = []
        for conditions, seen in zip(self._by_column.values(), self._seen, strict=True):
            for each in (each for each in conditions if each not in self._met):
                values = listed(list(seen), _VALUES_SHOWN)
                notes.append(f"{each} matches no row, as {quote(each.column)} holds {values}")
        return notes
