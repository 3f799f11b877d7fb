"""The two long sums of the finite-time bounds, in a time that hardly grows with the horizon."""

from __future__ import annotations

import math
import sys

import numpy as np

from klbandits._util.hints import Floats

_SUMMED_DIRECTLY = 2**17
_LOG_LARGEST = math.log(sys.float_info.max)


def finite_time_exploration(log_time: Floats) -> Floats:
    """f(t) = log(et log^3(et)), from log t."""
    return np.asarray(1 + log_time + 3 * np.log1p(log_time))


def deviation_series(first: int, stop: int) -> float:
    """4e times the sum of ceil(f(t) log t) exp(-f(t)) for first <= t < stop.

    e exp(-f(t)) is h(t) = 1 / (t (1 + log t)^3). Late in the sum the ceiling is constant over long
    stretches, about a thousand of them up to 10^12. h is convex, so h(t) is at most its integral
    over t +- 1/2, which is known; beyond 2^17 the excess is below 1e-11 of h(t).
    """
    split = max(first, min(stop, _SUMMED_DIRECTLY))
    times = np.arange(first, split, dtype=np.float64)
    total = np.sum(_ceilings(times) / (times * (1 + np.log(times)) ** 3))
    if split < stop:
        lowest, highest = _ceilings(np.array([split, stop - 1], dtype=np.float64))
        ceilings = np.arange(lowest, highest + 1)
        starts = np.clip(np.floor(_times_reaching(ceilings[:-1])) + 1, split, stop)
        edges = np.concatenate([[float(split)], starts, [float(stop)]]) - 0.5
        total += ceilings @ np.diff(-0.5 / (1 + np.log(edges)) ** 2)
    return 4 * float(total)


def _ceilings(times: Floats) -> Floats:
    return np.asarray(np.ceil(finite_time_exploration(np.log(times)) * np.log(times)))


def _times_reaching(targets: Floats) -> Floats:
    """The t at which f(t) log t equals each target: Newton's method from above, convex in log t."""
    logs = np.sqrt(targets)
    for _ in range(8):
        exploration = finite_time_exploration(logs)
        logs = logs - (exploration * logs - targets) / (exploration + logs * (1 + 3 / (1 + logs)))
    return np.exp(logs)


def types_series(power: int, decay: float, last: int) -> float:
    """The sum of (k + 1)^power exp(-k decay) for 1 <= k <= last; infinite if it overflows.

    Each step doubles the length of the sums for all powers up to `power`, by the binomial theorem:
    (n + k + 1)^j is the sum over i of C(j, i) n^(j - i) (k + 1)^i. No term is negative.
    """
    peak = last if decay * last <= power else max(1, int(power / decay))
    if power * math.log(peak + 1) - peak * decay > _LOG_LARGEST:
        return math.inf
    powers = np.arange(power + 1)
    drops = powers[:, None] - powers
    log_factorials = np.array([math.lgamma(each + 1) for each in powers])
    log_binomials = log_factorials[:, None] - log_factorials - log_factorials[np.abs(drops)]
    log_binomials[drops < 0] = -math.inf

    length, log_sums = 1, powers * math.log(2) - decay
    with np.errstate(over="ignore", under="ignore"):
        for bit in f"{last:b}"[1:]:
            shifted = log_binomials + drops * math.log(length) + log_sums
            log_sums = np.logaddexp(log_sums, np.logaddexp.reduce(shifted, axis=1) - length * decay)
            length *= 2
            if bit == "1":
                length += 1
                log_sums = np.logaddexp(log_sums, powers * math.log(length + 1) - length * decay)
        return float(np.exp(log_sums[-1]))
