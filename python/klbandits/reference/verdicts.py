"""Verdicts and differences, from the evidence between pairs of arms."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TypeVar

from klbandits._state.verdict import Verdict

from .arm import Arm
from .evidence import Rewards, evidence
from .families import Bernoulli, Family, Gaussian
from .misfit import dispersion, has_only_zeros
from .numerics import find_root

Name = TypeVar("Name", bound=str | int)


class Comparisons:
    """Compares arms whose rewards lie in `bounds`, from their "law" or else from their mean."""

    def __init__(self, keeps: str, family: Family | None, bounds: tuple[float, float]) -> None:
        self._family, self._has_laws = family or Bernoulli(), keeps == "law"
        self._means, self._origin, self._unit = bounds, 0.0, 1.0
        self._is_blind = False
        if not isinstance(self._family, Bernoulli):
            return
        if bounds[1] - bounds[0] <= 2e140:
            self._means, self._origin, self._unit = (0.0, 1.0), bounds[0], bounds[1] - bounds[0]
        elif self._has_laws:  # No sample rules out a rare huge loss.
            self._family, self._means, self._is_blind = Gaussian(1), (-math.inf, math.inf), True
        else:
            raise NotImplementedError("a verdict or a difference needs a family, or finite bounds")

    def _rewards(self, arm: Arm) -> Rewards:
        if arm.count == 0 or self._is_blind or has_only_zeros(arm, self._family):
            return Rewards(self._family, 0.0, math.nan)
        mean = float(arm.total / Fraction(arm.count) - Fraction(self._origin)) / self._unit
        law = {(x - self._origin) / self._unit: float(weight) for x, weight in arm.law.items()}
        mean = min(max(mean, self._means[0]), self._means[1])
        spread = dispersion(arm, self._family)
        return Rewards(self._family, arm.count, mean, law if self._has_laws else None, spread)

    def evidence(self, high: Arm, low: Arm, tolerance: float) -> float:
        """The evidence that the first mean is above the second minus `tolerance`."""
        return evidence(
            self._rewards(high), self._rewards(low), self._means, tolerance / self._unit
        )

    def proved_lead(self, high: Arm, low: Arm, threshold: float) -> float:
        """The largest amount by which the first mean is proved to be above the second."""
        first, second = self._rewards(high), self._rewards(low)

        def excess(lead: float) -> float:
            found = max(evidence(first, second, self._means, -lead), 0.0) - threshold
            return 0.0 if abs(found) < 1e-8 else found

        least = self._means[0] - self._means[1]
        unproved = (first.mean if first.count else self._means[0]) - (
            second.mean if second.count else self._means[1]
        )
        stride = 4 * math.hypot(first.error, second.error)
        while unproved > least and stride < 1e280:
            lead = max(unproved - stride, least)
            if excess(lead) >= 0:
                return self._unit * find_root(excess, unproved, lead, (unproved + lead) / 2)
            unproved, stride = lead, stride * max(4, min(stride, 1e20))
        return self._unit * least


def verdict(
    ranked: Mapping[Name, float],
    beats: Callable[[Name, Name, float], float],
    claims: float,
    confidence: float,
    tolerance: float,
) -> Verdict:
    """`ranked` has each arm's count, best first, and the risk is divided among `claims`.

    `beats(better, worse, slack)` is the evidence that one arm is better than another less `slack`.
    """
    leader, *rivals = ranked
    if ranked[leader] == 0:
        return Verdict(None, False, tuple(ranked), 0.0)

    plain = [beats(leader, rival, 0.0) for rival in rivals]
    tolerant = [beats(leader, rival, tolerance) for rival in rivals] if tolerance else plain
    reached = -math.expm1(min(math.log(claims) - min(tolerant, default=math.inf), 0.0)) + 0.0

    # The strongest evidence against each arm. E is halved for any witness but the leader.
    against, witnesses = [-math.inf], [leader]
    for rival, by_leader in zip(rivals, plain, strict=True):
        by_others = (beats(witness, rival, 0.0) - math.log(2) for witness in witnesses[1:])
        against.append(max([by_leader, *by_others]))
        if len(witnesses) < 8 or ranked[rival] > 1.25 * max(ranked[arm] for arm in witnesses):
            witnesses += [rival] if ranked[rival] > 0 else []

    def left_in(most: int) -> tuple[Name, ...]:
        needed = math.log(claims * most / (1 - confidence))
        return tuple(arm for arm, found in zip(ranked, against, strict=True) if found < needed)

    most = next(most for most in range(1, len(ranked) + 1) if len(left_in(most)) <= most)
    return Verdict(leader, reached >= confidence, left_in(most), reached)
