"""What every container gives: a header, and the rows below it in batches."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from .errors import NAMES_SHOWN, listed, quote
from .labels import fold

HEADER_SEARCH_LINES = 100
BATCH_ROWS = 256  # Few enough to stay in cache and not trigger garbage collection.


class SheetRows(NamedTuple):
    """The wanted cells of some rows. A cell is a number or text, and an empty one is ""."""

    rows: Sequence[tuple[Any, ...]]
    marks: Sequence[int]  # Each row's `total_words.Mark`, from all of its cells; empty for none.
    positions: Sequence[int]
    repeats: Sequence[int] | None = None  # Where equal rows come as one.


def rows_of(columns: Iterable[Sequence[Any]]) -> list[tuple[Any, ...]]:
    return list(zip(*columns, strict=True))


class Sheet:
    """The base of a CSV file, a worksheet, a Parquet file and a DataFrame."""

    header: Sequence[object]
    header_place: str
    decimal_point_is_usual = True

    def __init__(self) -> None:
        self.notes: list[str] = []

    def batches(self, columns: Sequence[int]) -> Iterator[SheetRows]:
        raise NotImplementedError

    def place(self, position: int) -> str:
        raise NotImplementedError

    def find_columns(self, wanted: Sequence[str]) -> list[int]:
        folded, where = [fold(name) for name in self.header], self.header_place
        positions: list[int] = []
        for name in wanted:
            matches = [position for position, found in enumerate(folded) if found == fold(name)]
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


def plain_cell(value: object) -> str | float:
    """A typed cell as a `SheetRows` holds it. A date becomes ISO text."""
    if isinstance(value, Decimal):
        value = float(value)
    if value is None or (isinstance(value, float) and value != value):
        return ""
    return value if isinstance(value, str | int | float) else str(value)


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
