"""Rows summed into a record for each label."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import Any

from klbandits._util.spelling import LOW_HIGH, X, option

from .dates import TimeColumn
from .errors import CellError, quote
from .label_sums import LabelSums, Remark, Remarks
from .labels import fold, label_of
from .notation import BLANK, PERCENT, ZERO, Notation, ParsedNumber, is_blank, read_number
from .options import MARKS, TableOptions
from .shapes import MAX_COUNT, Rewards
from .sheets import Sheet, SheetRows
from .timeline import Timeline
from .total_words import Mark, is_nameless, may_be_total

MAX_ARMS = 250_000
MAX_VALUES = 2_000_000  # Distinct (arm, reward) pairs.
BLOCK_ROWS = 100_000

Cells = tuple[Any, ...]  # The arm, the shape's numbers, the time if it is wanted, and the mark.
Block = list[tuple[Cells, int, int]]  # Distinct rows, each with its repeats and first position.


def _blocks(batches: Iterable[SheetRows], width: int) -> Iterator[Block]:
    """Equal rows are counted at C speed and read once, so a click log parses little."""
    repeats: Counter[Cells] = Counter()
    firsts: dict[Cells, int] = {}
    rows = 0
    for batch in batches:
        keys = batch.rows
        if any(batch.marks):
            keys = [(*row, mark) for row, mark in zip(keys, batch.marks, strict=True)]
        if batch.repeats is None:
            repeats.update(keys)
        else:
            for key, count in zip(keys, batch.repeats, strict=True):
                repeats[key] += count
        if len(repeats) > len(firsts):
            for key, position in zip(keys, batch.positions, strict=True):
                firsts.setdefault(key, position)
        rows += len(keys)
        if rows >= BLOCK_ROWS:
            yield _block(repeats, firsts, width)
            repeats, firsts, rows = Counter(), {}, 0
    yield _block(repeats, firsts, width)


def _block(repeats: Counter[Cells], firsts: dict[Cells, int], width: int) -> Block:
    """The arm becomes text, and a row with no mark gets `Mark.NONE`."""
    return [
        ((str(key[0]), *key[1:], Mark.NONE)[: width + 1], count, firsts[key])
        for key, count in repeats.items()
    ]


class TableSums:
    """The records of one table, which may come in several sheets."""

    def __init__(self, options: TableOptions) -> None:
        self.shape = options.shape()
        self.records: dict[tuple[str, bool], LabelSums] = {}
        self.remarks = Remarks()  # On rows that belong to no record.
        self.unit = ""  # Of the one column that holds no counts.
        self.times = None
        if options.time is not None:
            self.times = TimeColumn(options.time, options.half_life, options.dates)
        self._options = options
        self._low, self._high = options.limits() or (-math.inf, math.inf)
        self._cap = math.inf if options.cap is None else float(options.cap)
        self._header = [fold(name) for name in options.wanted()]
        self._distinct_values = 0
        self._is_plain_log = not any(self.shape.is_count) and self.times is None

    def add(self, sheet: Sheet, batches: Iterable[SheetRows]) -> None:
        self._sheet = sheet
        mark = MARKS.get(self._options.decimal or "")
        self._notation = Notation(sheet.decimal_point_is_usual, mark)
        width = 1 + len(self.shape.columns) + (self.times is not None)
        for block in _blocks(batches, width):
            left = filterfalse(self._add_plain, block) if self._is_plain_log else block
            # All cells are read before any is settled: a later row may show the decimal mark.
            rows = [row for each in left if (row := self._read(*each)) is not None]
            for record, parsed, cells, repeats, position in rows:
                try:
                    self._record(record, parsed, cells, repeats, position)
                except CellError as error:
                    self._fail(record, position, error)
                if self._distinct_values > MAX_VALUES:
                    raise ValueError(
                        f"a table holds at most {MAX_VALUES:,} distinct rewards over all arms; "
                        "round them to fewer digits"
                    )

    def _add_plain(self, row: tuple[Cells, int, int]) -> bool:
        """Record the usual row of a log at once. Any other is left to `_read` and `_record`."""
        (label, cell, mark), repeats, _ = row
        record, value = self.records.get((label, False)), self._notation.plain(cell)
        if mark or record is None or value is None or self._distinct_values >= MAX_VALUES:
            return False
        if not self._low <= value <= self._high:  # A cap is never below the upper bound.
            return False
        self._distinct_values += value not in record.law
        record.law[value] = record.law.get(value, 0.0) + repeats
        record.rows += repeats
        record.count += repeats
        record.total += repeats * value
        record.largest = max(record.largest, value)
        record.has_data = True
        return True

    def _fail(self, record: LabelSums, position: int, error: CellError) -> None:
        record.fault = record.fault or f"{self._sheet.place(position)}, {error}"
        if not record.is_suspect:
            raise ValueError(record.fault) from None

    def _names(self, record: LabelSums) -> tuple[str, ...]:
        return (record.label,) if self._options.wide else self.shape.columns

    def _read(
        self, cells: Cells, repeats: int, position: int
    ) -> tuple[LabelSums, list[ParsedNumber], Cells, int, int] | None:
        """A row with its record and its numbers, or None if it holds no data."""
        if (record := self._record_of(cells, repeats, position)) is None:
            return None
        record.rows += repeats
        try:
            names = self._names(record)
            parsed = list(map(read_number, cells[1:], names))
            if BLANK in parsed:
                if remark := self._reason_to_skip(parsed, cells, names):
                    record.remarks.add(remark, repeats, self._sheet.place(position))
                    return None
                parsed = [ZERO if number == BLANK else number for number in parsed]
            self._learn(parsed, cells, names)
        except CellError as error:
            self._fail(record, position, error)
            return None
        return record, parsed, cells, repeats, position

    def _record_of(self, cells: Cells, repeats: int, position: int) -> LabelSums | None:
        mark = cells[-1]
        if not mark and (known := self.records.get((cells[0], False))) and not known.is_suspect:
            return known
        label, place = label_of(cells[0]), self._sheet.place(position)
        if mark == Mark.CERTAIN or (mark and (is_nameless(label) or is_blank(label))):
            self.remarks.add(Remark.TOTAL, repeats, place)
            return None
        if not label and not any(
            str(cell).strip() for cell in cells[1 : len(self.shape.columns) + 1]
        ):
            return None
        key = label, mark == Mark.HEADING
        if key not in self.records:
            if list(map(fold, cells[:-1])) == self._header:
                self.remarks.add(Remark.HEADER, repeats, place)
                return None
            if len(self.records) == MAX_ARMS:
                raise ValueError(f"{place}, a table holds at most {MAX_ARMS:,} arms")
            record = self.records[key] = LabelSums(
                label, place, key[1], key[1] or may_be_total(label)
            )
            if self.times is not None:
                half_life = self.times.half_life
                record.timelines.append(Timeline(half_life.length if half_life else None))
        return self.records[key]

    def _reason_to_skip(
        self, parsed: list[ParsedNumber], cells: Cells, names: Sequence[str]
    ) -> Remark | None:
        """Why a row with blank cells is skipped, or None if they are zeros."""
        blanks = [at for at, number in enumerate(parsed) if number == BLANK]
        counts = {at for at, is_count in enumerate(self.shape.is_count) if is_count}
        choice = self._options.blank
        if counts and counts.issubset(blanks) and (len(blanks) == len(parsed) or choice != "zero"):
            return Remark.BLANK_COUNTS
        if choice is not None:
            return Remark.BLANK if choice == "skip" else None
        if self._options.successes is not None:
            return Remark.BLANK_COUNTS if blanks == [0] else Remark.BLANK_SUCCESSES
        text = cells[1 + blanks[0]].strip()
        raise CellError(
            names[blanks[0]],
            f"{f'{quote(text)} is not a number' if text else 'the cell is empty'}. If that means "
            f"0, as for a visitor who bought nothing, add {option('blank', 'zero')}; if it means "
            f"not measured, {option('blank', 'skip')}",
        )

    def _learn(self, parsed: list[ParsedNumber], cells: Cells, names: Sequence[str]) -> None:
        notation, is_ambiguous, is_customary = self._notation, False, False
        for at, number in enumerate(parsed):
            if number.unit:
                self._check_unit(number.unit, cells[1 + at], at, names[at])
            if number.point == number.comma:
                continue
            notation.learn(number, cells[1 + at], names[at])
            if not notation.shown and None not in (number.point, number.comma):
                is_ambiguous = True
                # 2.000 trials are two or two thousand, whatever the custom.
                if not self.shape.is_count[at]:
                    is_customary |= notation.follow_custom(number, cells[1 + at])
        if is_ambiguous and not is_customary and not notation.shown:
            both = [each.point for each in parsed], [each.comma for each in parsed]
            notation.infer([self._is_valid(numbers) for numbers in both])

    def _check_unit(self, unit: str, cell: str, at: int, name: str) -> None:
        if self.shape.is_count[at]:
            kind = "a percentage" if unit == PERCENT else "money"
            raise CellError(name, f"{quote(cell)} is {kind}, not a count")
        self.unit = first = self.unit or unit
        if first != unit:
            problem = "two units" if PERCENT in (first, unit) else "two currencies"
            raise CellError(
                name,
                f"{quote(cell)} is not in {first}, as earlier cells are: {problem} do not add up",
            )

    def _is_valid(self, numbers: Sequence[Any]) -> bool:
        try:
            rewards = self.shape.rewards(numbers)
        except CellError:
            return False
        if any(count < 0 for _, _, count in rewards):
            return False
        # Counts are not judged by the bounds: a reward outside them is so with either mark.
        return all(self.shape.is_count) or all(
            self._low <= min(value, self._cap) <= self._high for _, value, _ in rewards
        )

    def _record(
        self,
        record: LabelSums,
        parsed: list[ParsedNumber],
        cells: Cells,
        repeats: int,
        position: int,
    ) -> None:
        names = self._names(record)
        rewards = self.shape.rewards(list(map(self._notation.settle, parsed, cells[1:], names)))
        record.has_data = True
        is_plain = True
        for _, value, count in rewards:
            record.count += count * repeats
            record.total += count * repeats * value
            if count > 0 and value > record.largest:
                record.largest = value
            if count < 0 or value > self._cap:
                is_plain = False
        if not is_plain:
            rewards = self._remarked(record, rewards, repeats, position)
        law = record.law
        for column, value, count in rewards:
            if not count:
                continue
            if not self._low <= value <= self._high:
                raise CellError(column or record.label, self._outside(value))
            known = law.get(value)
            if known is None:
                known = 0.0
                self._distinct_values += 1
            if count * repeats > MAX_COUNT - known:
                raise CellError(column, f"the counts of {quote(record.label)} are more than 2^53")
            law[value] = known + count * repeats
        if self.times is not None:
            times = self.times.read(cells[-2], self._sheet.place(position))
            record.add_in_time(times, rewards, repeats)

    def _remarked(
        self, record: LabelSums, rewards: Rewards, repeats: int, position: int
    ) -> Rewards:
        """The rewards under the cap, after a remark on what is unusual about them."""
        place = self._sheet.place(position)
        if any(count < -1e-9 for _, _, count in rewards):
            record.remarks.add(Remark.OVERFULL, repeats, place)
        if any(count and value > self._cap for _, value, count in rewards):
            record.remarks.add(Remark.CAPPED, repeats, place)
        return [(column, min(value, self._cap), count) for column, value, count in rewards]

    def _outside(self, value: float) -> str:
        advice = ""
        if self._options.bounds is None:
            advice = f"; with a cap they start at 0 unless you give {option('bounds', LOW_HIGH)}"
        elif value > self._high:
            advice = f"; widen them, or clip large rewards with {option('cap', X)}"
        return (
            f"the reward {value:.15g} is outside the bounds {self._low:.15g} to "
            f"{self._high:.15g}{advice}"
        )
