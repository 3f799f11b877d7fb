"""A worksheet of an .xlsx file, streamed by openpyxl."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any

from klbandits._util.optional import require
from klbandits._util.spelling import NAME, option

from .errors import listed, quote
from .expansion import check_expansion, unreadable
from .labels import fold
from .sheets import (
    BATCH_ROWS,
    HEADER_SEARCH_LINES,
    Sheet,
    SheetRows,
    filled_width,
    first_full_row,
    header_score,
    plain_cell,
    rows_of,
)
from .total_words import marks_of

MOST_ROWS = 2**20  # The format's own limit.
_KIND = "an .xlsx workbook"


class Worksheet(Sheet):
    decimal_point_is_usual = False  # Numbers that are stored as text may come from anywhere.

    def __init__(self, cells: Any, name: str, wanted: Sequence[str]) -> None:
        super().__init__()
        self.title: str = cells.title
        self._cells, self._name = cells, name
        cells.reset_dimensions()  # Some programs record a wrong size.
        top = self._take(cells.iter_rows(values_only=True), HEADER_SEARCH_LINES) or [[]]
        if wanted:
            scores = [header_score(row, wanted) for row in top]
            full = (start for start, score in enumerate(scores) if score[0] == len(wanted))
            self._start = next(full, scores.index(max(scores)))
            self.score = scores[self._start]
            self.has_table = self.score[0] == len(wanted)
        else:
            self._start = first_full_row(top) or 0
            self.score = 0, filled_width(top[self._start])
            below = (cell for row in top[self._start + 1 :] for cell in row)
            self.has_table = self.score[1] > 1 and any(not isinstance(cell, str) for cell in below)
        self.header = top[self._start][: filled_width(top[self._start])]
        self.header_place = self.place(self._start + 1)

    def place(self, position: int) -> str:
        return f"{self._name}, sheet {quote(self.title)}, row {position}"

    def batches(self, columns: Sequence[int]) -> Iterator[SheetRows]:
        first = self._start + 2
        stream = self._cells.iter_rows(min_row=first, max_col=len(self.header), values_only=True)
        while rows := self._take(stream, BATCH_ROWS):
            if first + len(rows) > MOST_ROWS + 1:
                raise ValueError(f"{self._name} has more than a worksheet's {MOST_ROWS:,} rows")
            cells = list(zip(*rows, strict=True))
            positions = range(first, first + len(rows))
            yield SheetRows(
                rows_of(cells[at] for at in columns), marks_of(cells, len(rows)), positions
            )
            first += len(rows)

    def _take(self, stream: Iterator[Any], rows: int) -> list[list[str | float]]:
        with _quietly(), unreadable(self._name, _KIND):
            return [list(map(plain_cell, row)) for row in islice(stream, rows)]


@contextmanager
def _quietly() -> Iterator[None]:
    """openpyxl warns of styles and extensions that it would lose in saving, which we never do."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        yield


@contextmanager
def open_workbook(
    file: IO[bytes], name: str, wanted: Sequence[str], title: str | None
) -> Iterator[Sheet]:
    """The sheet with this title, or else the first that holds the wanted columns."""
    openpyxl = require("openpyxl", extra="excel")
    with unreadable(name, _KIND):
        parts = zipfile.ZipFile(file).infolist()
    # zipfile gives no more of a part than the size that it declares.
    check_expansion(name, sum(part.file_size for part in parts), file.seek(0, 2))
    with _quietly(), unreadable(name, _KIND):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        offered = [each for each in book.worksheets if not title or fold(each.title) == fold(title)]
        if not offered:
            raise ValueError(f"{name} has no sheet {title!r}; it has {listed(book.sheetnames)}")
        offered.sort(key=lambda each: each.sheet_state != "visible")
        sheets = [Worksheet(cells, name, wanted) for cells in offered]
        chosen, *others = [sheet for sheet in sheets if sheet.has_table] or [
            max(sheets, key=lambda sheet: sheet.score)
        ]
        if not chosen.header:
            raise ValueError(f"{name} has no header in its first {HEADER_SEARCH_LINES} rows")
        if others:
            chosen.notes.append(
                f"read the sheet {quote(chosen.title)} of {name}, and not "
                f"{listed([sheet.title for sheet in others])}; {option('sheet', NAME)} "
                "chooses another"
            )
        yield chosen
