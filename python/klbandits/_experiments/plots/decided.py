"""How long a verdict takes."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from klbandits._experiments.plots.axes import axes_for, lay_out, plain_text
from klbandits._experiments.plots.styles import Style, checked_styles, next_curve
from klbandits._experiments.running.record import IdentificationRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_POINTS = 400


def plot_decided(
    record: IdentificationRecord, ax: Axes | None, name: object, style: Style | None
) -> Axes:
    """Draw the share of the runs that are decided by each round, and say it in the legend."""
    own = checked_styles({record.name: style or {}}, [record.name])[record.name]
    ax = axes_for(ax)
    ends = np.sort(record.rounds[record.decided])
    rounds = np.unique(np.ceil(np.linspace(0, max(record.rounds.max(), 1), _POINTS)))
    keywords = next_curve(ax, len(rounds), own)
    keywords.setdefault("label", f"{plain_text(name)}: {_in_words(ends, record.runs)}")
    percents = 100 * np.searchsorted(ends, rounds, side="right") / record.runs
    ax.plot(rounds, percents, **keywords)
    ax.set(xlabel="rounds played", ylabel="chance of a verdict by then", ylim=(-2, 102))
    ax.set_title(f"Time to a verdict at {record._standard()}")
    ax.set_yticks([0, 25, 50, 75, 90, 100], ["0%", "25%", "50%", "75%", "90%", "100%"])
    ax.locator_params(axis="x", nbins=4, integer=True)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.grid(color="0.9")
    lay_out(ax)
    return ax


def _in_words(ends: NDArray[np.int64], runs: int) -> str:
    """`ends` are the rounds of the decided runs, in order."""
    said = [
        f"{words} by {ends[needed - 1]:,}"
        for words, needed in (("half", math.ceil(runs / 2)), ("9 in 10", math.ceil(9 * runs / 10)))
        if needed <= len(ends)
    ]
    return ", ".join(said) or f"{len(ends) / runs:.0%} decided"
