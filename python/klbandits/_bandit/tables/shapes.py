"""The three shapes of a table, each a way to turn a row's numbers into rewards."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Real
from typing import NamedTuple

from .notation import CellError
from .sheets import quote

MAX_COUNT = 2**53  # Whole numbers are exact in a float up to here.

Rewards = Iterable[tuple[str, float, float]]  # The column to blame, a reward and its count.


class Shape(NamedTuple):
    columns: tuple[str, ...]
    holds_counts: bool
    rewards: Callable[[Sequence[float]], Rewards]


def _count(number: float, column: str) -> float:
    if not (0 <= number <= MAX_COUNT and number.is_integer()):
        raise CellError(column, f"a count is a whole number from 0 to 2^53, not {number:.15g}")
    return number


def _log(reward: str) -> Shape:
    return Shape((reward,), False, lambda numbers: ((reward, numbers[0], 1.0),))


def _totals(trials: str, successes: str) -> Shape:
    def rewards(numbers: Sequence[float]) -> Rewards:
        tried, won = _count(numbers[0], trials), _count(numbers[1], successes)
        if won > tried:
            raise CellError(
                successes,
                f"{won:.0f} successes are more than the {tried:.0f} trials in {quote(trials)}",
            )
        return (trials, 0.0, tried - won), (successes, 1.0, won)

    return Shape((trials, successes), True, rewards)


def _histogram(counts: Mapping[str, float]) -> Shape:
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must map column names to rewards, not {quote(counts)}")
    if not counts:
        raise ValueError("counts must name at least one column")
    for column, value in counts.items():
        if not isinstance(value, Real):
            raise TypeError(f"counts[{column!r}] must be a number, not {quote(value)}")
        if not math.isfinite(value):
            raise ValueError(f"counts[{column!r}] must be a finite reward, not {value}")
    levels = [(column, float(value)) for column, value in counts.items()]

    def rewards(numbers: Sequence[float]) -> Rewards:
        pairs = zip(levels, numbers, strict=True)
        return [(column, value, _count(number, column)) for (column, value), number in pairs]

    return Shape(tuple(counts), True, rewards)


def choose_shape(
    reward: str | None,
    trials: str | None,
    successes: str | None,
    counts: Mapping[str, float] | None,
) -> Shape:
    options = {"reward": reward, "trials": trials, "successes": successes, "counts": counts}
    given = [name for name, value in options.items() if value is not None]
    if reward is not None and len(given) == 1:
        return _log(reward)
    if trials is not None and successes is not None and len(given) == 2:
        return _totals(trials, successes)
    if counts is not None and len(given) == 1:
        return _histogram(counts)
    raise ValueError(
        "a table needs exactly one of: reward (a row per reward), trials with successes, or "
        f"counts; got {' and '.join(given) or 'none of them'}"
    )
