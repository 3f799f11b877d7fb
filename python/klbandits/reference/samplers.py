"""Samplers that follow the core's draw for draw, so each repeats its order of operations."""

import math
from statistics import NormalDist
from typing import NamedTuple, Protocol


class Source(Protocol):
    """Anything that gives random 64-bit words."""

    def next(self) -> int: ...


def uniform(source: Source) -> float:
    """Draw from [0, 1)."""
    return (source.next() >> 11) / 2**53


def open_uniform(source: Source) -> float:
    """Draw from (0, 1), symmetrically about 1/2."""
    return (source.next() >> 11 | 1) / 2**53


def exponential(source: Source) -> float:
    """Draw from the exponential law with mean 1."""
    return -math.log(open_uniform(source))


_TAIL_START = 3.654152885361009
_TAIL_HEIGHT = 0.0012602859304985975
_LAYER_AREA = 0.004928673233974655


def _stack_layers() -> tuple[list[float], list[float]]:
    """Cover exp(-x^2 / 2) with 256 layers of equal area; the lowest includes the tail."""
    widths, heights = [_LAYER_AREA / _TAIL_HEIGHT, _TAIL_START], [0.0, _TAIL_HEIGHT]
    while len(widths) < 256:
        heights.append(heights[-1] + _LAYER_AREA / widths[-1])
        widths.append(math.sqrt(-2 * math.log(heights[-1])))
    return [*widths, 0.0], [*heights, 1.0]


_WIDTHS, _HEIGHTS = _stack_layers()


def _normal_tail(source: Source, start: float) -> float:
    while True:
        excess = exponential(source) / start
        if 2 * exponential(source) > excess * excess:
            return start + excess


def normal(source: Source) -> float:
    """Draw from the standard normal law, by the ziggurat of Marsaglia and Tsang (2000)."""
    while True:
        word = source.next()
        layer = word % 256
        x = ((word >> 11) / 2**52 - 1) * _WIDTHS[layer]
        if abs(x) < _WIDTHS[layer + 1]:
            return x
        if layer == 0:
            return math.copysign(_normal_tail(source, _TAIL_START), x)
        bottom, top = _HEIGHTS[layer : layer + 2]
        if bottom + uniform(source) * (top - bottom) < math.exp(-0.5 * x * x):
            return x


def _gamma_try(shape: float, z: float) -> tuple[float, float, float] | None:
    """What a normal variable proposes: a candidate, which is kept with probability exp(-hazard),
    that hazard, and a ceiling on it.
    """
    centre = shape - 1 / 3
    y = 1 / math.sqrt(9 * centre) * z
    if y <= -1:
        return None
    ceiling = 0.75 * centre * ((y * y) * (y * y)) / (1 + min(y, 0))
    # At huge shapes the hazard cancels, but it is then all but equal to its ceiling.
    hazard = min(-3 * centre * (math.log1p(y) - y + y * y * (0.5 - y / 3)), ceiling)
    return centre * ((1 + y) * (1 + y) * (1 + y)), hazard, ceiling


def _gamma_candidate(source: Source, shape: float) -> tuple[float, float, float]:
    while not (candidate := _gamma_try(shape, normal(source))):
        pass
    return candidate


def gamma(source: Source, shape: float) -> float:
    """Draw from the gamma law with scale 1, by Marsaglia and Tsang (2000)."""
    if shape < 1:
        return gamma(source, shape + 1) * math.exp(-exponential(source) / shape)
    while True:
        value, hazard, _ = _gamma_candidate(source, shape)
        if -math.log1p(-open_uniform(source)) > hazard:
            return value


def _normal_within(source: Source, stratum: int) -> float:
    """Draw from one of the 1,024 equally likely intervals of the standard normal law."""
    sign, beyond = (-1, stratum) if stratum < 512 else (1, 1023 - stratum)
    inner = -NormalDist().inv_cdf((beyond + 1) / 1024)
    if beyond == 0:
        return sign * _normal_tail(source, inner)
    outer = -NormalDist().inv_cdf(beyond / 1024)
    while True:
        z = inner + uniform(source) * (outer - inner)
        if -math.log1p(-open_uniform(source)) > (z * z - inner * inner) / 2:
            return sign * z


def gamma_from_prefix(prefix: int, rest: Source, shape: float) -> float:
    """`gamma` for a shape of at least 1, in which each try starts from 32 bits.

    Ten choose the stratum of its normal variable, and 22 are the top bits of its uniform one.
    """
    while True:
        (stratum, slack), prefix = divmod(prefix, 2**22), rest.next() % 2**32
        candidate = _gamma_try(shape, _normal_within(rest, stratum))
        chance = (slack + open_uniform(rest)) / 2**22
        if candidate and chance > -math.expm1(-candidate[1]):
            return candidate[0]


