"""Running totals: telling them from the figures of single periods, and taking their differences."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from klbandits._util.hints import Bools, Floats, Integers
from klbandits._util.spelling import option

from .groups import FloatCodes, Groups, sorted_sums
from .periods import MOST_ENTRIES, Periods
from .rewards import Rewards

_LEAST_GROWTH = 1.4


def look_like_running_totals(periods: Periods, *, are_rounded: bool) -> bool:
    """Whether no arm's figures ever fall, and its last count is well above its second.

    A refund, a repeated row or a paused arm must not hide that. So a tenth of the steps may fall,
    and arms with half of the trials may stay level, if most steps do rise.
    """
    order = np.argsort(periods.arms, kind="stable")
    arms, counts, sums = periods.arms[order], periods.counts[order], periods.sums[order]
    _, firsts, lengths = np.unique(arms, return_index=True, return_counts=True)
    firsts, lengths = firsts[lengths >= 3], lengths[lengths >= 3]
    second, last = counts[firsts + 1], counts[firsts + lengths - 1]
    if not last.any():
        return False
    is_step, least = arms[1:] == arms[:-1], 0.98 if are_rounded else 1 - 1e-9
    falls = ((counts[1:] < counts[:-1]) | (sums[1:] < least * sums[:-1]))[is_step].mean()
    rises, grows = (counts[1:] > counts[:-1])[is_step].mean(), last >= _LEAST_GROWTH * second
    is_plain = falls == 0 and grows.all()
    return bool(is_plain or (falls <= 0.1 and rises >= 0.6 and last @ grows > last.sum() / 2))


def lumps_among(steps: Rewards, starts: Floats) -> Bools:
    """The steps that cover more than their period, which starts as given, and so say nothing of it.

    Those are a step over a period that its record lacks, and a first period that holds an earlier
    history with other shares.
    """
    _, numbers = np.unique(starts, return_inverse=True)
    records, periods, counts = sorted_sums(steps.records, numbers, steps.moment(0))
    is_lump = np.append(False, (np.diff(records) == 0) & (np.diff(periods) > 1))
    first, second = (np.bincount(records, counts * (periods == number)) for number in (0, 1))
    if first.sum() > 2 * second.sum() > 0:
        moved = abs(first / first.sum() - second / second.sum()).max()
        is_lump |= (periods == 0) & (moved > 0.01 + 2 / np.sqrt(second.sum()))
    width = numbers.max() + 1
    return np.isin(steps.records * width + numbers, (records * width + periods)[is_lump])


class RunningTotals:
    """Holds the weight of each record's rewards at each time, as rows may come in any order."""

    def __init__(self, origin: float) -> None:
        self._origin, self._values, self._times = origin, FloatCodes(), FloatCodes()
        self._series, self._groups = Groups(), Groups(weight=0.0, squares=0.0)

    def add(self, rewards: Rewards) -> None:
        records, values = rewards.for_each_atom(rewards.records), rewards.values.ravel()
        series = self._series.of(self._values.keys(records, values))
        groups = self._groups.of(self._times.keys(series, rewards.for_each_atom(rewards.times)))
        if len(self._groups) > MOST_ENTRIES:
            raise ValueError(f"{option('cumulative')} takes at most {MOST_ENTRIES:,} totals")
        np.add.at(self._groups["weight"], groups, rewards.weights.ravel())
        if rewards.squares is None:
            squares = rewards.weights.ravel() * (values - self._origin) ** 2
            np.add.at(self._groups["squares"], groups, squares)
        else:  # They are a whole row's, so its first atom carries them.
            np.add.at(self._groups["squares"], groups[: len(rewards.squares)], rewards.squares)

    def differences(self, is_arm: Bools, fault: Callable[[int, float], ValueError]) -> Rewards:
        """Of the records that are arms. `fault` is for one whose count falls at some time."""
        series, times = self._times.pairs(self._groups.keys())
        totals = self._groups["weight"], self._groups["squares"]
        series, times, weights, squares = sorted_sums(series, times, *totals)
        records, values = self._values.pairs(self._series.keys()[series])
        steps = _steps(series, weights), _steps(series, squares)
        rewards = Rewards(records, values[None], steps[0][None], steps[1], times)
        rewards = rewards.take(is_arm[records])
        owners, moments, counts = sorted_sums(
            rewards.records, times[is_arm[records]], rewards.moment(0)
        )
        for at in np.flatnonzero(counts < -0.5)[:1]:
            raise fault(owners[at], moments[at])
        return rewards


def _steps(series: Integers, totals: Floats) -> Floats:
    steps = totals.copy()
    steps[1:] -= totals[:-1] * (series[1:] == series[:-1])
    return steps
