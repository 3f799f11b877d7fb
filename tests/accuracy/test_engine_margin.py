"""The solvers' error where policies use them, against the engine's margin.

Each error is relative to the scale that the engine multiplies its margin by. To print the peaks of
more draws: PYTHONPATH=tests python tests/accuracy/test_engine_margin.py 1000
"""

import math
import random
import re
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import klbandits as kb
from support import corners, exact
from support.exact import coarse

HEADER = Path(kb.get_include(), "klbandits/policy/certificates.hpp").read_text()
MARGIN = float(re.search(r"double margin = (\S+);", HEADER)[1])


def count_and_level(rng):
    count = round(2 ** rng.choice([0, rng.uniform(0, 5), rng.uniform(0, 53), rng.uniform(0, 53)]))
    return count, rng.choice([rng.uniform(0, 40)] * 3 + [corners.magnitude(rng, -6, 0)]) / count


def share(rng, count):
    """Of `count` rewards in [0, 1]: ordinary, or with few that are not 0, or not 1."""
    few = min(rng.choice([0, 1, rng.random(), rng.randint(1, 100)]) / count, 1)
    return rng.choice([rng.random(), few, 1 - few])


def classical(rng, name, count):
    """A family and a mean."""
    parameter = rng.choice([1, 2.5, corners.magnitude(rng, -2, 6)])
    if name == "Binomial":
        parameter = math.ceil(parameter)
    elif count < 4:  # A long tail and few rewards give the largest bonuses, and errors.
        parameter = rng.choice([parameter, rng.uniform(0.01, 0.1)])
    is_plain = name in ("Bernoulli", "Poisson", "Exponential")
    family = getattr(kb, name)(*[] if is_plain else [parameter])
    if family._highest < math.inf:
        return family, family._highest * share(rng, count)
    size = corners.magnitude(rng, -9, 9) * rng.choice([1, 1, 1 / count])
    return family, size * (rng.choice([-1, 1]) if name == "Gaussian" else 1)


def of_index(got, mean, bonus):
    return float(abs(got - (mean + bonus)) / (abs(mean) + abs(bonus))) if mean or bonus else got


def of_cost(got, distance, count, allowance=0):
    """IMED's N distance + log N. `allowance` is what the engine adds to its margin."""
    if distance == math.inf or got == distance:
        return float(got != distance)
    return float(abs(got - distance) / (distance + coarse.log(count) / count + allowance / MARGIN))


def classical_index(rng, name):
    count, level = count_and_level(rng)
    family, mean = classical(rng, name, count)
    side = rng.choice([1, -1])
    got = (family.upper if side > 0 else family.lower)(mean, level)
    if math.isinf(got):
        return float(not exact.is_end_of_ball(family, mean, level, side, got, 0))

    def is_inside(exponent):
        point = mean + side * coarse.exp(exponent)
        is_mean = family._lowest < point < family._highest
        return is_mean and exact.divergence(family, mean, point) < level

    exponent = exact.bisect(is_inside, -200, 710, 70)
    return of_index(got, mean, side * coarse.exp(exponent) if exponent > -199 else 0)


def classical_cost(rng, name):
    count, level = count_and_level(rng)
    family, mean = classical(rng, name, count)
    best = rng.choice([family.upper, family.lower])(mean, level)
    best = best if 1e-100 < abs(best) < 1e100 else mean
    return of_cost(family.divergence(mean, best), exact.divergence(family, mean, best), count)


def tilted(rng, count):
    """A family, its exact twin and an inner mean."""
    low, width = rng.choice([(0, 1), (0, 1), (1, 4), (-1, 2), (0, 1000), (100, 1)])
    inner = [rng.random() for _ in range(rng.randint(0, 4))]
    values = [low + width * each for each in (0, 1, *inner)]
    spread = rng.choice([1, 6])
    weights = [corners.magnitude(rng, 0, spread) for _ in values]
    mean = low + width * share(rng, count)
    mean = mean if low < mean < low + width else low + width * rng.random()
    return kb.TiltedFamily(values, weights), exact.Tilted(values, weights), mean


def tilted_index(rng, _):
    count, level = count_and_level(rng)
    family, true, mean = tilted(rng, count)
    side, own = rng.choice([1, -1]), true.natural(mean)
    start = true.log_partition(own)

    def natural(exponent):
        return own + side * coarse.exp(exponent) / true.width

    def is_inside(exponent):
        other = natural(exponent)
        return (own - other) * mean - start + true.log_partition(other) < level

    end = true.mean(natural(exact.bisect(is_inside, -60, 60, 70)))
    return of_index((family.upper if side > 0 else family.lower)(mean, level), mean, end - mean)


def tilted_cost(rng, _):
    count, level = count_and_level(rng)
    family, true, mean = tilted(rng, count)
    best = rng.choice([family.upper, family.lower])(mean, level)
    best = best if family._lowest < best < family._highest else mean
    return of_cost(family.divergence(mean, best), true.divergence(mean, best), count)


def empirical(rng, count):
    """Up to eight values in [0, 1] with whole weights that add up to `count`, and the exact law."""
    cuts = {round(count * share(rng, count)) for _ in range(rng.randint(0, 7))}
    edges = sorted({0, count} | cuts)
    weights = [end - start for start, end in pairwise(edges)]
    near = corners.magnitude(rng, -9, -1)
    values = [rng.choice([rng.random()] * 4 + [0, 1, near, 1 - near]) for _ in weights]
    return values, weights, exact.Law(values, weights, 1)


def empirical_index(rng, _):
    count, level = count_and_level(rng)
    values, weights, law = empirical(rng, count)
    mean = law.upper(0)
    return of_index(kb.kinf_upper(values, level, weights=weights), mean, law.upper(level) - mean)


def empirical_cost(rng, _):
    count, level = count_and_level(rng)
    values, weights, law = empirical(rng, count)
    best = kb.kinf_upper(values, level, weights=weights)
    found = kb.kinf_solution(values, best, weights=weights)
    # Near the law's mean, K_inf magnifies that mean's last bit. `kinf_range` allows for it.
    return of_cost(found.value, law.kinf(best), count, found.dual * best * 2**-49)


CASES = [
    *((error, name) for error in (classical_index, classical_cost) for name in corners.CLASSICAL),
    *((error, "TiltedFamily") for error in (tilted_index, tilted_cost)),
    *((error, "K_inf") for error in (empirical_index, empirical_cost)),
]


def peak(error, name, draws):
    rng = random.Random(f"{error.__name__} {name}")
    return max(error(rng, name) for _ in range(draws))


@pytest.mark.parametrize(("error", "name"), CASES)
def test_the_error_is_within_a_fraction_of_the_margin(error, name):
    assert peak(error, name, 25) <= MARGIN / (5 if error is empirical_cost else 10)


if __name__ == "__main__":
    for case in CASES:
        print(f"{case[0].__name__:16} {case[1]:17} {peak(*case, int(sys.argv[1])):.1e}", flush=True)
