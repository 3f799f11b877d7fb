"""K_inf and its inversions (Honda and Takemura, 2010).

The optimal law is the given one reweighted by 1 / (pole - x), for some pole >= high. If even the
pole at `high` falls short, the law also puts mass at `high` itself.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from . import checks
from .numerics import find_root, log_ratio, poisson_divergence

Numbers = Iterable[float]


class KinfSolution(NamedTuple):
    """The value of K_inf, its dual variable, and the optimal law."""

    value: float
    dual: float
    values: list[float]
    weights: list[float]


def merged_atoms(values: Numbers, weights: Numbers | None) -> tuple[list[float], list[float]]:
    """Return the distinct values of positive weight, in order, and their weights."""
    if weights is None:
        values = checks.column("values", values)
        weights = [1.0] * len(values)
    values, weights = checks.paired(values=values, weights=weights)
    values = [checks.real("each of values", value) for value in values]
    weights = [checks.real("each of weights", weight) for weight in weights]
    if not all(map(math.isfinite, values)):
        raise ValueError(f"values must be finite, not {values}")
    if not all(0 <= weight < math.inf for weight in weights) or not any(weights):
        raise ValueError(f"weights must be finite, at least 0 and not all 0, not {weights}")
    parts: dict[float, list[float]] = {}
    for value, weight in sorted(zip(values, weights, strict=True)):
        if weight > 0:
            parts.setdefault(value, []).append(weight)
    return list(parts), [math.fsum(part) for part in parts.values()]


def _ends(bounds: tuple[float, float]) -> tuple[float, float]:
    return checks.bounds(bounds, finite_low=False, finite_high=False)


def _reweighted(share: float, length: float, distance: float) -> float:
    """Return share x length / distance, also for a tiny share at a tiny distance from the pole."""
    return share / distance * length if distance < 1 else share * (length / distance)


class _Law:
    """A law below `high`. Its lengths are stretched to about 2^200, so that none underflows."""

    NEAREST = 2.0**-1000  # the least offset of the pole from an atom at the bound
    FURTHEST = 2.0**1000

    def __init__(
        self, values: Numbers, weights: Numbers | None, bounds: tuple[float, float]
    ) -> None:
        self.values, weights = merged_atoms(values, weights)
        low, high = bounds
        if not (low <= self.values[0] and self.values[-1] <= high and low < high < math.inf):
            raise ValueError(f"bounds must hold the values and end at a finite one, not {bounds}")
        total = math.fsum(weights)
        self.shares = [weight / total for weight in weights]
        self.stretch = 200 - math.frexp(high - self.values[0] or high)[1]
        self.high = math.ldexp(high, self.stretch)
        points = [math.ldexp(value, self.stretch) for value in self.values]
        self.gaps = [self.high - point for point in points]
        self.gap = self.expect(self.gaps)
        # The mean is centre + shift, in twice the precision of a float.
        self.centre = self.expect(points)
        self.shift = self.expect(point - self.centre for point in points)
        self.deviations = [point - self.centre - self.shift for point in points]
        self.variance = self.expect(x * x for x in self.deviations)
        self.least_offset = 0.0 if self.gaps[-1] > self.NEAREST else self.NEAREST

    def expect(self, terms: Numbers) -> float:
        return math.fsum(share * term for share, term in zip(self.shares, terms, strict=True))

    def moved_mean(self, offset: float) -> tuple[float, float]:
        """With the pole at high + offset, return the new mean - the old, and high - the new."""
        nearness = [1 / (offset + gap) for gap in self.gaps]
        mass = self.expect(nearness)
        depth = self.expect(gap * near for gap, near in zip(self.gaps, nearness, strict=True))
        new_gap = depth / mass
        if new_gap < self.gap / 2:  # the difference keeps its digits, and the sum could overflow
            return self.gap - new_gap, new_gap
        atoms = zip(self.shares, self.deviations, self.gaps, strict=True)
        spread = math.fsum(_reweighted(share, x, offset + gap) * x for share, x, gap in atoms)
        return spread / (offset + self.gap) / mass, new_gap

    def divergence(self, offset: float) -> float:
        """Return E log(old weight / new weight), as a sum of terms that are all positive."""
        rise, new_gap = self.moved_mean(offset)
        terms = []
        for share, deviation, gap in zip(self.shares, self.deviations, self.gaps, strict=True):
            change = deviation - rise if rise < new_gap else new_gap - gap
            term = poisson_divergence(offset + gap, offset + new_gap, change)
            terms.append(_reweighted(share, term, offset + gap))
        return math.fsum(terms)

    def point(self, rise: float, gap: float) -> float:
        """Return mean + rise, which is also high - gap, from the nearer of the two."""
        point = self.centre + (self.shift + rise) if rise < gap else self.high - gap
        return math.ldexp(point, -self.stretch)

    def find_offset(self, measure: Callable[[float], float], target: float, reach: float) -> float:
        """Return the offset at which a falling measure meets the target, or the least offset."""
        if measure(self.least_offset) <= target:
            return self.least_offset

        def excess(offset: float) -> float:
            return log_ratio(target, measure(offset))

        # Widen a bracket around the guess by ever larger factors, then close it.
        below = above = min(max(reach - self.gap, reach / 8, self.NEAREST), self.FURTHEST)
        factor = 1.25
        while below > self.least_offset and excess(below) > 0:
            below, above, factor = max(below / factor, self.least_offset), below, factor * factor
        while above < self.FURTHEST and excess(above) <= 0:
            below, above, factor = above, min(above * factor, self.FURTHEST), factor * factor
        return find_root(excess, below, above, (below + above) / 2) if below < above else above


def kinf_solution(
    values: Numbers,
    mean: float,
    *,
    weights: Numbers | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> KinfSolution:
    """Return K_inf with the law that attains it and the dual variable."""
    mean, bounds = checks.real("mean", mean), _ends(bounds)
    law, high = _Law(values, weights, bounds), bounds[1]
    if not mean <= high:
        raise ValueError(f"mean must be at most {high}, not {mean}")
    if mean == high:
        return KinfSolution(math.inf, math.inf, [high], [1.0])
    target = math.ldexp(max(mean, law.values[0]), law.stretch)
    rise, gap = target - law.centre - law.shift, law.high - target
    if rise <= 0 or mean <= law.values[0]:
        return KinfSolution(0.0, 0.0, law.values, law.shares)

    def odds(offset: float) -> float:
        new_rise, new_gap = law.moved_mean(offset)
        return new_rise / new_gap if new_gap else math.inf

    offset = law.find_offset(odds, rise / gap, law.variance / rise)
    value, reach = law.divergence(offset), offset + gap
    shares = [_reweighted(p, reach, offset + x) for p, x in zip(law.shares, law.gaps, strict=True)]
    dual = math.ldexp(1, law.stretch // 2) / reach * math.ldexp(1, (law.stretch + 1) // 2)
    if offset > law.least_offset:
        return KinfSolution(value, dual, law.values, shares)
    new_rise, new_gap = law.moved_mean(offset)
    shortfall = max(rise - new_rise if rise < gap else new_gap - gap, 0)
    value += math.log1p(shortfall / gap) if shortfall < gap else log_ratio(new_gap, gap)
    optimum = dict(zip(law.values, shares, strict=True))
    optimum[high] = optimum.get(high, 0.0) + shortfall / new_gap
    return KinfSolution(value, dual, list(optimum), list(optimum.values()))


def kinf(
    values: Numbers,
    mean: float,
    *,
    weights: Numbers | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> float:
    """Return the least divergence to a law within the bounds whose mean is above `mean`."""
    mean, bounds = checks.real("mean", mean), _ends(bounds)
    if math.isnan(mean):
        return math.nan
    return kinf_solution(values, min(mean, bounds[1]), weights=weights, bounds=bounds).value


def kinf_upper(
    values: Numbers,
    level: float,
    *,
    weights: Numbers | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> float:
    """Return the largest mean of a law within the bounds and within divergence `level`."""
    level, bounds = checks.real("level", level), _ends(bounds)
    law = _Law(values, weights, bounds)
    if level < 0:
        raise ValueError(f"level must be at least 0, not {level}")
    if math.isnan(level):
        return math.nan
    if level == math.inf or law.gap == 0:
        return bounds[1]
    if level == 0:
        return law.point(0, law.gap)
    reach = math.sqrt(law.variance / 2) / math.sqrt(level)
    offset = law.find_offset(law.divergence, level, reach)
    rise, gap = law.moved_mean(offset)
    if offset > law.least_offset or gap == 0:
        return law.point(rise, gap)
    # The rest of the level moves mass to the bound, and the gap falls exponentially in it.
    time = (level - law.divergence(offset)) * (1 + offset / gap)
    if min(gap, 1) * math.exp(-time) < 1e-300:
        return bounds[1] - math.exp(math.log(gap) - law.stretch * math.log(2) - time)
    return law.point(rise - gap * math.expm1(-time), gap * math.exp(-time))


def kinf_lower(
    values: Numbers,
    level: float,
    *,
    weights: Numbers | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> float:
    """Return the smallest mean of a law within the bounds and within divergence `level`."""
    values, weights = merged_atoms(values, weights)
    mirrored, (low, high) = [-value for value in values], _ends(bounds)
    return 0.0 - kinf_upper(mirrored, level, weights=weights, bounds=(-high, -low))
