"""What every source becomes: blocks of columns, in which equal cells have one code."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._util.hints import Bools, Floats, Integers

BLOCK_ROWS = 2**17
_BLOCK_CELLS = 2**21
_SMALL = 16

Cell = str | float | Decimal  # An empty one is "".
Marks = NDArray[np.int8]  # For each row, a `total_words.Mark`.


def block_rows(columns: int) -> int:
    return min(BLOCK_ROWS, _BLOCK_CELLS // max(columns, 1) + 1)


def plain_cell(value: object) -> Cell:
    """A date becomes ISO text."""
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        return value if value == value else ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return "" if value is None else str(value)


def first_rows(codes: Integers, count: int) -> Integers:
    """The first row with each code."""
    firsts = np.full(count, len(codes))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    return firsts


class Column(NamedTuple):
    """Row i holds `cells[codes[i]]`, so a rule reads a cell that many rows hold only once.

    Cells that are all numbers, or all times, may be an array, in which NaN and NaT are empty.
    """

    cells: list[Cell] | NDArray[Any]
    codes: Integers

    @classmethod
    def constant(cls, cell: Cell, rows: int) -> Column:
        return cls([cell], np.zeros(rows, dtype=np.int32))

    @classmethod
    def of_values(cls, values: Sequence[Any]) -> Column:
        """Of a list of anything."""
        coder = _core.CellCodes()
        try:
            coder.add(values)
        except TypeError:  # Lists and dicts have no hash.
            return cls.of_values(list(map(plain_cell, values)))
        cells, codes = coder.column()
        are_plain = set(map(type, cells)) <= {str, int}
        return cls(cells if are_plain else list(map(plain_cell, cells)), codes)

    @classmethod
    def of_array(cls, values: NDArray[Any]) -> Column:
        """Of numbers, truth values or times."""
        are_counts = values.dtype.kind == "i" and values.min(initial=0) == 0
        # Small counts are their own codes.
        if are_counts and (most := int(values.max(initial=0))) < _SMALL:
            return cls(np.arange(most + 1), values.astype(np.int32))
        values = values.astype(np.float64) if values.itemsize > 8 else values
        known, bits = _core.KeyCodes(), f"i{values.itemsize}"
        codes = known.add(np.ascontiguousarray(values.view(bits), dtype=np.int64))
        cells = known.keys().astype(bits).view(values.dtype)
        if cells.dtype.kind == "f" and cells.itemsize < 8:
            cells = cells.astype(str).astype(np.float64)  # The 0.1 that was meant.
        return cls(cells, codes)

    def with_empty(self, is_empty: Bools) -> Column:
        if not is_empty.any():
            return self
        codes = np.where(is_empty, len(self.cells), self.codes)
        if isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "fM":
            return Column(np.append(self.cells, np.array([None], self.cells.dtype)), codes)
        return Column([*self.listed(), ""], codes)

    def listed(self) -> list[Cell]:
        if isinstance(cells := self.cells, list):
            return cells
        if cells.dtype.kind in "biu":
            return list(cells.tolist())
        if cells.dtype.kind == "M":  # Python's times hold no nanoseconds.
            cells = cells if cells.dtype == "M8[D]" else cells.astype("M8[us]")
        return list(map(plain_cell, cells.tolist()))

    def cell(self, row: int) -> Cell:
        code = self.codes[row]
        return Column(self.cells[code : code + 1], self.codes).listed()[0]

    def rows_that(self, test: Callable[[Any], bool]) -> Bools:
        return np.fromiter(map(test, self.listed()), bool, len(self.cells))[self.codes]

    def take(self, rows: Any) -> Column:
        return Column(self.cells, self.codes[rows])

    def compacted(self) -> Column:
        """With only the cells that some row holds, in order of first appearance."""
        known = _core.KeyCodes()
        codes = known.add(self.codes)
        if len(known) == len(self.cells) and np.array_equal(codes, self.codes):
            return self
        if isinstance(self.cells, list):
            return Column(list(map(self.cells.__getitem__, known.keys().tolist())), codes)
        return Column(self.cells[known.keys()], codes)


class Block(NamedTuple):
    """Some rows of a sheet. `marks` come from all its columns, and are None if no row has one."""

    columns: Sequence[Column]
    positions: Integers | range
    marks: Marks | None = None
    repeats: Floats | None = None  # Where equal rows come as one.

    def take(self, rows: NDArray[Any]) -> Block:
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        whole = self.positions
        positions = whole.start + rows if isinstance(whole, range) else whole[rows]
        marks = None if self.marks is None else self.marks[rows]
        repeats = None if self.repeats is None else self.repeats[rows]
        columns = [column.take(rows) for column in self.columns]
        return Block(columns, positions, marks, repeats)

    def distinct(self) -> Block:
        """Equal rows as one, if they must be many. So a click log costs little from here on."""
        codes: list[Any] = [column.codes for column in self.columns]
        sizes = [len(column.cells) for column in self.columns]
        if self.marks is not None:
            codes, sizes = [*codes, self.marks], [*sizes, int(self.marks.max(initial=0)) + 1]
        if 2 * math.prod(sizes) > len(self.positions):
            return self
        firsts, repeats = _core.distinct_rows(codes, sizes)
        return self.take(firsts)._replace(repeats=repeats.astype(np.float64))
