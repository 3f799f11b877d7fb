"""What `verdict` returns, as data, text and a picture."""

from dataclasses import dataclass
from typing import Any

from klbandits.analysis import _drawing
from klbandits.analysis._report import Page, Report
from klbandits.analysis._wording import Metric, decimals_for, named, percent, short

WINNER, IN_THE_RACE, NO_BETTER, OUT = "winner", "in the race", "within tolerance", "out"
COLOURS = {WINNER: _drawing.GOOD, OUT: _drawing.OUT}


@dataclass(frozen=True)
class ArmVerdict:
    """One arm's row of a `VerdictReport`. A number that is undefined or infinite is None.

    `difference` is its mean minus the control's, with the interval from `lower` to `upper`.
    `relative` is that difference over the control's mean, and has no interval. `status` is
    "winner", "in the race", "within tolerance" or "out".
    """

    arm: str
    count: float
    mean: float | None
    difference: float | None
    lower: float | None
    upper: float | None
    relative: float | None
    status: str


@dataclass(frozen=True, kw_only=True, repr=False)
class VerdictReport(Report):
    """What `verdict` returns. It is true if it is decided.

    - `sentence`: the answer in words.
    - `decided`, `best`, `contenders`, `reached`: as in a `klbandits.Verdict`.
    - `remaining`: about how many more rewards a verdict needs, or None if no end is in sight. It
      assumes that they are split evenly between the best arm and those that it has not beaten.
    - `arms`: an `ArmVerdict` for each arm, in the table's order.
    - `control`, `confidence`, `tolerance`, `metric`, `bounds`, `minimize`: what was asked, and of
      which rewards.
    """

    sentence: str
    decided: bool
    best: str | None
    contenders: tuple[str, ...]
    reached: float
    remaining: int | None
    control: str
    arms: tuple[ArmVerdict, ...]
    confidence: float
    tolerance: float
    metric: Metric
    bounds: tuple[float, float]
    minimize: bool

    def __bool__(self) -> bool:
        return self.decided

    def to_dict(self) -> dict[str, Any]:
        lists = {"contenders": list(self.contenders), "arms": [{**vars(row)} for row in self.arms]}
        return self._as_dict(without=("metric", "bounds", "minimize")) | lists

    def _page(self) -> Page:
        metric = self.metric
        ends = [(row.lower, row.upper) for row in self.arms]
        widths = (high - low for low, high in ends if low is not None and high is not None)
        decimals = decimals_for((metric.scale * each for each in widths), 3 if ends[1:] else 1)

        def shown(value: float | None, sign: str = "+") -> str:
            return "-" if value is None else f"{value * metric.scale:{sign},.{decimals}f}"

        interval = f"{percent(self.confidence)} interval"
        cells = [["arm", "count", metric.noun, "difference", interval, "relative", "status"]]
        for row in self.arms:
            against = ["control", "", ""]
            if row.arm != self.control:
                interval = f"{shown(row.lower)} to {shown(row.upper)}"
                relative = "-" if row.relative is None else f"{row.relative:+.1%}"
                against = [shown(row.difference), interval, relative]
            mean = shown(row.mean, "") + "%" * (metric.is_rate and row.mean is not None)
            cells.append([short(row.arm), f"{row.count:,.0f}", mean, *against, row.status])
        points = ", in percentage points" * metric.is_rate
        footer = [
            f"difference: {metric.name}, minus that of {named([self.control])}{points}.",
            "The verdict and each interval hold however often you look.",
        ]
        return self.sentence, cells, footer

    def _draw(self, figure: Any) -> Any:
        metric, bounds, sign = self.metric, self.bounds, -1 if self.minimize else 1
        ranked = sorted(self.arms, key=lambda row: (row.mean is None, -sign * (row.mean or 0)))
        drawn = ranked[: _drawing.ARMS_DRAWN]
        drawn += [row for row in ranked[len(drawn) :] if row.arm == self.control]
        part = f" Drawn: {len(drawn)} of {len(ranked):,} arms." * (len(drawn) < len(ranked))
        means, gaps = _drawing.two_panels(figure, self.sentence + part, drawn, (1, 1))
        start = min(max(0.0, bounds[0]), bounds[1])
        for y, row in enumerate(drawn):
            colour = COLOURS.get(row.status, _drawing.OPEN)
            if row.mean is None:
                _drawing.write_in_row(means, y, "no rewards yet")
                continue
            means.barh(y, row.mean - start, 0.6, left=start, color=colour, alpha=0.35)
            _drawing.write_in_row(means, y, f"{metric.brief(row.mean)}, {row.status}", "black")
            if row.arm == self.control:
                gaps.plot(0, y, "s", color=colour)
                _drawing.write_above(gaps, y, 0, "control")
            elif row.difference is not None:
                _drawing.draw_interval(gaps, y, row.difference, (row.lower, row.upper), colour)
                relative = "" if row.relative is None else f" ({row.relative:+.1%})"
                amount = "+" * (row.difference > 0) + metric.gap(row.difference)
                _drawing.write_above(gaps, y, row.difference, amount + relative)
        better = " (lower is better)" * self.minimize
        _drawing.finish_axis(means, metric.name + better, bounds, as_percent=metric.is_rate)
        gaps.axvline(0, color="0.3", linewidth=0.8, zorder=1)
        gaps.margins(x=0.12)
        control, confidence = named([self.control]), percent(self.confidence)
        label = f"difference from {control}, with its {confidence} interval"
        width = bounds[1] - bounds[0]
        _drawing.finish_axis(gaps, label, (-width, width), as_percent=metric.is_rate)
        return means
