"""Each arm's count, sum and sum of squares in each period."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from klbandits._util.hints import Bools, Floats, Integers
from klbandits._util.spelling import option

from .groups import FloatCodes, Groups, sorted_sums
from .rewards import Rewards

MOST_ENTRIES = 10**7  # Pairs of an arm and a period.
_MOMENTS = ("count", "sum", "squares")


@dataclass(frozen=True)
class Periods:
    """An entry for each arm in each period in which it has rows, in order of period and arm.

    `numbers` are the entries' periods, as places in `starts`. Sums and squares are of the distances
    from `origin`, so that the variance of rewards far from 0 loses no digits.
    """

    starts: Floats
    numbers: Integers
    arms: Integers
    counts: Floats
    sums: Floats
    squares: Floats
    origin: float

    @cached_property
    def means(self) -> Floats:
        """NaN for no rewards."""
        return self.origin + self._per_reward(self.sums)

    @cached_property
    def variances(self) -> Floats:
        """Divided by the count. NaN where they are unknown, as when figures were rounded."""
        with np.errstate(over="ignore", invalid="ignore"):
            squares = self._per_reward(self.squares)
            variances = squares - self._per_reward(self.sums) ** 2
            return np.where(variances >= -1e-9 * squares, np.maximum(variances, 0), np.nan)

    def has_rivals(self) -> bool:
        """Whether some period holds two arms."""
        return bool((np.diff(self.numbers[self.counts > 0]) == 0).any())

    def joined(self, is_kept: Bools) -> Periods:
        """Each period that is not kept becomes a part of the one before it."""
        into, figures = np.cumsum(is_kept) - 1, (self.counts, self.sums, self.squares)
        numbers, arms, counts, sums, squares = sorted_sums(into[self.numbers], self.arms, *figures)
        return Periods(self.starts[is_kept], numbers, arms, counts, sums, squares, self.origin)

    def _per_reward(self, totals: Floats) -> Floats:
        return totals / np.where(self.counts > 0, self.counts, np.nan)


class PeriodSums:
    def __init__(self, origin: float) -> None:
        self._origin, self._starts = origin, FloatCodes()
        self._groups = Groups(**dict.fromkeys(_MOMENTS, 0.0))

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, rewards: Rewards, starts: Floats) -> None:
        groups = self._groups.of(self._starts.keys(rewards.records, starts))
        if len(self._groups) > MOST_ENTRIES:
            raise ValueError(
                f"a table holds at most {MOST_ENTRIES:,} pairs of an arm and a period; give a "
                f"longer {option('period')}, or {option('time', 'none')}"
            )
        for power, name in enumerate(_MOMENTS):
            np.add.at(self._groups[name], groups, rewards.moment(power, self._origin))

    def periods(self, arm_of_record: Integers) -> Periods:
        records, times = self._starts.pairs(self._groups.keys())
        is_kept = arm_of_record[records] >= 0
        moments = (self._groups[name][is_kept] for name in _MOMENTS)
        times, arms, counts, sums, squares = sorted_sums(
            times[is_kept], arm_of_record[records[is_kept]], *moments
        )
        starts, numbers = np.unique(times, return_inverse=True)
        return Periods(starts, numbers, arms, counts, sums, squares, self._origin)
