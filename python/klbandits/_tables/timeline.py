"""An arm's rewards over time, in memory that does not grow with the rows."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from .shapes import Rewards

MOST_PERIODS = 256
_MOST_DOUBLINGS = 200  # Weights stay far from overflow.


class Timeline:
    """Sums by period and, given a half-life, each reward weighted by its age."""

    __slots__ = ("_faded", "_half_life", "_origin", "_periods", "_width", "latest")

    def __init__(self, half_life: float | None) -> None:
        self.latest = -math.inf
        self._periods: dict[float, list[float]] = {}
        self._width = 2.0**-20
        self._half_life = half_life
        self._faded: dict[float, float] = {}
        self._origin = -math.inf  # The time at which a reward weighs 1.

    def add(self, time: float, rewards: Rewards, repeats: int) -> None:
        count = total = squares = 0.0
        lowest, highest = math.inf, -math.inf
        for _, value, weight in rewards:
            lowest, highest = min(lowest, value), max(highest, value)
            count += weight * repeats
            total += weight * repeats * value
            squares += weight * repeats * value * value
            self._fade_in(time, value, weight * repeats)
        self.latest = max(self.latest, time)
        self._add_period([time, count, total, squares, lowest, highest])

    def absorb(self, other: Timeline) -> None:
        self.latest = max(self.latest, other.latest)
        for period in other._periods.values():
            self._add_period(list(period))
        for value, weight in other._faded.items():
            self._fade_in(other._origin, value, weight)

    def periods(self) -> NDArray[np.float64]:
        """A row for each, in order: first time, count, sum, sum of squares, lowest and highest."""
        return np.array(sorted(self._periods.values()), dtype=np.float64).reshape(-1, 6)

    def faded_law(self, now: float) -> dict[float, float]:
        """The weight of each reward at a time no earlier than the latest."""
        if self._half_life is None or not self._faded:
            return {}
        factor = 2 ** ((self._origin - now) / self._half_life)
        return {value: left for value, weight in self._faded.items() if (left := weight * factor)}

    def _fade_in(self, time: float, value: float, weight: float) -> None:
        if self._half_life is None:
            return
        if time - self._origin > _MOST_DOUBLINGS * self._half_life:
            self._faded, self._origin = self.faded_law(time), time
        weight *= 2 ** ((time - self._origin) / self._half_life)
        self._faded[value] = self._faded.get(value, 0.0) + weight

    def _add_period(self, period: list[float]) -> None:
        known = self._periods.setdefault(period[0] // self._width, period)
        if known is not period:
            known[0] = min(known[0], period[0])
            known[4:] = min(known[4], period[4]), max(known[5], period[5])
            for part in (1, 2, 3):
                known[part] += period[part]
        elif len(self._periods) > MOST_PERIODS:
            narrow, self._periods = sorted(self._periods.values()), {}
            # A power of two, so that each narrow period lies within one wide one.
            span = narrow[-1][0] - narrow[0][0]
            self._width = 2.0 ** math.ceil(math.log2(2 * span / MOST_PERIODS))
            for each in narrow:
                self._add_period(each)
