"""The classical exponential families: each is its formulas, and one root search inverts them."""

from __future__ import annotations

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from . import checks
from .numerics import exp, find_root, log_excess, log_ratio, log_sum_exp, poisson_divergence


class Family(ABC):
    """Laws with densities exp(natural x - log_partition(natural)), parametrised by the mean."""

    @property
    def _lowest(self) -> float:
        return 0.0

    @property
    def _highest(self) -> float:
        return math.inf

    def divergence(self, p: float, q: float) -> float:
        """Return KL(P_p, P_q)."""
        p, q = self._checked("p", p), self._checked("q", q)
        return 0.0 if p == q else _unless_nan(self._divergence, p, q)

    def upper(self, mean: float, level: float) -> float:
        """Return the largest q with divergence(mean, q) <= level."""
        mean, level = self._checked("mean", mean), _within("level", level, 0, math.inf)
        return _unless_nan(self._invert, mean, level, self._highest)

    def lower(self, mean: float, level: float) -> float:
        """Return the smallest q with divergence(mean, q) <= level."""
        mean, level = self._checked("mean", mean), _within("level", level, 0, math.inf)
        return _unless_nan(self._invert, mean, level, self._lowest)

    def cramer(self, mean: float, x: float) -> float:
        """Return the supremum over t of t x - cumulant(mean, t), which is divergence(x, mean)."""
        mean, x = self._checked("mean", mean), checks.real("x", x)
        if math.isinf(x) or x < self._lowest or x > self._highest:
            return math.nan if math.isnan(mean) else math.inf
        return self.divergence(x, mean)

    def chernoff(self, mean: float, x: float, samples: float) -> float:
        """Return a bound on the chance that the average of the samples is x or further out."""
        rate, samples = self.cramer(mean, x), _finite("samples", samples, 0, math.inf)
        return 1.0 if samples == 0 and rate == math.inf else math.exp(-samples * rate)

    def variance_at(self, mean: float) -> float:
        """Return the variance of the law with this mean."""
        return _unless_nan(self._variance_at, self._checked("mean", mean))

    def natural_parameter(self, mean: float) -> float:
        """Return the natural parameter of the law with this mean."""
        return _unless_nan(self._natural_parameter, self._checked("mean", mean))

    def mean(self, natural: float) -> float:
        """Return the mean of the law with this natural parameter."""
        return _unless_nan(self._mean, checks.real("natural", natural))

    def log_partition(self, natural: float) -> float:
        """Return the logarithm of the normalising constant."""
        return _unless_nan(self._log_partition, checks.real("natural", natural))

    def cumulant(self, mean: float, tilt: float) -> float:
        """Return log E exp(tilt X) under the law with this mean."""
        mean, tilt = self._checked("mean", mean), _finite("tilt", tilt, -math.inf, math.inf)
        return _unless_nan(self._cumulant, mean, tilt)

    # A family's formulas. Their arguments are checked floats, and not NaN.

    @abstractmethod
    def _divergence(self, p: float, q: float) -> float:
        """Return the divergence between two different means."""

    @abstractmethod
    def _variance_at(self, mean: float) -> float: ...

    @abstractmethod
    def _natural_parameter(self, mean: float) -> float: ...

    @abstractmethod
    def _mean(self, natural: float) -> float: ...

    @abstractmethod
    def _log_partition(self, natural: float) -> float: ...

    @abstractmethod
    def _cumulant(self, mean: float, tilt: float) -> float: ...

    def _invert(self, mean: float, level: float, end: float) -> float:
        if level == 0 or mean == end:
            return mean
        if level == math.inf:
            return end
        # The root of a divergence is nearly linear in q, which suits the secants.
        target = math.sqrt(level)
        radius = math.sqrt(2 * self._variance_at(mean)) * target or level
        guess = mean + math.copysign(radius, end - mean)
        if not self._lowest < guess < self._highest:
            guess = (mean + end) / 2

        def excess(q: float) -> float:
            return math.sqrt(self._divergence(mean, q)) - target if q != mean else -target

        # A point mass of the gamma family is infinitely far from every other law.
        if excess(math.nextafter(mean, end)) == math.inf and math.isinf(end):
            return mean
        return find_root(excess, mean, end, guess)

    def _checked(self, name: str, mean: float) -> float:
        return _finite(name, mean, self._lowest, self._highest)

    def _describe(self) -> dict[str, Any]:
        fields = dataclasses.asdict(self)  # type: ignore[call-overload]
        plain = {key: list(x) if isinstance(x, tuple) else x for key, x in fields.items()}
        return {"name": type(self).__name__, **plain}


