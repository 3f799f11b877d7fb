"""How a table is to be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from klbandits._util.checks import checked_bounds, real_number
from klbandits._util.spelling import COL, option

from . import shapes
from .dates import ORDERS, HalfLife
from .errors import quote
from .notation import COMMA, POINT

BLANKS = ("zero", "skip")
MARKS = {"point": POINT, "comma": COMMA}
SHAPE_OPTIONS = ("reward", "weight", "trials", "successes", "total", "counts", "wide")
SHAPES = (
    ["reward"],
    ["reward", "weight"],
    ["trials", "successes"],
    ["trials", "total"],
    ["counts"],
    ["wide"],
)


class TableKeywords(TypedDict, total=False):
    """What every function that reads a table takes. `Bandit.read_csv` describes them."""

    arm: str | None
    reward: str | None
    weight: str | None
    trials: str | None
    successes: str | None
    total: str | None
    counts: Mapping[str, float] | None
    wide: bool | Sequence[str]
    columns: Sequence[str] | None
    bounds: tuple[float, float] | None
    cap: float | None
    blank: str | None
    decimal: str | None
    encoding: str
    sheet: str | None


def given_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are set. Any that is not one of `TableKeywords` is refused."""
    for name in keywords.keys() - TableKeywords.__annotations__.keys():
        known = ", ".join(TableKeywords.__annotations__)
        raise TypeError(f"unexpected keyword argument {name!r}; those for a table are {known}")
    return {name: value for name, value in keywords.items() if _is_set(value)}


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """`TableKeywords`, checked, and how to read a column of times."""

    arm: str | None = None
    reward: str | None = None
    weight: str | None = None
    trials: str | None = None
    successes: str | None = None
    total: str | None = None
    counts: Mapping[str, float] | None = None
    wide: bool | Sequence[str] = False
    columns: Sequence[str] | None = None
    bounds: tuple[float, float] | None = None
    cap: float | None = None
    blank: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    time: str | None = None
    dates: str | None = None
    half_life: HalfLife | None = None

    @classmethod
    def of(
        cls,
        table: TableKeywords,
        time: str | None = None,
        dates: str | None = None,
        half_life: Any = None,
    ) -> TableOptions:
        length = None if half_life is None else HalfLife.of(half_life)
        return cls(**given_keywords(table), time=time, dates=dates, half_life=length)

    def __post_init__(self) -> None:
        if self.columns is not None and self.wide is not True:
            raise ValueError(f"{option('columns')} needs {option('wide', True)}")
        for name in ("half_life", "dates"):
            if getattr(self, name) is not None and self.time is None:
                raise ValueError(f"{option(name)} needs {option('time', COL)}")
        self._check_shape()
        for name, allowed in (("blank", BLANKS), ("decimal", tuple(MARKS)), ("dates", ORDERS)):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {value!r}")
        if self.cap is not None and self.trials is not None:
            raise ValueError(
                f"{option('cap')} needs single rewards, and does not go with {option('trials')}"
            )

    def _check_shape(self) -> None:
        arm, wide = option("arm", COL), option("wide", True)
        if not isinstance(self.wide, bool | list | tuple) or self.wide in ([], ()):
            raise TypeError(f"wide must be True or a list of columns, not {quote(self.wide)}")
        if self.columns is not None and (np.ndim(self.columns) != 1 or not len(self.columns)):
            raise TypeError(f"columns must be a list of columns, not {quote(self.columns)}")
        if self.wide and self.arm is not None:
            raise ValueError(
                f"{option('arm')} does not go with {wide}, where the columns' names are the arms"
            )
        if not self.wide and self.arm is None:
            raise ValueError(f"name the column of the arms' labels with {arm}, or give {wide}")
        shape = [name for name in SHAPE_OPTIONS if _is_set(getattr(self, name))]
        if shape not in SHAPES:
            got, *ways = (" and ".join(map(option, names)) for names in (shape, *SHAPES))
            raise ValueError(
                f"name the rewards in one of these ways: {'; '.join(ways)} (got {got or 'none'})"
            )

    def limits(self) -> tuple[float, float] | None:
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
        if self.counts is not None:
            return shapes.histogram_shape(self.counts)
        if self.trials is not None and self.successes is not None:
            return shapes.successes_shape(self.trials, self.successes)
        if self.trials is not None and self.total is not None:
            return shapes.sums_shape(self.trials, self.total, self.limits() or (0, math.inf))
        reward = "" if self.reward is None else self.reward
        if self.weight is not None:
            return shapes.weighted_shape(reward, self.weight)
        return shapes.log_shape(reward)

    def wanted(self) -> list[str]:
        """The names that the header must hold: the arm's first and the time's last."""
        if self.arm is not None:
            names = [self.arm, *self.shape().columns]
        else:
            chosen = self.columns if isinstance(self.wide, bool) else self.wide
            names = [] if chosen is None else list(chosen)
        return names if self.time is None else [*names, self.time]


def _is_set(value: object) -> bool:
    return value is not None and value is not False
