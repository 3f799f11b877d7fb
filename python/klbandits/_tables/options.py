"""How a table is to be read."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from klbandits._util.checks import checked_bounds, real_number

from . import shapes
from .dates import HalfLife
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


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The keywords of `Bandit.read_csv`, and those of the commands that follow time."""

    arm: str | None = None
    reward: str | None = None
    weight: str | None = None
    trials: str | None = None
    successes: str | None = None
    total: str | None = None
    counts: Mapping[str, float] | None = None
    wide: bool | Sequence[str] = False
    bounds: tuple[float, float] | None = None
    cap: float | None = None
    blank: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    time: str | None = None
    half_life: HalfLife | None = None
    dates: str | None = None

    def __post_init__(self) -> None:
        given = [name for name in SHAPE_OPTIONS if _is_given(getattr(self, name))]
        if given not in SHAPES:
            raise ValueError(
                "a table needs exactly one of: reward (a row per reward, perhaps with weight), "
                "trials with successes or total, counts, or wide; got "
                f"{' and '.join(given) or 'none of them'}"
            )
        if not isinstance(self.wide, bool | list | tuple) or self.wide in ([], ()):
            raise TypeError(f"wide must be True or a list of columns, not {quote(self.wide)}")
        if self.wide and self.arm is not None:
            raise ValueError("arm does not go with wide, where the columns' names are the arms")
        if not self.wide and self.arm is None:
            raise TypeError("arm must name the column of the arms' labels")
        for name, allowed in (("blank", BLANKS), ("decimal", tuple(MARKS))):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise ValueError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}, not {value!r}")
        if self.cap is not None and self.trials is not None:
            raise ValueError("a cap needs single rewards, and does not go with trials")

    def limits(self) -> tuple[float, float] | None:
        """The bounds that `bounds` and `cap` set, if any."""
        bounds = None if self.bounds is None else checked_bounds(self.bounds)
        if self.cap is None:
            return bounds
        cap, (low, high) = real_number("cap", self.cap), bounds or (0.0, math.inf)
        if not low < cap < math.inf:
            raise ValueError(f"the cap must be finite and above {low:.15g}, not {cap:.15g}")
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

    def columns(self) -> list[str]:
        """The names that the header must hold: the arm's first and the time's last."""
        if self.arm is not None:
            names = [self.arm, *self.shape().columns]
        else:
            names = [] if isinstance(self.wide, bool) else list(self.wide)
        return names if self.time is None else [*names, self.time]


def _is_given(value: object) -> bool:
    return value is not None and value is not False
