"""The axes that a plot is drawn on, and users' text on them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from klbandits._experiments.plots.fitting import MOST_ENTRIES_IN_A_COLUMN, MOST_ENTRIES_INSIDE
from klbandits._experiments.running.record import RegretRecord
from klbandits._util.optional import require
from klbandits._util.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONGEST_LABEL = 40


def plain_text(label: object) -> str:
    """Return a user's label so that matplotlib shows it as it is, on one short line."""
    text = one_line(label)
    if len(text) > _LONGEST_LABEL:
        half = _LONGEST_LABEL // 2
        text = f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[1 - half :]}"
    # A legend skips a label that is empty or starts with "_", and text between "$" is a formula.
    guard = "\N{ZERO WIDTH SPACE}" if text[:1] in ("", "_") else ""
    return guard + text.replace("$", r"\$")


def figure_size(results: int, height: float) -> tuple[float, float]:
    """Return a size in inches with room beside the axes for a long legend."""
    if results <= MOST_ENTRIES_INSIDE:
        return 7.0, height
    columns = math.ceil(results / MOST_ENTRIES_IN_A_COLUMN)
    return 7 + 2.2 * columns, max(height, 1 + 0.2 * min(results, MOST_ENTRIES_IN_A_COLUMN))


def axes_for(ax: Axes | None, results: int = 1, height: float = 4.5) -> Axes:
    """Return the user's axes, or those of a new figure for so many results."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", extra="plot")
        from klbandits._experiments.plots.layout_engine import RefittingLayout

        size = figure_size(results, height)
        figure, ax = pyplot.subplots(figsize=size, layout="constrained")
        figure.set_layout_engine(RefittingLayout(ax, size))
    elif not hasattr(ax, "fill_between"):
        raise TypeError(f"ax must be a matplotlib Axes or None, got {type(ax).__name__}")
    return ax


def in_legend_order(results: Sequence[RegretRecord]) -> Sequence[RegretRecord]:
    """Colours repeat in a long legend, so it follows the curves' ends from the top down."""
    if len(results) <= MOST_ENTRIES_INSIDE:
        return results
    return sorted(results, key=lambda result: -result.mean[-1])
