"""Pictures of results. matplotlib is imported only when a new figure is needed."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from klbandits._experiments.record import RegretRecord
from klbandits._experiments.summary import standard_error
from klbandits._util.optional import require
from klbandits._util.text import counted, one_line
from klbandits.theory import lower_bound as theory_bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BOUND_LABEL = "lower bound (asymptotic)"
_LONGEST_LABEL = 40
_MOST_NAMED_ARMS = 40
_MOST_POINTS = 200
_COLOURS_IN_A_CYCLE = 10
_DASHES = ("-", "-.", ":")
_MARKERS = "os^"  # Three, so that no marker meets the same colour twice in 30 results.
_MOST_ENTRIES_INSIDE = 8
_MOST_ENTRIES_IN_A_COLUMN = 24


def plain_text(label: object) -> str:
    """Return a user's label so that matplotlib shows it as it is, on one short line."""
    text = one_line(label)
    if len(text) > _LONGEST_LABEL:
        half = _LONGEST_LABEL // 2
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
    # A legend skips a label that is empty or starts with "_", and text between "$" is a formula.
    guard = "\N{ZERO WIDTH SPACE}" if text[:1] in ("", "_") else ""
    return guard + text.replace("$", r"\$")


def plot_regret(
    results: Sequence[RegretRecord], ax: Axes | None, band: str | float | None, lower_bound: bool
) -> Axes:
    """Draw mean regret against log time, for results on one bandit."""
    band_name = _band_name(band)
    results = _in_legend_order(results)
    ax = _axes(ax, len(results), height=4.5)
    for index, result in enumerate(results):
        # On clicks an empirical policy is its mean-based one, whose line it must not hide.
        repeats = any(np.allclose(result.mean, other.mean, rtol=0.01) for other in results[:index])
        (line,) = ax.plot(
            result.checkpoints,
            result.mean,
            label=plain_text(result.name),
            linestyle=(0, (4, 4)) if repeats else _dashes(index),
            marker="o" if len(result.checkpoints) < 10 else None,
        )
        if band is not None and result.runs > 1:
            low, high = _band(result, band)
            ax.fill_between(result.checkpoints, low, high, color=line.get_color(), alpha=0.2, lw=0)
    if lower_bound:
        _draw_lower_bound(ax, results[0])
    ax.set_xscale("log")
    ax.set_xlabel("round")
    runs = results[0].runs
    ax.set_ylabel(f"regret, mean of {runs:,} runs{band_name}" if runs > 1 else "regret, one run")
    _draw_legend(ax, "upper left")
    return ax


def plot_pulls(results: Sequence[RegretRecord], ax: Axes | None) -> Axes:
    """Draw mean pulls per arm, best arm first: by name for a few arms, by rank for many."""
    order = np.argsort(-results[0].bandit.means, kind="stable")
    results = _in_legend_order(results)
    if len(order) <= _MOST_NAMED_ARMS:
        row_height = max(0.3, 0.05 * len(results))
        ax = _axes(ax, len(results), height=min(max(3.0, 1 + row_height * len(order)), 16.0))
        _draw_named_arms(ax, results, order)
    else:
        ax = _axes(ax, len(results), height=4.5)
        _draw_ranked_arms(ax, results, order)
    _draw_legend(ax, "best")
    return ax


def figure_size(results: int, height: float) -> tuple[float, float]:
    """Return a size in inches with room beside the axes for a long legend."""
    if results <= _MOST_ENTRIES_INSIDE:
        return 7.0, height
    columns = math.ceil(results / _MOST_ENTRIES_IN_A_COLUMN)
    return 7 + 2.2 * columns, max(height, 1 + 0.2 * min(results, _MOST_ENTRIES_IN_A_COLUMN))


def _axes(ax: Axes | None, results: int, height: float) -> Axes:
    if ax is None:
        pyplot = require("matplotlib.pyplot", extra="plot")
        ax = pyplot.subplots(figsize=figure_size(results, height), layout="constrained")[1]
    elif not hasattr(ax, "fill_between"):
        raise TypeError(f"ax must be a matplotlib Axes or None, got {type(ax).__name__}")
    return ax


def _in_legend_order(results: Sequence[RegretRecord]) -> Sequence[RegretRecord]:
    """Colours repeat in a long legend, so it follows the curves' ends from the top down."""
    if len(results) <= _MOST_ENTRIES_INSIDE:
        return results
    return sorted(results, key=lambda result: -result.mean[-1])


