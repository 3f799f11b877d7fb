"""Tunes the weights of the bets of the test by period: `python -m bench.tune_periods`.

It takes the random comparisons of `tune_verdicts`, and minimises the mean logarithm of the rewards
that a verdict takes when each period's empirical laws are the true laws. The constants that it
prints, rounded, are those of evidence/bets.hpp. Any weights keep the promise.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from .tune_verdicts import KINDS, Comparisons, Floats

POWERS = np.arange(-20, 1, 0.5)
BETS = 2**POWERS


class Shape(NamedTuple):
    """The constants of the weights. Lengths are in powers of two."""

    centre: float = -1.69
    width: float = 2.28
    bold_share: float = 0.05


def weights(shape: Shape) -> Floats:
    main = (1 + ((POWERS - shape.centre) / shape.width) ** 2) ** -2
    return (1 - shape.bold_share) * main / main.sum() + shape.bold_share * (POWERS >= 0) / 2


def gain(mean: Floats, variance: Floats, low: Floats, stake: Floats) -> Floats:
    """For one reward, with a row for each bet."""
    reach = mean - low + variance / (mean - low)
    chance = (mean - low) / reach
    with np.errstate(invalid="ignore", divide="ignore"):
        mixed = chance * np.log1p(stake * (low + reach)) + (1 - chance) * np.log1p(stake * low)
    return np.where(stake * low > -1, mixed, -np.inf)


def growth(pairs: Comparisons) -> Floats:
    """G for each reward of the pair, with the centre at their mean."""
    (mean_a, mean_b), (share_a, share_b) = pairs.means, pairs.shares
    variance_a, variance_b = (pairs.laws * pairs.values**2).sum(axis=1) - pairs.means**2
    centre, bets = share_a * mean_a + share_b * mean_b, BETS[:, None]
    rise = gain(mean_a - centre, variance_a, -centre, bets * share_b)
    fall = gain(centre - mean_b, variance_b, centre - 1, bets * share_a)
    return np.asarray(share_a * rise + share_b * fall)


def log_rewards(pairs: Comparisons, table: Floats) -> Floats:
    """To a verdict, by bisection: log E is convex in the rewards, and starts at 0."""
    rates, low, high = growth(pairs), np.zeros(len(pairs.kind)), np.full(len(pairs.kind), 40.0)
    for _ in range(45):
        middle = (low + high) / 2
        suffices = logsumexp(rates * np.exp(middle), b=table[:, None], axis=0) >= pairs.threshold
        low, high = np.where(suffices, low, middle), np.where(suffices, middle, high)
    return high


def main() -> None:
    training, test = Comparisons(seed=1), Comparisons(seed=2)

    def cost(constants: Floats) -> float:
        return float(log_rewards(training, weights(Shape(*constants))).mean())

    found = minimize(cost, Shape(), method="L-BFGS-B", bounds=[(-8, 2), (0.5, 8), (0.001, 0.5)])
    shape = Shape(*found.x.round(2).tolist())
    print(shape)

    tuned = log_rewards(test, weights(shape))
    print("Rewards to a verdict on fresh comparisons, as a share of those with other weights:")
    for name, table in ("equal", np.full(len(BETS), 1 / len(BETS))), ("start", weights(Shape())):
        saving = tuned - log_rewards(test, table)
        shares = (f"{kind} {np.exp(saving[test.kind == kind].mean()):.3f}" for kind in KINDS)
        print(f"  {name}: {', '.join(shares)}")


if __name__ == "__main__":
    main()
