"""What the plots with a row for each arm share. A user's text is never read as a formula."""

from __future__ import annotations

import textwrap
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from klbandits._util.text import one_line, width_of
from klbandits.analysis._wording import short

ARMS_DRAWN = 40
PLAIN_TEXT = {"parse_math": False, "usetex": False}
GOOD, OPEN, OUT = "#1b7f4b", "#2a6fb0", "#8c8c8c"


def resize(figure: Any, width: float, height: float) -> None:
    if hasattr(figure, "set_size_inches"):  # A SubFigure keeps the room that it was given.
        figure.set_size_inches(width, height)


class Page(NamedTuple):
    """Two parts of a figure's grid. Axes in a SubFigure would have no `figure.savefig`."""

    above: Any
    below: Any


def page(
    figure: Any,
    title: str,
    rows: Sequence[Any],
    notes: Sequence[str],
    *,
    row_height: float = 0.38,
    below: float = 0,
) -> Page:
    """Size the figure, and write its title and notes. `below` is in inches, for more panels."""
    names = max(width_of(short(row.arm)) for row in rows)
    width = 9 + 0.08 * max(names - 12, 0)  # The panels keep their room beside long labels.
    lines = textwrap.wrap(title, int(9.8 * width))
    above, footer = 1.1 + row_height * len(rows), write_notes(figure, notes, width)
    resize(figure, width, 0.2 + 0.25 * len(lines) + above + below + footer)
    figure.suptitle("\n".join(lines), **PLAIN_TEXT)
    if not below:
        return Page(figure.add_gridspec()[0], None)
    grid = figure.add_gridspec(2, 1, height_ratios=(above - 0.7, below - 0.6))
    return Page(grid[0], grid[1])


def write_notes(figure: Any, notes: Sequence[str], width: float) -> float:
    """At the foot of a figure that is so many inches wide. Returns the inches that they take."""
    lines = [line for note in notes for line in textwrap.wrap(one_line(note), int(14 * width))]
    if lines:
        style = {"x": 0.01, "ha": "left", "size": 8, "color": "0.3", **PLAIN_TEXT}
        figure.supxlabel("\n".join(lines), **style)
    return 0.14 * len(lines)


def scaled(scale: float, unit: str = "") -> Callable[[float, object], str]:
    """A formatter of ticks."""
    return lambda value, _: f"{round(scale * value, 9) + 0:,.10g}{unit}"


def two_panels(area: Any, rows: Sequence[Any], ratios: Sequence[int]) -> Any:
    """Side by side, with each arm's label and sample size on the left."""
    panels = area.subgridspec(1, 2, width_ratios=ratios).subplots(sharey=True)
    names = [f"{short(row.arm)}  (n = {row.count:,.0f})" for row in rows]
    panels[0].set_yticks(range(len(names)), names, **PLAIN_TEXT)
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(axis="x", alpha=0.3)
        panel.set_axisbelow(True)
    panels[1].tick_params(left=False)
    return panels


def finish_axis(panel: Any, label: str, limits: Sequence[float], *, as_percent: bool) -> None:
    """Name the x axis, and keep it within `limits`."""
    left, right = panel.get_xlim()
    panel.set_xlim(max(left, limits[0]), min(right, limits[1]))
    panel.set_xlabel(textwrap.fill(label, 36), **PLAIN_TEXT)
    panel.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    if as_percent:
        panel.xaxis.set_major_formatter(scaled(100, "%"))


def draw_interval(
    panel: Any, row: int, estimate: float, ends: Sequence[float | None], colour: str
) -> None:
    """An arrowhead stands for an end that is infinite."""
    lower, upper = (estimate if end is None else end for end in ends)
    marker = "<" if ends[0] is None else ">" if ends[1] is None else "o"
    panel.plot([lower, upper], [row, row], color=colour, linewidth=2.5, solid_capstyle="butt")
    panel.plot(estimate, row, marker, color=colour, clip_on=False)


def write_in_row(panel: Any, row: int, text: str, colour: str = "0.4") -> None:
    panel.text(0.02, row, text, va="center", color=colour, transform=panel.get_yaxis_transform())


def write_above(panel: Any, row: int, x: float, text: str) -> None:
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    panel.annotate(
        text, (x, row), (0, 6), textcoords="offset points", ha="center", size="small", bbox=backing
    )
