"""The shapes of a table, each a way to turn a row's numbers into rewards."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from klbandits._util.hints import Bounds, Floats
from klbandits._util.spelling import LOW_HIGH, option

from .errors import quote


class Kind(Enum):
    """What a column of numbers holds."""

    REWARD = auto()
    COUNT = auto()
    SUCCESSES = auto()  # They may be fractions, as when a sale is shared among ads.
    SUM = auto()
    MEAN = auto()
    SPREAD = auto()


class Atoms(NamedTuple):
    """Row i stands for `weights[j, i]` rewards of `values[j, i]`, for each j.

    A row that pays more than its trials can has a negative weight on the low reward, which the
    arm's other rows must make up for. `squares` are sums of squared distances from the lower bound,
    for rows that vary less than their atoms.
    """

    values: Floats
    weights: Floats
    squares: Floats | None = None


class Shape(NamedTuple):
    columns: tuple[str, ...]
    kinds: tuple[Kind, ...]
    atoms: Callable[[Sequence[Floats]], Atoms]

    @property
    def holds_counts(self) -> bool:
        return Kind.COUNT in self.kinds


def _at_levels(levels: Sequence[float], weights: Any) -> Atoms:
    weights = np.array(weights)
    return Atoms(np.broadcast_to(np.array(levels)[:, None], weights.shape), weights)


def log_shape(reward: str) -> Shape:
    def atoms(numbers: Sequence[Floats]) -> Atoms:
        return Atoms(numbers[0][None], np.ones((1, len(numbers[0]))))

    return Shape((reward,), (Kind.REWARD,), atoms)


def weighted_shape(reward: str, weight: str) -> Shape:
    def atoms(numbers: Sequence[Floats]) -> Atoms:
        return Atoms(numbers[0][None], numbers[1][None])

    return Shape((reward, weight), (Kind.REWARD, Kind.COUNT), atoms)


def successes_shape(trials: str, successes: str) -> Shape:
    def atoms(numbers: Sequence[Floats]) -> Atoms:
        return _at_levels((0.0, 1.0), [numbers[0] - numbers[1], numbers[1]])

    return Shape((trials, successes), (Kind.COUNT, Kind.SUCCESSES), atoms)


def sums_shape(trials: str, total: str, bounds: Bounds) -> Shape:
    """Of all distributions with the row's mean, the one on the two bounds is the widest."""
    low, width = bounds[0], _finite_width(bounds, "total")

    def atoms(numbers: Sequence[Floats]) -> Atoms:
        at_high = (numbers[1] - numbers[0] * low) / width
        return _at_levels(bounds, [numbers[0] - at_high, at_high])

    return Shape((trials, total), (Kind.COUNT, Kind.SUM), atoms)


def means_shape(
    trials: str, mean: str, bounds: Bounds, variance: str | None = None, sd: str | None = None
) -> Shape:
    """As for sums, with each row's spread beside them if a column has it."""
    low, width = bounds[0], _finite_width(bounds, "mean")
    spread = [name for name in (variance, sd) if name is not None]

    def atoms(numbers: Sequence[Floats]) -> Atoms:
        tried, gap = numbers[0], numbers[1] - low
        at_high = tried * (gap / width)
        # 10.3% of 4,000 are 412, whatever the last bit says.
        at_high = np.where(
            abs(at_high - at_high.round()) <= 1e-14 * tried, at_high.round(), at_high
        )
        widest = _at_levels(bounds, [tried - at_high, at_high])
        if not spread:
            return widest
        squares = tried * (numbers[2] ** (1 if sd is None else 2) + gap**2)
        return widest._replace(squares=np.fmin(squares, at_high * width**2))  # NaN is unknown.

    kinds = Kind.COUNT, Kind.MEAN, *[Kind.SPREAD] * len(spread)
    return Shape((trials, mean, *spread), kinds, atoms)


def _finite_width(bounds: Bounds, figure: str) -> float:
    if not math.isfinite(bounds[1] - bounds[0]):
        raise ValueError(
            f"a {figure} says nothing of single rewards, so it needs the lowest and highest that "
            f"one trial can pay: give finite {option('bounds', LOW_HIGH)}"
        )
    return bounds[1] - bounds[0]


def histogram_shape(counts: Mapping[str, float]) -> Shape:
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must map column names to rewards, not {quote(counts)}")
    if not counts:
        raise ValueError("counts must name at least one column")
    for column, value in counts.items():
        if not isinstance(value, Real):
            raise TypeError(f"counts[{column!r}] must be a number, not {quote(value)}")
        if not math.isfinite(value):
            raise ValueError(
                f"{option('counts')} must give {column!r} a finite reward, not {value}"
            )
    levels = list(map(float, counts.values()))
    return Shape(tuple(counts), (Kind.COUNT,) * len(counts), lambda rows: _at_levels(levels, rows))