def _draw_legend(ax: Axes, inside: Literal["upper left", "best"]) -> None:
    entries = sum(label != _BOUND_LABEL for label in ax.get_legend_handles_labels()[1])
    if entries <= _MOST_ENTRIES_INSIDE:
        ax.legend(loc=inside)
    else:
        columns = math.ceil(entries / _MOST_ENTRIES_IN_A_COLUMN)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, fontsize="small")


def _dashes(index: int) -> str:
    return _DASHES[index // _COLOURS_IN_A_CYCLE % len(_DASHES)]


def _band_name(band: str | float | None) -> str:
    if band is None:
        return ""
    if isinstance(band, str) and band == "stderr":
        return " \N{PLUS-MINUS SIGN} 2 standard errors"
    if not isinstance(band, bool) and isinstance(band, numbers.Real) and 0 < float(band) <= 1:
        return f" and central {100 * band:g}%"
    raise ValueError(f"band must be 'stderr', a share in (0, 1] or None, got {band!r}")


def _band(result: RegretRecord, band: str | float) -> NDArray[np.float64]:
    if isinstance(band, str):
        return np.maximum(result.mean + np.outer([-2, 2], result.stderr), 0)
    return np.asarray(np.quantile(result.regret, [(1 - band) / 2, (1 + band) / 2], axis=0))


def _draw_lower_bound(ax: Axes, result: RegretRecord) -> None:
    try:
        constant = theory_bound(result.bandit)
    except ValueError:  # Rewards with no known upper bound have no such line.
        return
    if not 0 < constant < math.inf:
        return
    # One line for each constant, over all the horizons on these axes, and one entry in the legend.
    rounds, name = result.checkpoints, f"lower-bound-{constant!r}"
    for line in ax.get_lines():
        if line.get_gid() == name:
            rounds = np.union1d(rounds, np.asarray(line.get_xdata()))
            line.remove()
    label = None if _BOUND_LABEL in ax.get_legend_handles_labels()[1] else _BOUND_LABEL
    heights, (lowest, highest) = constant * np.log(rounds), ax.dataLim.intervaly
    ax.plot(rounds, heights, "--", color="0.4", linewidth=1, label=label, gid=name)
    # With a tiny gap the line is far above any regret at this horizon, and would flatten the rest.
    if heights[-1] > 4 * highest > 0:
        ax.dataLim.intervaly = lowest, highest


def _draw_named_arms(ax: Axes, results: Sequence[RegretRecord], order: NDArray[np.intp]) -> None:
    rows = np.arange(len(order))
    for index, result in enumerate(results):
        means = result.pulls.mean(axis=0)[order]
        errors = 2 * np.nan_to_num(standard_error(result.pulls))[order]
        ax.errorbar(
            means,
            rows + 0.7 * ((index + 0.5) / len(results) - 0.5),
            xerr=[np.minimum(errors, means), errors],
            fmt=_MARKERS[index % len(_MARKERS)],
            markersize=4,
            label=plain_text(result.name),
        )
    labels, means = results[0].arms, results[0].bandit.means
    ax.set_yticks(rows, [f"{plain_text(labels[arm])} ({means[arm]:.4g})" for arm in order])
    ax.set_ylim(len(order) - 0.5, -0.5)
    ax.set_xscale(_scale_of_pulls(results))
    ax.set_xlabel(f"mean pulls in {counted(results[0].horizon, 'round')}")
    ax.set_ylabel("arm (mean reward)")
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)


def _draw_ranked_arms(ax: Axes, results: Sequence[RegretRecord], order: NDArray[np.intp]) -> None:
    """Neighbours are averaged in groups of equal width on the log axis, so lines stay readable."""
    edges = np.unique(np.rint(np.geomspace(1, len(order) + 1, _MOST_POINTS)).astype(np.int64))
    ranks = (edges[:-1] + edges[1:] - 1) / 2
    for index, result in enumerate(results):
        totals = np.add.reduceat(result.pulls.mean(axis=0)[order], edges[:-1] - 1)
        label, style = plain_text(result.name), f".{_dashes(index)}"
        ax.plot(ranks, totals / np.diff(edges), style, markersize=3, label=label)
    ax.set_xscale("log")
    ax.set_yscale(_scale_of_pulls(results))
    ax.set_xlabel(f"rank of the arm by mean reward, of {len(order):,}")
    ax.set_ylabel(f"mean pulls in {counted(results[0].horizon, 'round')}")


def _scale_of_pulls(results: Sequence[RegretRecord]) -> str:
    """A log axis needs a decade or more to show, and has no place for an arm never pulled."""
    means = np.array([result.pulls.mean(axis=0) for result in results])
    if means.max() < 10 * max(means.min(), 1):
        return "linear"
    return "log" if means.all() else "symlog"
