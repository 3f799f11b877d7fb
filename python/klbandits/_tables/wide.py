"""A table with a column for each arm, turned into a log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, repeat
from typing import Any

from klbandits._util.spelling import COL, option

from .errors import CellError, listed
from .labels import label_of
from .notation import is_blank, read_number
from .options import TableOptions
from .sheets import BATCH_ROWS, Sheet, SheetRows
from .total_words import Mark, names_only_a_total

Row = tuple[Any, ...]

_ROWS_SAMPLED = 4 * BATCH_ROWS
_FEWEST_ROW_NUMBERS = 4  # 1, 2, 3 may well be ratings.


def melt(sheet: Sheet, options: TableOptions) -> Iterator[SheetRows]:
    """Batches with the columns arm, reward and, if it is wanted, time."""
    named = sheet.find_columns(options.wanted())
    time = [named.pop()] if options.time is not None else []
    columns = named or [
        at for at, name in enumerate(sheet.header) if str(name).strip() and at not in time
    ]
    labels = [label_of(sheet.header[at]) for at in columns]
    if not columns:
        raise ValueError(f"{sheet.header_place} has no column of rewards")
    batches = sheet.batches(columns + time)
    top = list(islice(batches, _ROWS_SAMPLED // BATCH_ROWS))
    sample = [row for batch in top for row, mark, _ in _marked(batch) if mark < Mark.HEADING]
    arms = list(range(len(columns)))
    if sample and not named:
        arms = _arm_columns(sheet, labels, sample[:_ROWS_SAMPLED])
    if len({labels[arm] for arm in arms}) < len(arms):
        sheet.find_columns([labels[arm] for arm in arms])  # It names the repeated column.
    blanks: dict[int, tuple[Row, int]] = {}  # A column's first blank, until a reward follows it.
    for batch in chain(top, batches):
        log = []
        for row, mark, position in _marked(batch):
            if not any(str(row[arm]).strip() for arm in arms):
                continue
            for arm in arms:
                cells = labels[arm], row[arm], *row[len(columns) :]
                if options.blank is None and mark < Mark.HEADING:
                    if is_blank(row[arm]):
                        blanks.setdefault(arm, (cells, position))
                        continue
                    if arm in blanks:  # It was a gap, which the reader asks about.
                        gap, place = blanks.pop(arm)
                        log.append((gap, 0, place))
                log.append((cells, mark, position))
        if log:
            yield SheetRows(*zip(*log, strict=True))
    if blanks:
        sheet.notes.append(
            f"skipped the blank cells at the end of {listed([labels[arm] for arm in blanks], 5)}; "
            f"{option('blank', 'zero')} reads them as 0"
        )


def _marked(batch: SheetRows) -> Iterator[tuple[Row, int, int]]:
    return zip(batch.rows, batch.marks or repeat(0), batch.positions, strict=False)


def _arm_columns(sheet: Sheet, labels: list[str], sample: list[Row]) -> list[int]:
    """All but the columns of text, dates or totals, and a first column that numbers the rows."""
    arms, others = [], []
    for at, label in enumerate(labels):
        numbers = [_number(row[at]) for row in sample if not is_blank(row[at])]
        is_text = bool(numbers) and all(number is None for number in numbers)
        if is_text or names_only_a_total(label) or (at == 0 and _count_rows(numbers)):
            others.append(label)
        else:
            arms.append(at)
    if not arms:
        raise ValueError(f"{sheet.header_place} has no column of rewards among {listed(labels)}")
    if others:
        sheet.notes.append(
            f"took no arm from {listed(others, 5)}, with text, totals or row numbers; name the "
            f"arms with {option('columns', [COL])}"
        )
    return arms


def _number(cell: Any) -> float | None:
    try:
        parsed = read_number(cell, "")
    except CellError:
        return None
    return parsed.comma if parsed.point is None else parsed.point


def _count_rows(numbers: Sequence[float | None]) -> bool:
    return len(numbers) >= _FEWEST_ROW_NUMBERS and all(
        before is not None and after == before + 1 for before, after in pairwise(numbers)
    )
