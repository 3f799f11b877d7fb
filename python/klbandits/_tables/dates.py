"""Dates and times in their usual spellings, as seconds since 1970."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from itertools import repeat, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits._util.hints import Floats
from klbandits._util.spelling import option

from .blocks import Column

DAY = 24 * 3600.0
_SECONDS_IN = {"h": 3600, "d": DAY, "w": 7 * DAY}
_EPOCH = datetime(1970, 1, 1)
_EPOCH_SECONDS = (3e8, 5e9)  # 1979 to 2128.
_DAYS = (
    "%Y %m %d",
    "%Y%m%dT%H%M%S",
    "%Y%m%dT%H%M%SZ",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%Y %b %d",
)
_DIGITS = (("%Y%m%d", 1), ("%Y%m%d%H", 100), ("%Y%m%d%H%M", 10**4))
_MONTHS = ("%Y %m", "%b %Y", "%B %Y")
_DAY_FIRST, _MONTH_FIRST = ("%d %m %Y", "%d %m %y"), ("%m %d %Y", "%m %d %y")
_ISO = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(?P<zone>Z| UTC|[-+]\d\d(:?\d\d)?)?)?"
)
_AS_ZEROS = str.maketrans("123456789", "0" * 9)
_LAST_HOUR = re.compile(r"(.*?)(?:T|,? at |,? )(\d{1,2})")
_FRACTION = re.compile(r"[.,]\d+")
_SPAN_END = re.compile(r"(?: [-\u2013] | to |(?<=-\d\d)/)(?=.*\d{4}).{6,}$")
_WEEK_OR_QUARTER = re.compile(r"(\d{4})[- ]?(?:W(\d\d?)|Q([1-4]))", re.I)
# What strptime has no use for: a weekday, the th of 4th, the t of Sept, and punctuation.
_FILLING = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b|[-/.,年月日]",
    re.I,
)


class Duration(NamedTuple):
    length: float
    in_seconds: bool  # Or else in the units of a column of plain numbers.

    @classmethod
    def of(cls, name: str, given: Any) -> Duration:
        """From a timedelta, text such as "7d", or a plain number."""
        text, length = str(given).strip().lower(), math.nan
        unit = _SECONDS_IN.get(text[-1:])
        with contextlib.suppress(TypeError, ValueError):
            if isinstance(given, timedelta | np.timedelta64):
                length, unit = float(np.timedelta64(given) / np.timedelta64(1, "s")), 1
            else:
                length = float(text[:-1]) * unit if unit else float(text)
        if not 0 < length < math.inf:
            raise ValueError(
                f"{option(name)} must be a positive length of time, such as 12h, 7d or 2w, "
                f"or a plain number for a column of numbers, not {given!r}"
            )
        return cls(length, in_seconds=unit is not None)


def read_iso(cells: Sequence[Any]) -> Floats | None:
    """The quick way, for cells that are all ISO 8601 in one zone.

    NumPy reads more than that, such as "now", so each cell's form is checked first.
    """
    if not cells or not (first := _ISO.fullmatch(str(cells[0]))):
        return None
    with contextlib.suppress(ValueError, TypeError):
        lines, zone = "\n".join([*cells, ""]), first["zone"]
        if zone and lines.count(f"{zone}\n") == len(cells):
            lines = lines.replace(f"{zone}\n", "\n")
            cells = lines.split("\n", len(cells))[:-1]
        elif zone:
            return None
        forms = lines.translate(_AS_ZEROS)
        form = forms[: len(cells[0]) + 1]
        distinct = {form[:-1]} if forms == form * len(cells) else set(forms[:-1].split("\n"))
        if all((each := _ISO.fullmatch(text)) and not each["zone"] for text in distinct):
            return seconds_of(np.array(cells, "M8[us]")) + _seconds_past(f"00{zone or ''}")[0]
    return None


def seconds_of(moments: NDArray[np.datetime64]) -> Floats:
    return np.asarray((moments.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def read_dates(texts: Sequence[str]) -> tuple[Floats, Floats]:
    """In any spelling, with the day first and with the month first; NaN where it is no date."""
    # Days with their hour repeat, and so do minutes with their second, so each is read once.
    parts = list(map(str.partition, texts, repeat(":")))
    starts, ends = (Column.of_values(list(map(itemgetter(at), parts))) for at in (0, 2))
    has_clock = np.fromiter(map(itemgetter(1), parts), bool, len(parts))
    first, second = np.full((2, len(texts)), np.nan)
    first[~has_clock], second[~has_clock] = _read_each(_days, starts.take(~has_clock), 2)
    days_first, months_first, hours = _read_each(_day_and_hour, starts.take(has_clock), 3)
    seconds, is_of_twelve = _read_each(_minutes, ends.take(has_clock), 2)
    hours[(hours > np.where(is_of_twelve, 12, 23)) | (hours < is_of_twelve)] = np.nan
    seconds += 3600 * (hours - 12 * is_of_twelve * (hours == 12))
    first[has_clock], second[has_clock] = days_first + seconds, months_first + seconds
    return first, second


def _read_each(read: Callable[[Any], tuple[float, ...]], texts: Column, figures: int) -> Floats:
    cells, codes = texts.compacted()
    return np.fromiter(map(read, cells), f"{figures}f8", len(cells))[codes].T


def _first_fit(text: str, formats: Sequence[str]) -> datetime | None:
    for spelling in formats:
        with contextlib.suppress(ValueError):
            return datetime.strptime(text, spelling)
    return None


def _seconds(day: datetime | None) -> float:
    return math.nan if day is None else (day - _EPOCH).total_seconds()


@functools.lru_cache(maxsize=4096)
def _days(text: str) -> tuple[float, float]:
    """A span of days, a week or a quarter is read as its first day."""
    words = " ".join(_FILLING.sub(" ", _SPAN_END.sub("", text)).split())
    if not 5 < len(words) < 40 or not any(map(str.isdigit, words)):
        return math.nan, math.nan
    if parts := _WEEK_OR_QUARTER.fullmatch(words):
        year, week, quarter = parts.groups()
        words = f"{year} {week} 1" if week else f"{year} {3 * int(quarter) - 2}"
    if day := _first_fit(words, ["%G %V %u"] if parts and parts[2] else _DAYS + _MONTHS):
        return _seconds(day), _seconds(day)
    return _seconds(_first_fit(words, _DAY_FIRST)), _seconds(_first_fit(words, _MONTH_FIRST))


def _day_and_hour(text: str) -> tuple[float, float, float]:
    parts = _LAST_HOUR.fullmatch(" ".join(text.split()))
    return (*_days(parts[1]), int(parts[2])) if parts else (math.nan,) * 3


def _minutes(text: str) -> tuple[float, bool]:
    """What follows the hour, in whole seconds, and whether that hour is one of twelve."""
    return _seconds_past(_FRACTION.sub("", text))


@functools.lru_cache(maxsize=2**14)
def _seconds_past(text: str) -> tuple[float, bool]:
    """A time with no zone is taken as UTC, so that the machine's zone does not matter."""
    text = re.sub(r"(UTC|GMT)$", "Z", "".join(text.split()))
    text = re.sub(r"[-+]\d\d$", r"\g<0>00", text)  # PostgreSQL writes +01.
    is_of_twelve, has_zone = "M" in text.upper(), re.search("[-+Z]", text) is not None
    spelling = "%I:%M" + ":%S" * (text.count(":", 0, 3)) + "%p" * is_of_twelve + "%z" * has_zone
    if (clock := _first_fit(f"1:{text}", [spelling])) is None:
        return math.nan, False
    offset = (clock.utcoffset() or timedelta()).total_seconds()
    return 3600 * (clock.hour - 1) + 60 * clock.minute + clock.second - offset, is_of_twelve


