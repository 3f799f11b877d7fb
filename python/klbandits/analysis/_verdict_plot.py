"""The picture of a verdict: each arm, its difference from the control, and that over time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np

from klbandits._tables.dates import DAY
from klbandits._tables.sums.periods import Periods
from klbandits._util.optional import require
from klbandits.analysis import _drawing
from klbandits.analysis._arm_verdict import (
    BEATS_CONTROL,
    NOT_JUDGED,
    OUT,
    WINNER,
    ArmVerdict,
    best_rows,
    standing_of,
)
from klbandits.analysis._periods import period_evidence
from klbandits.analysis._wording import decimals_for, named, percent, short

if TYPE_CHECKING:
    from klbandits.analysis._verdict_report import VerdictReport

COLOURS = {
    WINNER: _drawing.GOOD,
    BEATS_CONTROL: "#4fa58c",
    OUT: _drawing.OUT,
    NOT_JUDGED: _drawing.OUT,
}
ARMS_OVER_TIME = 6
_PANELS_IN_A_ROW = 3


class Timeline(TypedDict):
    """Plain data, so that a report's pickle names no private class."""

    periods: dict[str, Any]  # The fields of `Periods`.
    column: str
    has_dates: bool


def draw(report: VerdictReport, figure: Any, notes: Sequence[str]) -> Any:
    metric = report.metric
    drawn = best_rows(report.arms, _drawing.ARMS_DRAWN, report.control, report.minimize)
    part = f" Drawn: {len(drawn)} of {len(report.arms):,} arms." * (len(drawn) < len(report.arms))
    followed = [row for row in drawn if row.arm != report.control and row.difference is not None]
    followed = followed[:ARMS_OVER_TIME] if report.basis == "periods" else []
    below = 2.1 * -(-len(followed) // _PANELS_IN_A_ROW)
    page = _drawing.page(figure, report.sentence + part, drawn, notes, row_height=0.5, below=below)
    means, gaps = _drawing.two_panels(page.above, drawn, (2, 3))
    start = min(max(0.0, report.bounds[0]), report.bounds[1])
    for y, row in enumerate(drawn):
        if row.mean is None:
            _drawing.write_in_row(means, y, "no rewards yet")
            continue
        standing = standing_of(row, report.minimize)
        means.barh(y, row.mean - start, 0.6, left=start, color=_colour(report, row), alpha=0.35)
        _drawing.write_in_row(means, y, f"{metric.brief(row.mean)}, {standing}", "black")
        _draw_difference(report, gaps, y, row)
    better = " (lower is better)" * report.minimize
    _drawing.finish_axis(means, metric.name + better, report.bounds, as_percent=metric.is_rate)
    gaps.axvline(0, color="0.3", linewidth=0.8, zorder=1)
    gaps.margins(x=0.3)
    interval = f", with its {percent(report.confidence)} interval" * bool(report.basis)
    label = f"difference from {named([report.control])}{' in points' * metric.is_rate}"
    label += " within periods" * (report.timeline is not None) + interval
    width = report.bounds[1] - report.bounds[0]
    _drawing.finish_axis(gaps, label, (-width, width), as_percent=False)
    gaps.xaxis.set_major_formatter(_drawing.scaled(metric.scale))
    if followed and report.timeline is not None:
        _draw_over_time(report, report.timeline, page.below, followed)
    return means


def _colour(report: VerdictReport, row: ArmVerdict) -> str:
    return COLOURS.get(standing_of(row, report.minimize), _drawing.OPEN)


def _draw_difference(report: VerdictReport, panel: Any, y: int, row: ArmVerdict) -> None:
    metric, colour = report.metric, _colour(report, row)
    if row.arm == report.control:
        panel.plot(0, y, "s", color=colour)
        _drawing.write_above(panel, y, 0, "control")
    elif row.difference is None:
        _drawing.write_in_row(panel, y, "never beside the control")
    else:
        ends = [end for end in (row.lower, row.upper) if end is not None]
        spread = ends[1] - ends[0] if ends else abs(row.difference)
        decimals = decimals_for([metric.scale * spread], 3)
        text, *both = (f"{metric.scale * each:+,.{decimals}f}" for each in (row.difference, *ends))
        if both:
            text += f" ({' to '.join(both)})"
            _drawing.draw_interval(panel, y, row.difference, (row.lower, row.upper), colour)
        else:
            panel.plot(row.difference, y, "o", color=colour)
        relative = "" if row.relative is None else f", {row.relative:+.1%}"
        _drawing.write_above(panel, y, row.difference, text + relative)


def _draw_over_time(
    report: VerdictReport, timeline: Timeline, area: Any, rows: Sequence[ArmVerdict]
) -> None:
    labels, columns = [row.arm for row in report.arms], min(len(rows), _PANELS_IN_A_ROW)
    periods = Periods(**timeline["periods"])
    evidence = period_evidence(periods, len(labels), report.bounds, report.minimize)
    starts = periods.starts
    times = starts.astype("M8[s]") if timeline["has_dates"] else starts
    area = area.subgridspec(-(-len(rows) // columns), columns)
    grid = area.subplots(sharex=len(rows) <= columns, sharey=True, squeeze=False)
    for unused in grid.ravel()[len(rows) :]:
        unused.remove()
    for row, panel in zip(rows, grid.ravel(), strict=False):
        pair = labels.index(row.arm), labels.index(report.control)
        estimates, lower, upper = evidence.differences_over_time(*pair, report.confidence)
        colour = _colour(report, row)
        panel.fill_between(
            times, lower, upper, ~np.isnan(estimates), color=colour, alpha=0.25, lw=0
        )
        panel.plot(times, estimates, ".-" if len(times) <= 60 else "-", color=colour)
        panel.axhline(0, color="0.3", linewidth=0.8)
        panel.set_title(
            f"{short(row.arm, 30)}, after each period", size="small", **_drawing.PLAIN_TEXT
        )
        _finish_time_axes(panel, timeline, report.metric.scale)
    # The first intervals are many times as wide as the last, and would flatten them.
    ends = [0.0, *(end for row in rows for end in (row.lower, row.upper) if end is not None)]
    margin = 0.75 * (max(ends) - min(ends))
    grid[0, 0].set_ylim(min(ends) - margin, max(ends) + margin)
    for panel in grid[:, 0]:
        panel.set_ylabel("difference" + " in points" * report.metric.is_rate)


def _finish_time_axes(panel: Any, timeline: Timeline, scale: int) -> None:
    panel.spines[["top", "right"]].set_visible(False)
    panel.margins(x=0.02)
    panel.yaxis.set_major_formatter(_drawing.scaled(scale))
    if timeline["has_dates"]:
        dates = require("matplotlib.dates", extra="plot")
        locator = dates.AutoDateLocator(minticks=2, maxticks=6)
        if len(starts := timeline["periods"]["starts"]) < 5 and not (starts % DAY).any():
            locator = dates.DayLocator(interval=max(int(np.diff(starts).min() // DAY), 1))
        panel.xaxis.set(major_locator=locator, major_formatter=dates.ConciseDateFormatter(locator))
    else:
        panel.locator_params(axis="x", nbins=5, integer=True)
        panel.set_xlabel(short(timeline["column"]), **_drawing.PLAIN_TEXT)
