"""Minimum empirical divergence: pull the arm that is hardest to tell from the best.

N is an arm's pulls, m its mean, m* the best mean, and d(m, m*) a family's divergence, or K_inf of
the arm's empirical law.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from klbandits._state.kinds import twin_kind
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Label, Unpack

from .arm import Arm, EqualRewards, Part
from .families import Family
from .models import BERNOULLI, DivergencePolicy, family_options, law_options
from .policy import NEAR_TIE, Offer


class _IMEDRule(DivergencePolicy):
    def _cost(self, arm: Arm, offer: Offer, pulls: float) -> float:
        """N d(m, m*) + log N."""
        return pulls * self._divergence(arm, offer) + math.log(pulls)

    def _index(self, arm: Arm, offer: Offer) -> float:
        return -self._cost(arm, offer, arm.pulls)

    def _in_reward_units(self, index: float) -> float:
        return self._sign * index  # a divergence has no unit

    def _index_size(self, arm: Arm, index: float) -> float:
        return abs(index + math.log(arm.pulls)) + abs(math.log(arm.pulls))


class _DMEDRule(_IMEDRule):
    _listed: frozenset[Label] = frozenset()

    @property
    def _limit(self) -> float:
        return math.log(max(self._t, 1))

    def _preference(self, arm: Arm, offer: Offer) -> tuple[float, ...]:
        if arm.label in self._listed:
            return (0, arm.pending)
        return (1, *super()._preference(arm, offer))

    def _record(self, rewards: EqualRewards) -> Part:
        self._listed -= {rewards.arm.label}
        return super()._record(rewards)

    def _review(self) -> None:
        self._listed = self._listed.intersection(self.arms)
        if self._listed or any(arm.count == 0 for arm in self._arms):
            return
        offer = self._offer()
        costs = {arm: self._cost(arm, offer, arm.count) for arm in self._arms}
        cheapest = min(costs, key=lambda arm: (costs[arm], -self._merit(arm), self._order(arm)))
        listed = [arm for arm in costs if costs[arm] <= self._limit] or [cheapest]
        self._listed = frozenset(arm.label for arm in listed)

    def _nearly_tied(self, first: Arm, second: Arm, offer: Offer) -> bool:
        by_index = first.label not in self._listed and second.label not in self._listed
        return by_index and super()._nearly_tied(first, second, offer)

    def _schedule_nearly_tied(self, schedule: Sequence[float]) -> bool:
        # It happens: with m = 0 and m* = 1/2, N d + log N is exactly log t at N = 2 and t = 8.
        disputed = map(self._find, self._flagged(schedule) ^ self._listed)
        offer = self._offer()
        costs = [self._cost(arm, offer, arm.count) for arm in disputed if arm.count > 0]
        return bool(costs) and all(math.isclose(c, self._limit, rel_tol=NEAR_TIE) for c in costs)

    def _schedule(self) -> list[float]:
        return self._flags(self._listed)

    def _adopt_schedule(self, schedule: Sequence[float]) -> None:
        self._listed = self._flagged(schedule)


class _OfFamily(DivergencePolicy):
    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = family_options(family, bounds)
        super().__init__(arms, reward_range, **options, **common)


class _OfLaw(DivergencePolicy):
    _keeps = "law"

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        bounds: Bounds = (0, 1),
        bins: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = law_options(bounds, bins, common)
        super().__init__(arms, reward_range, **options, **common)


@twin_kind
class IMED(_IMEDRule, _OfFamily):
    """The smallest N d(m, m*) + log N (Honda and Takemura, 2015); `indices` gives minus that."""


@twin_kind
class EmpiricalIMED(_IMEDRule, _OfLaw):
    """`IMED` with K_inf of the arm's empirical law in place of d."""


@twin_kind
class DMED(_DMEDRule, _OfFamily):
    """Play through the list of arms with N d(m, m*) + log N <= log t (Honda and Takemura, 2010).

    `update` takes an arm off the list, and an empty list is rebuilt. Where no listed arm is on
    offer, the choice is that of `IMED`.
    """


@twin_kind
class EmpiricalDMED(_DMEDRule, _OfLaw):
    """`DMED` with K_inf of the arm's empirical law in place of d."""