def _unless_nan(formula: Callable[..., float], *arguments: float) -> float:
    return math.nan if any(map(math.isnan, arguments)) else formula(*arguments)


def _within(name: str, value: float, low: float, high: float) -> float:
    number = checks.real(name, value)
    if number < low or number > high:
        raise ValueError(f"{name} must be in [{low}, {high}], not {number}")
    return number


def _finite(name: str, value: float, low: float, high: float) -> float:
    if math.isinf(checks.real(name, value)):
        raise ValueError(f"{name} must be finite, not {value}")
    return _within(name, value, low, high)


def _parameter(name: str, value: float) -> float:
    number = checks.real(name, checks.no_bool(name, value))
    if not 1e-100 <= number <= 1e100:
        raise ValueError(f"{name} must be positive, from 1e-100 to 1e100, not {number}")
    return number


def _check_not_positive(natural: float) -> None:
    if natural > 0:
        raise ValueError(f"natural must be at most 0, not {natural}")


class _Trials(Family):
    """Successes in as many trials as the highest mean."""

    def _divergence(self, p: float, q: float) -> float:
        # p log(p / q) + (n - p) log((n - p) / (n - q)), as two terms that cannot cancel.
        n = self._highest
        return poisson_divergence(p, q, q - p) + poisson_divergence(n - p, n - q, p - q)

    def _variance_at(self, mean: float) -> float:
        return mean * ((self._highest - mean) / self._highest)

    def _natural_parameter(self, mean: float) -> float:
        return log_ratio(mean, self._highest - mean)

    def _mean(self, natural: float) -> float:
        return self._highest / (1 + exp(-natural))

    def _log_partition(self, natural: float) -> float:
        return self._highest * log_sum_exp([0, natural])

    def _cumulant(self, mean: float, tilt: float) -> float:
        n = self._highest
        if tilt < 700 and (change := mean / n * math.expm1(tilt)) > -0.5:
            return n * math.log1p(change)
        return n * log_sum_exp([log_ratio(n - mean, n), log_ratio(mean, n) + tilt])


@dataclass(frozen=True)
class Bernoulli(_Trials):
    """Rewards of 0 or 1."""

    _highest = 1.0


@dataclass(frozen=True)
class Binomial(_Trials):
    """The number of successes in `trials` trials."""

    trials: int

    def __post_init__(self) -> None:
        trials = checks.whole("trials", checks.no_bool("trials", self.trials), least=1)
        object.__setattr__(self, "trials", trials)

    @property
    def _highest(self) -> float:
        return float(self.trials)


@dataclass(frozen=True)
class Poisson(Family):
    """Counts of rare events."""

    def _divergence(self, p: float, q: float) -> float:
        return poisson_divergence(p, q, q - p)

    def _variance_at(self, mean: float) -> float:
        return mean

    def _natural_parameter(self, mean: float) -> float:
        return log_ratio(mean, 1)

    def _mean(self, natural: float) -> float:
        return exp(natural)

    def _log_partition(self, natural: float) -> float:
        return exp(natural)

    def _cumulant(self, mean: float, tilt: float) -> float:
        return mean * math.expm1(tilt) if tilt < 700 else exp(log_ratio(mean, 1) + tilt)


