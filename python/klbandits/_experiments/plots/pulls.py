"""The mean pulls of each arm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from klbandits._experiments.plots.axes import axes_for, in_legend_order, lay_out, plain_text
from klbandits._experiments.plots.styles import marker, next_curve
from klbandits._experiments.running.experiment import as_tuple, changes_of
from klbandits._experiments.running.record import RegretRecord, standard_error
from klbandits._util.text import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NAMED_ARMS = 40
_MOST_POINTS = 200


class _Rows(NamedTuple):
    """The arms as they are shown. `order` has their positions: in one row, or in one per run."""

    order: NDArray[np.intp]
    names: list[str]
    title: str
    title_of_many: str = "rank of the arm by mean reward"


def plot_pulls(results: Sequence[RegretRecord], ax: Axes | None) -> Axes:
    """Draw mean pulls per arm, best arm first: by name for a few arms, by rank for many."""
    results, rows, arms = in_legend_order(results), _rows_of(results[0]), len(results[0].arms)
    pulls = [
        (plain_text(result.name), np.take_along_axis(result.pulls, rows.order, axis=1))
        for result in results
    ]
    quantity = f"mean pulls in {counted(results[0].horizon, 'round')}"
    if arms <= _MOST_NAMED_ARMS:
        row_height = max(0.3, 0.05 * len(results))
        ax = axes_for(ax, len(results), height=min(max(3.5, 1 + row_height * arms), 16.0))
        _draw_named_arms(ax, pulls, rows.names)
        ax.set(xscale=_scale_of(pulls), xlabel=quantity, ylabel=rows.title)
    else:
        ax = axes_for(ax, len(results))
        _draw_ranked_arms(ax, pulls, arms)
        ax.set(xscale="log", xlabel=f"{rows.title_of_many}, of {arms:,}")
        ax.set(yscale=_scale_of(pulls), ylabel=quantity)
    lay_out(ax)
    return ax


def _rows_of(result: RegretRecord) -> _Rows:
    shown = np.arange(min(len(result.arms), _MOST_NAMED_ARMS))
    if changes_of(result.bandit):  # No arm is the best throughout.
        names = [plain_text(result.arms[arm]) for arm in shown]
        return _Rows(np.arange(len(result.arms))[None], names, "arm", "number of the arm")
    means = np.array([bandit.means for bandit in as_tuple(result.bandit)])
    order = np.argsort(means if result.direction == "minimize" else -means, kind="stable")
    if len(means) > 1:
        ranks = ["best", *map(str, shown[1:] + 1)]
        return _Rows(order[np.arange(result.runs) % len(means)], ranks, "rank in the run's bandit")
    names = [f"{plain_text(result.arms[arm])} ({means[0, arm]:.4g})" for arm in order[0, shown]]
    return _Rows(order, names, "arm (mean reward)")


def _draw_named_arms(
    ax: Axes, pulls: list[tuple[str, NDArray[np.int64]]], names: list[str]
) -> None:
    rows = np.arange(len(names))
    for index, (label, counts) in enumerate(pulls):
        means, errors = counts.mean(axis=0), 2 * np.nan_to_num(standard_error(counts))
        ax.errorbar(
            means,
            rows + 0.7 * ((index + 0.5) / len(pulls) - 0.5),
            xerr=[np.minimum(errors, means), errors],
            fmt=marker(index),
            markersize=4,
            label=label,
        )
    ax.set_yticks(rows, names)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    for row in rows[1::2]:
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)


def _draw_ranked_arms(ax: Axes, pulls: list[tuple[str, NDArray[np.int64]]], arms: int) -> None:
    """Neighbours are averaged in groups of equal width on the log axis, so lines stay readable."""
    edges = np.unique(np.rint(np.geomspace(1, arms + 1, _MOST_POINTS)).astype(np.int64))
    ranks = (edges[:-1] + edges[1:] - 1) / 2
    for label, counts in pulls:
        totals = np.add.reduceat(counts.mean(axis=0), edges[:-1] - 1)
        ax.plot(ranks, totals / np.diff(edges), label=label, **next_curve(ax, len(ranks)))


def _scale_of(pulls: list[tuple[str, NDArray[np.int64]]]) -> str:
    """A log axis needs a decade or more to show, and has no place for an arm never pulled."""
    means = np.array([counts.mean(axis=0) for _, counts in pulls])
    if means.max() < 10 * max(means.min(), 1):
        return "linear"
    return "log" if means.all() else "symlog"
