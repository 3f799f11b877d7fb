"""What a policy remembers of one arm. Sums are exact, so the order of rewards is irrelevant."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from klbandits._util.hints import Label

LEAST_COUNT = 1e-150  # an arm that fades below this has no reward left
_NEGLIGIBLE = Fraction(1e-30)  # a share of a law's weight, and of its size, below float precision


@dataclass(eq=False)
class Arm:
    """The rewards of one arm, and its pulls that still wait for theirs."""

    label: Label
    count: float = 0.0
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    law: dict[float, Fraction] = field(default_factory=dict)  # value -> weight
    pending: int = 0  # not counting overdue ones, which decisions ignore
    reviewed: int = 0  # of these, the ones that were also pending at the last review
    overdue: int = 0

    @property
    def pulls(self) -> float:
        """The N of the formulas: a pending pull counts as made."""
        return self.count + self.pending

    @property
    def variance(self) -> Fraction:
        """The variance of the recorded rewards, divided by their number."""
        count = Fraction(self.count)
        return max(self.squares / count - (self.total / count) ** 2, Fraction(0))

    @property
    def statistics(self) -> tuple[object, ...]:
        """Arms that are equal in these tie exactly."""
        return self.count, self.total, self.squares, self.law, self.pending

    @property
    def weights(self) -> list[float]:
        """The weights of the law, in the order of its values."""
        return [float(weight) for weight in self.law.values()]

    def settle(self, awaited: int, overdue: int) -> None:
        """End this many pending pulls of each kind, oldest first."""
        self.pending, self.overdue = self.pending - awaited, self.overdue - overdue
        self.reviewed = max(self.reviewed - awaited, 0)

    def absorb(self, other: Arm | Part) -> None:
        self.total += other.total
        self.squares += other.squares
        for value, weight in list(other.law.items()):
            if weight > 0:
                self.law[value] = self.law.get(value, Fraction(0)) + weight
        exact = Fraction(self.count) + Fraction(other.count)
        self.count = float(exact)
        if self.count != exact:  # only with fractional counts; the rounding must not move the mean
            self._scale_sums(Fraction(self.count) / exact)

    def clear(self) -> None:
        """Drop every reward. Pending pulls stay."""
        self.count, self.total, self.squares, self.law = 0.0, Fraction(0), Fraction(0), {}

    def discount(self, factor: float) -> None:
        """Multiply the count by `factor`, and keep the mean, the variance and the law."""
        if self.count * factor < LEAST_COUNT:
            self.clear()
            return
        ratio = Fraction(self.count * factor) / Fraction(self.count)
        self.count *= factor
        self._scale_sums(ratio)
        weights = {value: shorten(weight * ratio) for value, weight in self.law.items()}
        least_weight = sum(weights.values()) * _NEGLIGIBLE
        least_size = sum(weight * abs(Fraction(x)) for x, weight in weights.items()) * _NEGLIGIBLE
        self.law = {
            value: weight
            for value, weight in weights.items()
            if weight >= LEAST_COUNT**2
            and (weight >= least_weight or weight * abs(Fraction(value)) >= least_size)
        }

    def _scale_sums(self, ratio: Fraction) -> None:
        self.total, self.squares = shorten(self.total * ratio), shorten(self.squares * ratio)


class EqualRewards(NamedTuple):
    """The checked arguments of one `update`."""

    arm: Arm
    value: float
    pulls: int
    weight: float

    @property
    def weighted_count(self) -> float:
        """How many times they count. Below LEAST_COUNT that is 0, as after `forget`."""
        return self.pulls * self.weight if self.pulls * self.weight >= LEAST_COUNT else 0.0


@dataclass(eq=False)
class Part:
    """Some rewards of one arm, and the successes that Thompson sampling drew for them."""

    arm: Arm
    count: Fraction = Fraction(0)
    total: Fraction = Fraction(0)
    squares: Fraction = Fraction(0)
    successes: Fraction = Fraction(0)
    law: dict[float, Fraction] = field(default_factory=dict)

    def times(self, factor: Fraction) -> Part:
        if factor == 1:
            return self
        sums = (self.count, self.total, self.squares, self.successes)
        count, total, squares, successes = (shorten(each * factor) for each in sums)
        weights = {value: shorten(weight * factor) for value, weight in self.law.items()}
        law = {value: weight for value, weight in weights.items() if weight >= LEAST_COUNT**2}
        return Part(self.arm, count, total, squares, successes, law)


def joined(arm: Arm, parts: Iterable[Part]) -> Part:
    """All the rewards of `arm` in `parts`."""
    whole = Part(arm)
    for part in parts:
        if part.arm is arm:
            whole.count += part.count
            whole.total += part.total
            whole.squares += part.squares
            whole.successes += part.successes
            for value, weight in part.law.items():
                whole.law[value] = whole.law.get(value, Fraction(0)) + weight
    return whole


def shorten(number: Fraction) -> Fraction:
    """Round to 200 bits, or each `forget` would lengthen the fraction."""
    unit = Fraction(2) ** (number.numerator.bit_length() - number.denominator.bit_length() - 200)
    return round(number / unit) * unit