def numbers_as_dates(numbers: Floats, *, since_1970: bool) -> Floats:
    """Those like 20260314 or 2026031409 and, if wanted, times since 1970. Others give NaN."""
    seconds = np.full(len(numbers), np.nan)
    for per_second in (1, 1e3, 1e6, 1e9) if since_1970 else ():
        scaled = numbers / per_second
        seconds = np.where(
            (scaled >= _EPOCH_SECONDS[0]) & (scaled <= _EPOCH_SECONDS[1]), scaled, seconds
        )
    for spelling, scale in _DIGITS:
        may_be = (numbers >= 19_700_101 * scale) & (numbers < 21_010_000 * scale)
        distinct, codes = np.unique(numbers[may_be], return_inverse=True)
        # Ten digits may also be seconds of the 2030s, which seldom all pass for hours.
        found = list(takewhile(bool, (_first_fit(f"{each:.15g}", [spelling]) for each in distinct)))
        if len(found) == len(distinct):
            seconds[may_be] = np.array(list(map(_seconds, found)))[codes]
    return seconds


def offset_of(cell: object) -> float:
    """How many seconds the zone that a time is written in is ahead of UTC."""
    zone = re.search(r":.*([-+]\d\d(:?\d\d)?)\s*$", str(cell))
    return -_seconds_past(f"00{zone[1]}")[0] if zone else 0.0


def time_as_text(time: float, is_date: bool) -> str:
    if not is_date:
        return f"{time:.12g}"
    return (_EPOCH + timedelta(seconds=time)).isoformat(" ", "minutes").removesuffix(" 00:00")
