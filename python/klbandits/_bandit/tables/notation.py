"""Numbers as spreadsheets write them, with no guess between 1,234 and 1.234."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from .sheets import quote

POINT, COMMA = ".", ","
_SPACERS = " '\u2019\u00a0\u2009\u202f"
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# Most cells are like 12 or -0.25, which no other mark reads differently. 1.234 is not among them.
_PLAIN = re.compile(r"-?\d{1,18}(\.(?:\d{1,2}|\d{4,}))?", re.ASCII)

#: A cell's value with a decimal point and with a decimal comma; None where it is then no number.
Reading = tuple[float | None, float | None]


class _Style:
    def __init__(self, mark: str, grouping: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}([{grouping}{_SPACERS}])\d{{3}}(?:\1\d{{3}})*"
        fraction = rf"(?:[{mark}]\d*)?"
        # Nothing writes an exponent after grouped digits, so 1.200E+03 is not ambiguous.
        ungrouped = rf"(?:\d+{fraction}|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        self._pattern = re.compile(rf"[-+\u2212]?(?:{grouped}{fraction}|{ungrouped})", re.ASCII)
        self._plain = str.maketrans(mark + "\u2212", ".-", grouping + _SPACERS)

    def parse(self, text: str) -> float | None:
        return float(text.translate(self._plain)) if self._pattern.fullmatch(text) else None


_WITH_POINT, _WITH_COMMA = _Style(POINT, COMMA), _Style(COMMA, POINT)


class CellError(ValueError):
    """A fault in one cell of a row. The reader adds where the row is."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(f"column {quote(column)}: {problem}")


def read_number(cell: str | float, column: str) -> Reading:
    reading: Reading
    if not isinstance(cell, str):
        reading = float(cell), float(cell)
    elif plain := _PLAIN.fullmatch(cell):
        number = float(cell)
        return number, None if plain.lastindex else number
    elif (text := cell.strip().lower()) in _WORDS:
        reading = _WORDS[text], _WORDS[text]
    else:
        reading = _WITH_POINT.parse(text), _WITH_COMMA.parse(text)
    value = reading[1] if reading[0] is None else reading[0]
    if value is None and not str(cell).strip():
        raise CellError(column, "the cell is empty; fill it in or delete the row")
    if value is None or not math.isfinite(value):
        raise CellError(column, f"{quote(cell)} is not a finite number, such as 12, 0.5 or 0,5")
    return reading


class Notation:
    """The decimal mark of a table, as its plain cells show it: 0,5 or 1.234.567 show a comma.

    Failing such cells, a row that is valid with only one mark implies that mark.
    """

    def __init__(self, point_is_usual: bool) -> None:
        self._point_is_usual = point_is_usual
        self._shown: set[str] = set()
        self._implied: set[str] = set()
        self._relied_on: tuple[str, str] | None = None  # A mark, and the cell read by it.

    def learn(self, reading: Reading, cell: str | float, column: str) -> None:
        if None not in reading:
            return
        mark = POINT if reading[1] is None else COMMA
        self._shown.add(mark)
        if self._relied_on and self._relied_on[0] != mark:
            raise CellError(
                column,
                f"{quote(cell)} has another decimal mark than the rows above, which makes their "
                f"{self._relied_on[1]} ambiguous; use one mark throughout",
            )

    def infer(
        self, readings: list[Reading], cells: Sequence[Any], is_valid: Callable[[Any], bool]
    ) -> None:
        """Call after `learn` on each cell. `is_valid` judges the numbers of a whole row."""
        if self._shown or all(point == comma for point, comma in readings):
            return
        if self._point_is_usual and any(POINT in str(cell) for cell in cells):
            self._implied.add(POINT)
            return
        with_point, with_comma = map(is_valid, zip(*readings, strict=True))
        if with_point != with_comma:
            self._implied.add(POINT if with_point else COMMA)

    def settle(self, reading: Reading, cell: str | float, column: str) -> float:
        point, comma = reading
        if point is None or comma is None or point == comma:
            return point or comma or 0.0
        marks = self._shown or self._implied
        if len(marks) != 1:
            small, large = sorted((point, comma), key=abs)
            raise CellError(
                column,
                f"{quote(cell)} is ambiguous: it may mean {large:.0f} or {small:g}. Save numbers "
                "without thousands separators, or with other than three decimals",
            )
        (mark,) = marks
        self._relied_on = (mark, quote(cell))
        return point if mark == POINT else comma
