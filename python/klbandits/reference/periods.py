"""The test by period and the split's test, as docs/verdict-proof.md defines them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from klbandits._state.verdict import Difference, Verdict

from . import verdicts
from .numerics import find_root, log_sum_exp

POWERS = [half / 2 for half in range(-40, 2)]
BETS = [2**power for power in POWERS]


def bet_weights(centre: float, width: float, bold_share: float) -> list[float]:
    main = [(1 + ((power - centre) / width) ** 2) ** -2 for power in POWERS]
    bold = [bold_share / 2 if power >= 0 else 0 for power in POWERS]
    return [(1 - bold_share) * m / sum(main) + b for m, b in zip(main, bold, strict=True)]


WEIGHTS = bet_weights(-2.09, 1.77, 0.2)


class Totals(NamedTuple):
    """One arm's rewards in one period, rescaled to [0, 1]."""

    rewards: float
    mean: float
    variance: float


def gain(count: float, mean: float, variance: float, low: float, stake: float) -> float:
    """The least sum of log(1 + stake y) over values y >= low with this mean and variance."""
    if 1 + stake * low <= 0:
        return -math.inf
    gap = mean - low
    if gap <= 0:
        return count * math.log1p(stake * low)
    top, chance = mean + variance / gap, gap / (gap + variance / gap)
    return count * (chance * math.log1p(stake * top) + (1 - chance) * math.log1p(stake * low))


class Pair:
    """The bets that one arm's mean is above another's, over the periods that have both."""

    def __init__(
        self, periods: Iterable[tuple[Totals, Totals]], weights: Sequence[float] = WEIGHTS
    ) -> None:
        self.weights, self.gains, self.shared = weights, [0.0] * len(BETS), 0.0
        centre = rewards = leads = 0.0
        for (n_a, mean_a, variance_a), (n_b, mean_b, variance_b) in periods:
            n = n_a + n_b
            for i, bet in enumerate(BETS):
                if rewards == 0:
                    spread = variance_a + variance_b
                    self.gains[i] += gain(min(n_a, n_b), mean_a - mean_b, spread, -1, bet / 2)
                    continue
                self.gains[i] += gain(n_a, mean_a - centre, variance_a, -centre, bet * n_b / n)
                self.gains[i] += gain(n_b, centre - mean_b, variance_b, centre - 1, bet * n_a / n)
            shared = n_a * n_b / n if rewards else min(n_a, n_b) / 2
            self.shared += shared
            leads += shared * (mean_a - mean_b)
            centre += ((n_a * mean_a + n_b * mean_b) / n - centre) * n / (n + min(rewards, 1000))
            rewards += n
        self.estimate = leads / self.shared if self.shared else math.nan

    def log_evidence(self, lead: float) -> float:
        return log_sum_exp(
            math.log(weight) + won - bet * self.shared * lead
            for weight, won, bet in zip(self.weights, self.gains, BETS, strict=True)
        )

    def proved_lead(self, threshold: float) -> float:
        if self.log_evidence(-1) <= threshold:
            return -1.0
        return find_root(lambda lead: threshold - self.log_evidence(lead), -1, 1, self.estimate)


class PeriodEvidence:
    """It has an entry for each arm in each period. A variance of NaN is the largest possible."""

    def __init__(
        self,
        arm_count: int,
        periods: Iterable[int],
        arms: Iterable[int],
        counts: Iterable[float],
        means: Iterable[float],
        variances: Iterable[float],
        bounds: tuple[float, float],
        minimize: bool,
    ) -> None:
        self._width, self._minimize = bounds[1] - bounds[0], minimize
        self._arms: list[dict[int, Totals]] = [{} for _ in range(arm_count)]
        for period, arm, count, mean, variance in zip(
            periods, arms, counts, means, variances, strict=True
        ):
            if count > 0:
                unit = (mean - bounds[0]) / self._width
                spread = unit * (1 - unit) if math.isnan(variance) else variance / self._width**2
                self._arms[arm][period] = Totals(count, unit, spread)
        self._counts = [sum(each.rewards for each in arm.values()) for arm in self._arms]

    def _pair(self, high: int, low: int) -> Pair:
        first, second = self._arms[high], self._arms[low]
        return Pair((first[period], second[period]) for period in sorted(first.keys() & second))

    def _facing(self, better: int, worse: int) -> Pair:
        return self._pair(worse, better) if self._minimize else self._pair(better, worse)

    @property
    def leader(self) -> int | None:
        """One knockout pass. With no estimate or a tie, the arm that ran last, then the larger."""
        standings = {
            arm: (max(rows), self._counts[arm]) for arm, rows in enumerate(self._arms) if rows
        }
        best = min(standings, default=0)
        for arm in standings:
            lead = self._facing(arm, best).estimate
            if lead > 0 or (not lead < 0 and standings[arm] > standings[best]):
                best = arm
        return best if standings else None

    def verdict(self, confidence: float, tolerance: float) -> Verdict:
        best = self.leader

        def place(arm: int) -> tuple[bool, float, float]:
            behind = math.nan if best is None else self._facing(best, arm).estimate
            return arm != best, math.inf if math.isnan(behind) else behind, -self._counts[arm]

        def beats(better: int, worse: int, slack: float) -> float:
            return self._facing(better, worse).log_evidence(-slack / self._width)

        ranked = {arm: self._counts[arm] for arm in sorted(range(len(self._arms)), key=place)}
        return verdicts.verdict(ranked, beats, len(ranked), confidence, tolerance)

    def difference(self, arm: int, other: int, confidence: float) -> Difference:
        if arm == other:
            return Difference(0.0, 0.0, 0.0)
        above, below = self._pair(arm, other), self._pair(other, arm)
        threshold = math.log(2 / (1 - confidence))
        ends = above.estimate, above.proved_lead(threshold), -below.proved_lead(threshold)
        return Difference(*(self._width * end for end in ends))


def split_evidence(counts: Sequence[float], shares: Sequence[float]) -> float:
    """The log evidence that the counts were not drawn in proportion to the shares."""
    tilts = [sign * 2.0**power for power in range(-9, 3) for sign in (1, -1)]
    logs = [
        tilt * count - sum(counts) * math.log1p(share / sum(shares) * math.expm1(tilt))
        for count, share in zip(counts, shares, strict=True)
        for tilt in tilts
    ]
    return log_sum_exp(logs) - math.log(len(logs))
