"""Fitting a plot's text and legend to its axes, so that nothing is covered or cut off."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.legend import Legend
    from matplotlib.text import Text

MOST_ENTRIES_INSIDE = 8
MOST_ENTRIES_IN_A_COLUMN = 24
BOUND_LABEL = "lower bound (asymptotic)"
#: The `gid` of a line that only marks a place, and may pass behind the legend, starts so.
GUIDE = "guide-"

_LEGEND = "fitted-legend"
_NARROW_INCHES = 3.3
_GAP_INCHES = 0.03
_SMALL_POINTS = 7
_CORNERS = ("upper left", "lower right", "upper right", "lower left")
_HEADROOMS = (1.12, 1.25, 1.4)


def fit(ax: Axes, *, with_legend: bool = True) -> None:
    """Size and wrap the text, and give the legend a place that covers no curve."""
    is_narrow = ax.bbox.width < _NARROW_INCHES * _figure(ax).dpi
    if is_narrow:
        _use_small_type(ax)
    if with_legend and (old := ax.get_legend()) is not None:
        old.remove()
    _lay_out(ax)
    if with_legend:
        legend = _place_legend(ax, is_narrow)
        legend.set_gid(_LEGEND)
        if not _is_inside(legend, ax):
            _lay_out(ax)


def refit(ax: Axes) -> None:
    """Fit again, but leave a legend that the user has made or removed."""
    legend = ax.get_legend()
    fit(ax, with_legend=legend is not None and legend.get_gid() == _LEGEND)


def _figure(ax: Axes) -> Any:
    return ax.figure.figure  # The first may be a subfigure.


def _use_small_type(ax: Axes) -> None:
    for text in (ax.title, ax.xaxis.label, ax.yaxis.label):
        text.set_fontsize(min(float(text.get_fontsize()), _SMALL_POINTS + 1))
    ax.tick_params(which="both", labelsize=_SMALL_POINTS)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(_SMALL_POINTS)


def _lay_out(ax: Axes) -> None:
    figure = _figure(ax)
    is_alone = len(figure.axes) == 1 and ax.get_subplotspec() is not None
    if figure.get_layout_engine() is None and is_alone and not _is_inside(ax, figure):
        figure.set_layout_engine("constrained")
    engine = figure.get_layout_engine()
    for _ in range(2):
        if engine is not None:
            engine.execute(figure)
        wrapped = [_wrap(ax.yaxis.label, ax, "height")]
        wrapped += [_wrap(text, ax, "width") for text in (ax.xaxis.label, ax.title)]
        if not any(wrapped):
            return


def _wrap(text: Text, ax: Axes, side: str) -> bool:
    """Break a text that is longer than this side of the axes. Return whether it was."""
    excess = getattr(text.get_window_extent(), side) / getattr(ax.bbox, side)
    words = text.get_text().replace("\n", " ")
    if excess <= 1 or "$" in words:
        return False
    longest = max(map(len, text.get_text().splitlines()))
    halves = words.replace(" \N{PLUS-MINUS SIGN}", "\n\N{PLUS-MINUS SIGN}").splitlines()
    width = max(int(longest / excess), 12)
    text.set_text("\n".join(_in_even_lines(half, width) for half in halves))
    return True


def _in_even_lines(words: str, most: int) -> str:
    """As few lines as `most` letters allow, and the longest of them as short as can be."""
    trials = (textwrap.wrap(words, width, break_long_words=False) for width in range(1, most + 1))
    lines = min(trials, key=len)
    return "\n".join(lines)


def _place_legend(ax: Axes, is_narrow: bool) -> Legend:
    entries = sum(label != BOUND_LABEL for label in ax.get_legend_handles_labels()[1])
    options: dict[str, Any] = {"handlelength": 2.8}
    if is_narrow:
        options.update(fontsize=_SMALL_POINTS, labelspacing=0.25, borderpad=0.3, columnspacing=1)
    if entries <= MOST_ENTRIES_INSIDE:
        return _legend_inside(ax, options) or _legend_below(ax, options)
    if is_narrow:
        return _legend_below(ax, options)
    columns = math.ceil(entries / MOST_ENTRIES_IN_A_COLUMN)
    return ax.legend(
        loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, fontsize="small", **options
    )


def _legend_inside(ax: Axes, options: dict[str, Any]) -> Legend | None:
    """In a free corner, or in the upper left after raising the top of the axes a little."""
    ax.autoscale_view()
    bottom, top = ax.get_ylim()
    places = [(corner, 1.0) for corner in _CORNERS]
    if ax.get_autoscaley_on() and ax.get_yscale() == "linear":
        places += [(_CORNERS[0], headroom) for headroom in _HEADROOMS]
    for corner, headroom in places:
        ax.set_ylim(bottom, bottom + headroom * (top - bottom), auto=None)
        legend = ax.legend(**{"loc": corner, **options})
        if _is_inside(legend, ax) and not _covers_data(legend, ax):
            return legend
    ax.set_ylim(bottom, top, auto=None)
    return None


def _legend_below(ax: Axes, options: dict[str, Any]) -> Legend:
    """Under the label of the x axis, in as many columns as fit."""
    from matplotlib.transforms import offset_copy

    figure = _figure(ax)
    drop = (ax.bbox.y0 - ax.xaxis.label.get_window_extent().y0) / figure.dpi
    under = offset_copy(ax.transAxes, figure, y=-drop - _GAP_INCHES)
    options = {**options, "bbox_transform": under, "frameon": False, "borderaxespad": 0}
    for columns in (4, 3, 2, 1):
        legend = ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, **options)
        if legend.get_window_extent().width <= ax.bbox.width:
            return legend
    # What is too wide goes under the labels of the y axis, and takes no room from the axes.
    return ax.legend(loc="upper right", bbox_to_anchor=(1, 0), **options)


def _is_inside(artist: Any, holder: Any) -> bool:
    return bool(holder.bbox.count_contains(artist.get_tightbbox().corners()) == 4)


def _covers_data(legend: Legend, ax: Axes) -> bool:
    box = legend.get_window_extent().padded(3)
    lines = [line for line in ax.get_lines() if not (line.get_gid() or "").startswith(GUIDE)]
    paths = [(line.get_transform().transform_path(line.get_path()), False) for line in lines]
    for band in ax.collections:
        paths += [(band.get_transform().transform_path(path), True) for path in band.get_paths()]
    return any(path.intersects_bbox(box, filled=filled) for path, filled in paths if len(path))
