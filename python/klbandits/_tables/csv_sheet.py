"""A delimited text, split by the standard library's `csv`."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise
from operator import itemgetter
from typing import Any

from .errors import quote
from .sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_LINES,
    Sheet,
    SheetRows,
    filled_width,
    first_full_row,
    header_score,
)
from .total_words import Mark, mark_of, marks_of, may_mention_total

DELIMITERS = ",;\t"
_DIGITS = re.compile(r"\d+(\.\d+)?\s*[^\w\s]?\s*")
_LINE_END = re.compile(r"\r\n?|\n")

Row = list[str]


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


class CsvSheet(Sheet):
    """With `is_ragged`, a row may stop short of the last columns."""

    def __init__(
        self, lines: Iterable[str], name: str, wanted: Sequence[str], *, is_ragged: bool
    ) -> None:
        super().__init__()
        self._name, self._is_ragged = name, is_ragged
        lines = iter(lines)
        top = [line.lstrip("\ufeff") for line in islice(lines, HEADER_SEARCH_LINES)]
        if (found := _named_header(top, wanted) if wanted else _unnamed_header(top)) is None:
            raise ValueError(f"{name} has no header in its first {HEADER_SEARCH_LINES} lines")
        self._title_lines, delimiter = found
        self._last_mention = 0  # No line after this one, of those read so far, says total.
        pieces = self._scanned(chain(top[self._title_lines :], lines))
        self._reader = _split(chain.from_iterable(pieces), delimiter)
        self.header = next(self._reader)
        self.header_place = self.place(self._title_lines + 1)
        # Where the comma is the decimal mark, spreadsheets write semicolons or tabs.
        self.decimal_point_is_usual = self._commas = delimiter == ","
        self._width = filled_width(self.header)
        self._shortest = math.inf  # Of the rows with data.
        self._suspect: tuple[int, Row] = 0, []  # The longest row that may split a number.
        self._footer: tuple[int, Row] | None = None  # A line of text, which no data may follow.

    def place(self, position: int) -> str:
        return f"{self._name}, line {position}"

    def batches(self, columns: Sequence[int]) -> Iterator[SheetRows]:
        last_number = max(columns[1:], default=0)
        pick = itemgetter(*columns) if len(columns) > 1 else lambda row: (row[columns[0]],)
        while True:
            rows, positions = self._next_rows()
            if not rows:
                break
            if (
                self._footer
                or set(map(len, rows)) != {self._width}
                or self._shortest != self._width
            ):
                fits = [self._fit(*each, last_number) for each in zip(positions, rows, strict=True)]
                positions = [line for line, fit in zip(positions, fits, strict=True) if fit]
                rows = [row for row, fit in zip(rows, fits, strict=True) if fit]
            marks = []
            if rows and positions[0] <= self._last_mention:
                marks = marks_of(zip(*rows, strict=False), len(rows))
            yield SheetRows(list(map(pick, rows)), marks, positions)
        if self._footer:
            line, (text,) = self._footer
            self.notes.append(
                f"skipped the text below the table: {quote(text)} ({self.place(line)})"
            )

    def _scanned(self, lines: Iterator[str]) -> Iterator[list[str]]:
        """One search through many lines spares most tables a look at each cell."""
        last = self._title_lines
        while piece := list(islice(lines, BATCH_ROWS)):
            last += len(piece)
            if may_mention_total("".join(piece)):
                self._last_mention = last
            yield piece

    def _next_rows(self) -> tuple[list[Row], Sequence[int]]:
        """Rows, and the line on which each starts."""
        rows: list[Row] = []
        first = self._title_lines + self._reader.line_num + 1
        try:
            rows.extend(islice(self._reader, BATCH_ROWS))
        except csv.Error as error:
            place = self.place(_starts(rows, first)[-1])
            raise ValueError(f"{place} is not valid CSV ({error}); check its quotes") from None
        end = self._title_lines + self._reader.line_num + 1
        return rows, range(first, end) if end - first == len(rows) else _starts(rows, first)[:-1]

    def _fit(self, line: int, row: Row, last_number: int) -> bool:
        """Whether a row holds data; it then has every column. Shifted cells are refused."""
        if not "".join(row).strip():
            return False
        if len(row) < self._width and (self._is_ragged or _is_short_total(row)):
            row += [""] * (self._width - len(row))
            return True
        if len(row) == 1 < self._width and self._shortest < math.inf:
            self._footer = self._footer or (line, row)
            return False
        if self._footer:
            raise self._misfit(*self._footer)
        if len(row) < self._width or "".join(row[self._width :]).strip():
            raise self._misfit(line, row)
        # An empty last cell hides a shift. Only a shorter row tells that from a trailing delimiter.
        is_longest = len(row) > max(self._width, len(self._suspect[1]))
        if is_longest and self._commas and _may_split_a_number(row[: last_number + 2]):
            self._suspect = line, row
        self._shortest = min(self._shortest, len(row))
        if len(self._suspect[1]) > self._shortest:
            raise self._misfit(*self._suspect)
        return True

    def _misfit(self, line: int, row: Row) -> ValueError:
        advice = "; quote a cell that holds the delimiter" if len(row) > self._width else ""
        return ValueError(
            f"{self.place(line)} has {len(row)} cell{'s' * (len(row) != 1)} where "
            f"the header has {self._width}: {quote(' | '.join(row))}{advice}"
        )


def _is_short_total(row: Row) -> bool:
    return any(mark_of(cell, is_first=False) == Mark.HEADING for cell in row)


def _starts(rows: list[Row], first: int) -> list[int]:
    """The first line of each row and of the next one, where cells may hold line breaks."""
    heights = (1 + len(_LINE_END.findall(",".join(row))) for row in rows)
    return list(accumulate(heights, initial=first))


def _may_split_a_number(cells: Row) -> bool:
    """Whether an unquoted 0,5 or 1,234 could have pushed the last wanted number one cell on."""
    return _DIGITS.fullmatch(cells[-1]) is not None and any(
        left[-1:].isdigit() and right[:1].isdigit() for left, right in pairwise(cells)
    )
