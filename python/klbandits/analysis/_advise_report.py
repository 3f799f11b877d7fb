"""What `advise` returns, as data, text and a picture."""

from dataclasses import dataclass, fields
from typing import Any

from klbandits._util.text import counted
from klbandits.analysis import _drawing
from klbandits.analysis._report import ROWS_PRINTED, Page, Report
from klbandits.analysis._wording import Metric, decimals_for, percent, short


@dataclass(frozen=True)
class ArmAdvice:
    """One arm's row of an `Advice`. A number that is undefined or infinite is None.

    `lower` and `upper` bound its mean. It gets `next` pulls, which are a `share` of the batch.
    """

    arm: str
    count: float
    mean: float | None
    lower: float | None
    upper: float | None
    next: int
    share: float


COLUMNS = [field.name for field in fields(ArmAdvice)]


@dataclass(frozen=True, kw_only=True, repr=False)
class Advice(Report):
    """What `advise` returns. Its text and its picture put the largest share first.

    - `arms`: an `ArmAdvice` for each arm, in the table's order.
    - `is_weighted`, `is_by_period`: whether rows were weighted by their age, and whether the arms
      were compared within periods.
    - `min_count`: what an arm has yet to reach, if the batch is even for that reason, or else 0.
    - `notes`: the text of each `Note` and `Caveat`.
    - `policy`, `next`, `confidence`, `min_share`, `metric`, `bounds`, `minimize`: what was asked,
      and of which rewards.
    """

    arms: tuple[ArmAdvice, ...]
    policy: str
    next: int
    confidence: float
    min_share: float
    min_count: int
    is_weighted: bool
    is_by_period: bool
    notes: tuple[str, ...]
    metric: Metric
    bounds: tuple[float, float]
    minimize: bool

    def to_dict(self) -> dict[str, Any]:
        arms = [{**vars(row)} for row in self.arms]
        return {
            "arms": arms,
            "policy": self.policy,
            "next": self.next,
            "confidence": self.confidence,
            "notes": list(self.notes),
        }

    def _ranked(self) -> list[ArmAdvice]:
        sign = -1 if self.minimize else 1
        return sorted(self.arms, key=lambda row: (-row.next, -sign * (row.mean or 0.0)))

    def _rule(self) -> str:
        if self.min_count:
            return f"an even split until each arm has {self.min_count:,}"
        if self.policy == "race":
            return "an even split among the arms that are not beaten"
        name = "Thompson sampling" if self.policy == "by-period" else self.policy
        return name + " within periods" * self.is_by_period

    def _terms(self) -> str:
        floor = f", with at least {percent(self.min_share)} each" if self.min_share else ""
        return f"{floor}; lower is better" if self.minimize else floor

    def _page(self) -> Page:
        widths = (row.upper - row.lower for row in self.arms if row.upper and row.lower is not None)
        decimals = decimals_for(widths, 3)
        cells = [COLUMNS]
        rows = [row for at, row in enumerate(self._ranked()) if row.next or at < ROWS_PRINTED]
        for row in rows:
            estimates = row.mean, row.lower, row.upper
            shown = ["-" if value is None else f"{value:,.{decimals}f}" for value in estimates]
            cells.append(
                [short(row.arm), f"{row.count:,.0f}", *shown, f"{row.next:,}", f"{row.share:.1%}"]
            )
        left_out = len(self.arms) - len(rows)
        footer = [f"Not shown: {counted(left_out, 'arm')} with no share."] * bool(left_out)
        footer.append(
            f"next: a batch of {self.next:,}, shared out by {self._rule()}{self._terms()}."
        )
        interval = f"lower, upper: a {percent(self.confidence)} interval for each arm's mean"
        if self.is_weighted:
            footer.append("count, mean: each row weighted by its age.")
        holds = "as if those were counts" if self.is_weighted else "valid at any time"
        holds = "over the periods in which it ran" if self.is_by_period else holds
        return "", cells, [*footer, f"{interval}, {holds}."]

    def _draw(self, figure: Any) -> Any:
        metric, drawn = self.metric, self._ranked()[: _drawing.ARMS_DRAWN]
        title = f"Where the next {self.next:,} should go, by {self._rule()}{self._terms()}"
        if len(drawn) < len(self.arms):
            title += f" (the {len(drawn)} of {len(self.arms):,} arms that get most)"
        page = _drawing.page(figure, title, drawn, self.notes)
        means, shares = _drawing.two_panels(page.above, drawn, (3, 2))
        for y, row in enumerate(drawn):
            if row.mean is None:
                _drawing.write_in_row(means, y, "no rewards yet")
            else:
                _drawing.draw_interval(means, y, row.mean, (row.lower, row.upper), _drawing.OPEN)
                _drawing.write_above(means, y, row.mean, metric.brief(row.mean))
        label = f"{metric.name}, with its {percent(self.confidence)} interval"
        _drawing.finish_axis(means, label, self.bounds, as_percent=metric.is_rate)
        bars = shares.barh(
            range(len(drawn)), [row.share for row in drawn], 0.6, color=_drawing.GOOD
        )
        shares.bar_label(bars, [f"{row.next:,}" for row in drawn], padding=3)
        shares.margins(x=0.2)
        _drawing.finish_axis(shares, "share of the next batch", (0, 1), as_percent=True)
        return means
