"""How a message names a cell."""

from __future__ import annotations

from collections.abc import Sequence

NAMES_SHOWN = 30
_CHARACTERS_SHOWN = 60


def quote(cell: object) -> str:
    """A cell as it appears in a message: short, and without control characters."""
    if isinstance(cell, str) and len(cell) > _CHARACTERS_SHOWN:
        cell = cell[:_CHARACTERS_SHOWN] + "..."
    return repr(cell)


def listed(cells: Sequence[object], most: int = NAMES_SHOWN) -> str:
    return ", ".join(map(quote, cells[:most])) + ", ..." * (len(cells) > most)
