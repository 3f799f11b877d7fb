"""Two ways in which real rewards depart from the family that a policy assumes."""

from __future__ import annotations

from fractions import Fraction

from .arm import Arm, Part
from .families import Bernoulli, Exponential, Family, Gamma


def assumes_variance(family: Family | None) -> bool:
    """Bernoulli's variance is no assumption: it is the largest that the bounds allow."""
    return family is not None and not isinstance(family, Bernoulli)


def dispersion(rewards: Arm | Part, family: Family) -> float:
    """The variance of the rewards over the one that the family gives them, and at least 1."""
    if not assumes_variance(family):
        return 1.0
    count = Fraction(rewards.count)
    mean = min(max(float(rewards.total / count), family._lowest), family._highest)
    variance = float(rewards.squares / count - (rewards.total / count) ** 2)
    if variance <= 2**-80 * mean * mean:  # as fine as the rounding of saved squares
        return 1.0
    expected = family.variance_at(mean)
    return min(max(variance / expected, 1.0), 1e300) if expected > 0 else 1e300


def has_only_zeros(rewards: Arm | Part, family: Family | None) -> bool:
    """Whether all are 0 in a family that never pays 0. They then say nothing of the scale."""
    never_zero = isinstance(family, Exponential | Gamma)
    return never_zero and rewards.count > 0 and float(rewards.total) == 0
