"""Policies that draw: each arm gets a random score, in arm order, and the largest wins."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any, NoReturn

from klbandits._state.kinds import twin_kind
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Label, Unpack

from . import posteriors, samplers
from .arm import Arm, EqualRewards, Part
from .families import Bernoulli, Exponential, Family, Gaussian, Poisson
from .generator import Generator
from .imed import _OfFamily, _OfLaw
from .models import BERNOULLI, DivergencePolicy
from .policy import Offer, Policy
from .record import Record


class _Randomised(Policy):
    _first_pass = True  # whether arms with no reward go first

    def _scores(self, arms: list[Arm], offer: Offer, source: Generator) -> list[float]:
        raise NotImplementedError

    def _win_chances(self, arms: list[Arm], offer: Offer) -> list[float]:
        """For each of two or more arms, the chance that its score is the largest."""
        raise NotImplementedError

    def _tie(self, arm: Arm) -> tuple[float, int]:
        """Between equal scores, smaller is better."""
        return -self._merit(arm) if arm.count > 0 else -math.inf, self._order(arm)

    def _split(self, offer: Offer) -> tuple[list[Arm], list[Arm]]:
        """Of the arms that are not passed over: those that go first, and the rest."""
        arms = [arm for arm in offer.arms if not self._passed_over(arm, offer)]
        untried = [arm for arm in arms if self._first_pass and arm.count == 0]
        untried.sort(key=lambda arm: (arm.pending, self._order(arm)))
        return untried, [arm for arm in arms if arm.count > 0 or not self._first_pass]

    def _choose(self, offer: Offer) -> Arm:
        untried, others = self._split(offer)
        if untried:
            return untried[0]
        with self._drawing() as source:
            scores = dict(zip(others, self._scores(others, offer, source), strict=True))
        return min(others, key=lambda arm: (-scores[arm], self._tie(arm)))

    def _chances(self, offer: Offer) -> dict[Arm, float]:
        untried, others = self._split(offer)
        if untried or len(others) == 1:
            return {(untried or others)[0]: 1.0}
        return dict(zip(others, self._win_chances(others, offer), strict=True))

    def indices(self) -> NoReturn:
        raise NotImplementedError(f"{type(self).__name__} draws at random and has no indices")


class _DivergenceSampling(_Randomised, DivergencePolicy):
    def _cost(self, arm: Arm, offer: Offer) -> float:
        return arm.pulls * self._divergence(arm, offer)

    def _scores(self, arms: list[Arm], offer: Offer, source: Generator) -> list[float]:
        # The largest of these falls on an arm with probability proportional to exp(-cost).
        return [-math.log(samplers.exponential(source)) - self._cost(arm, offer) for arm in arms]

    def _win_chances(self, arms: list[Arm], offer: Offer) -> list[float]:
        costs = [self._cost(arm, offer) for arm in arms]
        least = min(costs)
        if least == math.inf:  # the best arm is passed over, and all the scores tie
            first = min(arms, key=self._tie)
            return [float(arm is first) for arm in arms]
        weights = [math.exp(least - cost) for cost in costs]
        total = sum(weights)
        return [weight / total for weight in weights]


@twin_kind
class KLMS(_DivergenceSampling, _OfFamily):
    """Probability proportional to exp(-N d(m, m*)) (Qin, Jun and Zhang, 2023)."""


@twin_kind
class MED(_DivergenceSampling, _OfLaw):
    """`KLMS` with K_inf of the arm's empirical law in place of d (Honda and Takemura, 2011)."""


@twin_kind
class NPTS(_Randomised, _OfLaw):
    """The mean of an arm's rewards and the upper bound, under flat Dirichlet weights.

    That is non-parametric Thompson sampling (Riou and Honda, 2020). It has no first pass.
    """

    _first_pass = False
    _CONTESTS = 10_000

    def _atoms(self, arm: Arm) -> list[tuple[float, float]]:
        """How far each distinct reward is below the upper bound, and its count."""
        atoms = sorted((self._to_unit(value), float(count)) for value, count in arm.law.items())
        return [(self._unit_range[1] - value, count) for value, count in atoms]

    @staticmethod
    def _draw(atoms: list[tuple[float, float]], source: Generator) -> float:
        """The weighted mean minus the upper bound. Arms at the bound get a random score."""
        total, shortfall = samplers.exponential(source), 0.0
        for depth, count in atoms:
            is_one = 1 - 1e-9 <= count <= 1 + 1e-9  # `forget` rounds, and must not pick the sampler
            weight = samplers.exponential(source) if is_one else samplers.gamma(source, count)
            total += weight
            shortfall += weight * depth
        return -shortfall / total if shortfall > 0 else samplers.uniform(source)

    def _scores(self, arms: list[Arm], offer: Offer, source: Generator) -> list[float]:
        return [self._draw(self._atoms(arm), source) for arm in arms]

    def _win_chances(self, arms: list[Arm], offer: Offer) -> list[float]:
        """An estimate, on a stream of its own. One more contest is shared equally."""
        source, wins = Generator(self._key, (0, 0, 6)), [0] * len(arms)
        laws = [self._atoms(arm) for arm in arms]
        for _ in range(self._CONTESTS):
            scores = [self._draw(atoms, source) for atoms in laws]
            wins[scores.index(max(scores))] += 1
        return [(won + 1 / len(arms)) / (self._CONTESTS + 1) for won in wins]