class GammaSeries:
    """Gamma draws that share one exponential variable for their rejections, to save words.

    What is left of it after a candidate has passed is exponential again.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self._budget = exponential(source)

    def draw(self, shape: float) -> float:
        """Draw with scale 1 and a shape of at least 1."""
        while True:
            value, hazard, ceiling = _gamma_candidate(self.source, shape)
            budget = self._budget
            self._budget = budget - ceiling if budget > ceiling else exponential(self.source)
            if budget > hazard:
                return value


def beta(source: Source, a: float, b: float) -> float:
    """Draw from Beta(a, b), as X / (X + Y) for gamma variables X and Y."""
    x, y = (gamma(source, shape + 1 if shape < 1 else shape) for shape in (a, b))
    # A shape below 1 has a factor U^(1 / shape). Both may underflow, so only their ratio is formed.
    least = min(a, b)
    x_decay, y_decay = (
        exponential(source) * (least / shape) if shape < 1 else 0.0 for shape in (a, b)
    )
    log_ratio = (y_decay - x_decay) / least
    x *= math.exp(min(log_ratio, 0))
    y *= math.exp(min(-log_ratio, 0))
    return x / (x + y)


def _poisson_neg_log_mass(count: float, mean: float, excess: float) -> float:
    """Minus the log of a Poisson mass, in a form that does not cancel (Loader 2000)."""
    if count < 16:
        return math.lgamma(count + 1) - count * math.log(mean) + mean
    series = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188)
    stirling_error = sum(term * count ** -(2 * i + 1) for i, term in enumerate(series))
    deviance = count * math.log1p(excess / mean) - excess
    return deviance + 0.5 * math.log(2 * math.pi * count) + stirling_error


class _CountLaw(NamedTuple):
    """A binomial law with chance <= 1/2, or with chance 0 and infinite trials its Poisson limit."""

    trials: float
    chance: float
    mean: float

    def draw(self, source: Source) -> float:
        if self.mean == 0:
            return 0.0
        return self._invert(source) if self.mean < 10 else self._reject(source)

    def neg_log_mass(self, successes: float) -> float:
        """Minus the log of the mass, up to a constant."""
        excess = successes - self.mean
        neg_log_mass = _poisson_neg_log_mass(successes, self.mean, excess)
        if self.chance == 0:
            return neg_log_mass
        return neg_log_mass + _poisson_neg_log_mass(
            self.trials - successes, self.trials - self.mean, -excess
        )

    def _invert(self, source: Source) -> float:
        trials, chance, mean = self
        while True:
            rest, count = uniform(source), 0.0
            mass = math.exp(trials * math.log1p(-chance) if chance else -mean)
            while count <= trials and mass > 0:
                if rest < mass:
                    return count
                rest -= mass
                mass *= (mean - count * chance) / ((count + 1) * (1 - chance))
                count += 1

    def _reject(self, source: Source) -> float:
        """Transformed rejection (BTRS, Hormann 1993), with the exact test on every candidate."""
        trials, chance, mean = self
        deviation = math.sqrt(mean * (1 - chance))
        slope = 1.15 + 2.53 * deviation
        tails = -0.0873 + 0.0248 * slope + 0.01 * chance
        fraction, base = math.modf(mean)
        mode = base + math.floor(fraction + chance)
        while True:
            u, v = open_uniform(source) - 0.5, open_uniform(source)
            edge = 0.5 - abs(u)
            count = base + math.floor((2 * tails / edge + slope) * u + (fraction + 0.5))
            if not 0 <= count <= trials:
                continue
            hat = (2.83 + 5.1 / slope) * deviation / (tails / (edge * edge) + slope)
            if math.log(v * hat) <= self.neg_log_mass(mode) - self.neg_log_mass(count):
                return count


def binomial(source: Source, trials: float, chance: float) -> float:
    """Draw the successes in a whole number of trials. A sure outcome takes no word."""
    rarer = min(chance, 1 - chance)
    count = _CountLaw(trials, rarer, trials * rarer).draw(source)
    return trials - count if chance > 0.5 else count


def poisson(source: Source, mean: float) -> float:
    """Draw from the Poisson law. Above 2^64 doubles cannot tell it from a normal one."""
    if mean > 2**64:
        return mean + math.sqrt(mean) * normal(source)
    return _CountLaw(math.inf, 0.0, mean).draw(source)
