"""Confidence intervals for the arms' means, valid at all times under adaptive sampling.

Each is {q : N divergence(rewards, q) <= threshold(N)}. A mixture of martingales shows that the true
mean ever leaves it with probability at most 1 - confidence; docs/theory.md has the proofs.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._families import Bernoulli, Binomial, Family, Gaussian
from klbandits._util.checks import real_number

Floats = NDArray[np.float64]

# Covers the rounding of E X^2 - mean^2. A larger variance only widens an interval.
_VARIANCE_MARGIN = 8 * np.finfo(np.float64).eps


def intervals(policy: Any, confidence: float) -> tuple[Floats, Floats]:
    """The lower and upper ends for each arm, from one snapshot of the policy."""
    confidence = real_number("confidence", confidence)
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be strictly between 0 and 1, got {confidence!r}")
    risk = 1 - confidence
    state = policy._snapshot()
    low, high = bounds = policy._reward_range
    family = policy._options.get("family", Bernoulli())

    seen = state["counts"] > 0
    counts = state["counts"][seen]
    lower, upper = np.full(len(seen), float(low)), np.full(len(seen), float(high))
    # `forget` can leave a count so small that its level is infinite, which the solvers accept.
    with np.errstate(over="ignore", under="ignore"):
        means = np.clip(state["sums"][seen].sum(axis=1) / counts, low, high)
        if policy._keeps == "law":
            laws = [state["laws"][arm] for arm in np.flatnonzero(seen)]
            ends = _from_laws(laws, portfolio_threshold(counts, risk) / counts, bounds)
        elif isinstance(family, Bernoulli):
            squares = state["squares"][seen].sum(axis=1) if policy._keeps == "variance" else None
            variances = None if squares is None else _variances(squares / counts, means)
            ends = _from_moments(
                means, variances, portfolio_threshold(counts, risk) / counts, bounds
            )
        else:
            levels = family_threshold(family, counts, risk) / counts
            ends = family.lower(means, levels), family.upper(means, levels)
    lower[seen], upper[seen] = np.clip(ends[0], low, means), np.clip(ends[1], means, high)
    return lower, upper


def portfolio_threshold(counts: Floats, risk: float) -> Floats:
    """For N K_inf, and so for N kl, on bounded rewards (Orabona and Jun 2021).

    The best constant bet against the true mean makes exp(N K_inf). The arcsine mixture of bets
    trails it by a factor of at most sqrt(pi) Gamma(N + 1) / Gamma(N + 1/2) <= sqrt(pi N + 1).
    """
    return np.log1p(np.pi * counts) / 2 - math.log(risk)


def family_threshold(family: Family, counts: Floats, risk: float) -> Floats:
    """For N d(mean, q), on rewards from the family."""
    if isinstance(family, Binomial):  # a reward is the sum of so many coin flips
        return portfolio_threshold(counts * family.trials, risk)
    if isinstance(family, Gaussian):  # the normal mixture, with the weight of one reward
        return (1 + 1 / counts) * (np.log1p(counts) / 2 - math.log(risk))
    # A mixture over the alternative's divergence from the true mean, valid in any family. The
    # threshold is the fixed point of this increasing map, and every value above it is safe too.
    # The start is above it at any confidence that a float can hold.
    thresholds = np.full(len(counts), 1e4)
    for _ in range(60):  # Each step comes at least twice as close.
        levels = thresholds / counts
        scarcity = (1 + levels) * (1 + np.log1p(1 / levels)) ** 2
        thresholds = np.minimum(np.log1p(2 / risk * thresholds * scarcity), thresholds)
    return thresholds


def _variances(mean_squares: Floats, means: Floats) -> Floats:
    return np.maximum(mean_squares * (1 + _VARIANCE_MARGIN) - means**2, 0.0)


def _from_moments(
    means: Floats, variances: Floats | None, levels: Floats, bounds: tuple[float, float]
) -> tuple[Floats, Floats]:
    """The widest K_inf interval of any law within the bounds that has these moments.

    log(1 - lambda (x - q)) has a negative third derivative, so of all laws with a given mean and
    variance, the one with two values, one of them the upper bound, has the least K_inf. On two
    values K_inf is kl. With no variance given the two values are the bounds.
    """
    low, high = bounds
    below, above = means - low, high - means

    def reach(near: Floats, far: Floats) -> Floats:
        """How far the two-valued law extends on the side where the bound is `near` away."""
        if variances is None:
            return near
        return np.minimum(near, np.divide(variances, far, out=near.copy(), where=far > 0))

    up, down = reach(above, below), reach(below, above)
    lower = Bernoulli().lower(below / (below + up), levels)
    upper = Bernoulli().upper(down / (down + above), levels)
    # An arm that always pays the bound must be covered, whatever the rounding of the rescaling.
    top = np.where(upper == 1, high, means - down + (down + above) * upper)
    return low + (below + up) * lower, top


def _from_laws(
    laws: list[Floats], levels: Floats, bounds: tuple[float, float]
) -> tuple[Floats, Floats]:
    # No sample rules out a rare huge loss, so rewards with no lower bound have no lower end.
    lower, upper = np.full(len(laws), -math.inf), np.empty(len(laws))
    low, high = bounds
    for arm, (law, level) in enumerate(zip(laws, levels.tolist(), strict=True)):
        # A policy's atoms are sorted, merged and within the bounds, so they need no checks.
        values, weights = law[law[:, 1] > 0, :2].T
        upper[arm] = _core.kinf_upper(values, weights, level, high)
        if low > -math.inf:
            lower[arm] = 0.0 - _core.kinf_upper(-values[::-1], weights[::-1], level, -low)
    return lower, upper