@twin_kind
class Thompson(_Randomised, _OfFamily):
    """The largest draw from the posteriors of the means (Thompson, 1933).

    Under the Bernoulli family there is no first pass, and a reward x, rescaled to [0, 1], is a
    success with chance x.
    """

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, family=family, bounds=bounds, **common)
        if type(self._family) not in (Bernoulli, Gaussian, Poisson, Exponential):
            raise ValueError(
                f"family must be Bernoulli, Gaussian, Poisson or Exponential, not {family!r}"
            )
        self._binarises = isinstance(self._family, Bernoulli)
        self._first_pass = not self._binarises
        self._successes: dict[Label, float] = {}

    def _posterior(self, arm: Arm) -> posteriors.Posterior:
        if self._binarises:
            successes = self._successes.get(arm.label, 0.0)
            return posteriors.Beta(1 + successes, 1 + (arm.count - successes))
        count = max(arm.count, 1e-150)
        if isinstance(self._family, Gaussian):
            deviation = math.sqrt(self._family.variance) / math.sqrt(count)
            return posteriors.Normal(self._unit_mean(arm), deviation)
        total = max(float(arm.total), sys.float_info.min)  # a sum of 0 leaves no posterior
        if isinstance(self._family, Poisson):
            return posteriors.GammaPower(total + 0.5, count, int(self._sign))
        return posteriors.GammaPower(count, total, -int(self._sign))

    def _scores(self, arms: list[Arm], offer: Offer, source: Generator) -> list[float]:
        draws: Any = source if self._binarises else samplers.GammaSeries(source)
        return [self._posterior(arm).draw(draws) for arm in arms]

    def _win_chances(self, arms: list[Arm], offer: Offer) -> list[float]:
        return posteriors.win_chances([self._posterior(arm) for arm in arms])

    # The successes follow the rewards through every change

    def _add_successes(self, label: Label, successes: float) -> None:
        total = self._successes.get(label, 0.0) + successes
        self._successes[label] = min(total, self._find(label).count)

    def _record(self, rewards: EqualRewards) -> Part:
        part = super()._record(rewards)
        if self._binarises:
            with self._drawing() as source:
                heads = samplers.binomial(
                    source, float(rewards.pulls), self._to_unit(rewards.value)
                )
            self._add_successes(rewards.arm.label, successes := rewards.weight * heads)
            part.successes = Fraction(successes)
        return part

    def _undo_discount(self, part: Part, share: float) -> None:
        super()._undo_discount(part, share)
        if self._binarises:
            self._add_successes(part.arm.label, share * float(part.successes))

    def _keep_only(self, kept: list[Part], t: float) -> None:
        super()._keep_only(kept, t)
        for part in kept:
            self._successes[part.arm.label] = min(float(part.successes), part.arm.count)

    def _forget(self, factor: float) -> None:
        super()._forget(factor)
        for label in list(self._successes):
            self._add_successes(label, self._successes.pop(label) * factor)

    def merge(self, other: Record) -> None:
        super().merge(other)
        for label, successes in zip(other.arms, other._schedule(), strict=False):
            self._add_successes(label, successes)

    def remove_arm(self, label: Label) -> None:
        super().remove_arm(label)
        self._successes.pop(label, None)

    def _schedule(self) -> list[float]:
        return [self._successes.get(label, 0.0) for label in self.arms if self._binarises]

    def _adopt_schedule(self, schedule: Sequence[float]) -> None:
        counts = [arm.count for arm in self._arms if self._binarises]
        if len(schedule) != len(counts) or not all(
            0 <= successes <= count for successes, count in zip(schedule, counts, strict=True)
        ):
            raise ValueError(f"schedule must hold successes between 0 and counts, not {schedule}")
        self._successes = dict(zip(self.arms, schedule, strict=False))
