"""Upper confidence bounds: pull the arm whose mean could plausibly be largest.

N is an arm's pulls, m its mean, t the round, T the horizon and K the number of arms. As in the
papers, each `_index` is for rewards in [0, 1]; `BoundedPolicy` rescales them.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction

from klbandits._state.kinds import twin_kind
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Label, Unpack

from . import checks
from .arm import Arm
from .exploration import Choice, Exploration, log_plus
from .families import Family
from .kinf import kinf_upper
from .models import BERNOULLI, BoundedPolicy, family_options, law_options
from .policy import Offer


class _ExploringPolicy(BoundedPolicy):
    """A policy with a choice of exploration function."""

    _exploration: Exploration

    def _level(self, arm: Arm, offer: Offer) -> float:
        """f(t) / N."""
        return self._exploration(offer.rounds, arm.pulls, len(self._arms)) / arm.pulls


@twin_kind
class KLUCB(_ExploringPolicy):
    """The largest mean q of the family with N d(m, q) <= f(t) (Garivier and Cappé, 2011)."""

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        exploration: Choice = "log",
        horizon: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = family_options(family, bounds)
        self._exploration = Exploration(exploration, horizon)
        super().__init__(arms, reward_range, **options, **self._exploration.options, **common)

    def _index(self, arm: Arm, offer: Offer) -> float:
        if self._negates_family:
            return 0 - float(self._family.lower(self._mean(arm), self._level(arm, offer)))
        return float(self._family.upper(self._unit_mean(arm), self._level(arm, offer)))


def _kinf_index(policy: BoundedPolicy, arm: Arm, level: float) -> float:
    values = [policy._to_unit(value) for value in arm.law]
    return kinf_upper(values, level, weights=arm.weights, bounds=policy._unit_range)


@twin_kind
class EmpiricalKLUCB(_ExploringPolicy):
    """The largest mean of any law within f(t) / N of the arm's empirical law.

    The K_inf-strategy of Maillard, Munos and Stoltz (2011).
    """

    _keeps = "law"

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        bounds: Bounds = (0, 1),
        exploration: Choice = "log",
        horizon: int | None = None,
        bins: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = law_options(bounds, bins, common)
        self._exploration = Exploration(exploration, horizon)
        super().__init__(arms, reward_range, **options, **self._exploration.options, **common)

    def _index(self, arm: Arm, offer: Offer) -> float:
        return _kinf_index(self, arm, self._level(arm, offer))


@twin_kind
class UCB(_ExploringPolicy):
    """m + sqrt(f(t) / 2N), from Hoeffding's inequality."""

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        bounds: Bounds = (0, 1),
        exploration: Choice = "log",
        horizon: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        bounds = checks.bounds(bounds)
        self._exploration = Exploration(exploration, horizon)
        super().__init__(arms, bounds, bounds=bounds, **self._exploration.options, **common)

    def _index(self, arm: Arm, offer: Offer) -> float:
        return self._unit_mean(arm) + math.sqrt(self._level(arm, offer) / 2)


class _PlainPolicy(BoundedPolicy):
    """A policy with no option but its bounds."""

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        bounds: Bounds = (0, 1),
        **common: Unpack[CommonOptions],
    ) -> None:
        bounds = checks.bounds(bounds)
        super().__init__(arms, bounds, bounds=bounds, **common)


@twin_kind
class UCB1(_PlainPolicy):
    """m + sqrt(2 log t / N) (Auer, Cesa-Bianchi and Fischer, 2002)."""

    def _index(self, arm: Arm, offer: Offer) -> float:
        return self._unit_mean(arm) + math.sqrt(2 * math.log(offer.rounds) / arm.pulls)


@twin_kind
class UCBV(_PlainPolicy):
    """m + sqrt(2 V log t / N) + 3 log t / N, V the variance (Audibert et al., 2009)."""

    _keeps = "variance"

    def _index(self, arm: Arm, offer: Offer) -> float:
        variance = float(arm.variance / Fraction(self._unit) ** 2)
        level = math.log(offer.rounds) / arm.pulls
        spread = math.sqrt(2 * variance * level) if variance > 0 else 0.0  # 0 at any level
        return self._unit_mean(arm) + spread + 3 * level


@twin_kind
class MOSS(BoundedPolicy):
    """m + sqrt(log+(T / KN) / N), with t for T if no horizon is given.

    Audibert and Bubeck (2010).
    """

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        horizon: int | None = None,
        bounds: Bounds = (0, 1),
        **common: Unpack[CommonOptions],
    ) -> None:
        bounds = checks.bounds(bounds)
        horizon = None if horizon is None else checks.horizon(horizon)
        super().__init__(arms, bounds, horizon=horizon, bounds=bounds, **common)

    def _index(self, arm: Arm, offer: Offer) -> float:
        horizon = self._options["horizon"] or offer.rounds
        level = log_plus(horizon / (len(self._arms) * arm.pulls)) / arm.pulls
        return self._unit_mean(arm) + math.sqrt(level)


@twin_kind
class KLUCBSwitch(BoundedPolicy):
    """With g = log+(T / KN): the K_inf index at level g / N, then m + sqrt(g / 2N).

    The switch comes after floor((T / K)^(1/5)) pulls (Garivier, Hadiji, Ménard and Stoltz, 2018).
    """

    _keeps = "law"

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        horizon: int,
        bounds: Bounds = (0, 1),
        bins: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        reward_range, options = law_options(checks.bounds(bounds), bins, common)
        super().__init__(arms, reward_range, horizon=checks.horizon(horizon), **options, **common)

    def _index(self, arm: Arm, offer: Offer) -> float:
        horizon, arms = self._options["horizon"], len(self._arms)
        level = log_plus(horizon / (arms * arm.pulls)) / arm.pulls
        # N <= floor((T / K)^(1/5)), in whole numbers, since a float's fifth root is inexact.
        if math.ceil(arm.pulls) ** 5 * arms <= horizon:
            return _kinf_index(self, arm, level)
        return self._unit_mean(arm) + math.sqrt(level / 2)
