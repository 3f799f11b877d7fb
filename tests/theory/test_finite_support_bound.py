"""Theorem 10 and its rate theta, against the definitions."""

import ast
import math
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest

import klbandits as kb
from klbandits import theory
from klbandits.theory._series import types_series

VALUES, WORSE, BEST = [0.0, 0.25, 0.75, 1.0], [0.4, 0.3, 0.2, 0.1], [0.0, 0.25, 0.5, 0.25]
BANDIT = kb.Bandit.discrete(VALUES, [WORSE, BEST], labels=["old", "new"])


def bisect(is_below, low, high, steps=50):
    for _ in range(steps):
        middle = (low + high) / 2
        low, high = (middle, high) if is_below(middle) else (low, middle)
    return high


def least_divergence_of_three(values, weights, best, level):
    """The primal: search the laws (1 - s)(r, 1 - r, 0) + s (0, 0, 1) on the edge of the set."""

    def divergence(ratio):
        def law(share):
            return np.array([(1 - share) * ratio, (1 - share) * (1 - ratio), share])

        edge = law(bisect(lambda s: kb.kinf(values, best, weights=law(s)) > level, 1e-12, 1, 40))
        return edge @ np.log(edge / weights)

    return divergence(bisect(lambda r: divergence(r + 1e-5) < divergence(r), 1e-6, 0.999, 20))


@pytest.mark.parametrize(
    ("values", "best", "level"),
    [([0, 0.4, 1], 0.8, 0.2), ([0.1, 0.2, 0.6], 0.8, 0.9), ([0, 0.3, 0.7], 0.7, 0.03)],
)
def test_theta_is_the_least_divergence_to_a_law_that_looks_best(values, best, level):
    weights = np.array([0.45, 0.35, 0.2])
    expected = least_divergence_of_three(values, weights, best, level)
    rate = theory.sanov_rate(values, best, level, weights=weights)
    assert rate == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(("mean", "best"), [(0.3, 0.6), (1e-9, 0.5), (0.5, 0.501), (0.9, 0.99999)])
@pytest.mark.parametrize("share", [1e-6, 0.5, 0.999])
def test_theta_of_a_coin_is_a_bernoulli_divergence(mean, best, share):
    coin = kb.Bernoulli()
    level = share * coin.divergence(mean, best)
    edge = bisect(lambda p: coin.divergence(p, best) > level, mean, best, 80)
    rate = theory.sanov_rate([0, 1], best, level, weights=[1 - mean, mean])
    assert rate == pytest.approx(coin.divergence(edge, mean), rel=1e-7, abs=0)


def test_theta_falls_from_infinity_to_zero():
    values, floor = [0.1, 0.5, 0.5, 1.0], math.log(0.5 / 0.2)
    top = kb.kinf(values[:3], 0.8)
    levels = [floor * 0.999, floor * (1 + 1e-12), (floor + top) / 2, top, 2 * top]
    rates = [theory.sanov_rate(values, 0.8, level, weights=[1, 1, 1, 0]) for level in levels]
    assert rates[:2] == [math.inf, pytest.approx(-math.log(2 / 3), rel=1e-8)]
    assert rates[1] > rates[2] > rates[3] == rates[4] == 0


@pytest.mark.parametrize(
    ("power", "decay", "last"),
    [(1, 0.2, 1), (3, 1e-4, 77_777), (2, 1e-18, 1000), (40, 0.01, 50_000), (300, 0.1, 6)],
)
def test_the_fourth_term_is_the_whole_sum(power, decay, last):
    k = np.arange(1.0, last + 1)
    expected = np.sum(np.exp(power * np.log(k + 1) - k * decay))
    assert types_series(power, decay, last) == pytest.approx(expected, rel=1e-11)


@pytest.mark.parametrize("decay", [1e-14, 1e-12, 1e-9])
def test_the_fourth_term_at_a_long_horizon_is_its_integral(decay):
    integral = mp.gammainc(4, 1.5 * decay, (10**12 + 1.5) * decay) * mp.exp(decay) / decay**4
    assert types_series(3, decay, 10**12) == pytest.approx(float(integral), rel=1e-11)


