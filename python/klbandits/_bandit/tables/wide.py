"""A table with a column for each arm, turned into a log."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from .errors import CellError, listed
from .labels import label_of
from .notation import is_blank, read_number
from .options import TableOptions
from .sheets import Batch, Sheet
from .total_words import Mark, names_only_a_total

_FEWEST_ROW_NUMBERS = 4  # 1, 2, 3 may well be ratings.


def melt(sheet: Sheet, options: TableOptions) -> Iterator[Batch]:
    """Batches with the columns arm, reward and, if it is wanted, time."""
    named = sheet.find_columns(options.columns())
    time = [named.pop()] if options.time is not None else []
    columns = named or [
        at for at, name in enumerate(sheet.header) if str(name).strip() and at not in time
    ]
    labels = [label_of(sheet.header[at]) for at in columns]
    batches = sheet.batches(columns + time)
    if (first := next(batches, None)) is None:
        return
    arms = list(range(len(columns))) if named else _arm_columns(sheet, labels, first)
    if len({labels[arm] for arm in arms}) < len(arms):
        sheet.find_columns([labels[arm] for arm in arms])  # It names the repeated column.
    ended: dict[int, int] = {}  # For a column, the position of its first blank.
    for batch in chain([first], batches):
        rows = zip(*(batch.columns[arm] for arm in arms), strict=True)
        filled = [row for row, cells in enumerate(rows) if any(str(c).strip() for c in cells)]
        for arm in arms:
            kept = filled if options.blank else _rows_with_reward(batch, arm, filled, ended)
            parts = [
                batch.columns[arm],
                *batch.columns[len(columns) :],
                batch.marks,
                batch.positions,
            ]
            *cells, marks, positions = ([part[row] for row in kept] for part in parts)
            plain = (at for mark, at in zip(marks, positions, strict=True) if mark < Mark.HEADING)
            if max(plain, default=-1) > ended.get(arm, math.inf):
                # More rewards follow the blank, so it is a gap, which the reader asks about.
                yield Batch([[labels[arm]], [""], *[[""]] * len(time)], [0], [ended.pop(arm)])
            yield Batch([[labels[arm]] * len(kept), *cells], marks, positions)
    if shorter := [labels[arm] for arm in arms if arm in ended]:
        sheet.notes.append(
            f"skipped the blank cells at the end of {listed(shorter, 5)}; --blank zero reads "
            "them as 0"
        )


def _rows_with_reward(batch: Batch, arm: int, rows: list[int], ended: dict[int, int]) -> list[int]:
    """Of `rows`, those in which the arm's cell is not blank. The first blank goes in `ended`."""
    kept = []
    for row in rows:
        if not is_blank(batch.columns[arm][row]):
            kept.append(row)
        elif batch.marks[row] < Mark.HEADING:
            ended.setdefault(arm, batch.positions[row])
    return kept


def _arm_columns(sheet: Sheet, labels: list[str], batch: Batch) -> list[int]:
    """All but the columns of text, dates or totals, and a first column that numbers the rows."""
    arms, others = [], []
    for at, label in enumerate(labels):
        marked = zip(batch.columns[at], batch.marks, strict=True)
        cells = [cell for cell, mark in marked if mark < Mark.HEADING and not is_blank(cell)]
        numbers = list(map(_number, cells))
        is_text = bool(cells) and all(number is None for number in numbers)
        if is_text or names_only_a_total(label) or (at == 0 and _count_rows(numbers)):
            others.append(label)
        else:
            arms.append(at)
    if not arms:
        raise ValueError(f"{sheet.header_place} has no column of rewards among {listed(labels)}")
    if others:
        sheet.notes.append(
            f"took no arm from {listed(others, 5)}, with text, totals or row numbers; --columns names "
            "the arms"
        )
    return arms


def _number(cell: Any) -> float | None:
    try:
        reading = read_number(cell, "")
    except CellError:
        return None
    return reading.comma if reading.point is None else reading.point


def _count_rows(numbers: Sequence[float | None]) -> bool:
    return len(numbers) >= _FEWEST_ROW_NUMBERS and all(
        before is not None and after == before + 1 for before, after in pairwise(numbers)
    )
