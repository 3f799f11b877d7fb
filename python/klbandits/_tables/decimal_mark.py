"""The decimal mark of a sheet, with no guess between 1,234 and 1.234."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import numpy as np

from klbandits._util.hints import Bools, Floats
from klbandits._util.spelling import option

from .blocks import Column
from .errors import quote
from .notation import COMMA, POINT, ParsedColumn, has_customary_point
from .records import Rows
from .shapes import Kind, Shape

#: Which rows are valid with these numbers. Where the mask is set, successes must be whole.
AreValid = Callable[[Sequence[Floats], Bools], Bools]


def _ask_for_mark() -> str:
    point, comma = option("decimal", "point"), option("decimal", "comma")
    return f"Name the decimal mark with {point} or {comma}"


class DecimalMark:
    """As a sheet's plain cells show it: 0,5 or 1.234.567 show a comma.

    Failing such cells, custom or a row that is valid with only one mark implies that mark.
    """

    def __init__(self, shape: Shape, given: str | None, are_valid: AreValid) -> None:
        self._shape, self._given, self._are_valid = shape, given, are_valid
        self._shown: set[str] = {given} if given else set()
        self._implied: set[str] = set()
        self._relied_on: tuple[str, str] | None = None  # A mark, and the cell read by it.

    def numbers(
        self, rows: Rows, columns: Sequence[Column], parsed: Sequence[ParsedColumn]
    ) -> list[Floats]:
        """All cells are looked at before any is settled, as a later row may show the mark."""
        each_column = list(zip(self._shape.columns, columns, parsed, strict=True))
        for name, column, (point, comma, *_) in each_column:
            if point is not comma:
                self._learn(rows, POINT, np.isnan(comma) & ~np.isnan(point), name, column)
                self._learn(rows, COMMA, np.isnan(point) & ~np.isnan(comma), name, column)
        are_open = [(abs(each.point - each.comma) > 0) & rows.is_live for each in parsed]
        if not self._shown and np.any(are_open):
            self._infer(rows, columns, parsed, are_open)
        marks = self._shown or self._implied
        for (name, column, both), is_open in zip(each_column, are_open, strict=True):
            if len(marks) != 1:
                rows.reject(is_open, name, functools.partial(_ambiguous, column, both))
            elif is_open.any():
                self._relied_on = next(iter(marks)), quote(column.cell(int(is_open.argmax())))
        pairs = [each[1::-1] if marks == {COMMA} else each[:2] for each in parsed]
        return [np.where(np.isnan(first), second, first) for first, second in pairs]

    def _learn(self, rows: Rows, mark: str, shows_it: Bools, name: str, column: Column) -> None:
        if not (shows_it & rows.is_live).any():
            return
        if self._given and mark != self._given:
            given = option("decimal", "point" if self._given == POINT else "comma")
            problem = f"is not a number with {given}"
        elif self._relied_on and self._relied_on[0] != mark:
            problem = (
                "has another decimal mark than the rows above, which makes their "
                f"{self._relied_on[1]} ambiguous. {_ask_for_mark()}"
            )
        else:
            self._shown.add(mark)
            return
        rows.reject_cells(shows_it, name, column, problem)

    def _infer(
        self,
        rows: Rows,
        columns: Sequence[Column],
        parsed: Sequence[ParsedColumn],
        are_open: Sequence[Bools],
    ) -> None:
        is_usual = rows.sheet.decimal_point_is_usual
        is_custom = functools.partial(has_customary_point, point_is_usual=is_usual)
        by_custom = np.zeros(len(rows.is_live), dtype=bool)
        for kind, column, is_open in zip(self._shape.kinds, columns, are_open, strict=True):
            if kind == Kind.SUCCESSES:  # Beside trials with no grouping, 30.125 is a fraction.
                by_custom |= is_open & ~are_open[0] & is_usual
            elif kind != Kind.COUNT:  # 2.000 trials are two or two thousand, whatever the custom.
                by_custom[is_open] |= column.take(is_open).compacted().rows_that(is_custom)
        with_point = self._are_valid([each.point for each in parsed], are_open[0])
        with_comma = self._are_valid([each.comma for each in parsed], are_open[0])
        is_left = np.any(are_open, axis=0) & ~by_custom
        if (by_custom | (is_left & with_point & ~with_comma)).any():
            self._implied.add(POINT)
        if (is_left & with_comma & ~with_point).any():
            self._implied.add(COMMA)


def _ambiguous(column: Column, parsed: ParsedColumn, row: int) -> str:
    small, large = sorted((parsed.point[row], parsed.comma[row]), key=abs)
    return (
        f"{quote(column.cell(row))} is ambiguous: it may mean {large:.15g} or {small:g}. "
        f"{_ask_for_mark()}"
    )
