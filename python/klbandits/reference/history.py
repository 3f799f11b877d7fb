"""What a `Window` and a `Restart` have in common, and the saved form of their parts."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Protocol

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


class DriftMemory(Protocol):
    """What a policy remembers of the order of its rewards.

    `add_block` and `forget` run after the arms have changed. Each returns the remaining rewards
    of the arms whose statistics must be rebuilt, and the new t.
    """

    def add_block(
        self, parts: list[Part], blocking: Blocking, arms: list[Arm], t: float
    ) -> tuple[list[Part], float]: ...

    def close_block(self) -> None: ...

    def parts(self) -> list[Part]: ...

    def forget(self, factor: float, arms: list[Arm], t: float) -> tuple[list[Part], float]: ...

    def remove_arm(self, arm: Arm) -> None: ...

    def columns(self, arms: list[Arm], spelling: PartFormat, open_arm: Arm | None) -> Table: ...

    def adopt(
        self,
        columns: Columns,
        arms: list[Arm],
        t: float,
        spelling: PartFormat,
        open_arm: Arm | None,
    ) -> None: ...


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
        heads, tails = (
            self.take(half, size) if half in self._columns else [0.0] * size
            for half in (f"{name}_heads", f"{name}_tails")
        )
        return [snapshot.join(f"history.{name}", *pair) for pair in zip(heads, tails, strict=True)]

    def require_no_more(self) -> None:
        for name in self._columns:
            require(False, name, "not be there")


@dataclass(frozen=True)
class PartFormat:
    """Parts to and from columns. `has_squares` is false for state that was saved without them."""

    kept: snapshot.Kept
    has_squares: bool = True

    def write(self, parts: list[Part], arms: list[Arm]) -> Table:
        # `forget` rounds, which can take squares around a far centre below 0.
        squares = [
            max(part.squares - snapshot.excess_of_squares(self.kept.centre, part), Fraction(0))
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
        if self.kept.keeps == "law":
            values = (value for part in parts for value in sorted(part.law))
            columns |= table(atoms=(len(part.law) for part in parts), values=values)
        return columns

    def read(self, columns: Columns, arms: list[Arm]) -> list[Part]:
        owners = [arms[i] for i in columns.take_whole("arms", None, len(arms) - 1)]
        names = ("count", "sum", "square", "success")
        counts, totals, squares, successes = (columns.take_sums(n, len(owners)) for n in names)
        parts = list(map(Part, owners, counts, totals, squares, successes))
        for part, law in zip(parts, self._read_laws(columns, len(parts)), strict=True):
            require(part.count > 0, "count_heads", "be positive")
            require(
                0 <= part.successes <= part.count * (1 + 1e-6), "success_heads", "fit the counts"
            )
            alone = Arm(part.arm.label, float(part.count), part.total)
            snapshot.check_total(alone, *self.kept.reward_range)
            part.squares += snapshot.excess_of_squares(self.kept.centre, part)
            if not self.has_squares:
                self.kept.fill_squares(part)
            if self.kept.keeps == "law":
                snapshot.fill_law(alone, law, *self.kept.reward_range)
                part.law = alone.law
        return parts

    def _read_laws(self, columns: Columns, parts: int) -> list[list[tuple[float, ...]]]:
        if self.kept.keeps != "law":
            return [[]] * parts
        values = columns.take("values")
        sizes = columns.take_whole("atoms", parts, len(values))
        require(sum(sizes) == len(values), "atoms", "add up to the number of values")
        atoms = zip(
            values, map(snapshot.split, columns.take_sums("weight", len(values))), strict=True
        )
        rows = ((value, *weight) for value, weight in atoms)
        return [[next(rows) for _ in range(size)] for size in sizes]
