"""The rate theta of Theorem 10 of Maillard, Munos and Stoltz (2011)."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from klbandits._families.atoms import checked_atoms
from klbandits._families.kinf import kinf
from klbandits._util.checks import real_number
from klbandits._util.hints import Floats
from klbandits.theory._arguments import above
from klbandits.theory._arms import dot


def sanov_rate(
    values: ArrayLike,
    best_mean: float,
    level: float,
    *,
    weights: ArrayLike | None = None,
    bounds: tuple[float, float] = (0, 1),
) -> float:
    """Return the exponential rate at which a worse arm stops looking as if it could be best.

    This is theta = inf {KL(P, nu) : K_inf(P, best_mean) < level}, from Theorem 10 of Maillard,
    Munos and Stoltz (2011). The empirical distribution of n rewards from nu has a K_inf below the
    level with probability at most exp(-n theta). With z = (x - best_mean) / (high - best_mean), it
    is computed from the dual

        theta = max over alpha >= 0 and 0 <= lambda <= 1 of
                -alpha level - log E (1 - lambda z)^-alpha

    It is 0 for levels from K_inf(nu, best_mean) up, and infinite if no distribution on the same
    values has so small a K_inf.

    `values`, `weights` and `bounds` give nu, as for `kinf`. Raises `ValueError` unless `best_mean`
    is strictly between the bounds and `level`, the paper's gamma, is above 0.

    >>> import klbandits as kb
    >>> round(kb.theory.sanov_rate([0, 1], 0.6, 0.02, weights=[0.7, 0.3]), 4)
    0.088
    """
    level = above("level", level, 0, "theta assumes gamma > 0")
    divergence = kinf(values, real_number("best_mean", best_mean), weights=weights, bounds=bounds)
    low, high = bounds
    if not low < best_mean < high:
        raise ValueError(
            f"theta assumes a best mean strictly between the bounds {bounds}, got {best_mean!r}"
        )
    if level >= divergence:
        return 0.0
    points, masses = checked_atoms(values, weights)
    shortfalls = (best_mean - points) / (high - best_mean)
    # On these values, K_inf is least when all the mass is on the largest.
    if level < math.log1p(max(shortfalls.min(), 0.0)):
        return math.inf
    with np.errstate(under="ignore"):
        return _Dual(shortfalls, masses / masses.sum(), level).maximum()


class _Dual:
    """theta's dual, with `power` for alpha, `stake` for lambda and `shortfalls` for -z.

    It is jointly concave in (alpha, alpha lambda), so its maximum over lambda is concave in alpha.
    Every point is a lower bound on theta: an inexact search can only weaken Theorem 10.
    """

    def __init__(self, shortfalls: Floats, masses: Floats, level: float) -> None:
        self.shortfalls, self.masses, self.level = shortfalls, masses, level
        self.log_masses = np.log(masses)
        self.largest_stake = 1.0 if shortfalls.min() > -1 else math.nextafter(1.0, 0.0)
        self.stake = 0.5

    def maximum(self) -> float:
        low, high = -64.0, 64.0  # log alpha
        for _ in range(44):
            middle = (low + high) / 2
            power = math.exp(middle)
            self._fit_stake(power)
            logs = np.log1p(self.stake * self.shortfalls)
            tilted, log_moment = self._tilt(-power * (logs - self.level))
            low, high = (middle, high) if dot(tilted, logs) > self.level else (low, middle)
        return max(-log_moment, 0.0)

    def _tilt(self, exponents: Floats) -> tuple[Floats, float]:
        """The distribution reweighted by exp(exponents), and log E exp(exponents)."""
        shift = float(np.max(exponents + self.log_masses))
        tilted = np.exp(exponents + self.log_masses - shift)
        log_moment = shift + math.log(tilted.sum())
        if abs(log_moment) < 0.5 and exponents.max() < 700:  # accurate for a small theta
            log_moment = math.log1p(dot(self.masses, np.expm1(exponents)))
        return tilted / tilted.sum(), log_moment

    def _newton_step(self, power: float, stake: float) -> float:
        """A step towards the minimum of log E (1 - lambda z)^-alpha, which is convex in lambda."""
        tilted, _ = self._tilt(-power * np.log1p(stake * self.shortfalls))
        slopes = self.shortfalls / (1 + stake * self.shortfalls)
        slope = dot(tilted, slopes)
        curvature = dot(tilted, slopes**2 + power * (slopes - slope) ** 2)
        # The curvature is 0 if all the tilted mass is on a value equal to the best mean.
        return slope / curvature if curvature > 0 else 0.0

    def _fit_stake(self, power: float) -> None:
        low, high = 0.0, self.largest_stake
        if self._newton_step(power, high) >= 0:
            self.stake = high
            return
        for attempt in range(100):
            step = self._newton_step(power, self.stake)
            low, high = (self.stake, high) if step > 0 else (low, self.stake)
            if min(abs(step), high - low) <= 1e-11 * min(self.stake, 1 - self.stake):
                return
            # Newton's method is slow near a pole, so after a few steps every other one bisects.
            trusted = low < self.stake + step < high and (attempt < 6 or attempt % 2 == 0)
            self.stake = self.stake + step if trusted else (low + high) / 2
