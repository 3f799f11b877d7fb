"""A column of times, with no guess between the 1st of February and the 2nd of January."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from klbandits._util.hints import Bools, Floats
from klbandits._util.spelling import option

from .blocks import Cell, Column
from .dates import DAY, Duration, numbers_as_dates, offset_of, read_dates, read_iso, seconds_of
from .errors import quote

DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")
_NUMBER = re.compile(r"(?:(?:day|week|month|period|[dwmp]) ?#?)?(-?\d+(?:\.\d+)?)", re.I)
_FIRST_MONDAY = 4 * DAY


class MonthComesFirst(ValueError):
    """A late date shows it, so the rows above were misread and the table must be read again."""


class Times(NamedTuple):
    """For some cells. A time is NaN where there is none."""

    day_first: Floats
    month_first: Floats
    is_date: Bools


class TimeColumn:
    """All dates, as seconds since 1970, or all plain numbers. `durations` are by option."""

    def __init__(self, name: str, order: str | None, durations: Mapping[str, Duration]) -> None:
        self.name, self._order, self._durations = name, order, durations
        self.has_dates = next((each.in_seconds for each in durations.values()), None)
        self.first_swappable: str | None = None  # Its place and text, while no date settles it.
        self._offset: float | None = None  # Days end at midnight in the zone of the first row.
        self._swapped: dict[float, float] = {}  # By day, the day with the month first.

    def read(self, column: Column, place: Callable[[int], str]) -> Floats:
        """Each row's time, or NaN. Until a date shows otherwise, the day comes first."""
        cells = column.compacted()
        first, second, is_date = self.times_of(cells)
        is_time = ~(np.isnan(first) & np.isnan(second))
        if self.has_dates is None and is_time.any():
            self.has_dates = bool(is_date[is_time][0])
        if self._offset is None and is_time.any():
            self._offset = offset_of(cells.cells[int(is_time.argmax())])
        if self._order is None and first is not second:
            self._learn_order(first, second, cells, place)
        times = (second if self._order == MONTH_FIRST else first) + (self._offset or 0)
        return np.where(is_date == self.has_dates, times, np.nan)[cells.codes]

    def problem_with(self, cell: Cell) -> str:
        """Why `read` found no time in it."""
        (first,), (second,), (is_date,) = self.times_of(Column.constant(cell, 1))
        text = quote(str(cell).strip())
        if math.isnan(first) and math.isnan(second):
            return f"{text} is not a time, such as 2026-03-31 or 31 Mar 2026"
        if is_date == self.has_dates:
            return f"{text} is not a date in a {self._order} column"
        advice = "the rows above hold " + ("plain numbers" if is_date else "dates")
        for name in map(option, list(self._durations)[:1]):
            advice = f"{name} is then a plain number too, in the column's own unit"
            advice = f"{name} then needs a unit, as in 12h, 7d or 2w" if is_date else advice
        return f"{text} is {'a date' if is_date else 'a plain number'}; {advice}"

    def period_starts(self, times: Floats) -> Floats:
        """Dates fall into days, and weeks start on Monday. A plain number is a period by itself."""
        if (period := self._durations.get("period")) is None and not self.has_dates:
            return np.where(are_serial_dates(times), np.floor(times), times)
        length = DAY if period is None else period.length
        origin = _FIRST_MONDAY if self.has_dates else 0
        return np.floor((times - origin) / length) * length + origin

    def is_order_clear(self) -> bool:
        """Whether the days follow each other in the same way, whichever comes first."""
        return bool((np.diff([day for _, day in sorted(self._swapped.items())]) > 0).all())

    def times_of(self, column: Column) -> Times:
        if isinstance(cells := column.cells, np.ndarray) and cells.dtype.kind == "M":
            seconds = seconds_of(cells)
            return Times(seconds, seconds, np.ones(len(cells), dtype=bool))
        if isinstance(cells, np.ndarray):
            return self._of_numbers(cells.astype(np.float64))
        if (iso := read_iso(cells)) is not None:
            return Times(iso, iso, np.ones(len(cells), dtype=bool))
        with contextlib.suppress(ValueError, OverflowError):
            return self._of_numbers(np.fromiter(map(float, cells), np.float64, len(cells)))
        first, second = read_dates(texts := list(map(str.strip, map(str, cells))))
        others, is_date = (
            np.flatnonzero(np.isnan(first) & np.isnan(second)),
            np.ones(len(cells), bool),
        )
        numbers = np.array([_number(texts[at]) for at in others.tolist()], dtype=np.float64)
        first[others], second[others], is_date[others] = self._of_numbers(numbers)
        return Times(first, second, is_date)

    def _of_numbers(self, numbers: Floats) -> Times:
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        seconds = numbers_as_dates(numbers, since_1970=self.has_dates is not False)
        times = np.where(np.isnan(seconds), numbers, seconds)
        return Times(times, times, ~np.isnan(seconds))

    def _learn_order(
        self, first: Floats, second: Floats, cells: Column, place: Callable[[int], str]
    ) -> None:
        def named(code: int) -> str:
            row = int(np.argmax(cells.codes == code))
            return f"{place(row)}, column {quote(self.name)}: {quote(str(cells.cell(row)).strip())}"

        for code in np.flatnonzero(np.isnan(first) != np.isnan(second))[:1]:
            self._order = MONTH_FIRST if np.isnan(first[code]) else DAY_FIRST
            if self._order == MONTH_FIRST and self.first_swappable:
                raise MonthComesFirst(
                    f"{named(code)} has the month first, and the source cannot be read again to "
                    f"mend the dates above; add {option('dates', MONTH_FIRST)}"
                )
            self.first_swappable = None
            return
        is_read = ~np.isnan(first)
        for code in np.flatnonzero(is_read & (first != second))[:1]:
            self.first_swappable = self.first_swappable or named(code)
        days, places = np.unique(first[is_read] // DAY, return_index=True)
        self._swapped |= zip(days.tolist(), (second[is_read][places] // DAY).tolist(), strict=True)


def are_serial_dates(numbers: Floats) -> Bools:
    """Whether they may be a spreadsheet's days, from 1970 to 2100."""
    return (numbers >= 25_569) & (numbers <= 73_051)


def _number(text: str) -> float:
    """Also that of "Week 3"."""
    return float(parts[1]) if (parts := _NUMBER.fullmatch(text)) else math.nan
