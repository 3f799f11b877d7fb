"""The columns that may give periods, judged by their names and their first cells."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .blocks import Column
from .labels import words_of
from .notation import is_blank
from .sources.sheets import Sheet
from .time_column import TimeColumn, are_serial_dates

PERIOD_NAMES = ("day", "week", "month", "period")
# These date a visitor and not a visit, and as periods they give false winners.
_NEVER = re.compile(r"birth|\bdob|dob\b|sign ?up|regist|join|first|last|update|version")
_DATE_WORDS = {
    "date",
    "datetime",
    "timestamp",
    "ts",
    "dt",
    "ds",
    "at",
    "unix",
    "epoch",
    *PERIOD_NAMES,
}
_TIME_NAMES = ("time", "event time")  # A response time is no date, however large.
_CELLS_TRIED = 4


class DatedColumns(NamedTuple):
    allowed: list[str]
    barred: list[str]  # They hold dates too, but are named as those of a visitor.
    others: list[str]  # Only their names speak of time.


def dated_columns(sheet: Sheet, free: Sequence[int]) -> DatedColumns:
    found, free = DatedColumns([], [], []), [at for at in free if at not in sheet.nested_columns]
    top = sheet.top(free) if free else None
    for at, column in zip(free, top.columns if top else [], strict=False):
        words = words_of(name := str(sheet.header[at]).strip())
        if _may_hold_periods(name, column):
            (found.barred if _NEVER.search(" ".join(words)) else found.allowed).append(name)
        elif {"time", *_DATE_WORDS}.intersection(words):
            found.others.append(name)
    return found


def _may_hold_periods(name: str, column: Column) -> bool:
    """A bare number, such as 20260314, is a date only under a name that says so."""
    words, reader = words_of(name), TimeColumn(name, None, {})
    cells = [cell for cell in column.take(slice(64)).compacted().listed() if not is_blank(cell)]
    if _DATE_WORDS.isdisjoint(words) and " ".join(words) not in _TIME_NAMES:
        cells = [cell for cell in cells if isinstance(cell, str) and not _is_bare(cell)]
    first, second, is_date = reader.times_of(Column.of_values(cells[:_CELLS_TRIED]))
    is_time = ~(np.isnan(first) & np.isnan(second))
    if {"date", "timestamp"}.intersection(words):
        is_date |= are_serial_dates(first)
    return bool((is_time & (is_date | (" ".join(words) in PERIOD_NAMES))).any())


def _is_bare(text: str) -> bool:
    return text.strip().replace(".", "", 1).isdigit()
