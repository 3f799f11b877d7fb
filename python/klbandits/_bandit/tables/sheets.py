"""The wanted columns of a CSV file or a DataFrame, as a stream of rows."""

from __future__ import annotations

import csv
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from operator import itemgetter
from typing import Any, Protocol

Cells = tuple[Any, ...]  # The arm as text, then numbers or their text. An empty cell is "".

DELIMITERS = ",;\t"
HEADER_SEARCH_LINES = 100
FRAME_BLOCK_ROWS = 65_536
NAMES_SHOWN = 30
BINARY_SUFFIXES = re.compile(r"\.(xls[xmb]?|ods|numbers|parquet|zip|gz|bz2|xz|zst|7z)$", re.I)
_DIGITS = re.compile(r"\d+(\.\d+)?\s*")


def quote(cell: object, width: int = 60) -> str:
    """A cell as it appears in a message: short, and without control characters."""
    if isinstance(cell, str) and len(cell) > width:
        cell = cell[:width] + "..."
    return repr(cell)


class Sheet(Protocol):
    """Rows of the wanted columns. `position` is that of the row last given."""

    position: int
    decimal_point_is_usual: bool

    def rows(self) -> Iterator[Cells]: ...

    def place(self, position: int) -> str: ...


def _fold(name: object) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def _find_columns(header: Sequence[object], wanted: Sequence[str], where: str) -> list[int]:
    folded = [_fold(name) for name in header]
    positions: list[int] = []
    for name in wanted:
        matches = [position for position, found in enumerate(folded) if found == _fold(name)]
        if not matches:
            found = ", ".join(quote(str(name).strip()) for name in header[:NAMES_SHOWN])
            more = ", ..." if len(header) > NAMES_SHOWN else ""
            raise ValueError(f"{where} has no column {quote(name)}; its columns are {found}{more}")
        if len(matches) > 1:
            numbers = " and ".join(str(position + 1) for position in matches[:NAMES_SHOWN])
            raise ValueError(
                f"{where} repeats the column {quote(name)} (columns {numbers}); rename all but one"
            )
        if matches[0] in positions:
            raise ValueError(f"the column {quote(name)} is given for two purposes")
        positions += matches
    return positions


class CsvSheet:
    """A delimited text. The header is the first line that holds the wanted names."""

    def __init__(self, lines: Iterable[str], name: str, wanted: Sequence[str]) -> None:
        self._name = name
        self.position = 0
        lines = iter(lines)
        top = [line.lstrip("\ufeff") for line in islice(lines, HEADER_SEARCH_LINES)]
        self._title_lines, delimiter, header = self._find_header(top, wanted)
        self._columns = _find_columns(header, wanted, self.place(self._title_lines + 1))
        self._width = max(number for number, cell in enumerate(header, 1) if cell.strip())
        self._reader = self._split(chain(top[self._title_lines :], lines), delimiter)
        next(self._reader)
        self._commas = delimiter == ","
        self._shortest = math.inf  # Of the rows with data.
        self._suspect: tuple[int, list[str]] = 0, []  # The longest row that may split a number.
        # Where the comma is the decimal mark, spreadsheets write semicolons or tabs.
        self.decimal_point_is_usual = delimiter == ","

    @staticmethod
    def _split(lines: Iterable[str], delimiter: str) -> Any:
        # Without `strict`, a quote left open would swallow the rest of the file in silence.
        return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)

    def _find_header(self, top: list[str], wanted: Sequence[str]) -> tuple[int, str, list[str]]:
        """Failing a full match, the likeliest header, so that an error can list its columns."""
        names = {_fold(name) for name in wanted}
        best, best_score = None, (0, 0)
        for start in range(len(top)):
            for delimiter in DELIMITERS:
                try:
                    cells = next(self._split(top[start:], delimiter))
                except csv.Error:
                    continue
                folded = [_fold(cell) for cell in cells if cell.strip()]
                score = (len(names.intersection(folded)), len(folded))
                if score[0] == len(names):
                    return start, delimiter, cells
                if score > best_score:
                    best, best_score = (start, delimiter, cells), score
        if best is None:
            raise ValueError(f"{self._name} has no header in its first {HEADER_SEARCH_LINES} lines")
        return best

    def place(self, position: int) -> str:
        return f"{self._name}, line {position}"

    def rows(self) -> Iterator[Cells]:
        reader, width, pick = self._reader, self._width, itemgetter(*self._columns)
        offset = self._title_lines + 1
        self.position = reader.line_num + offset
        try:
            for row in reader:
                if len(row) == width == self._shortest or self._fits(row):
                    yield pick(row)
                self.position = reader.line_num + offset
        except csv.Error as error:
            raise ValueError(
                f"{self.place(self.position)} is not valid CSV ({error}); check its quotes"
            ) from None

    def _fits(self, row: list[str]) -> bool:
        """Whether a row holds data. Shifted cells are refused."""
        if not "".join(row).strip():
            return False
        if len(row) < self._width or "".join(row[self._width :]).strip():
            raise self._misfit(self.position, row)
        # An empty last cell hides a shift. Only a shorter row tells that from a trailing delimiter.
        if len(row) > max(self._width, len(self._suspect[1])) and self._may_split_a_number(row):
            self._suspect = self.position, row
        self._shortest = min(self._shortest, len(row))
        if len(self._suspect[1]) > self._shortest:
            raise self._misfit(*self._suspect)
        return True

    def _may_split_a_number(self, row: list[str]) -> bool:
        """Whether an unquoted 0,5 or 1,234 could have pushed the last wanted number one cell on."""
        cells = row[: max(self._columns[1:]) + 2]
        return (
            self._commas
            and _DIGITS.fullmatch(cells[-1]) is not None
            and any(left[-1:].isdigit() and right[:1].isdigit() for left, right in pairwise(cells))
        )

    def _misfit(self, position: int, row: list[str]) -> ValueError:
        advice = "; quote a cell that holds the delimiter" if len(row) > self._width else ""
        return ValueError(
            f"{self.place(position)} has {len(row)} cell{'s' * (len(row) != 1)} where "
            f"the header has {self._width}: {quote(' | '.join(row))}{advice}"
        )


