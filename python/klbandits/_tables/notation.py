"""Numbers as people see them, with no guess between 1,234 and 1.234."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from klbandits._util.spelling import option

from .errors import CellError, quote

POINT, COMMA, PERCENT = ".", ",", "%"
_SPACERS = " '\u2019\u00a0\u2009\u202f"
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_BLANKS = {"", "-", "--", "---", "\u2013", "\u2014", "n/a", "na", "nan", "null", "none"}
_NARROW = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0x2212: ord("-")}
# Most cells are like 12 or -0.25, which no other mark reads differently. 1.234 is not among them.
_PLAIN = re.compile(r"-?\d{1,18}(\.(?:\d{1,2}|\d{4,}))?", re.ASCII)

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
    """A cell's value with a decimal point and with a decimal comma; None where it has none."""

    point: float | None
    comma: float | None
    unit: str = ""  # A currency, or the percent sign.


BLANK, ZERO = ParsedNumber(None, None), ParsedNumber(0.0, 0.0)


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

    def parse(self, text: str, unit: str) -> float | None:
        if not self._pattern.fullmatch(text):
            return None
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


def read_number(cell: str | float, column: str) -> ParsedNumber:
    if not isinstance(cell, str):
        parsed = ParsedNumber(float(cell), float(cell))
    elif plain := _PLAIN.fullmatch(cell):
        number = float(cell)
        return ParsedNumber(number, None if plain.lastindex else number)
    elif is_blank(cell):
        return BLANK
    elif (word := cell.strip().lower()) in _WORDS:
        parsed = ParsedNumber(_WORDS[word], _WORDS[word])
    else:
        digits, unit = _without_unit(" ".join(cell.translate(_NARROW).split()))
        parsed = ParsedNumber(
            _WITH_POINT.parse(digits, unit), _WITH_COMMA.parse(digits, unit), unit
        )
    value = parsed.comma if parsed.point is None else parsed.point
    if value is None or not math.isfinite(value):
        raise CellError(
            column, f"{quote(cell)} is not a finite number, such as 12, 0.5, 0,5, 7% or $5"
        )
    return parsed


def _ask_for_mark() -> str:
    point, comma = option("decimal", "point"), option("decimal", "comma")
    return f"Name the decimal mark with {point} or {comma}"


class Notation:
    """The decimal mark of a table, as its plain cells show it: 0,5 or 1.234.567 show a comma.

    Failing such cells, custom or a row that is valid with only one mark implies that mark.
    """

    def __init__(self, point_is_usual: bool, given: str | None) -> None:
        self._point_is_usual, self._given = point_is_usual, given
        self.shown: set[str] = {given} if given else set()
        self._implied: set[str] = set()
        self._relied_on: tuple[str, str] | None = None  # A mark, and the cell read by it.

    def plain(self, cell: str | float) -> float | None:
        """The value of a cell that needs no settling and teaches nothing, or else None."""
        if not isinstance(cell, str):
            return float(cell) if math.isfinite(cell) else None
        plain = _PLAIN.fullmatch(cell)
        return float(cell) if plain and (not plain.lastindex or POINT in self.shown) else None

    def learn(self, parsed: ParsedNumber, cell: str | float, column: str) -> None:
        if (parsed.point is None) == (parsed.comma is None):
            return
        mark = POINT if parsed.comma is None else COMMA
        if self._given and mark != self._given:
            given = option("decimal", "point" if self._given == POINT else "comma")
            raise CellError(column, f"{quote(cell)} is not a number with {given}")
        self.shown.add(mark)
        if self._relied_on and self._relied_on[0] != mark:
            raise CellError(
                column,
                f"{quote(cell)} has another decimal mark than the rows above, which makes their "
                f"{self._relied_on[1]} ambiguous. {_ask_for_mark()}",
            )

    def follow_custom(self, parsed: ParsedNumber, cell: str | float) -> bool:
        """Whether custom says that an ambiguous reward has a point, as $1,234 has."""
        if POINT in str(cell):
            is_usual = self._point_is_usual and parsed.unit in ("", PERCENT, *_WRITTEN_WITH_POINT)
        else:
            is_usual = parsed.unit in _WRITTEN_WITH_POINT and not str(cell).strip().endswith("$")
        if is_usual:
            self._implied.add(POINT)
        return is_usual

    def infer(self, is_valid: Sequence[bool]) -> None:
        """`is_valid` says whether a row is so with a point, and with a comma."""
        if is_valid[0] != is_valid[1]:
            self._implied.add(POINT if is_valid[0] else COMMA)

    def settle(self, parsed: ParsedNumber, cell: str | float, column: str) -> float:
        point, comma, _ = parsed
        if point is None or comma is None or point == comma:
            return point or comma or 0.0
        marks = self.shown or self._implied
        if len(marks) != 1:
            small, large = sorted((point, comma), key=abs)
            raise CellError(
                column,
                f"{quote(cell)} is ambiguous: it may mean {large:.15g} or {small:g}. "
                f"{_ask_for_mark()}",
            )
        (mark,) = marks
        self._relied_on = (mark, quote(cell))
        return point if mark == POINT else comma
