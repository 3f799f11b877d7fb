"""How a message names a cell."""

from __future__ import annotations

from collections.abc import Sequence

NAMES_SHOWN = 30


def quote(cell: object, width: int = 60) -> str:
    """A cell as it appears in a message: short, and without control characters."""
    if isinstance(cell, str) and len(cell) > width:
        cell = cell[:width] + "..."
    return repr(cell)


def listed(cells: Sequence[object], most: int = NAMES_SHOWN) -> str:
    """The first few cells, quoted."""
    return ", ".join(map(quote, cells[:most])) + ", ..." * (len(cells) > most)


class CellError(ValueError):
    """A fault in one cell of a row. The reader adds where the row is."""

    def __init__(self, column: str, problem: str) -> None:
        super().__init__(f"column {quote(column)}: {problem}")
