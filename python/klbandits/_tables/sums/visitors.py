"""A visitor's rows as one reward, in the arm and at the time of its earliest row."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from klbandits._tables.blocks import BLOCK_ROWS, Column, first_rows
from klbandits._tables.errors import quote
from klbandits._util.hints import Bools, Floats, Integers
from klbandits._util.spelling import option

from .groups import Groups
from .rewards import Rewards

MOST_VISITORS = 20_000_000
_NO_IDS = (
    "",
    "-",
    "--",
    "n/a",
    "na",
    "nan",
    "NaN",
    "null",
    "none",
    "undefined",
    "(not set)",
    r"\N",
)


# Assigned at random, even at 95 to 5, the arm changes every ten rows.
_ROWS_IN_A_RUN, _FEWEST_TIES = 50, 10


class Visitors:
    """An id is kept as a hash of 64 bits. A row with none is a visitor of its own."""

    def __init__(self, column: str, per_unit: str) -> None:
        self.column, self._per_unit, self.anonymous_rows = column, per_unit, 0
        self._groups = Groups(
            time=math.inf,
            record=np.int32(0),
            least_label=np.int32(2**31 - 1),
            greatest_label=np.int32(-1),
            is_tied=False,
            count=0.0,
            paid=-math.inf if per_unit == "max" else 0.0,
        )
        self._rows = self._changes_of_arm = 0
        self._range = math.inf, -math.inf  # Of single rewards.

    def add(self, ids: Column, labels: Integers, rewards: Rewards) -> None:
        figures = self._groups
        visitors = figures.of(self._keys(ids))
        if len(figures) > MOST_VISITORS:
            raise ValueError(
                f"a table holds at most {MOST_VISITORS:,} visitors, and {quote(self.column)} has "
                f"more; sum them up in your warehouse or, if each has one row, give "
                f"{option('unit', 'none')}"
            )
        self._note_earliest(visitors, rewards)
        self._rows += len(labels)
        self._changes_of_arm += int(np.count_nonzero(np.diff(labels)))
        np.minimum.at(figures["least_label"], visitors, labels.astype(np.int32))
        np.maximum.at(figures["greatest_label"], visitors, labels.astype(np.int32))
        np.add.at(figures["count"], visitors, rewards.moment(0))
        if self._per_unit == "max":
            np.maximum.at(figures["paid"], visitors, rewards.largest())
        else:
            np.add.at(figures["paid"], visitors, rewards.moment(1))
        low, high = self._range
        self._range = rewards.values.min(initial=low), rewards.values.max(initial=high)

    def known(self) -> int:
        """How many have an id."""
        return len(self._groups) - self.anonymous_rows

    def are_in_two_arms(self) -> Bools:
        return np.asarray(self._groups["least_label"] != self._groups["greatest_label"])

    def are_undecidable(self) -> Bools:
        """Those that met two arms at their earliest time, if the rows' order cannot settle it."""
        are_tied = self._groups["is_tied"] & self.are_in_two_arms()
        is_sorted = _ROWS_IN_A_RUN * self._changes_of_arm < self._rows
        return np.asarray(are_tied & (is_sorted and are_tied.sum() >= _FEWEST_TIES))

    def rewards(self, *, has_times: bool, keeps_all: bool) -> Iterator[Rewards]:
        """Without `keeps_all`, those seen in two arms are left out."""
        figures = self._groups
        is_kept = (figures["count"] > 0) & ~(
            self.are_undecidable() if keeps_all else self.are_in_two_arms()
        )
        for start in range(0, len(figures), BLOCK_ROWS):
            some = start + np.flatnonzero(is_kept[start : start + BLOCK_ROWS])
            paid = figures["paid"][some]
            if self._per_unit == "mean":  # Rounding, or a late click, could take it out of range.
                paid = np.clip(paid / figures["count"][some], *self._range)
            records = figures["record"][some].astype(np.int64)
            times = figures["time"][some] if has_times else None
            yield Rewards(records, paid[None], np.ones((1, len(some))), times=times)

    def _keys(self, ids: Column) -> Integers:
        cells: list[Any] = ids.listed()
        if isinstance(ids.cells, np.ndarray) and ids.cells.dtype.kind == "f":  # As pandas has ints.
            cells = [str(cell).removesuffix(".0") for cell in cells]
        texts = cells if set(map(type, cells)) == {str} else map(str, cells)
        hashes = np.fromiter(map(hash, map(str.strip, texts)), np.int64, len(cells))
        no_ids = [hash(form) for text in _NO_IDS for form in (text, text.upper(), text.title())]
        keys, anonymous = hashes[ids.codes], np.flatnonzero(np.isin(hashes, no_ids)[ids.codes])
        keys[anonymous] = self.anonymous_rows + np.arange(len(anonymous))
        self.anonymous_rows += len(anonymous)
        return keys

    def _note_earliest(self, visitors: Integers, rewards: Rewards) -> None:
        """Of rows with equal times, or with none, the first in the table is the earliest."""
        times: Floats = np.zeros(len(visitors)) if rewards.times is None else rewards.times
        earliest = self._groups["time"]
        is_earlier = times < earliest[visitors]
        np.minimum.at(earliest, visitors, times)
        rows = np.flatnonzero(is_earlier & (times == earliest[visitors]))
        ties = Column.of_array(visitors[rows]).compacted()
        rows = rows[first_rows(ties.codes, len(ties.cells))]
        self._groups["record"][visitors[rows]] = rewards.records[rows]
        is_tied, firsts = self._groups["is_tied"], self._groups["record"][visitors]
        is_tied[visitors[rows]] = False
        is_tied[visitors[(times == earliest[visitors]) & (rewards.records != firsts)]] = True