def test_theorem_10_is_its_formula():
    best, gap, c, epsilon, horizon = 0.6875, 0.3625, 2.0, 0.03, 5000
    divergence = kb.kinf(VALUES, best, weights=WORSE)
    leading = (1 + c) * math.log(horizon) / divergence
    level = math.log(horizon) / math.ceil(leading) + epsilon / (1 - best)
    series = math.fsum((k + 1) ** 3 * math.exp(-k * epsilon**2) for k in range(1, horizon + 1))
    expected = {
        "constant": 1,
        "leading": leading,
        "sanov": 1 / (1 - math.exp(-theory.sanov_rate(VALUES, best, level, weights=WORSE))),
        "types": math.log(1 / (1 - best + epsilon)) / epsilon**2 * series,
        "hoeffding": 1 / (gap - epsilon) ** 2,
    }
    stars = kb.Bandit.discrete([1, 2, 4, 5], [WORSE, BEST], bounds=(1, 5), labels=["old", "new"])
    for bandit in BANDIT, stars:
        shown = theory.finite_support_pulls_terms(bandit, "old", horizon, c=c, epsilon=epsilon)
        assert {name: term[0] for name, term in shown.terms.items()} == pytest.approx(expected)
        bound = theory.finite_support_pulls_bound(bandit, "old", horizon, c=c, epsilon=epsilon)
        assert bound == pytest.approx(sum(expected.values()), rel=1e-11)


def test_the_default_epsilon_beats_a_smaller_one():
    terms = theory.finite_support_pulls_terms(BANDIT, "old", 1e12)
    half = terms.parameters["epsilon_limit"][0] / 2
    assert terms.pulls[0] < theory.finite_support_pulls_bound(BANDIT, "old", 1e12, epsilon=half)


def test_a_large_support_overflows_to_infinity():
    bandit = kb.Bandit.from_samples([[0.1, 0.2], np.linspace(0, 1, 5000)])
    assert theory.finite_support_pulls_bound(bandit, 0, 1e12) == math.inf


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"arm": "new"}, "suboptimal arm"),
        ({"horizon": 1}, "log T > 0"),
        ({"c": 0}, "c > 0"),
        ({"epsilon": 0}, "0 < epsilon"),
        ({"epsilon": 0.1}, "0 < epsilon"),
        ({"bandit": kb.Bandit.beta([1, 2], 1), "arm": 0}, "finite supports"),
        ({"bandit": kb.Bandit.from_samples([[2], [3]]), "arm": 0}, "bounded rewards"),
        ({"bandit": kb.Bandit.bernoulli([0.5, 1]), "arm": 0}, "below the upper bound"),
        ({"bandit": kb.Bandit.bernoulli([0, 0.5]), "arm": 0}, "above the lower bound"),
    ],
)
def test_a_broken_assumption_is_named(changes, message):
    arguments = {"bandit": BANDIT, "arm": "old", "horizon": 1000, **changes}
    with pytest.raises(ValueError, match=message):
        theory.finite_support_pulls_bound(**arguments)


def test_other_bad_arguments_are_named():
    with pytest.raises(KeyError, match="labels"):
        theory.finite_support_pulls_bound(BANDIT, 0, 1000)
    with pytest.raises(ValueError, match="gamma > 0"):
        theory.sanov_rate(VALUES, 0.9, 0)
    with pytest.raises(ValueError, match="strictly between"):
        theory.sanov_rate(VALUES, 1, 0.1)


def test_a_large_support_in_a_scenario_overflows_too():
    bandit = kb.Bandit.scenario("truncated-normals")
    assert theory.finite_support_pulls_bound(bandit, 4, 1e12) == math.inf


@pytest.mark.parametrize("module", ["_arms", "_finite_support", "_sanov"])
def test_no_sum_is_handed_to_blas(module):
    """Its threads stall on a busy machine, and a bound takes thousands of long sums."""
    source = Path(theory.__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    assert not any(isinstance(node, ast.MatMult) for node in nodes)
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    assert not used & {"dot", "inner", "matmul", "tensordot", "vdot", "vecdot"}
