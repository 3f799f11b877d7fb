"""What a `Window` and a `Restart` have in common, and the saved form of their parts.

Each remembers the order of the rewards. Its `add_block` and `forget` run after the arms have
changed, and return the remaining rewards of the arms that must be rebuilt, and the new t.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from . import checks, snapshot
from .arm import LEAST_COUNT, Arm, Part, joined

Table = dict[str, NDArray[np.float64]]


class Blocking(enum.Enum):
    """Whether a call is a whole block, opens one, or extends the open one."""

    WHOLE = enum.auto()
    OPENS = enum.auto()
    EXTENDS = enum.auto()


def by_arm(parts: list[Part], arms: list[Arm]) -> list[Part]:
    """One part for each arm that has any, in arm order."""
    return [part for part in (joined(arm, parts) for arm in arms) if part.count > 0]


def table(**columns: Iterable[float]) -> Table:
    return {name: np.array(list(column), dtype=float) for name, column in columns.items()}


def require(holds: bool, name: str, what: str) -> None:
    if not holds:
        raise ValueError(f"history.{name} must {what}")


def require_same_totals(parts: list[Part], arms: list[Arm]) -> None:
    faded = 1e4 * LEAST_COUNT  # parts fade one by one, and an arm as a whole
    for arm in arms:
        whole, size = joined(arm, parts), sum(abs(p.total) for p in parts if p.arm is arm)
        if not (
            math.isclose(whole.count, arm.count, rel_tol=1e-6, abs_tol=faded)
            and abs(whole.total - arm.total) <= 1e-6 * size + faded * checks.LARGEST_REWARD
        ):
            raise ValueError(f"history must add up to the counts and sums of arm {arm.label!r}")


class Columns:
    """Each saved column can be taken once, so that unexpected ones are left over."""

    def __init__(self, columns: Mapping[str, Sequence[float]]) -> None:
        self._columns = {name: list(map(float, column)) for name, column in columns.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._columns

    def default_to_zeros(self, size: int, *names: str) -> None:
        for name in names:
            self._columns.setdefault(name, [0.0] * size)

    def take(self, name: str, size: int | None = None, most: float = math.inf) -> list[float]:
        """With `most`, the numbers lie between 0 and that."""
        require(name in self._columns, name, "be there")
        column = self._columns.pop(name)
        require(size in (None, len(column)), name, f"have {size} entries")
        if most < math.inf:
            require(all(0 <= x <= most for x in column), name, f"lie between 0 and {most}")
        return column

    def take_whole(self, name: str, size: int | None, most: int) -> list[int]:
        column = self.take(name, size, most)
        require(all(map(float.is_integer, column)), name, "hold whole numbers")
        return list(map(int, column))

    def take_sums(self, name: str, size: int) -> list[Fraction]:
        self.default_to_zeros(size, f"{name}_heads", f"{name}_tails")
        heads, tails = self.take(f"{name}_heads", size), self.take(f"{name}_tails", size)
        return [snapshot.join(f"history.{name}", *pair) for pair in zip(heads, tails, strict=True)]

    def require_no_more(self) -> None:
        for name in self._columns:
            require(False, name, "not be there")


def write_parts(parts: list[Part], arms: list[Arm], kept: snapshot.Kept) -> Table:
    # `forget` rounds, which can take squares around a far centre below 0.
    squares = [
        max(part.squares - snapshot.excess_of_squares(kept.centre, part), Fraction(0))
        for part in parts
    ]
    sums = {
        "count": [part.count for part in parts],
        "sum": [part.total for part in parts],
        "square": squares,
        "success": [part.successes for part in parts],
        "weight": [part.law[value] for part in parts for value in sorted(part.law)],
    }
    columns = table(arms=(arms.index(part.arm) for part in parts))
    for name, numbers in sums.items():
        for i, half in enumerate(("heads", "tails")):
            column = [snapshot.split(number)[i] for number in numbers]
            columns |= table(**{f"{name}_{half}": column}) if any(column) else {}
    if kept.keeps == "law":
        values = (value for part in parts for value in sorted(part.law))
        columns |= table(atoms=(len(part.law) for part in parts), values=values)
    return columns


def read_parts(
    columns: Columns, arms: list[Arm], kept: snapshot.Kept, has_squares: bool
) -> list[Part]:
    """`has_squares` is false for state that was saved without them."""
    owners = [arms[i] for i in columns.take_whole("arms", None, len(arms) - 1)]
    names = ("count", "sum", "square", "success")
    counts, totals, squares, successes = (columns.take_sums(name, len(owners)) for name in names)
    parts = list(map(Part, owners, counts, totals, squares, successes))
    laws = _read_laws(columns, len(parts)) if kept.keeps == "law" else [[]] * len(parts)
    for part, law in zip(parts, laws, strict=True):
        require(part.count > 0, "count_heads", "be positive")
        require(0 <= part.successes <= part.count * (1 + 1e-6), "success_heads", "fit the counts")
        alone = Arm(part.arm.label, float(part.count), part.total)
        snapshot.check_total(alone, *kept.reward_range)
        part.squares += snapshot.excess_of_squares(kept.centre, part)
        if not has_squares:
            kept.fill_squares(part)
        if kept.keeps == "law":
            snapshot.fill_law(alone, law, *kept.reward_range)
            part.law = alone.law
    return parts


def _read_laws(columns: Columns, parts: int) -> list[list[tuple[float, ...]]]:
    values = columns.take("values")
    sizes = columns.take_whole("atoms", parts, len(values))
    require(sum(sizes) == len(values), "atoms", "add up to the number of values")
    weights = columns.take_sums("weight", len(values))
    rows = ((value, *snapshot.split(weight)) for value, weight in zip(values, weights, strict=True))
    return [[next(rows) for _ in range(size)] for size in sizes]
