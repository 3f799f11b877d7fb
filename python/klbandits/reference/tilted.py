"""The exponential family that a finite measure generates, and the I-projection."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from . import checks
from .families import Family
from .kinf import Numbers, merged_atoms
from .numerics import exp, find_root, log_ratio, log_sum_exp


@dataclass(frozen=True, init=False)
class TiltedFamily(Family):
    """The laws that give each value a probability proportional to weight exp(natural value)."""

    values: tuple[float, ...]
    weights: tuple[float, ...]

    def __init__(self, values: Numbers, weights: Numbers) -> None:
        values, weights = merged_atoms(values, weights)
        if len(values) < 2:
            raise ValueError(f"values must be two or more of positive weight, not {values}")
        object.__setattr__(self, "values", tuple(values))
        object.__setattr__(self, "weights", tuple(weights))

    @property
    def _lowest(self) -> float:
        return self.values[0]

    @property
    def _highest(self) -> float:
        return self.values[-1]

    @property
    def _width(self) -> float:
        return self._highest - self._lowest

    def _natural_parameter(self, mean: float) -> float:
        return _solve_natural(self, mean)

    def _mean(self, natural: float) -> float:
        return math.fsum(math.exp(log) * x for x, log in self._log_law(natural))

    def _log_partition(self, natural: float) -> float:
        atoms = zip(self.values, self.weights, strict=True)
        return log_sum_exp(math.log(weight) + (natural * x if x else 0) for x, weight in atoms)

    def _variance_at(self, mean: float) -> float:
        law = self._log_law(self._natural_parameter(mean))
        return math.fsum(math.exp(log) * (x - mean) * (x - mean) for x, log in law)

    def _cumulant(self, mean: float, tilt: float) -> float:
        law = self._log_law(self._natural_parameter(mean))
        if abs(tilt) * self._width > 1:
            return log_sum_exp(log + tilt * x for x, log in law)
        return tilt * mean + _centred_cumulant(law, mean, tilt)

    def _log_law(self, natural: float) -> list[tuple[float, float]]:
        """Return each value with the logarithm of its probability."""
        end = self._highest if natural > 0 else self._lowest
        heaviest = max(self.weights)
        exponents = [
            log_ratio(weight, heaviest) + (natural * (x - end) if x != end else 0)
            for x, weight in zip(self.values, self.weights, strict=True)
        ]
        peak = max(exponents)
        total = log_sum_exp(exponent - peak for exponent in exponents)
        return [(x, y - peak - total) for x, y in zip(self.values, exponents, strict=True)]

    def _divergence(self, p: float, q: float) -> float:
        if q in (self._lowest, self._highest):
            return math.inf
        before, after = self._natural_parameter(p), self._natural_parameter(q)
        law, other = self._log_law(before), self._log_law(after)
        logs = [(old, new) for (_, old), (_, new) in zip(law, other, strict=True)]
        direct = math.fsum(_weighted_excess(old, new) for old, new in logs)
        distance = math.fsum(abs(math.exp(new) - math.exp(old)) for old, new in logs)
        if (
            math.isinf(before)
            or direct * (2 + abs(before) / (8 / self._width + abs(after))) > distance
        ):
            return direct

        # The two laws are so close that their difference has lost digits. Solve for the tilt
        # that moves the mean by q - p, with a sum whose terms have one sign.
        def excess(tilt: float) -> float:
            powers = ((x - p, log, tilt * (x - p)) for x, log in law)
            shift = math.fsum(
                deviation * (math.exp(log) * power + _weighted_excess(log, log + power, power))
                for deviation, log, power in powers
            )
            return shift / (q - p) / exp(_centred_cumulant(law, p, tilt)) - 1

        limit = math.copysign(
            2 * abs(after - before) + 1e-9 * (abs(before) + 1 / self._width), q - p
        )
        tilt = find_root(excess, 0, limit, after - before)
        return _centred_cumulant(law, p, tilt)


@lru_cache(maxsize=16)  # an inversion asks for that of one mean many times
def _solve_natural(family: TiltedFamily, mean: float) -> float:
    if not family._lowest < mean < family._highest:
        return math.inf * (mean - family._lowest or -1)

    def balance(natural: float) -> float:
        """Return log(E (X - mean)+ / E (mean - X)+), which rises through 0."""
        law = family._log_law(natural)
        above = log_sum_exp(log + math.log(x - mean) for x, log in law if x > mean)
        return above - log_sum_exp(log + math.log(mean - x) for x, log in law if x < mean)

    start = balance(0)
    if start == 0:
        return 0.0
    side, width = -math.copysign(1, start), family._width
    return find_root(lambda x: side * balance(x), 0, side * 1e300 / max(width, 1), -start / width)


def _centred_cumulant(law: list[tuple[float, float]], mean: float, tilt: float) -> float:
    """Return log E exp(tilt (X - mean)), for a law with that mean."""
    powers = [(log, tilt * (x - mean)) for x, log in law]
    if max(log + power for log, power in powers) > 1:
        return log_sum_exp(log + power for log, power in powers)
    # The linear terms of the exponentials add up to 0.
    return math.log1p(math.fsum(_weighted_excess(log, log + x, x) for log, x in powers))


def _weighted_excess(old: float, new: float, power: float | None = None) -> float:
    """Return exp(old) (exp(power) - 1 - power), where power is new - old."""
    power = new - old if power is None else power
    if math.exp(old) == 0:
        return exp(new)
    if abs(power) > 0.1:
        return exp(new) - math.exp(old) * (1 + power)
    return math.exp(old) * math.fsum(power**k / math.factorial(k) for k in range(2, 12))


class IProjection(NamedTuple):
    """The divergence from an I-projection to its law, the tilt between them, and the projection."""

    value: float
    tilt: float
    values: list[float]
    weights: list[float]


def i_projection(values: Numbers, mean: float, *, weights: Numbers | None = None) -> IProjection:
    """Return the law P with this mean that minimises KL(P, the given law)."""
    values, weights = merged_atoms(values, weights)
    mean = checks.real("mean", mean)
    if not values[0] <= mean <= values[-1]:
        raise ValueError(f"mean must be from {values[0]} to {values[-1]}, not {mean}")
    if values == [mean]:
        return IProjection(0.0, 0.0, values, [1.0])
    family = TiltedFamily(values, weights)
    tilt = family.natural_parameter(mean)
    before = [log for _, log in family._log_law(0)]
    after = [log for _, log in family._log_law(tilt)]
    shares = [math.exp(log) for log in after]
    terms = (p * (new - old) for p, new, old in zip(shares, after, before, strict=True) if p)
    return IProjection(max(math.fsum(terms), 0.0), tilt, values, shares)
