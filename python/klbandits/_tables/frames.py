"""A pandas DataFrame in place of a file, or of rows of rewards. pandas is never imported."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .errors import listed
from .sheets import Sheet, SheetRows, plain_cell, rows_of
from .total_words import marks_of

_BATCH_ROWS = 65_536


def is_frame(source: object) -> bool:
    return hasattr(source, "iloc") and hasattr(source, "columns")


class FrameSheet(Sheet):
    """With `reads_index`, a named index counts as a column."""

    header_place = "the DataFrame"

    def __init__(self, frame: Any, *, reads_index: bool) -> None:
        super().__init__()
        self._index = frame.index
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels and reads_index else frame
        self.header = list(self._frame.columns)

    def place(self, position: int) -> str:
        return f"the DataFrame, row {self._index[position]}"

    def batches(self, columns: Sequence[int]) -> Iterator[SheetRows]:
        holds_text = [kind.kind in "OU" for kind in self._frame.dtypes]
        for start in range(0, len(self._frame), _BATCH_ROWS):
            block = self._frame.iloc[start : start + _BATCH_ROWS]
            cells = [
                _cells(block.iloc[:, at]) if is_text or at in columns else []
                for at, is_text in enumerate(holds_text)
            ]
            # `frame.loc["Total"] = frame.sum()` leaves the word in the index alone.
            index = block.index.tolist() if block.index.dtype.kind in "OU" else []
            marks = marks_of([*cells, index], len(block))
            yield SheetRows(
                rows_of(cells[at] for at in columns), marks, range(start, start + len(block))
            )


def _cells(column: Any) -> list[str | float]:
    cells: list[str | float] = column.tolist()
    for position in np.flatnonzero(column.isna()).tolist():
        cells[position] = ""
    return cells if set(map(type, cells)) <= {str, int, float} else list(map(plain_cell, cells))


def reward_rows(rewards: Any, arms: Sequence[Any] | None) -> Any:
    """A DataFrame as a row of rewards for each arm. Anything else is returned as it is.

    Columns are matched to the arms by name, or else by position, and may end in missing values.
    A frame whose columns do not fit, and whose index is the arms, has a row for each arm already.
    """
    if not is_frame(rewards):
        return rewards
    names = list(rewards.columns)
    if arms is not None:
        known = [arm for arm in arms if arm in names]
        is_text = any(isinstance(arm, str) for arm in known)
        if len(known) == len(arms) and (is_text or len(names) == len(arms)):
            rewards = rewards.iloc[:, [names.index(arm) for arm in arms]]
        elif len(rewards) == len(arms) != len(names) and set(rewards.index) == set(arms):
            rewards = rewards.loc[list(arms)].T
        elif is_text or len(names) != len(arms):
            raise ValueError(
                f"rewards must have a column for each of the policy's arms, {listed(list(arms))}, "
                f"got the columns {listed(names)}"
            )
    rows = []
    for _, column in rewards.items():
        filled = np.flatnonzero(column.notna().to_numpy())
        length = filled[-1] + 1 if len(filled) else 0
        if len(filled) < length:
            raise ValueError(
                f"rewards of {column.name!r} must have no missing value before their end: fill "
                "or drop those first"
            )
        rows.append(np.array(column.iloc[:length].tolist()))
    return rows
