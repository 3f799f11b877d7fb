"""Thompson sampling's posteriors of a mean, and the chance that each draws the highest.

Each posterior has an axis, an increasing function of the mean, on which its density is smooth.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from . import samplers
from .generator import Generator


def _exp_excess(x: float) -> float:
    """exp(x) - 1 - x; x is capped at 700."""
    x = min(x, 700)
    return math.expm1(x) - x


class Beta(NamedTuple):
    """Beta(a, b). The axis is the log of the odds."""

    a: float
    b: float

    def draw(self, source: Generator) -> float:
        """The odds of a draw. One word starts both gammas, and each has a stream for the rest."""
        position, word = source.position, source.next()
        x, y = (
            samplers.gamma_from_prefix(
                word >> 32 * side & 2**32 - 1, Generator(source.key, (position, side, 9)), shape
            )
            for side, shape in enumerate(self)
        )
        return x / y

    def peak(self) -> tuple[float, float]:
        """Where the density peaks on the axis, and the length over which it changes."""
        return math.log(self.a / self.b), math.sqrt(1 / self.a + 1 / self.b)

    def log_density(self, offset: float) -> float:
        """At an offset from the peak, where it is 0."""
        size = self.a + self.b
        p, q = self.a / size, self.b / size
        return -size * math.log1p(q * _exp_excess(-p * offset) + p * _exp_excess(q * offset))


class Normal(NamedTuple):
    """A normal law. The axis is the mean itself."""

    mean: float
    deviation: float

    def draw(self, series: samplers.GammaSeries) -> float:
        return self.mean + self.deviation * samplers.normal(series.source)

    def peak(self) -> tuple[float, float]:
        return self.mean, self.deviation

    def log_density(self, offset: float) -> float:
        return -0.5 * (offset / self.deviation) * (offset / self.deviation)


class GammaPower(NamedTuple):
    """The law of (Gamma(shape) / rate)^power, where power is 1 or -1. The axis is its log."""

    shape: float
    rate: float
    power: int

    def draw(self, series: samplers.GammaSeries) -> float:
        """The log of a draw, since a gamma variable with a small shape underflows."""
        if self.shape >= 1:
            log_draw = math.log(series.draw(self.shape))
        else:
            log_draw = math.log(series.draw(self.shape + 1))
            log_draw -= samplers.exponential(series.source) / self.shape
        return self.power * (log_draw - math.log(self.rate))

    def peak(self) -> tuple[float, float]:
        mode = self.power * (math.log(self.shape) - math.log(self.rate))
        return mode, 1 / math.sqrt(max(self.shape, 1))

    def log_density(self, offset: float) -> float:
        return -self.shape * _exp_excess(self.power * offset)


Posterior = Beta | Normal | GammaPower

_STEP = 0.0125  # of the grid near a peak, in units of the peak's width


def _offsets(posterior: Posterior) -> list[float]:
    """A grid that is fine near the peak, and ends where the density is down by e^-30."""
    offsets = [0.0]
    for length in (-posterior.peak()[1], posterior.peak()[1]):
        for step in itertools.count(1):
            offsets.append(length * math.sinh(step * _STEP))
            if posterior.log_density(offsets[-1]) < -30:
                break
    return offsets


def _tabulate(
    posterior: Posterior, mode: float, cells: Sequence[tuple[float, float]]
) -> tuple[list[float], list[float]]:
    """At the start, middle and end of each cell: Simpson's share of the mass, and the cdf."""
    masses, below, total = [], [], 0.0
    for left, right in cells:
        start, middle, end = (
            (right - left) * math.exp(posterior.log_density(x - mode))
            for x in (left, (left + right) / 2, right)
        )
        masses += [start / 6, 4 * middle / 6, end / 6]
        below += [total, total + (5 * start + 8 * middle - end) / 24]
        total += (start + 4 * middle + end) / 6
        below.append(total)
    return [mass / total for mass in masses], [mass / total for mass in below]


def win_chances(posteriors: Sequence[Posterior]) -> list[float]:
    """The integral of each density times the others' distribution functions, to about 1e-8."""
    # Doubles are dense near 0, so the narrowest peak that can win is put there.
    grids = [_offsets(posterior) for posterior in posteriors]
    peaks = [posterior.peak()[0] for posterior in posteriors]
    anchor = max(range(len(peaks)), key=lambda i: (peaks[i] + min(grids[i]), peaks[i]))
    modes = [peak - peaks[anchor] for peak in peaks]
    rivals = [i for i, mode in enumerate(modes) if mode + max(grids[i]) > min(grids[anchor])]

    points = sorted({modes[i] + offset for i in rivals for offset in grids[i]})
    cells = list(itertools.pairwise(points))
    tables = {i: _tabulate(posteriors[i], modes[i], cells) for i in rivals}
    chances = [0.0] * len(posteriors)
    for i in rivals:
        others_below = (tables[j][1] for j in rivals if j != i)
        chances[i] = max(sum(map(math.prod, zip(tables[i][0], *others_below, strict=True))), 0)
    total = sum(chances)
    return [chance / total for chance in chances]
