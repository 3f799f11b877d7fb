"""The families of reward distributions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from klbandits import _core
from klbandits._families.atoms import checked_atoms
from klbandits._families.base import Family
from klbandits._util.checks import real_number, whole_number


def _parameter(name: str, value: Any) -> float:
    number = real_number(name, value)
    if not 1e-100 <= number <= 1e100:
        raise ValueError(f"{name} must be positive, from 1e-100 to 1e100, got {number!r}")
    return number


@dataclass(frozen=True)
class Bernoulli(Family):
    """Rewards of 0 or 1: d(p, q) = p log(p / q) + (1 - p) log((1 - p) / (1 - q)).

    The natural parameter is theta = log(p / (1 - p)), and the log-partition log(1 + exp(theta)).
    Its confidence bounds are valid for any rewards in [0, 1] (Garivier and Cappé, 2011).

    >>> round(Bernoulli().upper(0.5, 0.1), 4)
    0.7129
    """

    def __post_init__(self) -> None:
        self._settle(_core.Family.bernoulli())


@dataclass(frozen=True)
class Binomial(Family):
    """Successes in n = `trials` trials: d(p, q) = p log(p / q) + (n - p) log((n - p) / (n - q)).

    The natural parameter is theta = log(p / (n - p)), and the log-partition n log(1 + exp(theta)).
    Means are from 0 to n. Raises `ValueError` unless n is a whole number from 1 to 2**53.

    >>> round(Binomial(10).upper(5, 1), 3)
    7.129
    """

    trials: int

    def __post_init__(self) -> None:
        trials = whole_number("trials", self.trials, 1, 2**53)
        self._settle(_core.Family.binomial(trials), trials=trials)


@dataclass(frozen=True)
class Poisson(Family):
    """Counts, with means from 0: d(p, q) = p log(p / q) + q - p.

    The natural parameter is theta = log p, and the log-partition exp(theta).

    >>> Poisson().upper(0, 3)
    3.0
    """

    def __post_init__(self) -> None:
        self._settle(_core.Family.poisson())


@dataclass(frozen=True)
class Exponential(Family):
    """Waiting times: d(p, q) = p / q - 1 - log(p / q). It is `Gamma` with a shape of 1.

    >>> round(Exponential().lower(1, 1), 4)
    0.3178
    """

    def __post_init__(self) -> None:
        self._settle(_core.Family.exponential())


@dataclass(frozen=True)
class Gamma(Family):
    """Gamma distributions of a known `shape` k: d(p, q) = k (p / q - 1 - log(p / q)).

    The natural parameter is theta = -k / p, and the log-partition -k log(-theta). Means are from 0,
    which is infinitely far from every other, so `upper(0, level)` is 0 at any finite level. Raises
    `ValueError` unless k is from 1e-100 to 1e100.

    >>> round(Gamma(2).divergence(1, 2), 4)
    0.3863
    """

    shape: float

    def __post_init__(self) -> None:
        shape = _parameter("shape", self.shape)
        self._settle(_core.Family.gamma(shape), shape=shape)


@dataclass(frozen=True)
class Gaussian(Family):
    """Normal distributions of a known `variance` v: d(p, q) = (p - q)^2 / (2 v).

    The natural parameter is theta = p / v, and the log-partition v theta^2 / 2. Raises `ValueError`
    unless v is from 1e-100 to 1e100.

    >>> Gaussian(4).upper(1, 2)
    5.0
    """

    variance: float

    def __post_init__(self) -> None:
        variance = _parameter("variance", self.variance)
        self._settle(_core.Family.gaussian(variance), variance=variance)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """Failures before r = `successes` successes; r = 1 is the geometric distribution.

    d(p, q) = p log(p / q) - (p + r) log((p + r) / (q + r)), for means from 0. The natural parameter
    is theta = log(p / (p + r)), and the log-partition -r log(1 - exp(theta)). Raises `ValueError`
    unless r is a real number from 1e-100 to 1e100.

    >>> round(NegativeBinomial(1).divergence(1, 2), 4)
    0.1178
    """

    successes: float

    def __post_init__(self) -> None:
        successes = _parameter("successes", self.successes)
        self._settle(_core.Family.negative_binomial(successes), successes=successes)


@dataclass(frozen=True, init=False)
class TiltedFamily(Family):
    """The exponential tilts of a finite distribution: P(x) is proportional to w(x) exp(theta x).

    `values` and their `weights` w are given as for `kinf`; the attributes hold them sorted and
    merged. Fewer than two distinct values of positive weight raise `ValueError`. Means run from the
    least value to the greatest, and a distance from either end below about 1e-308 of that range
    comes out as 0. Each call is linear in the values. See Cappé et al. (2013).

    >>> stars = TiltedFamily([1, 2, 3, 4, 5], [1, 1, 2, 4, 2])
    >>> round(stars.mean(0), 4)
    3.5
    """

    values: tuple[float, ...]
    weights: tuple[float, ...]

    def __init__(self, values: ArrayLike, weights: ArrayLike) -> None:
        points, masses = checked_atoms(values, weights)
        native = _core.Family.tilted(points, masses)
        self._settle(native, values=tuple(points.tolist()), weights=tuple(masses.tolist()))
