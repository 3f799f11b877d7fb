"""Policies that sample for a verdict: the top-two rules, and the even split."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NoReturn

from klbandits._state.kinds import twin_kind
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Label, Unpack

from . import checks, samplers
from .arm import Arm
from .families import Family
from .generator import Generator
from .imed import _OfFamily
from .models import BERNOULLI, DivergencePolicy, family_options, law_options
from .policy import Offer
from .randomised import _Randomised


class _TopTwoSampling(_Randomised, DivergencePolicy):
    @property
    def _splits_evenly(self) -> bool:
        return len(self._arms) + self._past.removed_arms <= 2

    def _costs(self, leader: Arm, rival: Arm) -> tuple[float, float]:
        """The divergence that it takes to move each of the two until the leader no longer wins."""
        raise NotImplementedError

    def _top_two(self, arms: list[Arm]) -> tuple[Arm, Arm, float]:
        """The leader, the challenger, and the chance of the leader."""
        leader = min(arms, key=self._tie)
        indices = {
            arm: sum(self._costs(leader, arm)) + math.log(arm.pulls)
            for arm in arms
            if arm is not leader
        }
        # Small counts have exact ties, such as 2 log 2 = log 4, which rounding must not break.
        least = min(indices.values())
        tied = [arm for arm in indices if indices[arm] <= least + 1e-9 * (1 + abs(least))]
        challenger = min(tied, key=self._tie)
        own, other = self._costs(leader, challenger)
        if 1e-12 < own + other < math.inf:
            return leader, challenger, own / (own + other)
        return leader, challenger, challenger.pulls / (leader.pulls + challenger.pulls)

    def _scores(self, arms: list[Arm], offer: Offer, source: Generator) -> list[float]:
        if len(arms) == 1:
            return [1.0]
        leader, challenger, chance = self._top_two(arms)
        drawn = leader if samplers.uniform(source) < chance else challenger
        return [float(arm is drawn) for arm in arms]

    def _win_chances(self, arms: list[Arm], offer: Offer) -> list[float]:
        leader, challenger, chance = self._top_two(arms)
        return [{leader: chance, challenger: 1 - chance}.get(arm, 0.0) for arm in arms]


@twin_kind
class TopTwo(_TopTwoSampling):
    """The leader a, with chance N_a d(m_a, m) / Z, or else the rival b with the least Z + log N_b.

    Z = N_a d(m_a, m) + N_b d(m_b, m) at the pooled mean m (Jourdan, Degenne, Baudry, de Heide and
    Kaufmann, 2022; You, Qin, Wang and Yang, 2023).
    """

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        tolerance: float = 0.0,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = family_options(family, bounds)
        options["tolerance"] = checks.tolerance(tolerance)
        super().__init__(arms, reward_range, **options, **common)

    def _costs(self, leader: Arm, rival: Arm) -> tuple[float, float]:
        sign = -1.0 if self._negates_family else 1.0
        lowest, highest = sorted([sign * self._family._lowest, sign * self._family._highest])
        # The tolerance widens the gap: upwards, but no more than half-way to the family's end.
        slack = self._options["tolerance"] / abs(self._unit)
        rise = min(slack, (highest - self._unit_mean(leader)) / 2)
        high = self._unit_mean(leader) + rise
        low = max(self._unit_mean(rival) - (slack - rise), lowest)
        pooled = min(low + (high - low) * (leader.pulls / (leader.pulls + rival.pulls)), high)
        own, other = (self._family.divergence(sign * x + 0, sign * pooled + 0) for x in (high, low))
        return leader.pulls * own, rival.pulls * other


@twin_kind
class EmpiricalTopTwo(_TopTwoSampling):
    """`TopTwo` with Bernstein's exponent for Z, from each arm's own variance."""

    _keeps = "law"

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        bounds: Bounds = (0, 1),
        bins: int | None = None,
        tolerance: float = 0.0,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = law_options(checks.bounds(bounds), bins, common)
        options["tolerance"] = checks.tolerance(tolerance)
        super().__init__(arms, reward_range, **options, **common)

    def _variance(self, arm: Arm) -> float:
        """Of the law, rescaled to [0, 1]."""
        low, high = self._reward_range
        atoms = [((x - low) / (high - low), float(weight)) for x, weight in arm.law.items()]
        mean = math.fsum(x * weight for x, weight in atoms) / arm.count
        return math.fsum((x - mean) ** 2 * weight for x, weight in atoms) / arm.count

    def _costs(self, leader: Arm, rival: Arm) -> tuple[float, float]:
        low, high = self._unit_range
        first, second = self._unit_mean(leader), self._unit_mean(rival)
        gap = min((first - second + self._options["tolerance"]) / (high - low), 2.0)
        if gap == 0:
            return 0.0, 0.0
        own = (self._variance(leader) + gap * (first - low) / (high - low) / 2) / leader.pulls
        other = (self._variance(rival) + gap * (high - second) / (high - low) / 2) / rival.pulls
        total = gap * (gap / (2 * (own + other)))
        return total * own / (own + other), total * other / (own + other)


@twin_kind
class RoundRobin(_OfFamily):
    """The fewest pulls, and of those the earliest arm. It has no indices."""

    @property
    def _splits_evenly(self) -> bool:
        return True

    def _preference(self, arm: Arm, offer: Offer) -> tuple[float, ...]:
        return (arm.pulls,)

    def _zero_arm_to_retry(self, eligible: list[Arm], offer: Offer) -> None:
        """Every arm gets its turn anyway."""

    def indices(self) -> NoReturn:
        raise NotImplementedError("RoundRobin has no indices: it goes by counts and pending")
