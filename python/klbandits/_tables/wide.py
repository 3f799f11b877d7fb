"""A table with a column for each arm, turned into a log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from klbandits._util.spelling import COL, option

from .blocks import Block, Cell, Column
from .errors import listed
from .labels import label_of
from .notation import UNCALCULATED, is_blank, read_number
from .sources.sheets import Sheet
from .total_words import Mark, names_only_a_total

_FEWEST_ROW_NUMBERS = 4  # 1, 2, 3 may well be ratings.


def arm_columns(sheet: Sheet, free: Sequence[int]) -> list[int]:
    """All but the columns of text, dates or totals, and a first column that numbers the rows."""
    named = [at for at in free if str(sheet.header[at]).strip() and at not in sheet.index_columns]
    labels = {at: label_of(sheet.header[at]) for at in named}
    others = []
    if named and (top := sheet.top(named)):
        top = top if top.marks is None else top.take(top.marks < Mark.HEADING)
        for at, column in zip(named, top.columns, strict=True):
            cells = [cell for cell in column.compacted().listed() if not is_blank(cell)]
            is_text = bool(cells) and all(map(_is_text, cells))
            numbers_rows = at == named[0] and len(cells) == len(column.codes) and _count_up(cells)
            others += [at] * (is_text or numbers_rows or names_only_a_total(labels[at]))
    if not (arms := [at for at in named if at not in others]):
        among = f" among {listed(list(labels.values()))}" * bool(labels)
        raise ValueError(f"{sheet.header_place} has no column of rewards{among}")
    if len({labels[at] for at in arms}) < len(arms):
        sheet.find_columns([labels[at] for at in arms])  # It names the repeated column.
    if others:
        sheet.notes.append(
            f"took no arm from {listed([labels[at] for at in others], 5)}, with text, totals or "
            f"row numbers; name the arms with {option('columns', [COL])}"
        )
    return arms


def _is_text(cell: Cell) -> bool:
    return cell != UNCALCULATED and read_number(cell) is None


def _count_up(cells: Sequence[Cell]) -> bool:
    return len(cells) >= _FEWEST_ROW_NUMBERS and all(
        before is not None and after is not None and after.point == before.point + 1
        for before, after in pairwise(map(read_number, cells))
    )


def melt(
    sheet: Sheet, blocks: Iterator[Block], labels: list[Cell], *, blanks_end: bool
) -> Iterator[Block]:
    """From the arms' columns and then others, to the arm, the reward and those others.

    With `blanks_end`, blank cells at the end of a column are dropped, and only a gap is passed on.
    """
    first_blanks: dict[int, Block] = {}  # By arm, until a reward follows.
    for block in blocks:
        columns, others = block.columns[: len(labels)], block.columns[len(labels) :]
        is_kept = np.array([column.rows_that(lambda cell: cell != "") for column in columns])
        is_kept[:] = is_kept.any(axis=0)
        log = block._replace(columns=others)
        for arm, column in enumerate(columns if blanks_end else ()):
            is_data = is_kept[arm] & (True if block.marks is None else block.marks < Mark.HEADING)
            are_blank = column.rows_that(is_blank)
            if len(filled := np.flatnonzero(is_data & ~are_blank)) and arm in first_blanks:
                yield first_blanks.pop(arm)
            ends = np.flatnonzero(is_data & are_blank)
            ends = ends[ends > filled.max(initial=-1)]
            is_kept[arm, ends] = False
            if len(ends) and arm not in first_blanks:
                arms = Column.constant(labels[arm], len(column.codes))
                first_blanks[arm] = log._replace(columns=[arms, column, *others]).take(ends[:1])
        rows, arms_of_rows = np.nonzero(is_kept.T)
        log, rewards = log.take(rows), _end_to_end(columns)
        rewards = rewards.take(arms_of_rows * len(block.positions) + rows)
        yield log._replace(columns=[Column(labels, arms_of_rows), rewards, *log.columns])
    if short := [labels[arm] for arm in first_blanks]:
        sheet.notes.append(
            f"skipped the blank cells at the end of {listed(short, 5)}; "
            f"{option('blank', 'zero')} reads them as 0"
        )


def _end_to_end(columns: Sequence[Column]) -> Column:
    starts = np.cumsum([0, *(len(column.cells) for column in columns)])
    codes = np.concatenate([each.codes + at for each, at in zip(columns, starts, strict=False)])
    if all(isinstance(each.cells, np.ndarray) and each.cells.dtype.kind != "M" for each in columns):
        return Column(np.concatenate([np.asarray(each.cells, float) for each in columns]), codes)
    return Column([cell for column in columns for cell in column.listed()], codes)
