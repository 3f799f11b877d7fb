"""The standard bandits of the literature, by name."""

from __future__ import annotations

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from klbandits._bandit.bandit import Bandit

_GRID_POINTS = 20_000
_FIVE_MEANS = (0.30, 0.35, 0.40, 0.45, 0.50)


class Scenario(NamedTuple):
    description: str
    make: Callable[[], Bandit]


def _quantile_levels() -> list[float]:
    """The midpoints of equal cells of probability: a continuous law stands on these quantiles."""
    return [(cell + 0.5) / _GRID_POINTS for cell in range(_GRID_POINTS)]


def _reflected_exponentials() -> Bandit:
    unit = np.array([-math.log(level) for level in _quantile_levels()])
    samples = [1 - unit / rate for rate in (5, 4, 3, 2, 1)]
    return Bandit.from_samples(samples, bounds=(-math.inf, 1))


def _truncated_normals() -> Bandit:
    samples = []
    for mean, variance in ((0.6, 0.4), (0.5, 0.2), (0.5, 0.4), (0.4, 0.2), (0.4, 0.4)):
        normal = NormalDist(mean, math.sqrt(variance))
        below, inside = normal.cdf(0), normal.cdf(1) - normal.cdf(0)
        samples.append([normal.inv_cdf(below + inside * level) for level in _quantile_levels()])
    return Bandit.from_samples(samples)


def _ratings() -> Bandit:
    weights = [[math.comb(4, k) * m**k * (1 - m) ** (4 - k) for k in range(5)] for m in _FIVE_MEANS]
    return Bandit.discrete([0, 0.25, 0.5, 0.75, 1], weights)


SCENARIOS = {
    "ten-arms": Scenario(
        "Bernoulli 0.1 and three each of 0.05, 0.02, 0.01 (Garivier and Cappe 2011, figure 2)",
        lambda: Bandit.bernoulli([0.1] + [0.05] * 3 + [0.02] * 3 + [0.01] * 3),
    ),
    "two-arms": Scenario(
        "Bernoulli 0.9 and 0.8 (Garivier and Cappe 2011, figure 1)",
        lambda: Bandit.bernoulli([0.9, 0.8]),
    ),
    "tied-arms": Scenario(
        "Bernoulli 0.5, 0.5 and 0.4: two best arms",
        lambda: Bandit.bernoulli([0.5, 0.5, 0.4]),
    ),
    "five-betas": Scenario(
        "Beta(10m, 10 - 10m) for m from 0.30 to 0.50",
        lambda: Bandit.beta([3, 3.5, 4, 4.5, 5], [7, 6.5, 6, 5.5, 5]),
    ),
    "ratings": Scenario("Five-point ratings, Binomial(4, m)/4 for m from 0.30 to 0.50", _ratings),
    "reflected-exponentials": Scenario(
        "1 - X for five exponential X, on a quantile grid (Honda and Takemura 2015, figure 2)",
        _reflected_exponentials,
    ),
    "truncated-normals": Scenario(
        "Five normals cut to [0, 1], on a quantile grid (Honda and Takemura 2015, figure 3)",
        _truncated_normals,
    ),
}
