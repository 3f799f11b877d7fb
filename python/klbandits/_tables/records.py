"""The rows with one label, which the whole table may show to be an arm or a total."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from klbandits._util.hints import Bools, Floats, Integers

from .blocks import Block, Column, first_rows
from .errors import quote
from .labels import label_of
from .notation import is_blank
from .remarks import Place, Remark, Remarks
from .sources.sheets import Sheet
from .sums.groups import Groups
from .sums.rewards import Rewards
from .total_words import Mark, may_be_total

MAX_ARMS = 250_000
MAX_COUNT = 2**53  # Whole numbers are exact in a float up to here.


@dataclass(slots=True, eq=False)
class Record:
    """Rows that another cell hints at or heads as totals have a record apart from the others.

    Only the whole table shows whether a suspect is an arm, so its first error is held back.
    """

    label: str
    place: Place
    is_hinted: bool
    is_headed: bool
    is_suspect: bool
    fault: str | None = None
    remarks: Remarks = field(default_factory=Remarks)
    # These are set after the last row, from the rewards before any cap.
    rows: float = 0
    has_data: bool = False
    count: float = 0.0
    total: float = 0.0
    largest: float = -math.inf


class Rows:
    """A block while it is read. A row that is skipped, or at fault, is no longer live."""

    def __init__(
        self, sheet: Sheet, block: Block, labels: Integers, numbers: Integers, records: list[Record]
    ) -> None:
        self.sheet, self.block, self.labels, self.record_numbers = sheet, block, labels, numbers
        self.repeats: Floats = np.ones(len(labels)) if block.repeats is None else block.repeats
        self.is_live = np.ones(len(labels), dtype=bool)
        self._records = records

    def place(self, row: int) -> str:
        return self.sheet.place(self.block.positions[row])

    def reject(self, is_bad: Bools, column: str, problem: Callable[[int], str]) -> None:
        """`problem` is asked about a row. In a wide table no `column` is known but the label."""
        for record, row, _ in self._by_record(is_bad):
            record.fault = record.fault or (
                f"{self.place(row)}, column {quote(column or record.label)}: {problem(row)}"
            )
            if not record.is_suspect:
                raise ValueError(record.fault)
        self.is_live &= ~is_bad

    def reject_cells(self, is_bad: Bools, name: str, column: Column, problem: str) -> None:
        """The message starts with the cell."""

        def with_cell(row: int) -> str:
            cell = column.cell(row)
            return f"{quote(cell) if str(cell).strip() else 'the empty cell'} {problem}"

        self.reject(is_bad, name, with_cell)

    def remark(self, is_meant: Bools, remark: Remark) -> None:
        for record, row, rows in self._by_record(is_meant):
            record.remarks.add(remark, rows, Place.of(self.sheet, self.block.positions[row]))

    def skip(self, is_meant: Bools, remark: Remark) -> None:
        self.remark(is_meant, remark)
        self.is_live &= ~is_meant

    def first_of_an_arm(self, is_meant: Bools) -> int | None:
        """The first such row that is surely no total."""
        firsts = (row for record, row, _ in self._by_record(is_meant) if not record.is_suspect)
        return next(firsts, None)

    def _by_record(self, is_meant: Bools) -> Iterator[tuple[Record, int, float]]:
        """Each record with such live rows, in order: with the first of them, and how many."""
        if len(rows := np.flatnonzero(is_meant & self.is_live)):
            numbers, codes = Column.of_array(self.record_numbers[rows]).compacted()
            firsts = rows[first_rows(codes, len(numbers))].tolist()
            records = (self._records[int(number)] for number in numbers)
            yield from zip(records, firsts, np.bincount(codes, self.repeats[rows]), strict=True)


class Records:
    def __init__(self) -> None:
        self.remarks = Remarks()  # On rows that belong to no record.
        self._records: list[Record] = []
        self._label_numbers: dict[str, int] = {}
        self._sums = Groups(rows=0.0, has_data=False, count=0.0, total=0.0, largest=-math.inf)

    def rows_of(self, sheet: Sheet, block: Block, width: int) -> Rows:
        """The labels are in the first column, and the rewards in the next `width`."""
        block = self._without_strays(sheet, block, width)
        arms, known = block.columns[0].compacted(), self._label_numbers
        texts = list(map(label_of, arms.listed()))
        labels = np.array([known.setdefault(text, len(known)) for text in texts], np.int64)
        labels = labels[arms.codes]
        sides = np.zeros(len(labels), dtype=np.int64)  # 1 for a hint or a mention, 2 for a heading.
        if block.marks is not None:
            is_plain = ~np.fromiter(map(may_be_total, texts), bool, len(texts))[arms.codes]
            sides = np.where(block.marks == Mark.HEADING, 2, (block.marks > 0) & is_plain)
        numbers, old = self._sums.of(3 * labels + sides), len(self._records)
        for row in first_rows(numbers, len(self._sums))[old:].tolist():
            label, place = texts[arms.codes[row]], Place.of(sheet, block.positions[row])
            if labels[row] >= MAX_ARMS:
                raise ValueError(f"{place.text}, a table holds at most {MAX_ARMS:,} arms")
            is_hinted, is_headed = sides[row] == 1, sides[row] == 2
            is_suspect = bool(is_headed or may_be_total(label))
            self._records.append(Record(label, place, bool(is_hinted), bool(is_headed), is_suspect))
        rows = Rows(sheet, block, labels, numbers, self._records)
        np.add.at(self._sums["rows"], numbers, rows.repeats)
        return rows

    def add(self, rows: Rows, rewards: Rewards, column: str) -> None:
        """Sum up the live rows. `column` is that of the counts."""
        sums, live = self._sums, rewards.take(rows.is_live)
        sums["has_data"][live.records] = True
        np.add.at(sums["count"], live.records, live.moment(0))
        np.add.at(sums["total"], live.records, live.moment(1))
        np.maximum.at(sums["largest"], live.records, live.largest())
        is_past = sums["count"][rewards.records] > MAX_COUNT
        rows.reject(is_past, column, lambda _: "the counts of this arm are more than 2^53")

    def finished(self) -> list[Record]:
        for name in ("rows", "has_data", "count", "total", "largest"):
            for record, figure in zip(self._records, self._sums[name].tolist(), strict=True):
                setattr(record, name, figure)
        return self._records

    def _without_strays(self, sheet: Sheet, block: Block, width: int) -> Block:
        """Leaves out the rows that are totals whatever follows, and the empty ones."""
        if (marks := block.marks) is not None:
            is_total = (marks == Mark.CERTAIN) | (
                (marks >= Mark.MENTION) & block.columns[0].rows_that(is_blank)
            )
            block = self.remarks.skip(Remark.TOTAL, sheet, block, is_total)
        is_empty = np.ones(len(block.positions), dtype=bool)
        for column in block.columns[: 1 + width]:
            is_empty &= column.rows_that(lambda cell: not str(cell).strip())
            if not is_empty.any():
                return block
        return block.take(~is_empty)
