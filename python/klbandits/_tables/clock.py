"""Which column holds a table's times: the one that is named, or else one that plainly does."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from klbandits._util.hints import Floats
from klbandits._util.spelling import COL, option

from .blocks import Column
from .dated_columns import PERIOD_NAMES, dated_columns
from .errors import quote
from .labels import fold
from .options import NONE, TableOptions
from .records import Rows
from .sources.sheets import Sheet
from .sums.groups import Groups
from .time_column import ORDERS, TimeColumn

_MOST_UNDATED = 0.25  # A column with more, such as the dates of purchases, is not about visits.


class Clock:
    def __init__(self, options: TableOptions) -> None:
        self._options, self._durations = options, options.durations()
        self.is_named = options.time not in (None, NONE)
        self._is_needed = options.is_for_analysis or self.is_named or bool(options.needs_of_time())
        # Counts are looked at over time in any case, as they may be running totals.
        self._is_on = options.time != NONE and (self._is_needed or options.shape().holds_counts)
        self.chosen: TimeColumn | None = None
        self._candidates: dict[TimeColumn, Groups] | None = None  # With their span in each period.
        self._in_sheet: list[TimeColumn] = []
        self._why_not = ""
        #: Whether the candidates may only show running totals, and give no periods.
        self._are_barred = False

    @property
    def of_periods(self) -> TimeColumn | None:
        return None if self._are_barred else self.chosen

    def columns_in(self, sheet: Sheet, free: Sequence[int]) -> list[int]:
        """The columns that `read` needs. The first sheet sets the candidates."""
        if not self._is_on:
            return []
        if self.is_named:
            free = sheet.find_columns([str(self._options.time)])
        if self._candidates is None:
            self._candidates = {
                TimeColumn(name, self._options.dates, self._durations): Groups(
                    least=math.inf, most=-math.inf
                )
                for name in self._first_candidates(sheet, free)
            }
        elif self._are_barred and (names := dated_columns(sheet, free).allowed):
            late = f"the rows before {sheet.header_place} have no column {quote(names[0])}"
            self._why_not = self._why_not or late
        places = {fold(sheet.header[at]): at for at in reversed(free)}
        for each in [each for each in self._candidates if fold(each.name) not in places]:
            self._give_up(each, f"{sheet.header_place} has no column {quote(each.name)}")
        self._in_sheet = list(self._candidates)
        return [places[fold(each.name)] for each in self._in_sheet]

    def read(self, rows: Rows, columns: Sequence[Column]) -> Floats | None:
        found: dict[TimeColumn, tuple[Column, Floats]] = {}
        faults = []
        for reader, column in zip(self._in_sheet, columns, strict=True):
            if reader in (self._candidates or ()):
                times, fault = self._times(rows, reader, column)
                found |= {} if times is None else {reader: (column, times)}
                faults += [fault] if fault else []
        if faults and self._is_needed and not self._are_barred and not (found and self._candidates):
            raise ValueError(f"{faults[0]}; mend that, or give {option('time', NONE)}")
        if not rows.is_live.any():
            return np.zeros(len(rows.is_live)) if self.chosen else None
        if self.chosen is None and found:
            self.chosen = max(found, key=lambda each: _fineness(each, found[each][1]))
        if self.chosen not in found or self.chosen is None:
            return None
        (column, times), reader = found.pop(self.chosen), self.chosen
        advice = f"; {option('time', NONE)} reads no times" * (not self.is_named)
        if self._are_barred:
            return np.nan_to_num(times)
        rows.reject(
            np.isnan(times), reader.name, lambda row: reader.problem_with(column.cell(row)) + advice
        )
        for other, (_, others) in found.items() if self._is_needed else ():
            self._check_nesting(reader, times, other, others)
        return times

    def finish(self) -> list[str]:
        """After the last row. Returns the notes."""
        if (reader := self.of_periods) is None:
            for name in self._options.needs_of_time():
                cause = f" ({self._why_not})" * bool(self._why_not)
                raise ValueError(f"{option(name)} needs {option('time', COL)}{cause}")
            return [f"read no periods: {self._why_not}"] * bool(self._why_not and self._is_needed)
        needs_dates = self.is_named or bool(self._durations)
        is_unclear = needs_dates or (self._is_needed and not reader.is_order_clear())
        if reader.first_swappable and is_unclear:
            raise ValueError(
                f"{reader.first_swappable} may have the day or the month first, and no other date "
                f"settles it; say which with {' or '.join(option('dates', way) for way in ORDERS)}"
            )
        return []

    def _first_candidates(self, sheet: Sheet, free: Sequence[int]) -> list[str]:
        if self.is_named:
            return [str(self._options.time)]
        allowed, barred, others = dated_columns(sheet, free)
        self._are_barred = not allowed
        if barred and not allowed:
            self._why_not = (
                f"{quote(barred[0])} may date a visitor and not a visit; if it is right, name it "
                f"with {option('time', barred[0])}"
            )
        return allowed or ([*barred, *others][:1] if self._options.shape().holds_counts else [])

    def _times(
        self, rows: Rows, reader: TimeColumn, column: Column
    ) -> tuple[Floats | None, str | None]:
        """None if a column that was not named fails; and then its fault, if it is nearly sound."""
        live, times = np.flatnonzero(rows.is_live), np.full(len(rows.is_live), np.nan)
        times[live] = reader.read(column.take(live), lambda row: rows.place(live[row]))
        if self.is_named or (row := rows.first_of_an_arm(np.isnan(times))) is None:
            return times, None
        problem = reader.problem_with(column.cell(row))
        fault = f"{rows.place(row)}, column {quote(reader.name)}: {problem}"
        # Without its periods, a ramp-up whose totals happen to end even would get a verdict.
        share = np.average(np.isnan(times[live]), weights=rows.repeats[live])
        is_nearly_sound = reader is self.chosen or share <= _MOST_UNDATED
        self._give_up(reader, fault)
        return None, fault if is_nearly_sound else None

    def _give_up(self, reader: TimeColumn, reason: str) -> None:
        if not self._are_barred:
            self._why_not = reason if reader is self.chosen else self._why_not or reason
        left = {
            each: spans for each, spans in (self._candidates or {}).items() if each is not reader
        }
        # No other column can take over, as the rows above were summed by this one.
        self._candidates, self.chosen = ({}, None) if reader is self.chosen else (left, self.chosen)

    def _check_nesting(
        self, reader: TimeColumn, times: Floats, other: TimeColumn, others: Floats
    ) -> None:
        """Each period must lie within one of the other column's, as a day does within a week."""
        has_both, spans = ~np.isnan(times + others), (self._candidates or {})[other]
        periods = spans.of(reader.period_starts(times[has_both]).view(np.int64))
        np.minimum.at(spans["least"], periods, starts := other.period_starts(others[has_both]))
        np.maximum.at(spans["most"], periods, starts)
        if (spans["least"] < spans["most"]).any():
            raise ValueError(
                f"the columns {quote(reader.name)} and {quote(other.name)} both hold times, and "
                f"they disagree; name the one that dates the visit with {option('time', COL)}, or "
                f"give {option('time', NONE)}"
            )


def _fineness(reader: TimeColumn, times: Floats) -> tuple[int, bool, int]:
    """Of columns with as many periods, a week's may yet be the coarser, and a timestamp orders."""
    distinct = np.unique(times[~np.isnan(times)])
    is_coarse = fold(reader.name) in PERIOD_NAMES[1:]
    return len(np.unique(reader.period_starts(distinct))), not is_coarse, len(distinct)
