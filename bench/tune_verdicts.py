"""Tunes the weights of the verdicts' mixture: `python -m bench.tune_verdicts`.

It draws 600 comparisons of two arms, and minimises the mean logarithm of the rewards that a verdict
takes when each arm's empirical law is its true law. The constants that it prints, rounded, are
those of evidence/mixture.hpp. Any weights keep the promise; these only make it early.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, logit

Floats = NDArray[np.float64]

POWERS = np.arange(-28.0, 4.0)
TILTS = np.append(0, 2 ** POWERS[1:])
KINDS = {"even split": 390, "top two": 90, "bandit": 30, "narrow law": 90}


class Shape(NamedTuple):
    """The constants of the weights. Lengths are in powers of two."""

    centre: float = -3.0
    width: float = 2.5
    uneven: float = 0.06
    imbalance: float = 3.0
    bold_share: float = 0.05


def weights(shape: Shape) -> Floats:
    first, second = np.meshgrid(POWERS, POWERS, indexing="ij")
    size = (np.maximum(first, second) - shape.centre) / shape.width
    ratio = (first - second) / shape.imbalance
    main = (1 + size**2) ** -2 * np.where(ratio == 0, 1, shape.uneven / (1 + ratio**2))
    bold = (np.minimum(first, second) >= -1) & (np.maximum(first, second) >= 2)
    return (1 - shape.bold_share) * main / main.sum() + shape.bold_share * bold / bold.sum()


class Comparisons:
    """Pairs of laws on two values in [0, 1], with the share of each arm and a threshold."""

    def __init__(self, seed: int) -> None:
        random = np.random.default_rng(seed)
        self.kind = np.repeat(list(KINDS), list(KINDS.values()))
        count = len(self.kind)
        # Rates from 0.3% to 80%; odds ratios around 1.4, and eight in ten from 1.08 to 3.9.
        odds = random.uniform(logit(0.003), logit(0.8), count)
        lift = np.exp(random.normal(np.log(0.33), 1.1, count)).clip(max=4)
        chances = expit([odds + lift, odds])
        # A narrow law has its two values much closer than the bounds: revenue, or a yield.
        narrow = self.kind == "narrow law"
        span = np.where(narrow, np.exp(random.uniform(np.log(0.02), np.log(0.5), count)), 1)
        least = random.choice([0, 0.5], count) * (1 - span)
        self.values = np.stack([least, least + span])
        self.laws = np.stack([1 - chances, chances], axis=1)
        self.means = (self.laws * self.values).sum(axis=1)

        most = np.select([self.kind == "top two", self.kind == "bandit"], [8, 300], 1.05)
        ratio = most ** random.uniform(0, 1, count)
        self.shares = np.stack([ratio, np.ones(count)]) / (1 + ratio)
        arms = random.choice([2, 2, 2, 3, 5], count)
        self.threshold = np.log(arms / random.choice([0.1, 0.05, 0.05, 0.01], count))

        self.bets = np.expm1([TILTS, -TILTS])
        logs = np.log1p(self.bets[:, None, None, :] * self.values[None, :, :, None])
        self.gains = (self.laws[..., None] * logs).sum(axis=1)
        # Where the edge is searched: from a gap below the lower mean to a gap above the higher.
        gap = self.means[0] - self.means[1]
        self.edge = (self.means[1] - gap).clip(0, 1), (self.means[0] + gap).clip(0, 1)

    def evidence(self, table: Floats, rewards: Floats) -> Floats:
        """The least log E on the edge, by bisection on the sign of its slope."""
        low, high = self.edge
        counts = (self.shares * rewards)[..., None]
        for _ in range(11):
            middle = (low + high) / 2
            wealth = 1 + self.bets[:, None, :] * middle[:, None]
            logs = counts * (self.gains - np.log(wealth))
            peaks = logs.max(axis=2)
            first, second = np.exp(np.maximum(logs - peaks[..., None], -200))
            shares = np.stack([first * (second @ table), second * (first @ table)])
            falls = (shares * counts * self.bets[:, None, :] / wealth).sum(axis=(0, 2)) > 0
            low, high = np.where(falls, middle, low), np.where(falls, high, middle)
        return np.asarray(peaks.sum(axis=0) + np.log(shares[0].sum(axis=1)))

    def rewards(self, table: Floats, start: Floats, steps: int) -> Floats:
        """The rewards to a verdict. The evidence is about a multiple of them, less 3."""
        for _ in range(steps):
            start = start * (self.threshold + 3) / np.maximum(self.evidence(table, start) + 3, 1)
        return start


def main() -> None:
    training, test = Comparisons(seed=1), Comparisons(seed=2)
    start = np.full(len(test.kind), 1e4)
    near = training.rewards(weights(Shape()), start, 30)

    def cost(constants: Floats) -> float:
        return float(np.log(training.rewards(weights(Shape(*constants)), near, 3)).mean())

    limits = [(-8, 2), (0.5, 8), (0.005, 1), (0.5, 8), (0.001, 0.5)]
    found = minimize(cost, Shape(), method="L-BFGS-B", bounds=limits, options={"ftol": 1e-6})
    shape = Shape(*found.x.round(3).tolist())
    print(shape)

    flat = np.full((len(TILTS), len(TILTS)), len(TILTS) ** -2)
    saving = np.log(test.rewards(weights(shape), start, 30) / test.rewards(flat, start, 30))
    print("Rewards to a verdict on fresh comparisons, as a share of those with equal weights:")
    for kind in KINDS:
        print(f"  {kind}: {np.exp(saving[test.kind == kind].mean()):.2f}")


if __name__ == "__main__":
    main()
