"""What every source gives: a header, and the rows below it in blocks."""

from __future__ import annotations

import statistics
from collections.abc import Callable, Collection, Iterator, Sequence

from klbandits._tables.blocks import Block, block_rows
from klbandits._tables.errors import NAMES_SHOWN, listed, quote
from klbandits._tables.labels import fold

HEADER_SEARCH_LINES = 100
TOP_ROWS = 1024

#: Is told which share of a source has been read, if that is known.
ShowProgress = Callable[[float | None], None]


class Sheet:
    header: Sequence[object]
    header_place: str
    decimal_point_is_usual = True
    index_columns: Collection[int] = ()  # They name the rows of a DataFrame.
    nested_columns: Collection[int] = ()  # Their cells are lists and the like.
    merged_columns: Collection[int] = ()  # A cell of theirs stands in several rows.
    lacks_results = False  # Whether some cell is a formula that was never calculated.
    number = 0  # Among the sheets of its table.
    arm_title: str | None = None  # Of a worksheet that is one of several arms.

    def __init__(self) -> None:
        self.notes: list[str] = []

    def place(self, position: int) -> str:
        raise NotImplementedError

    def top(self, columns: Sequence[int]) -> Block | None:
        """Some first rows, if there are any. `blocks` gives them again."""
        return next(self._blocks(columns, TOP_ROWS), None)

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        return self._blocks(columns, block_rows(len(columns)))

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        """From the first row on, in blocks of about `size` rows."""
        raise NotImplementedError

    def find_columns(self, wanted: Sequence[str]) -> list[int]:
        folded, where = [fold(name) for name in self.header], self.header_place
        positions: list[int] = []
        for name in wanted:
            sought = fold(name)
            matches = [position for position, found in enumerate(folded) if found == sought]
            if not matches:
                found = listed([str(name).strip() for name in self.header])
                raise ValueError(f"{where} has no column {quote(name)}; its columns are {found}")
            if len(matches) > 1:
                numbers = " and ".join(str(position + 1) for position in matches[:NAMES_SHOWN])
                raise ValueError(
                    f"{where} repeats the column {quote(name)} (columns {numbers}); rename all "
                    "but one"
                )
            if matches[0] in positions:
                raise ValueError(f"the column {quote(name)} is given for two purposes")
            positions += matches
        return positions


def filled_width(row: Sequence[object]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((n for n in range(len(row), 0, -1) if str(row[n - 1]).strip()), 0)


def header_score(row: Sequence[object], wanted: Sequence[str]) -> tuple[int, int]:
    """How many of the wanted names a row holds, and then how many names at all."""
    names = {fold(cell) for cell in set(row)} - {""}
    return sum(fold(name) in names for name in wanted), len(names)


def first_full_row(rows: Sequence[Sequence[object]]) -> int | None:
    """The header, where no name is known: a title above it is narrower than most rows."""
    widths = [filled_width(row) for row in rows]
    if not any(widths):
        return None
    usual = max(statistics.median_low(filter(None, widths)), min(max(widths), 2))
    return next(number for number, width in enumerate(widths) if width >= usual)