class _Scales(Family):
    """The multiples of one gamma law."""

    shape: float

    def _divergence(self, p: float, q: float) -> float:
        if p == 0 or q == 0:
            return math.inf
        change = (p - q) / q
        if change == math.inf:
            return self.shape * p / q
        return self.shape * (log_excess(change) if change > -0.5 else change - log_ratio(p, q))

    def _variance_at(self, mean: float) -> float:
        return mean * (mean / self.shape)

    def _natural_parameter(self, mean: float) -> float:
        return -self.shape / mean if mean else -math.inf

    def _mean(self, natural: float) -> float:
        _check_not_positive(natural)
        return -self.shape / natural if natural else math.inf

    def _log_partition(self, natural: float) -> float:
        return -self.shape * math.log(-natural) if natural < 0 else math.inf

    def _cumulant(self, mean: float, tilt: float) -> float:
        share = tilt * mean / self.shape
        return -self.shape * math.log1p(-share) if share < 1 else math.inf


@dataclass(frozen=True)
class Exponential(_Scales):
    """Waiting times."""

    shape = 1.0


@dataclass(frozen=True)
class Gamma(_Scales):
    """Gamma laws of one shape."""

    shape: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", _parameter("shape", self.shape))


@dataclass(frozen=True)
class Gaussian(Family):
    """Normal laws of one variance."""

    variance: float
    _lowest = -math.inf

    def __post_init__(self) -> None:
        object.__setattr__(self, "variance", _parameter("variance", self.variance))

    def _divergence(self, p: float, q: float) -> float:
        distance = (q - p) / math.sqrt(self.variance)
        return distance / 2 * distance

    def _invert(self, mean: float, level: float, end: float) -> float:
        if not 0 < level < math.inf:
            return super()._invert(mean, level, end)
        radius = math.copysign(math.sqrt(self.variance) * math.sqrt(level) * math.sqrt(2), end)
        if abs(mean + radius) > abs(radius) / 16:
            return mean + radius
        # The sum cancels: take it as (mean^2 - radius^2) / (mean - radius), the top exactly.
        top = Fraction(mean) ** 2 - 2 * Fraction(self.variance) * Fraction(level)
        return float(top / Fraction(mean - radius))

    def _variance_at(self, mean: float) -> float:
        return self.variance

    def _natural_parameter(self, mean: float) -> float:
        return mean / self.variance

    def _mean(self, natural: float) -> float:
        return natural * self.variance

    def _log_partition(self, natural: float) -> float:
        return natural * self.variance * natural / 2

    def _cumulant(self, mean: float, tilt: float) -> float:
        return tilt * (mean + tilt * self.variance / 2)


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The number of failures before a given number of successes."""

    successes: float

    def __post_init__(self) -> None:
        object.__setattr__(self, "successes", _parameter("successes", self.successes))

    def _divergence(self, p: float, q: float) -> float:
        # p log(p / q) - (p + r) log((p + r) / (q + r)), as two terms that cannot cancel: each
        # compares a count with what the law of mean q expects in p + r trials.
        r = self.successes
        change = r / (q + r) * (q - p) if r > 1e-300 * q else r * ((q - p) / (q + r))

        def term(count: float, mean: float, change: float) -> float:
            if count == 0:
                return change
            if abs(change) < count / 2:
                return count * log_excess(change / count)
            odds = (count / (p + r), mean / (q + r))
            if min(odds) > 1e-300:
                return change + count * log_ratio(*odds)
            return change + count * (log_ratio(count, mean) - log_ratio(p + r, q + r))

        return term(p, q, change) + term(r, r, -change)

    def _variance_at(self, mean: float) -> float:
        return mean + mean * (mean / self.successes)

    def _natural_parameter(self, mean: float) -> float:
        return -log_sum_exp([0, log_ratio(self.successes, mean)])

    def _mean(self, natural: float) -> float:
        _check_not_positive(natural)
        return self.successes * math.exp(natural) / -math.expm1(natural) if natural else math.inf

    def _log_partition(self, natural: float) -> float:
        if natural < -1:
            return -self.successes * math.log1p(-math.exp(natural))
        return -self.successes * math.log(-math.expm1(natural)) if natural < 0 else math.inf

    def _cumulant(self, mean: float, tilt: float) -> float:
        share = Poisson()._cumulant(mean, tilt) / self.successes
        return -self.successes * math.log1p(-share) if share < 1 else math.inf
