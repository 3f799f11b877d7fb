"""Labels, rewards and counts as a reader sees them."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from klbandits._tables.table import Table
from klbandits._util.text import one_line
from klbandits.analysis._evidence import pays_only_bounds

LABEL_WIDTH = 40
_NAMES_SHOWN = 5


class Metric(NamedTuple):
    """What a table measures, such as "clicks / views", and what its counts count, such as "views".

    A rate is shown in percent.
    """

    name: str
    trials: str
    is_rate: bool

    @property
    def noun(self) -> str:
        """What its mean is called: "rate" or "mean"."""
        return "rate" if self.is_rate else "mean"

    @property
    def scale(self) -> int:
        """What a value is multiplied by when it is shown."""
        return 100 if self.is_rate else 1

    def brief(self, value: float) -> str:
        """Return a value as text, to about three digits."""
        shown = value * self.scale
        return (f"{shown:,.0f}" if abs(shown) >= 100 else f"{shown:.3g}") + "%" * self.is_rate

    def gap(self, difference: float) -> str:
        """Return a difference as text. Between rates it is in percentage points."""
        text = self.brief(difference)
        return text.replace("%", " point" if text.lstrip("-") == "1%" else " points")


def metric_of(table: Table) -> Metric:
    options, symbol = table.options, table.symbol
    is_flip = table.bounds == (0, 1) and pays_only_bounds(table.values, table.bounds)
    is_rate = symbol == "%" or (is_flip and not symbol)
    if options.trials is not None:
        paid = options.successes or options.total
        name = f"{paid} / {options.trials}" if paid else str(options.rate or options.mean)
    elif options.reward is not None:
        name = f"{options.reward} rate" if is_flip else f"mean {options.reward}"
    else:
        name = "success rate" if is_flip else "mean reward"
    if options.per_unit in ("sum", "max"):
        paid = options.reward or options.successes or options.total or "reward"
        name = f"mean of each visitor's {options.per_unit} of {paid}"
    elif table.unit is not None:
        name += " by visitor"
    name += f" ({symbol})" if symbol and not is_rate else ""
    name += f", capped at {float(options.cap):,.15g}" if options.cap is not None else ""
    counted = "rewards" if options.trials is None else str(options.trials)
    # "2,300 more views" reads well, and "2,300 more n" does not.
    counted = counted if re.fullmatch(r"[^\W\d_][^\d_]{2,}[sS]", counted) else "trials"
    counted = "visitors" if table.unit is not None else counted
    return Metric(one_line(name), one_line(counted), is_rate)


def decimals_for(widths: Iterable[float], digits: int) -> int:
    """Enough to show the narrowest of some intervals to so many digits."""
    narrowest = min((width for width in widths if 0 < width < math.inf), default=0.01)
    return min(max(digits - 1 - math.floor(math.log10(narrowest)), 0), 12)


def percent(share: float) -> str:
    return f"{100 * share:.12g}%"


def rounded(count: float) -> float:
    """To two digits."""
    return float(f"{count:.2g}")


def about(count: float) -> str:
    return f"{rounded(count):,.15g}"


def short(label: str, width: int = LABEL_WIDTH) -> str:
    if len(label) > width:  # Long labels, such as addresses, often differ only at the end.
        label = f"{label[: width // 2 - 3]}...{label[-width // 2 :]}"
    return one_line(label)


def named(labels: Sequence[str]) -> str:
    """The arms in a sentence: 'a', 'b' and 'c'."""
    names = [f"'{short(label)}'" for label in labels[:_NAMES_SHOWN]]
    if len(labels) > _NAMES_SHOWN:
        names[-1] = f"{len(labels) - _NAMES_SHOWN + 1:,} more"
    return with_and(names)


def with_and(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
