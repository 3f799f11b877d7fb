"""A delimited text, split by the standard library's `csv`."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from operator import itemgetter
from typing import Any

from klbandits import _core
from klbandits._tables.errors import quote
from klbandits._tables.labels import fold
from klbandits._tables.total_words import is_heading, says_total

from .row_sheet import PIECE_ROWS, Piece, Row, RowSheet
from .sheets import HEADER_SEARCH_LINES, filled_width, first_full_row, header_score
from .text import Lines

DELIMITERS = ",;\t"
_DIGITS = re.compile(r"\d+(\.\d+)?\s*[^\w\s]?\s*")
_LINE_END = re.compile(r"\r\n?|\n")


def _split(lines: Iterable[str], delimiter: str) -> Any:
    # Without `strict`, a quote left open would swallow the rest of the file in silence.
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)


def _row_at(top: list[str], start: int, delimiter: str) -> Row:
    try:
        return next(_split(top[start:], delimiter), [])
    except csv.Error:
        return []


def _named_header(top: list[str], wanted: Sequence[str]) -> tuple[int, str] | None:
    """The first line with all the names, or else the likeliest, whose names an error can list."""
    best, best_score = None, (0, 0)
    for start in range(len(top)):
        for delimiter in DELIMITERS:
            score = header_score(_row_at(top, start, delimiter), wanted)
            if score[0] == len(wanted) and (score[1] > 1 or len(wanted) > 1):
                return start, delimiter
            if score > best_score:
                best, best_score = (start, delimiter), score
    return best


def _unnamed_header(top: list[str]) -> tuple[int, str] | None:
    """The comma is tried last, since it may also be the decimal mark."""
    for delimiter in reversed(DELIMITERS):
        rows = [_row_at(top, start, delimiter) for start in range(len(top))]
        if 2 * sum(len(row) > 1 for row in rows) > sum(map(any, rows)):
            break
    start = first_full_row(rows)
    return None if start is None else (start, delimiter)


class CsvSheet(RowSheet):
    """With `is_ragged`, a row may stop short of the last columns."""

    def __init__(self, text: Lines, wanted: Sequence[str], *, is_ragged: bool) -> None:
        self._text, self._is_ragged = text, is_ragged
        top = list(islice(lines := iter(text), HEADER_SEARCH_LINES))
        if (found := _named_header(top, wanted) if wanted else _unnamed_header(top)) is None:
            raise ValueError(f"{text.name} has no header in its first {HEADER_SEARCH_LINES} lines")
        self._title_lines, delimiter = found
        self._reader = _split(chain(top[self._title_lines :], lines), delimiter)
        header = next(self._reader)
        self.header = header[: filled_width(header)]
        self.header_place = self.place(self._title_lines + 1)
        super().__init__(self._split_pieces())
        # Where the comma is the decimal mark, spreadsheets write semicolons or tabs.
        self.decimal_point_is_usual = self._commas = delimiter == ","
        names = set(map(fold, self.header if is_ragged else wanted))
        self._wanted = [at for at, name in enumerate(self.header) if fold(name) in names]
        self._shortest = math.inf  # Of the rows with data.
        self._suspect: tuple[int, Row] = 0, []  # The longest row that may split a number.

    def place(self, position: int) -> str:
        return f"{self._text.name}, line {position}"

    def _split_pieces(self) -> Iterator[Piece]:
        while True:
            rows: list[Row] = []
            first = self._title_lines + self._reader.line_num + 1
            try:
                rows.extend(islice(self._reader, PIECE_ROWS))
            except csv.Error as error:
                place = self.place(_starts(rows, first)[-1])
                raise ValueError(f"{place} is not valid CSV ({error}); check its quotes") from None
            if not rows:
                return
            lines = range(first, self._title_lines + self._reader.line_num + 1)
            starts = lines if len(lines) == len(rows) else _starts(rows, first)[:-1]
            yield Piece(rows, starts, self._text.may_mention_total())

    def _are_regular(self, rows: list[Row]) -> bool:
        if self._shortest == math.inf or not _core.are_full(rows, length := int(self._shortest)):
            return False
        return not any(any(map(itemgetter(at), rows)) for at in range(self._width, length))

    def _is_cut_short(self, row: Row) -> bool:
        return len(row) < self._width and not self._is_ragged

    def _fitted(self, position: int, row: Row) -> Row:
        """Shifted cells are refused. A row of totals may be shorter, or be named at its end."""
        if len(row) < self._width and (self._is_ragged or any(map(is_heading, row))):
            return row + [""] * (self._width - len(row))
        if any(map(says_total, row[self._width :])):
            return row
        if len(row) < self._width or "".join(row[self._width :]).strip():
            raise self._misfit(position, row)
        # An empty last cell hides a shift. Only a shorter row tells that from a trailing delimiter.
        is_longest = self._commas and len(row) > max(self._width, len(self._suspect[1]))
        if is_longest and any(_may_split_a_number(row[: at + 2]) for at in self._wanted):
            self._suspect = position, row
        self._shortest = min(self._shortest, len(row))
        if len(self._suspect[1]) > self._shortest:
            raise self._misfit(*self._suspect)
        return row

    def _misfit(self, line: int, row: Row) -> ValueError:
        advice = "; quote a cell that holds the delimiter" if len(row) > self._width else ""
        return ValueError(
            f"{self.place(line)} has {len(row)} cell{'s' * (len(row) != 1)} where "
            f"the header has {self._width}: {quote(' | '.join(row))}{advice}"
        )


def _starts(rows: list[Row], first: int) -> list[int]:
    """The first line of each row and of the next one, where cells may hold line breaks."""
    heights = (1 + len(_LINE_END.findall(",".join(row))) for row in rows)
    return list(accumulate(heights, initial=first))


def _may_split_a_number(cells: Row) -> bool:
    """Whether an unquoted 0,5 or 1,234 could have pushed the last wanted number one cell on."""
    return _DIGITS.fullmatch(cells[-1]) is not None and any(
        left[-1:].isdigit() and right[:1].isdigit() for left, right in pairwise(cells)
    )
