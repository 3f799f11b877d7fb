"""What `verdict` returns, as data and text."""

from dataclasses import dataclass, field
from typing import Any

from klbandits._util.text import counted
from klbandits.analysis import _verdict_plot
from klbandits.analysis._arm_verdict import NOT_JUDGED, ArmVerdict, best_rows, standing_of
from klbandits.analysis._report import ROWS_PRINTED, Page, Report
from klbandits.analysis._verdict_plot import Timeline
from klbandits.analysis._wording import Metric, decimals_for, named, percent, short


@dataclass(frozen=True, kw_only=True, repr=False)
class VerdictReport(Report):
    """What `verdict` returns. It is true if it is decided.

    - `sentence`: the answer in words.
    - `decided`, `best`, `contenders`, `reached`: as in a `klbandits.Verdict`.
    - `basis`: what it rests on: "periods", "split" or "steady". If it is None, `withheld` says why
      and what to do, `best` and the intervals are None, and every arm is a contender.
    - `remaining`: about how many more rewards a verdict needs, or None if no end is in sight.
      Without periods it assumes an even split between the best arm and those it has not beaten.
    - `remaining_periods`: the same in periods, at the traffic of the last seven.
    - `arms`: an `ArmVerdict` for each arm, in the table's order.
    - `notes`: the text of each `Note` and `Caveat`.
    - `control`, `confidence`, `tolerance`, `metric`, `bounds`, `minimize`: what was asked, and of
      which rewards. `timeline` is what the plot needs of the periods.
    """

    sentence: str
    decided: bool
    best: str | None
    contenders: tuple[str, ...]
    reached: float
    basis: str | None
    withheld: str | None
    remaining: int | None
    remaining_periods: int | None
    control: str
    arms: tuple[ArmVerdict, ...]
    confidence: float
    tolerance: float
    notes: tuple[str, ...]
    metric: Metric
    bounds: tuple[float, float]
    minimize: bool
    timeline: Timeline | None = field(compare=False)

    def __bool__(self) -> bool:
        return self.decided

    def to_dict(self) -> dict[str, Any]:
        lists = {
            "contenders": list(self.contenders),
            "arms": [{**vars(row)} for row in self.arms],
            "notes": list(self.notes),
        }
        return self._as_dict(without=("metric", "bounds", "minimize", "timeline")) | lists

    def _grounds(self) -> str:
        """The basis in words."""
        if self.basis == "periods" and self.timeline is not None:
            periods = len(self.timeline["periods"]["starts"])
            column = named([self.timeline["column"]])
            return f"basis: the arms are compared within {counted(periods, 'period')} of {column}."
        if self.basis == "steady":
            return "basis: you stated that the rates did not move."
        return "basis: a fixed split, which the counts agree with." * (self.basis == "split")

    def _page(self) -> Page:
        metric, rows = self.metric, best_rows(self.arms, ROWS_PRINTED, self.control, self.minimize)
        rows = list(self.arms) if len(rows) == len(self.arms) else rows
        ends = [(row.lower, row.upper) for row in rows]
        widths = (high - low for low, high in ends if low is not None and high is not None)
        decimals = decimals_for((metric.scale * each for each in widths), 3 if ends[1:] else 1)
        decimals = min(decimals, 2) if self.basis is None and metric.is_rate else decimals

        def shown(value: float | None, sign: str = "+") -> str:
            return "-" if value is None else f"{value * metric.scale:{sign},.{decimals}f}"

        interval = f"{percent(self.confidence)} interval"
        cells = [["arm", "count", metric.noun, "difference", interval, "relative", "status"]]
        for row in rows:
            against = ["control", "", ""]
            if row.arm != self.control:
                interval = f"{shown(row.lower)} to {shown(row.upper)}"
                relative = "-" if row.relative is None else f"{row.relative:+.1%}"
                against = [
                    shown(row.difference),
                    "-" if row.status == NOT_JUDGED else interval,
                    relative,
                ]
            mean = shown(row.mean, "") + "%" * (metric.is_rate and row.mean is not None)
            status = standing_of(row, self.minimize)
            cells.append([short(row.arm), f"{row.count:,.0f}", mean, *against, status])
        points = ", in percentage points" * metric.is_rate
        within = ", within periods" * (self.timeline is not None)
        left_out = len(self.arms) - len(rows)
        footer = [
            f"Not shown: {counted(left_out, 'arm')}, further behind." * bool(left_out),
            f"difference: {metric.name}, minus that of {named([self.control])}{within}{points}.",
            self._grounds(),
            "The verdict and each interval hold however often you look." * bool(self.basis),
        ]
        return self.sentence, cells, list(filter(None, footer))

    def _draw(self, figure: Any) -> Any:
        return _verdict_plot.draw(self, figure, [self._grounds(), *self.notes])
