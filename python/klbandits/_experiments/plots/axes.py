"""The axes that a plot is drawn on, its legend, and users' text on it."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from klbandits._experiments.running.record import RegretRecord
from klbandits._util.fonts import cover_letters
from klbandits._util.optional import require
from klbandits._util.text import one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.transforms import Bbox

BOUND_LABEL = "lower bound (asymptotic)"

_LONGEST_LABEL = 40
_MOST_ENTRIES_INSIDE = 8
_MOST_ENTRIES_IN_A_COLUMN = 24
_NARROW_INCHES = 3.3
_BEFORE_BAND = re.compile(" (?=\N{PLUS-MINUS SIGN}|and central)")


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
    if results <= _MOST_ENTRIES_INSIDE:
        return 7.0, height
    columns = math.ceil(results / _MOST_ENTRIES_IN_A_COLUMN)
    return 7 + 2.2 * columns, max(height, 1 + 0.2 * min(results, _MOST_ENTRIES_IN_A_COLUMN))


def axes_for(ax: Axes | None, results: int = 1, height: float = 4.5) -> Axes:
    """Return the user's axes, or those of a new figure for so many results."""
    if ax is None:
        pyplot = require("matplotlib.pyplot", extra="plot")
        _, ax = pyplot.subplots(figsize=figure_size(results, height), layout="constrained")
    elif not hasattr(ax, "fill_between"):
        raise TypeError(f"ax must be a matplotlib Axes or None, got {type(ax).__name__}")
    return ax


def lay_out(ax: Axes, *, with_legend: bool = True) -> None:
    """Let matplotlib wrap the labels and make room for them, and add the legend."""
    figure: Any = ax.figure.figure  # The first may be a subfigure.
    is_narrow = ax.bbox.width < _NARROW_INCHES * figure.dpi
    for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
        text.set_wrap(True)
        if is_narrow:
            text.set(fontsize=8, text=_BEFORE_BAND.sub("\n", text.get_text()))
    if is_narrow:
        ax.tick_params(which="both", labelsize=7)
    families = cover_letters(ax, ax.get_legend_handles_labels()[1])
    _constrain_if_clipped(ax, figure)
    if with_legend:
        with require("matplotlib", extra="plot").rc_context({"font.family": families}):
            _add_legend(ax, figure, is_narrow)
        _constrain_if_clipped(ax, figure)


def _constrain_if_clipped(ax: Any, figure: Any) -> None:
    """Only for a lone plot whose figure has no layout engine. The user arranges any other."""
    is_alone = figure.get_layout_engine() is None and figure.axes == [ax] and ax.get_subplotspec()
    if is_alone and figure.bbox.count_contains(ax.get_tightbbox().corners()) < 4:
        figure.set_layout_engine("constrained")


def _add_legend(ax: Axes, figure: Any, is_narrow: bool) -> None:
    """A short one goes inside if it covers nothing, a long one beside, and any other below."""
    from matplotlib.transforms import offset_copy

    entries = sum(label != BOUND_LABEL for label in ax.get_legend_handles_labels()[1])
    style: dict[str, Any] = {"handlelength": 2.8, "fontsize": 7 if is_narrow else "small"}
    if entries > _MOST_ENTRIES_INSIDE and not is_narrow:
        columns = math.ceil(entries / _MOST_ENTRIES_IN_A_COLUMN)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, **style)
        return
    style |= {"labelspacing": 0.25, "columnspacing": 1, "borderpad": 0.3}
    legend = ax.legend(loc="best", **style)
    legend.set_in_layout(False)
    figure.draw_without_rendering()
    if entries <= _MOST_ENTRIES_INSIDE and _is_free(ax, legend.get_window_extent().padded(2)):
        return
    labelled: Any = ax.get_tightbbox(for_layout_only=True)
    drop = (labelled.y0 - ax.bbox.y0) / figure.dpi - 0.03
    style |= {"bbox_to_anchor": (1, 0), "bbox_transform": offset_copy(ax.transAxes, figure, y=drop)}
    for columns in (4, 3, 2, 1):
        legend = ax.legend(
            loc="upper right", ncols=columns, frameon=False, borderaxespad=0, **style
        )
        if legend.get_window_extent().width <= ax.bbox.x1 - labelled.x0:
            return


def _is_free(ax: Axes, box: Bbox) -> bool:
    """Whether the box is within the axes, and touches no curve or band."""
    paths = [line.get_transform().transform_path(line.get_path()) for line in ax.get_lines()]
    for band in ax.collections:
        paths += map(band.get_transform().transform_path, band.get_paths())
    is_covering = any(path.intersects_bbox(box, filled=False) for path in paths)
    return ax.bbox.count_contains(box.corners()) == 4 and not is_covering


def in_legend_order(results: Sequence[RegretRecord]) -> Sequence[RegretRecord]:
    """Colours repeat in a long legend, so it follows the curves' ends from the top down."""
    if len(results) <= _MOST_ENTRIES_INSIDE:
        return results
    return sorted(results, key=lambda result: -result.mean[-1])
