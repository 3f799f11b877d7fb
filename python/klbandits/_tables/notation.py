"""Numbers as people see them, with no guess between 1,234 and 1.234."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np

from klbandits._util.hints import Bools, Floats

from .blocks import Cell, Column

POINT, COMMA, PERCENT = ".", ",", "%"
UNCALCULATED = "(a formula with no result)"
NEVER_CALCULATED = (
    "the formula was never calculated. Open the workbook in a spreadsheet program, recalculate it "
    "and save it"
)
_SPACERS = " '\u2019\u00a0\u2009\u202f"
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_BLANKS = {"", "-", "--", "---", "\u2013", "\u2014", "n/a", "na", "nan", "null", "none", r"\n"}
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
# Most cells are like 12 or -0.25, which no other mark reads differently. 1.234 is not among them.
_PLAIN = re.compile(r"-?\d{1,18}(?:\.(?:\d{1,2}|\d{4,}))?", re.ASCII)

_UNIT = (
    r"%|[A-Z]{0,3}[$£¥\u20a0-\u20c0฿\uffe5]|[Kk]r\.?|zł|Kč|Ft|lei|Fr\.|Rs\.?|Rp|\u0440\u0443\u0431\.?|[円元원]"
    r"|AED|ARS|AUD|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KES|KRW"
    r"|MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|UAH|USD|VND|ZAR"
)
_UNIT_FIRST = re.compile(rf"(?P<sign>[-+]?)(?P<unit>{_UNIT})\s*(?P<digits>.+)")
_UNIT_LAST = re.compile(rf"(?P<sign>)(?P<digits>.*\S)\s*?(?<![A-Z])(?P<unit>{_UNIT})")
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "INR": "₹", "\uffe5": "¥"}
_WRITTEN_WITH_POINT = ("$", "£", "¥", "₹")


class ParsedNumber(NamedTuple):
    """A cell's value with a decimal point and with a decimal comma; NaN where it has none."""

    point: float
    comma: float
    unit: str = ""  # A currency, or the percent sign.


BLANK = ParsedNumber(math.nan, math.nan)


class ParsedColumn(NamedTuple):
    """The same for each row of a column. A cell that is not blank may still have no value."""

    point: Floats
    comma: Floats
    is_blank: Bools
    units: dict[str, Bools]  # With the rows that have each.


class _Style:
    def __init__(self, mark: str, grouping: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}([{grouping}{_SPACERS}])\d{{3}}(?:\1\d{{3}})*"
        if grouping == COMMA:
            grouped += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # In India, 1,00,000.
        fraction = rf"(?:[{mark}]\d*)?"
        # Nothing writes an exponent after grouped digits, so 1.200E+03 is not ambiguous.
        ungrouped = rf"(?:\d+{fraction}|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        self._pattern = re.compile(rf"[-+]?(?:(?:{grouped}){fraction}|{ungrouped})", re.ASCII)
        self._plain = str.maketrans(mark, ".", grouping + _SPACERS)

    def parse(self, text: str, unit: str) -> float:
        if not self._pattern.fullmatch(text):
            return math.nan
        number = float(text.translate(self._plain))
        # In decimal, so that 0.7% is the very number 0.007.
        return float(Decimal(repr(number)).scaleb(-2)) if unit == PERCENT else number


_WITH_POINT, _WITH_COMMA = _Style(POINT, COMMA), _Style(COMMA, POINT)


def _without_unit(text: str) -> tuple[str, str]:
    """The digits with their sign, and the unit. Accountants write -5 as ($5), and 0 as $ -."""
    is_bracketed = text.startswith("(") and text.endswith(")")
    inner = text[1:-1].strip() if is_bracketed else text
    if not (parts := _UNIT_FIRST.fullmatch(inner) or _UNIT_LAST.fullmatch(inner)):
        return text, ""
    digits = re.sub(r"^-$|[.,]-$", "0" * (parts["digits"] == "-"), parts["digits"])
    digits = re.sub(r"^\((.*)\)$", r"-\1", digits)
    unit = _SAME_CURRENCY.get(parts["unit"], parts["unit"])
    return "-" * is_bracketed + parts["sign"] + digits, unit


def is_blank(cell: object) -> bool:
    return isinstance(cell, str) and cell.strip().lower() in _BLANKS


def read_number(cell: Cell) -> ParsedNumber | None:
    """None if the cell is neither blank nor a finite number."""
    if not isinstance(cell, str):
        value = float(cell) if -1e308 < cell < 1e308 else math.nan
        parsed = ParsedNumber(value, value)
    elif is_blank(cell):
        return BLANK
    elif (word := cell.strip().lower()) in _WORDS:
        parsed = ParsedNumber(_WORDS[word], _WORDS[word])
    else:
        digits, unit = _without_unit(" ".join(cell.translate(_NARROW).split()))
        parsed = ParsedNumber(
            _WITH_POINT.parse(digits, unit), _WITH_COMMA.parse(digits, unit), unit
        )
    return parsed if math.isfinite(parsed.point) or math.isfinite(parsed.comma) else None


def read_column(column: Column) -> ParsedColumn:
    cells, codes = column
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "M":
        values = np.where(np.isfinite(cells), cells, np.nan)[codes].astype(np.float64)
        return ParsedColumn(values, values, np.isnan(cells)[codes], {})
    cells = column.listed()
    point, comma = _read_plain(cells)
    are_blank = np.zeros(len(cells), dtype=bool)
    units: dict[str, list[int]] = {}
    for at in np.flatnonzero(np.isnan(point)).tolist():
        if parsed := read_number(cells[at]):
            point[at], comma[at], are_blank[at] = parsed.point, parsed.comma, parsed is BLANK
            if parsed.unit:
                units.setdefault(parsed.unit, []).append(at)
    rows_with = {unit: np.isin(codes, places) for unit, places in units.items()}
    return ParsedColumn(point[codes], comma[codes], are_blank[codes], rows_with)


def _read_plain(cells: list[Any]) -> tuple[Floats, Floats]:
    """As `read_number` does, but quickly, and only floats and plain texts. Others give NaN."""
    if set(map(type, cells)) != {str}:
        values = np.array([cell if type(cell) is float else np.nan for cell in cells], np.float64)
        values[np.isinf(values)] = np.nan
        return values, values.copy()
    are_plain, point = list(map(bool, map(_PLAIN.fullmatch, cells))), np.full(len(cells), np.nan)
    point[np.array(are_plain)] = np.fromiter(map(float, compress(cells, are_plain)), np.float64)
    has_point = np.fromiter(map(str.__contains__, cells, repeat(POINT)), bool, len(cells))
    return point, np.where(has_point, np.nan, point)


def has_customary_point(cell: Cell, *, point_is_usual: bool) -> bool:
    """Whether custom says that an ambiguous reward has a decimal point, as $1,234 has."""
    text = str(cell).strip()
    unit = (read_number(text) or BLANK).unit
    if POINT in text:
        return point_is_usual and unit in ("", PERCENT, *_WRITTEN_WITH_POINT)
    return unit in _WRITTEN_WITH_POINT and not text.endswith("$")
