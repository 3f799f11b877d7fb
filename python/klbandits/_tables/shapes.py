"""The shapes of a table, each a way to turn a row's numbers into rewards."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

from klbandits._util.spelling import LOW_HIGH, option

from .errors import CellError, quote

MAX_COUNT = 2**53  # Whole numbers are exact in a float up to here.

#: The column to blame, a reward and its count. A row that pays more than its trials can has a
#: negative count of the low reward, which the arm's other rows must make up for.
Rewards = Sequence[tuple[str, float, float]]


class Shape(NamedTuple):
    columns: tuple[str, ...]
    is_count: tuple[bool, ...]  # For each column.
    rewards: Callable[[Sequence[float]], Rewards]


def _count(number: float, column: str) -> float:
    if not (0 <= number <= MAX_COUNT and number.is_integer()):
        raise CellError(column, f"a count is a whole number from 0 to 2^53, not {number:.15g}")
    return number


def log_shape(reward: str) -> Shape:
    return Shape((reward,), (False,), lambda numbers: ((reward, numbers[0], 1.0),))


def weighted_shape(reward: str, weight: str) -> Shape:
    def rewards(numbers: Sequence[float]) -> Rewards:
        return ((reward, numbers[0], _count(numbers[1], weight)),)

    return Shape((reward, weight), (False, True), rewards)


def successes_shape(trials: str, successes: str) -> Shape:
    def rewards(numbers: Sequence[float]) -> Rewards:
        tried, won = _count(numbers[0], trials), _count(numbers[1], successes)
        return (trials, 0.0, tried - won), (successes, 1.0, won)

    return Shape((trials, successes), (True, True), rewards)


def sums_shape(trials: str, total: str, bounds: tuple[float, float]) -> Shape:
    """Of all distributions with the row's mean, the one on the two bounds is the widest."""
    low, high = bounds
    if not math.isfinite(high - low):
        raise ValueError(
            "a total says nothing of single rewards, so it needs the lowest and highest that one "
            f"trial can pay: give finite {option('bounds', LOW_HIGH)}"
        )

    def rewards(numbers: Sequence[float]) -> Rewards:
        tried = _count(numbers[0], trials)
        at_high = (numbers[1] - tried * low) / (high - low)
        return (trials, low, tried - at_high), (total, high, at_high)

    return Shape((trials, total), (True, False), rewards)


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
    levels = [(column, float(value)) for column, value in counts.items()]

    def rewards(numbers: Sequence[float]) -> Rewards:
        pairs = zip(levels, numbers, strict=True)
        return [(column, value, _count(number, column)) for (column, value), number in pairs]

    return Shape(tuple(counts), (True,) * len(counts), rewards)
