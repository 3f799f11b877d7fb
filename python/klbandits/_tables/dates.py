"""A column of times, with no guess between the 1st of February and the 2nd of January."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np

from klbandits._util.spelling import option

from .errors import CellError, quote

DAY_FIRST, MONTH_FIRST = ORDERS = ("day-first", "month-first")

_SECONDS_IN = {"h": 3600, "d": 24 * 3600, "w": 7 * 24 * 3600}
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128.
_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d")
_MONTHS = ("%Y %m", "%b %Y", "%B %Y")
_SWAPPABLE = {DAY_FIRST: ("%d %m %Y", "%d %m %y"), MONTH_FIRST: ("%m %d %Y", "%m %d %y")}
_HOURS = tuple(
    clock + zone
    for clock in ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S%p", "%I:%M%p")
    for zone in ("", "%z")
)
_HOUR_PART = re.compile(r"(?:T|,? at |,? )(?=\d{1,2}:\d\d)")
# What strptime has no use for: a weekday, the th of 4th, the t of Sept, and punctuation.
_FILLING = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|[-/.,年月日]",
    re.I,
)


class HalfLife(NamedTuple):
    length: float
    in_seconds: bool  # Or else in the units of a column of plain numbers.

    @classmethod
    def of(cls, given: Any) -> HalfLife:
        """From a duration, text such as "7d", or a plain number."""
        text, length = str(given).strip().lower(), math.nan
        unit = _SECONDS_IN.get(text[-1:])
        with contextlib.suppress(TypeError, ValueError):
            if isinstance(given, timedelta | np.timedelta64):
                length, unit = float(np.timedelta64(given) / np.timedelta64(1, "s")), 1
            else:
                length = float(text[:-1]) * unit if unit else float(text)
        if not 0 < length < math.inf:
            raise ValueError(
                f"{option('half_life')} must be a positive length of time, such as 12h, 7d or 2w, "
                f"or a plain number for a column of numbers, not {given!r}"
            )
        return cls(length, in_seconds=unit is not None)


def _first_fit(text: str, formats: tuple[str, ...]) -> datetime | None:
    for spelling in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None


@functools.lru_cache(maxsize=4096)
def _days(text: str) -> tuple[datetime | None, datetime | None]:
    words = " ".join(_FILLING.sub(" ", text).split())
    if day := _first_fit(words, _DAYS + _MONTHS):
        return day, day
    return _first_fit(words, _SWAPPABLE[DAY_FIRST]), _first_fit(words, _SWAPPABLE[MONTH_FIRST])


def _seconds(moment: datetime) -> float:
    """A time with no zone is taken as UTC, so that the machine's zone does not matter."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)).timestamp()


def _read_date(text: str) -> tuple[float | None, float | None]:
    """Seconds since 1970 with the day first and with the month first; None where it is no date."""
    with contextlib.suppress(ValueError):
        seconds = _seconds(datetime.fromisoformat(text))
        return seconds, seconds
    day_part, *hour_part = _HOUR_PART.split(" ".join(text.split()), maxsplit=1)
    hour_text = re.sub(r"UTC$|GMT$", "Z", "".join(hour_part).replace(" ", "")) or "0:00"
    if (hour := _first_fit(re.sub(r"(\.\d{6})\d+", r"\1", hour_text), _HOURS)) is None:
        return None, None
    first, second = (
        None if day is None else _seconds(datetime.combine(day, hour.timetz()))
        for day in _days(day_part)
    )
    return first, second


class TimeColumn:
    """Reads the times of one column: all dates, as seconds since 1970, or all plain numbers."""

    def __init__(self, column: str, half_life: HalfLife | None, order: str | None) -> None:
        self.column, self.half_life = column, half_life
        self.has_dates = None if half_life is None else half_life.in_seconds
        self._order = order
        self._swappable: str | None = None  # The first such cell, with its place.

    def read(self, cell: str | float, place: str) -> tuple[float, float]:
        """The time with the day first and with the month first, equal once the order is known."""
        text = str(cell).strip()
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            times = self._settled(_read_date(text), text, place)
            self._require_kind(text, is_date=True)
            return times
        seconds = self._as_date(number)
        self._require_kind(text, is_date=seconds is not None)
        return (number, number) if seconds is None else (seconds, seconds)

    def order(self) -> str:
        """Call after the last row."""
        if self._order is None and self._swappable is not None:
            raise ValueError(
                f"{self._swappable} may have the day or the month first, and no other date settles "
                f"it; say which with {' or '.join(option('dates', order) for order in ORDERS)}"
            )
        return self._order or DAY_FIRST

    def _as_date(self, number: float) -> float | None:
        if 19_700_101 <= number <= 21_001_231 and number.is_integer():
            digits = f"{number:.0f}"
            if day := _days(f"{digits[:4]} {digits[4:6]} {digits[6:]}")[0]:
                return _seconds(day)
        if self.has_dates is not False:
            for per_second in (1, 1e3, 1e6, 1e9):
                if _EPOCH_SECONDS[0] <= number / per_second <= _EPOCH_SECONDS[1]:
                    return number / per_second
        return None

    def _settled(
        self, times: tuple[float | None, float | None], text: str, place: str
    ) -> tuple[float, float]:
        first, second = times
        if first is None and second is None:
            raise CellError(
                self.column, f"{quote(text)} is not a time, such as 2026-03-31 or 31 Mar 2026"
            )
        if first is not None and second is not None and self._order is None:
            if first != second and self._swappable is None:
                self._swappable = f"{place}, column {quote(self.column)}: {quote(text)}"
            return first, second
        self._order = self._order or (MONTH_FIRST if first is None else DAY_FIRST)
        if (time := times[ORDERS.index(self._order)]) is None:
            raise CellError(self.column, f"{quote(text)} is not a date in a {self._order} column")
        return time, time

    def _require_kind(self, text: str, *, is_date: bool) -> None:
        if self.has_dates is None:
            self.has_dates = is_date
        if self.has_dates == is_date:
            return
        if self.half_life is None:
            advice = "the rows above hold " + ("plain numbers" if is_date else "dates")
        elif is_date:
            advice = f"{option('half_life')} then needs a unit, as in 12h, 7d or 2w"
        else:
            advice = f"{option('half_life')} is then a plain number too, in the column's own unit"
        kind = "a date" if is_date else "a plain number"
        raise CellError(self.column, f"{quote(text)} is {kind}; {advice}")
