"""The confidence interval of one arm: {q : N divergence(rewards, q) <= threshold(N)}."""

from __future__ import annotations

import math
from typing import Any

from .arm import Arm
from .families import Bernoulli, Binomial, Gaussian
from .kinf import kinf_lower, kinf_upper
from .misfit import dispersion, has_only_zeros

Law = dict[float, float]  # value -> weight
Ends = tuple[float, float]


def portfolio_threshold(count: float, risk: float) -> float:
    """For bounded rewards: log(1 / risk), plus the regret of the universal portfolio."""
    return math.log(1 / risk) + math.log1p(math.pi * count) / 2


def family_threshold(family: Any, count: float, risk: float) -> float:
    """For rewards from an exponential family."""
    if isinstance(family, Binomial):
        return portfolio_threshold(count * family.trials, risk)
    if isinstance(family, Gaussian):
        return (1 + 1 / count) * (math.log(1 / risk) + math.log1p(count) / 2)
    threshold = 1e4
    while True:  # down to the root of exp(x) - 1 = (2 / risk) x (1 + x/N) (1 + log(1 + N/x))^2
        scarcity = (1 + threshold / count) * (1 + math.log1p(count / threshold)) ** 2
        smaller = math.log1p(2 / risk * threshold * scarcity)
        if smaller >= threshold:
            return threshold
        threshold = smaller


def of_arm(arm: Arm, mean: float, keeps: str, family: Any, bounds: Ends, risk: float) -> Ends:
    """The interval, from what the policy keeps of the arm: its "law", "variance" or "mean"."""
    low, high = bounds
    if arm.count == 0 or has_only_zeros(arm, family):
        return low, high
    if keeps == "law":
        law = {value: float(weight) for value, weight in arm.law.items()}
        return of_laws(law, law, arm.count, risk, bounds)
    if family is None and math.isinf(high - low):
        raise NotImplementedError("intervals need finite bounds or a family")
    if family is None or isinstance(family, Bernoulli):
        variance = float(arm.variance) if keeps == "variance" else math.inf
        laws = extreme_law(mean, variance, low, high), extreme_law(mean, variance, high, low)
        return of_laws(*laws, arm.count, risk, bounds)
    level = dispersion(arm, family) * family_threshold(family, arm.count, risk) / arm.count
    return max(family.lower(mean, level), low), min(family.upper(mean, level), high)


def of_laws(for_lower: Law, for_upper: Law, count: float, risk: float, bounds: Ends) -> Ends:
    """The K_inf interval, each end from its own law."""
    level = portfolio_threshold(count, risk) / count
    lower, upper = bounds  # no sample rules out a rare huge reward on a side with no bound
    if lower > -math.inf:
        lower = kinf_lower(list(for_lower), level, weights=list(for_lower.values()), bounds=bounds)
    if upper < math.inf:
        upper = kinf_upper(list(for_upper), level, weights=list(for_upper.values()), bounds=bounds)
    return lower, upper


def extreme_law(mean: float, variance: float, end: float, other_end: float) -> Law:
    """The law on `end` and one other value with this mean, and this variance if it fits.

    Of all laws with these moments it has the widest K_inf interval on the side of `end`.
    """
    if mean == end:
        return {end: 1.0}
    low, high = sorted((end, other_end))
    other = min(max(mean - variance / (end - mean), low), high)
    return {end: abs(mean - other), other: abs(end - mean)}
