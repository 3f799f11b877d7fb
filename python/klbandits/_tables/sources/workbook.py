"""The worksheets of an .xlsx file, streamed by openpyxl."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import IO, Any

from klbandits._tables.blocks import Block, Cell, plain_cell
from klbandits._tables.errors import listed, quote
from klbandits._tables.labels import fold
from klbandits._tables.notation import UNCALCULATED
from klbandits._util.optional import require
from klbandits._util.spelling import NAME, option
from klbandits._util.text import counted

from .expansion import check_expansion, unreadable
from .row_sheet import PIECE_ROWS, Piece, Row, RowSheet
from .sheets import HEADER_SEARCH_LINES, ShowProgress, filled_width, first_full_row, header_score
from .worksheet_layout import Layout, awaits_calculation, layout_of

MOST_ROWS = 2**20  # The format's own limit.
_KIND = "an .xlsx workbook"
_CONTROL_CHARACTER = re.compile(r"_x(00[01][0-9A-F])_", re.I)


class Worksheet(RowSheet):
    decimal_point_is_usual = False  # Numbers that are stored as text may come from anywhere.

    def __init__(
        self, cells: Any, name: str, wanted: Sequence[str], layout: Layout, show: ShowProgress
    ) -> None:
        self.title: str = cells.title
        self._cells, self._name, self._layout, self._show = cells, name, layout, show
        cells.reset_dimensions()  # Some programs record a wrong size.
        with closing(self._rows(None)) as rows:
            top = self._take(rows, HEADER_SEARCH_LINES) or [[]]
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
        super().__init__(self._pieces_below())
        self.lacks_results = bool(layout.uncalculated)
        below = (cells for row, cells in layout.merged.items() if row > self._start + 1)
        self.merged_columns = {at for cells in below for at, _ in cells}

    def place(self, position: int) -> str:
        return f"{self._name}, sheet {quote(self.title)}, row {position}"

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        if hidden := [row for row in self._layout.hidden_rows if row > self._start + 1]:
            self.notes.append(
                f"read {counted(len(hidden), 'hidden row')} like any other "
                f"({self.place(hidden[0])}); {option('where')} leaves rows out"
            )
        return super().blocks(columns)

    def _pieces_below(self) -> Iterator[Piece]:
        first = self._start + 2
        stream = islice(self._rows(self._width), first - 1, None)
        while rows := self._take(stream, PIECE_ROWS):
            yield Piece(rows, range(first, first + len(rows)))
            first += len(rows)
            self._show(first / max(first, self._layout.last_row))

    def _rows(self, width: int | None) -> Any:
        """A merged cell stands in each of its rows."""
        reaching: dict[int, tuple[Cell, int]] = {}
        for number, values in enumerate(self._cells.iter_rows(max_col=width, values_only=True), 1):
            row, changed = list(map(_cell, values)), {}
            if reaching:
                reaching = {at: above for at, above in reaching.items() if above[1] >= number}
                changed = {at: cell for at, (cell, _) in reaching.items()}
            changed |= dict.fromkeys(self._layout.uncalculated.get(number, ()), UNCALCULATED)
            for at, cell in changed.items():
                if at < (width or at + 1):
                    row += [""] * (at + 1 - len(row))
                    row[at] = cell
            for at, last in self._layout.merged.get(number, ()):
                reaching[at] = row[at] if at < len(row) else "", last
            yield row

    def _take(self, stream: Iterator[Row], rows: int) -> list[Row]:
        with _quietly(), unreadable(self._name, _KIND):
            return list(islice(stream, rows))


def _cell(value: object) -> Cell:
    if isinstance(value, str) and "_x00" in value:
        return _CONTROL_CHARACTER.sub(lambda match: chr(int(match[1], 16)), value)
    return plain_cell(value)


@contextmanager
def _quietly() -> Iterator[None]:
    """openpyxl warns of styles and extensions that it would lose in saving, which we never do."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        yield


class Workbook:
    def __init__(self, file: IO[bytes], name: str, show: ShowProgress) -> None:
        openpyxl, self._name, self._show = require("openpyxl", extra="excel"), name, show
        with _quietly(), unreadable(name, _KIND):
            archive = zipfile.ZipFile(file)
            # zipfile gives no more of a part than the size that it declares.
            size = sum(part.file_size for part in archive.infolist())
            check_expansion(name, size, file.seek(0, 2))
            self._doubts_zeros = awaits_calculation(archive)
            self._book = openpyxl.load_workbook(
                file, read_only=True, data_only=True, keep_links=False
            )

    def close(self) -> None:
        self._book.close()

    def tables(
        self, wanted: Sequence[str], title: str | None, *, are_arms: bool
    ) -> list[Worksheet]:
        """The sheet with this title, or the first with the columns. As arms, all that have them."""
        offered = self._offered(title)
        # A header seldom depends on the layout, so most sheets need no pass for theirs.
        sheets = [Worksheet(each, self._name, wanted, Layout(), self._show) for each in offered]
        fitting = [each for each, sheet in zip(offered, sheets, strict=True) if sheet.has_table]
        visible = [each for each in fitting if each.sheet_state == "visible"]
        needed = (visible if are_arms else []) or fitting[:1] or offered
        laid_out = [self._laid_out(each, wanted) for each in needed]
        chosen = [sheet for sheet in laid_out if sheet.has_table][: None if are_arms else 1]
        chosen = chosen or [max(laid_out, key=lambda sheet: sheet.score)]
        if not chosen[0].header:
            raise ValueError(f"{self._name} has no header in its first {HEADER_SEARCH_LINES} rows")
        titles = [sheet.title for sheet in chosen]
        for sheet in chosen:
            sheet.arm_title = sheet.title if len(chosen) > 1 else None
        rivals = offered if len(chosen) > 1 else fitting
        if others := [each.title for each in rivals if each.title not in titles]:
            advice = f"; {option('sheet', NAME)} chooses another" * (len(chosen) == 1)
            chosen[0].notes.append(
                f"read {listed(titles)} of the sheets of {self._name}, and not "
                f"{listed(others)}{advice}"
            )
        return chosen

    def _offered(self, title: str | None) -> list[Any]:
        if not self._book.worksheets:
            raise ValueError(
                f"{self._name} has no worksheet that can be read. If it was saved as a Strict Open "
                "XML Spreadsheet, save it again as an Excel Workbook"
            )
        sheets = [
            each for each in self._book.worksheets if not title or fold(each.title) == fold(title)
        ]
        if not sheets:
            names = listed(self._book.sheetnames)
            raise ValueError(f"{self._name} has no sheet {title!r}; it has {names}")
        return sorted(sheets, key=lambda each: each.sheet_state != "visible")

    def _laid_out(self, cells: Any, wanted: Sequence[str]) -> Worksheet:
        # openpyxl has no public way to a worksheet's part of the archive.
        with unreadable(self._name, _KIND), cells._get_source() as part:
            layout = layout_of(
                part, doubts_zeros=self._doubts_zeros, on_row=lambda: self._show(None)
            )
        if layout.last_row > MOST_ROWS:
            raise ValueError(f"{self._name} has more than a worksheet's {MOST_ROWS:,} rows")
        return Worksheet(cells, self._name, wanted, layout, self._show)
