"""Arms to and from the arrays that the core's snapshots use."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import checks
from .arm import LEAST_COUNT, Arm, Part
from .families import Family
from .misfit import assumes_variance

_SLACK = 1e-9  # relative: counts are rounded at each `forget`
_UNDERFLOW = sys.float_info.min  # absolute: a smaller sum is saved with few digits, or as 0
_FADED_WEIGHT = 1e10 * LEAST_COUNT**2  # of all the atoms that `forget` drops, but not from the sums


def split(number: Fraction) -> tuple[float, float]:
    """A float and its remainder, such that head + tail rounds to head, as the core requires."""
    head = float(number)
    tail = float(number - Fraction(head))
    # The tail may have been rounded up to half a unit of the head, which then rounds to even.
    even = head + tail
    return even, tail - (even - head)


def join(name: str, head: float, tail: float) -> Fraction:
    if not (math.isfinite(head) and math.isfinite(tail)):
        raise ValueError(f"{name} must be finite, not {head} + {tail}")
    return Fraction(head) + Fraction(tail)


def _table(rows: Sequence[Sequence[float]], columns: int) -> NDArray[np.float64]:
    return np.array(rows, dtype=float).reshape(-1, columns)


def amount(name: str, value: object) -> float:
    number = checks.real(name, value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, not {value!r}")
    return number


@dataclass(frozen=True)
class Kept:
    """What a policy keeps of rewards in this range: their "mean", "variance" or "law"."""

    keeps: str
    reward_range: tuple[float, float]
    family: Family | None

    @property
    def has_squares(self) -> bool:
        return self.keeps == "variance" or assumes_variance(self.family)

    @property
    def centre(self) -> float:
        """What squares are saved around: two floats cannot hold a small variance far from 0."""
        low, high = self.reward_range
        return low if self.has_squares and abs(low) > 1024 * (high - low) else 0.0

    def fill_squares(self, rewards: Arm | Part) -> None:
        """For rewards saved without squares: their expected value under the family."""
        if self.family is None or not self.has_squares or rewards.count == 0:
            return
        low, high = (min(max(end, -1e140), 1e140) for end in self.reward_range)
        count = Fraction(rewards.count)
        mean = min(max(float(rewards.total / count), low), high)
        variance = min(self.family.variance_at(mean), (mean - low) * (high - mean))
        degrees_of_freedom = max(count - 1, Fraction(0))
        rewards.squares = rewards.total**2 / count + degrees_of_freedom * Fraction(variance)


def excess_of_squares(centre: float, rewards: Arm | Part) -> Fraction:
    """How much larger the squares are around 0 than around `centre`."""
    return Fraction(centre) * (2 * rewards.total - Fraction(centre) * Fraction(rewards.count))


def describe_arms(arms: Sequence[Arm], kept: Kept) -> dict[str, Any]:
    keeps, centre = kept.keeps, kept.centre
    squares = [arm.squares - excess_of_squares(centre, arm) for arm in arms if kept.has_squares]
    laws = [arm.law for arm in arms if keeps == "law"]
    return {
        "arms": tuple(arm.label for arm in arms),
        "counts": np.array([arm.count for arm in arms]),
        "sums": _table([split(arm.total) for arm in arms], 2),
        "pending": np.array([arm.pending + arm.overdue for arm in arms], dtype=np.int64),
        "squares": _table([split(each) for each in squares], 2),
        "atoms": _table([(value, *split(law[value])) for law in laws for value in sorted(law)], 3),
        "law_sizes": np.array([len(law) for law in laws], dtype=np.int64),
        **({"centre": centre} if centre else {}),
    }


def rebuild_arms(state: dict[str, Any], kept: Kept) -> list[Arm]:
    arms, reward_range = [Arm(label) for label in checks.labels(state["arms"])], kept.reward_range
    has_squares = kept.keeps == "variance" or (kept.has_squares and len(state["squares"]) > 0)
    state = {**state, "laws": np.split(state["atoms"], np.cumsum(state["law_sizes"]))[:-1]}
    present = {"squares": has_squares, "laws": kept.keeps == "law"}
    for name in ("counts", "sums", "pending", "squares", "laws"):
        expected = len(arms) if present.get(name, True) else 0
        if len(state[name]) != expected:
            raise ValueError(f"{name} must have {expected} entries, not {len(state[name])}")
    centre = state.get("centre", 0.0)
    if centre not in (0, kept.centre):
        raise ValueError(f"centre must be 0, or the lower of narrow bounds, not {centre}")
    for position, arm in enumerate(arms):
        arm.count = amount("counts", state["counts"][position])
        arm.pending = checks.whole("pending", state["pending"][position])
        arm.total = join("sums", *state["sums"][position])
        check_total(arm, *reward_range)
        if has_squares:
            saved = join("squares", *state["squares"][position])
            arm.squares = saved + excess_of_squares(centre, arm)
        else:
            kept.fill_squares(arm)
        if present["laws"]:
            fill_law(arm, state["laws"][position], *reward_range)
    rewards = math.fsum(arm.count for arm in arms)
    if amount("t", state["t"]) < rewards * (1 - 1e-6):
        raise ValueError(f"t must be at least the total of counts, {rewards}, not {state['t']}")
    return arms


def check_total(arm: Arm, low: float, high: float) -> None:
    if arm.count == 0:
        possible = arm.total == 0
    else:
        least, most = (low - _SLACK * abs(low)) * arm.count, (high + _SLACK * abs(high)) * arm.count
        possible = least - _UNDERFLOW <= arm.total <= most + _UNDERFLOW
    if not possible:
        raise ValueError(
            f"sums of arm {arm.label!r} must be that of {arm.count} rewards in [{low}, {high}], "
            f"not {float(arm.total)}"
        )


def fill_law(arm: Arm, rows: Sequence[Sequence[float]], low: float, high: float) -> None:
    previous = -math.inf
    for value, head, tail in rows:
        weight = join("laws", head, tail)
        if not (value > previous and weight > 0):
            raise ValueError(f"laws of arm {arm.label!r} must have rising values, weights above 0")
        arm.law[checks.reward(value, low, high)] = weight
        previous = value
    # Each weighted reward rounds the count, and the sum follows it while the law stays exact.
    slack = _SLACK if sum(arm.law.values()) == arm.count else 1e-6
    if not math.isclose(sum(arm.law.values()), arm.count, rel_tol=slack):
        raise ValueError(f"laws of arm {arm.label!r} must weigh its count, {arm.count}")
    size = max((abs(x) for x in (low, high, *arm.law) if math.isfinite(x)), default=0)
    total = sum(Fraction(value) * weight for value, weight in arm.law.items())
    faded = _FADED_WEIGHT * min(max(-low, high), checks.LARGEST_REWARD)
    if abs(total - arm.total) > slack * size * arm.count + faded + _UNDERFLOW:
        raise ValueError(f"laws of arm {arm.label!r} must add up to its entry in sums")
