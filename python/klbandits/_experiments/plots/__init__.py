"""Pictures of results. matplotlib is imported only when one is drawn."""

from klbandits._experiments.plots.axes import figure_size, plain_text
from klbandits._experiments.plots.decided import plot_decided
from klbandits._experiments.plots.final import plot_final
from klbandits._experiments.plots.pulls import plot_pulls
from klbandits._experiments.plots.regret import LowerBound, plot_regret
from klbandits._experiments.plots.styles import Style

__all__ = [
    "LowerBound",
    "Style",
    "figure_size",
    "plain_text",
    "plot_decided",
    "plot_final",
    "plot_pulls",
    "plot_regret",
]
