"""Statistics over runs, and how they are printed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits._experiments.running.record import standard_error
from klbandits._util.checks import require_all, vector

QUANTILES = (0.05, 0.5, 0.95)


class Summary(NamedTuple):
    """A quantity's mean over runs, the standard error of that mean, and its quantiles by level.

    `stderr` is s / sqrt(runs), with s the sample standard deviation. It is NaN for a single run.
    """

    mean: float
    stderr: float
    quantiles: dict[float, float]
    runs: int

    def __repr__(self) -> str:
        mean, stderr, *values = cells(self)
        levels = ", ".join(map(" ".join, zip(headings(self)[2:], values, strict=True)))
        if self.runs == 1:
            return f"{mean} (1 run)"
        return f"{mean} +/- {stderr} ({self.runs:,} runs; quantiles {levels})"


def summarise(samples: NDArray[np.float64], quantiles: Sequence[float]) -> Summary:
    """Summarise one value per run."""
    levels = vector("quantiles", quantiles)
    require_all("quantiles", levels, (levels >= 0) & (levels <= 1), "from 0 to 1")
    values = dict(zip(levels.tolist(), np.quantile(samples, levels).tolist(), strict=True))
    return Summary(float(samples.mean()), float(standard_error(samples)), values, len(samples))


def headings(summary: Summary) -> list[str]:
    """Return the names of the columns of `cells`."""
    return ["regret", "stderr", *(f"{100 * level:g}%" for level in summary.quantiles)]


def cells(summary: Summary) -> list[str]:
    """Return the mean, its error and the quantiles as text, to two digits of the error."""
    values = [summary.mean, summary.stderr, *summary.quantiles.values()]
    if 1e-6 < summary.stderr < 1e12:
        decimals = max(0, 1 - math.floor(math.log10(summary.stderr)))
        return [f"{value:,.{decimals}f}" for value in values]
    return ["-" if math.isnan(value) else f"{value:,.6g}" for value in values]
