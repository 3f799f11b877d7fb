"""The evidence that one mean is above another, as docs/verdict-proof.md defines it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

from .families import (
    Bernoulli,
    Binomial,
    Exponential,
    Family,
    Gamma,
    Gaussian,
    NegativeBinomial,
    Poisson,
)

_POWERS = range(-28, 4)
TILTS = [0.0] + [2.0**power for power in _POWERS[1:]]

#: Where log E is not convex along the edge, the core proves its minimum only to within this.
MARGIN_OF_PROOF = 0.02
_CONVEX = (Bernoulli, Binomial, Poisson, Gaussian)


def _weights() -> list[list[float]]:
    def main(i: int, j: int) -> float:
        size, ratio = (max(i, j) + 2.69) / 2.28, (i - j) / 2.9
        return (1 if i == j else 0.044 / (1 + ratio**2)) / (1 + size**2) ** 2

    def bold(i: int, j: int) -> float:
        return float(min(i, j) >= -1 and max(i, j) >= 2)

    mains, bolds = (sum(f(i, j) for i in _POWERS for j in _POWERS) for f in (main, bold))
    return [
        [0.95 * main(i, j) / mains + 0.05 * bold(i, j) / bolds for j in _POWERS] for i in _POWERS
    ]


WEIGHTS = _weights()


@dataclass(frozen=True)
class Rewards:
    """One arm's rewards. Under the Bernoulli family they are rescaled to [0, 1]."""

    family: Family
    count: float
    mean: float  # NaN with no reward
    law: dict[float, float] | None = None  # value -> weight
    dispersion: float = 1.0

    def log_factor(self, supposed: float, tilt: float) -> float:
        """The log likelihood ratio against the supposed mean. A positive tilt tests for more."""
        if self.count == 0 or tilt == 0:
            return 0.0
        if self.law is not None:
            bet = math.expm1(tilt)
            return math.fsum(
                weight * math.log1p(bet * (value - supposed) / (1 + bet * supposed))
                for value, weight in self.law.items()
            )
        if isinstance(self.family, Exponential | Gamma):
            ratio = min(self.mean / supposed, 1e200)
            return self.count * self.family.shape * (-math.expm1(-tilt) * ratio - tilt)
        natural = self._natural_tilt(supposed, tilt)
        return self.count * (natural * self.mean - self.family.cumulant(supposed, natural))

    def _natural_tilt(self, supposed: float, tilt: float) -> float:
        """How far a tilt moves the family's natural parameter."""
        family = self.family
        if isinstance(family, Bernoulli | Binomial | Poisson):
            return tilt
        if isinstance(family, Gaussian):
            return tilt / math.sqrt(family.variance)
        if isinstance(family, NegativeBinomial):  # to the mean `supposed` exp(tilt)
            return -math.log1p(math.expm1(-tilt) * family.successes / (supposed + family.successes))
        return tilt / (family._highest - family._lowest)

    @property
    def error(self) -> float:
        """Roughly, the standard error of the mean."""
        if self.count == 0:
            return 0.0
        return math.sqrt(self.family.variance_at(self.mean) / self.count) or 1 / self.count


def log_mixture(high: Rewards, x: float, low: Rewards, y: float) -> float:
    """log E(x, y), which grows if the first arm's mean is above x and the second's below y."""
    ups = [high.log_factor(x, tilt) for tilt in TILTS]
    downs = [low.log_factor(y, -tilt) for tilt in TILTS]
    up_peak, down_peak = max(ups), max(downs)
    columns = [math.exp(down - down_peak) for down in downs]
    total = sum(
        math.exp(up - up_peak) * sum(map(operator.mul, row, columns))
        for up, row in zip(ups, WEIGHTS, strict=True)
    )
    return up_peak + down_peak + math.log(total)


def evidence(high: Rewards, low: Rewards, means: tuple[float, float], tolerance: float) -> float:
    """The smallest log E(x, x + tolerance), with both means within `means`, over the dispersion."""
    # The search is over the smaller of the two means.
    rise, fall = max(tolerance, 0.0), max(-tolerance, 0.0)
    first, last = means[0], means[1] - abs(tolerance)
    if isinstance(high.family, Exponential | Gamma):
        smallest = min((arm.mean for arm in (high, low) if arm.mean > 0), default=0.0)
        first = max(first, 1e-30 * smallest, 1e-300)
    if first > last:
        return math.copysign(math.inf, tolerance)
    centres = [arm.mean - shift for arm, shift in [(high, fall), (low, rise)] if arm.count > 0]
    if not centres:
        return 0.0

    def at(point: float) -> float:
        x, y = min(point + fall, means[1]), min(point + rise, means[1])
        return log_mixture(high, x, low, y)

    left, right = (min(max(end(centres), first), last) for end in (min, max))
    error = math.hypot(high.error, low.error)
    points = {left + (right - left) * step / 8 for step in range(9)}
    for stride in (4.0**power for power in range(6)):
        points |= {left - error * stride, right + error * stride}
        if first > -math.inf:
            points.add(first + (right - first) / (4 * stride))
    least = _least(at, sorted({min(max(point, first), last) for point in points}))
    proved = least if isinstance(high.family, _CONVEX) else least - MARGIN_OF_PROOF
    return proved / max(high.dispersion, low.dispersion)


def _least(function: Callable[[float], float], points: list[float]) -> float:
    """A golden-section search between the neighbours of the best of some points."""
    value, place = min((function(point), place) for place, point in enumerate(points))
    left, best, right = points[max(place - 1, 0)], points[place], points[: place + 2][-1]
    for _ in range(32):
        far = left if best - left > right - best else right
        other = best + (far - best) * (3 - math.sqrt(5)) / 2
        if (found := function(other)) < value:
            value, best, other = found, other, best
        left, right = (other, right) if other < best else (left, other)
    return value
