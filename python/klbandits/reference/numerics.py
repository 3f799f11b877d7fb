"""The two numerical tools of the reference: a divergence that does not cancel, and a root."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterable


def exp(x: float) -> float:
    """Return exp(x), or infinity where `math` would raise."""
    try:
        return math.exp(x)
    except OverflowError:
        return math.inf


def log_ratio(a: float, b: float) -> float:
    """Return log(a / b) for a, b >= 0, also where the quotient is out of range."""
    if a == 0 or b == 0:
        return math.copysign(math.inf, a - b)
    return math.log(a / b) if 1e-300 < a / b < 1e300 else math.log(a) - math.log(b)


def log_sum_exp(exponents: Iterable[float]) -> float:
    *rest, peak = sorted(exponents)
    if math.isinf(peak):
        return peak
    return peak + math.log1p(math.fsum(math.exp(x - peak) for x in rest))


def log_excess(x: float) -> float:
    """Return x - log(1 + x), by a series where the two would cancel."""
    if abs(x) > 0.1:
        return x - math.log1p(x)
    z = x / (2 + x)  # log(1 + x) = 2 atanh z
    s = z * z
    return x * z - 2 * z * s * (1 / 3 + s * (1 / 5 + s * (1 / 7 + s * (1 / 9 + s / 11))))


def poisson_divergence(p: float, q: float, change: float) -> float:
    """Return p log(p / q) + q - p. `change` is q - p, which the caller may know more exactly."""
    if p == 0:
        return q
    if abs(change) < p / 2:
        return p * log_excess(change / p)
    return change + p * log_ratio(p, q)


def _rank(x: float) -> int:
    """Return the place of x among all floats, 0 being that of zero."""
    rank: int = struct.unpack("q", struct.pack("d", abs(x)))[0]
    return rank if x > 0 else -rank


def _halfway(a: float, b: float) -> float:
    """Return the float with equally many others between it and each of a and b."""
    rank = (_rank(a) + _rank(b)) // 2
    return math.copysign(struct.unpack("d", struct.pack("q", abs(rank)))[0], rank)


def find_root(
    excess: Callable[[float], float], inside: float, outside: float, guess: float
) -> float:
    """Return the float at which `excess` turns from negative (`inside`) to positive (`outside`).

    Bisection closes any bracket of floats in 64 steps. The first steps are secants, for speed.
    `excess` is never called at `outside`, which is returned if the root is next to it.
    """
    end = outside
    last, last_value = inside, excess(inside)
    inside_value, outside_value = last_value, math.inf
    point, steps = guess, 0
    while (first := math.nextafter(inside, outside)) != outside:
        steps += 1
        if steps > 20 or not min(inside, outside) <= point <= max(inside, outside):
            point = _halfway(inside, outside)
        if point == inside:
            point = first
        elif point == outside:
            point = math.nextafter(outside, inside)
        value = excess(point)
        if value == 0:
            return point
        if value < 0:
            inside, inside_value = point, value
        else:
            outside, outside_value = point, value
        # On a plateau of rounding errors the secant is flat: stride on in the same direction.
        share = value / (last_value - value) if value != last_value else 2
        point, last, last_value = point + (point - last) * share, point, value
    return outside if outside == end or outside_value < -inside_value else inside