class FrameSheet:
    """A pandas DataFrame. A named index counts as a column."""

    decimal_point_is_usual = True

    def __init__(self, frame: Any, wanted: Sequence[str]) -> None:
        self.position = 0
        self._index = frame.index
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels else frame
        self._columns = _find_columns(list(self._frame.columns), wanted, "the DataFrame")

    def place(self, position: int) -> str:
        return f"the DataFrame, row {self._index[position]}"

    def rows(self) -> Iterator[Cells]:
        for start in range(0, len(self._frame), FRAME_BLOCK_ROWS):
            block = self._frame.iloc[start : start + FRAME_BLOCK_ROWS, self._columns].astype(object)
            block = block.where(block.notna(), "")
            for self.position, (arm, *cells) in enumerate(block.to_numpy().tolist(), start):
                yield str(arm), *(c if isinstance(c, int | float) else str(c) for c in cells)


@contextmanager
def open_sheet(source: Any, wanted: Sequence[str], encoding: str) -> Iterator[Sheet]:
    """`source` is a path, a file open as text, or a DataFrame."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        yield FrameSheet(source, wanted)
    elif isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        try:
            "".encode(encoding)
        except LookupError:
            raise ValueError(
                f"encoding must name a text encoding, such as cp1252 or utf-16, not {encoding!r}"
            ) from None
        try:
            with open(source, encoding=encoding, newline="") as file:
                yield CsvSheet(file, name, wanted)
        except UnicodeError as error:
            # Only now, since some sites export plain text under the name .xls.
            if suffix := BINARY_SUFFIXES.search(name):
                raise ValueError(
                    f"{name} is a {suffix[0]} file, not a text table; unpack it, or save it as "
                    "CSV UTF-8"
                ) from None
            raise ValueError(
                f"{name} is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
                "encoding with --encoding (encoding= in Python), such as cp1252 or utf-16, or "
                "save it as CSV UTF-8"
            ) from None
    elif hasattr(source, "readline") and isinstance(source.read(0), str):
        yield CsvSheet(source, str(getattr(source, "name", "the table")), wanted)
    else:
        raise TypeError(
            "the table must be a path, a file open as text or a pandas DataFrame, "
            f"not {type(source).__name__}"
        )
