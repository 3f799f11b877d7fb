"""How a table is to be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypedDict

import numpy as np

from klbandits._util.checks import checked_bounds, real_number
from klbandits._util.hints import Bounds
from klbandits._util.spelling import option

from . import shapes
from .conditions import conditions_of
from .dates import Duration
from .errors import quote
from .notation import COMMA, POINT
from .time_column import ORDERS

NONE = "none"  # As `time` or `unit`, it turns off the default column.
MARKS = {"point": POINT, "comma": COMMA}
CHOICES = {
    "blank": ("zero", "skip"),
    "decimal": tuple(MARKS),
    "dates": ORDERS,
    "per_unit": ("mean", "sum", "max"),
}
SHAPES = (
    ["reward"],
    ["reward", "weight"],
    ["trials", "successes"],
    ["trials", "rate"],
    ["trials", "total"],
    ["trials", "mean"],
    ["trials", "mean", "variance"],
    ["trials", "mean", "sd"],
    ["counts"],
    ["wide"],
)
_SHAPE_OPTIONS = list(dict.fromkeys(name for shape in SHAPES for name in shape))


class TableKeywords(TypedDict, total=False):
    """What every function that reads a table takes. `Bandit.read_csv` describes them."""

    arm: str | None
    reward: str | None
    weight: str | None
    trials: str | None
    successes: str | None
    rate: str | None
    total: str | None
    mean: str | None
    variance: str | None
    sd: str | None
    counts: Mapping[str, float] | None
    wide: bool | Sequence[str]
    columns: Sequence[str] | None
    where: str | Sequence[str] | Mapping[str, Any] | None
    bounds: tuple[float, float] | None
    cap: float | None
    blank: str | None
    decimal: str | None
    encoding: str | None
    sheet: str | None
    time: str | None
    dates: str | None
    period: str | timedelta | float | None
    cumulative: bool | None
    unit: str | None
    per_unit: str | None


def given_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are set. Any that is not one of `TableKeywords` is refused."""
    for name in keywords.keys() - TableKeywords.__annotations__.keys():
        known = ", ".join(TableKeywords.__annotations__)
        raise TypeError(f"unexpected keyword argument {name!r}; those for a table are {known}")
    return {
        name: value
        for name, value in keywords.items()
        if value is not None and (value is not False or name != "wide")
    }


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """`TableKeywords`, checked, and what the table is read for."""

    arm: str | None = None
    reward: str | None = None
    weight: str | None = None
    trials: str | None = None
    successes: str | None = None
    rate: str | None = None
    total: str | None = None
    mean: str | None = None
    variance: str | None = None
    sd: str | None = None
    counts: Mapping[str, float] | None = None
    wide: bool | Sequence[str] = False
    columns: Sequence[str] | None = None
    where: Any = None
    bounds: Bounds | None = None
    cap: float | None = None
    blank: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    time: str | None = None
    dates: str | None = None
    period: Any = None
    cumulative: bool | None = None
    unit: str | None = None
    per_unit: str | None = None
    half_life: Any = None
    #: Whether arms are to be compared, for which periods and visitors are looked for by default.
    is_for_analysis: bool = False

    @classmethod
    def of(cls, table: TableKeywords, **purpose: Any) -> TableOptions:
        return cls(**given_keywords(table), **purpose)

    def __post_init__(self) -> None:
        for name, allowed in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")
        if self.cumulative not in (None, False, True):
            raise TypeError(f"cumulative must be True, False or None, not {self.cumulative!r}")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(
                f"{option('encoding')} must name a text encoding, such as cp1252, "
                f"not {self.encoding!r}"
            ) from None
        if len({each.in_seconds for each in self.durations().values()}) > 1:
            both = f"{option('period')} and {option('half_life')}"
            raise ValueError(f"{both} must both have a unit, as in 7d, or both be plain numbers")
        conditions_of(self.where)
        self._check_pairs()
        self._check_shape()

    def _check_shape(self) -> None:
        if not isinstance(self.wide, bool | list | tuple) or self.wide in ([], ()):
            raise TypeError(f"wide must be True or a list of columns, not {quote(self.wide)}")
        if self.columns is not None and self.wide is not True:
            raise ValueError(f"{option('columns')} needs {option('wide', True)}")
        if self.columns is not None and (np.ndim(self.columns) != 1 or not len(self.columns)):
            raise TypeError(f"columns must be a list of columns, not {quote(self.columns)}")
        if (shape := self.given(*_SHAPE_OPTIONS)) not in SHAPES:
            got, *ways = (" and ".join(map(option, names)) for names in (shape, *SHAPES))
            raise ValueError(
                f"name the rewards in one of these ways: {'; '.join(ways)} (got {got or 'none'})"
            )

    def _check_pairs(self) -> None:
        given = self.given
        by_visitor = given("per_unit") + (given("unit") if self.unit != NONE else [])
        sums_of_visitors = self.per_unit == "sum" and self.successes is not None
        for first, others, reason in [
            (given("arm"), given("wide"), "where the columns' names are the arms"),
            (given("cap") * (not sums_of_visitors), given("trials"), "as it needs single rewards"),
            (by_visitor, given("wide"), "where a row is in every arm"),
            (by_visitor, given("cumulative", "variance", "sd"), "which is about whole arms"),
            (
                given("cumulative"),
                given("reward", "wide") * (self.weight is None),
                "with no counts",
            ),
        ]:
            if first and others:
                pair = f"{option(first[0])} does not go with {option(others[0])}"
                raise ValueError(f"{pair}, {reason}")
        if self.per_unit == "max" and (sums := given("rate", "total", "mean")):
            most = option("per_unit", "max")
            raise ValueError(f"{most} needs single rewards, which {option(sums[0])} does not show")
        for name, needs in (("time", self.needs_of_time()), ("unit", given("per_unit"))):
            if getattr(self, name) == NONE and needs:
                raise ValueError(f"{option(needs[0])} does not go with {option(name, NONE)}")

    def given(self, *names: str) -> list[str]:
        """Those of the options that are set."""
        values = ((name, getattr(self, name)) for name in names)
        return [name for name, value in values if value is not None and value is not False]

    def needs_of_time(self) -> list[str]:
        return self.given("half_life", "period", "cumulative", "dates")

    @property
    def has_sheet_per_arm(self) -> bool:
        return self.arm is None and not self.wide

    @property
    def has_means(self) -> bool:
        """Whether the rows give rates or means, which are rounded."""
        return bool(self.given("rate", "mean"))

    @property
    def has_variances(self) -> bool:
        return bool(self.given("variance", "sd"))

    def durations(self) -> dict[str, Duration]:
        names = self.given("half_life", "period")
        return {name: Duration.of(name, getattr(self, name)) for name in names}

    def limits(self) -> Bounds | None:
        """The bounds that `bounds` and `cap` set, if any."""
        bounds = None if self.bounds is None else checked_bounds(self.bounds)
        if self.cap is None:
            return bounds
        cap, (low, high) = real_number("cap", self.cap), bounds or (0.0, math.inf)
        if not low < cap < math.inf:
            raise ValueError(f"{option('cap')} must be finite and above {low:.15g}, not {cap:.15g}")
        return low, min(high, cap)

    def shape(self) -> shapes.Shape:
        """A wide table is read as a log."""
        trials, bounds = self.trials, self.limits() or (0.0, math.inf)
        if self.counts is not None:
            return shapes.histogram_shape(self.counts)
        if trials is not None and self.successes is not None:
            return shapes.successes_shape(trials, self.successes)
        if trials is not None and self.total is not None:
            return shapes.sums_shape(trials, self.total, bounds)
        if trials is not None and self.rate is not None:
            return shapes.means_shape(trials, self.rate, self.limits() or (0.0, 1.0))
        if trials is not None and self.mean is not None:
            return shapes.means_shape(trials, self.mean, bounds, self.variance, self.sd)
        reward = "" if self.reward is None else self.reward
        if self.weight is not None:
            return shapes.weighted_shape(reward, self.weight)
        return shapes.log_shape(reward)

    def reward_columns(self) -> list[str]:
        """The arm's column, if there is one, and the shape's. Or those picked of a wide table."""
        if not self.wide:
            return [*([] if self.arm is None else [self.arm]), *self.shape().columns]
        chosen = self.columns if isinstance(self.wide, bool) else self.wide
        return [] if chosen is None else list(chosen)

    def role_columns(self) -> list[str]:
        """All that are named for one purpose."""
        others = (name for name in (self.time, self.unit) if name not in (None, NONE))
        return [*self.reward_columns(), *(name for name in others if name is not None)]

    def wanted(self) -> list[str]:
        """The names that the header must hold."""
        conditions = (each.column for each in conditions_of(self.where))
        return list(dict.fromkeys([*self.role_columns(), *conditions]))
