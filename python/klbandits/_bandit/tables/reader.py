"""Rows summed into each arm's empirical law."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits._util.checks import checked_bounds

from .notation import CellError, Notation, Reading, read_number
from .shapes import MAX_COUNT, Shape, choose_shape
from .sheets import Cells, Sheet, open_sheet, quote
from .totals import may_be_total, total_among_counts, total_in_log

MAX_ARMS = 250_000
MAX_VALUES = 2_000_000  # Distinct (arm, reward) pairs.
BLOCK_ROWS = 100_000


class Table(NamedTuple):
    """Per arm, in order of first appearance: its label, and its rewards with their counts.

    Values are sorted and distinct, and weights are whole numbers above 0. Both arrays are empty
    for an arm with no trials.
    """

    labels: tuple[str, ...]
    values: tuple[NDArray[np.float64], ...]
    weights: tuple[NDArray[np.float64], ...]


def _blocks(sheet: Sheet) -> Iterator[dict[Cells, list[int]]]:
    """Each block's distinct rows as cells -> [repeats, first position], so a log parses little."""
    rows = sheet.rows()
    while True:
        block: dict[Cells, list[int]] = {}
        for cells in islice(rows, BLOCK_ROWS):
            if (entry := block.get(cells)) is None:
                block[cells] = [1, sheet.position]
            else:
                entry[0] += 1
        if not block:
            return
        yield block


class _Tally:
    def __init__(self, sheet: Sheet, arm: str, shape: Shape, bounds: tuple[float, float]) -> None:
        self._sheet, self._arm, self._shape, self._bounds = sheet, arm, shape, bounds
        # 2.000 trials are two or two thousand, whatever the delimiter.
        self._notation = Notation(sheet.decimal_point_is_usual and not shape.holds_counts)
        self._laws: dict[str, dict[float, float]] = {}
        self._distinct_values = 0
        self._possible_totals: dict[str, int] = {}  # Each with the position of its first row.

    def add(self, block: dict[Cells, list[int]]) -> None:
        """All cells are read before any is settled: a later row may show the decimal mark."""
        position, rows = 0, []
        try:
            for cells, (repeats, position) in block.items():
                if cells[0].strip() or any(str(cell).strip() for cell in cells[1:]):
                    rows.append((cells, self._read(cells), repeats, position))
            for cells, readings, repeats, position in rows:
                self._record(cells, readings, repeats, position)
        except CellError as error:
            raise ValueError(f"{self._sheet.place(position)}, {error}") from None

    def _read(self, cells: Cells) -> list[Reading]:
        if not cells[0].strip():
            raise CellError(self._arm, "the arm is missing; fill it in or delete the row")
        readings = []
        for cell, column in zip(cells[1:], self._shape.columns, strict=True):
            readings.append(read_number(cell, column))
            self._notation.learn(readings[-1], cell, column)
        self._notation.infer(readings, cells[1:], self._is_valid)
        return readings

    def _is_valid(self, numbers: Sequence[float]) -> bool:
        low, high = self._bounds
        try:
            rewards = self._shape.rewards(numbers)
        except CellError:
            return False
        # Counts are not judged by the bounds: a reward outside them is so with either mark.
        return self._shape.holds_counts or all(low <= value <= high for _, value, _ in rewards)

    def _record(self, cells: Cells, readings: list[Reading], repeats: int, position: int) -> None:
        label, (low, high) = cells[0].strip(), self._bounds
        if (law := self._laws.get(label)) is None:
            if len(self._laws) == MAX_ARMS:
                raise CellError(self._arm, f"a table holds at most {MAX_ARMS:,} arms")
            law = self._laws[label] = {}
            if may_be_total(label):
                self._possible_totals[label] = position
        numbers = list(map(self._notation.settle, readings, cells[1:], self._shape.columns))
        for column, value, count in self._shape.rewards(numbers):
            if not count:
                continue
            if not low <= value <= high:
                raise CellError(
                    column,
                    f"the reward {value:.15g} is outside the bounds {low:.15g} to {high:.15g}",
                )
            self._distinct_values += value not in law
            if self._distinct_values > MAX_VALUES:
                raise CellError(
                    column,
                    f"a table holds at most {MAX_VALUES:,} distinct rewards over all arms; "
                    "round them to fewer digits",
                )
            if count * repeats > MAX_COUNT - law.get(value, 0.0):
                raise CellError(column, f"the counts of {quote(label)} add up to more than 2^53")
            law[value] = law.get(value, 0.0) + count * repeats

    def _refuse_totals(self) -> None:
        find = total_among_counts if self._shape.holds_counts else total_in_log
        if self._possible_totals and (label := find(self._laws)) is not None:
            raise ValueError(
                f"{self._sheet.place(self._possible_totals[label])}: {quote(label)} looks like a "
                "row of totals, not an arm; delete every such row, or rename the arm"
            )

    def table(self) -> Table:
        if not self._laws:
            raise ValueError("the table has no arms: there are no rows below its header")
        self._refuse_totals()
        values, weights = [], []
        for law in self._laws.values():
            ordered = sorted(law)
            values.append(np.array(ordered, dtype=np.float64))
            weights.append(np.array([law[value] for value in ordered], dtype=np.float64))
        return Table(tuple(self._laws), tuple(values), tuple(weights))


def read_table(
    source: Any,
    *,
    arm: str,
    reward: str | None = None,
    trials: str | None = None,
    successes: str | None = None,
    counts: Mapping[str, float] | None = None,
    bounds: tuple[float, float] | None = None,
    encoding: str = "utf-8",
) -> Table:
    """Read each arm's rewards from a CSV path, a file open as text or a pandas DataFrame.

    The column `arm` holds the labels. The rewards are in one of three shapes: the column `reward`
    with a row per reward; the columns `trials` and `successes`; or `counts`, which maps each column
    of counts to its reward. Rows of the same arm add up, in memory that grows only with the
    distinct rewards.

    Raises ValueError, with the line and column, for a bad or ambiguous cell and for a reward
    outside `bounds`; OSError if the file cannot be opened.
    """
    shape = choose_shape(reward, trials, successes, counts)
    limits = (-math.inf, math.inf) if bounds is None else checked_bounds(bounds)
    with open_sheet(source, (arm, *shape.columns), encoding) as sheet:
        tally = _Tally(sheet, arm, shape, limits)
        for block in _blocks(sheet):
            tally.add(block)
        table = tally.table()
    for column, value in (counts or {}).items():  # A reward is possible even if not yet counted.
        if not limits[0] <= value <= limits[1]:
            raise ValueError(
                f"the column {quote(column)} counts the reward {float(value):.15g}, outside the "
                f"bounds {limits[0]:.15g} to {limits[1]:.15g}"
            )
    return table
