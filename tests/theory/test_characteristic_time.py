"""T* and w*, against closed forms and the values of Garivier and Kaufmann (2016)."""

import math

import numpy as np
import pytest

import klbandits as kb
from klbandits.theory import characteristic_time, lower_bound


@pytest.mark.parametrize(
    ("means", "time", "weights"),
    [
        ([0.5, 0.45, 0.43, 0.4], 989.8, [0.417, 0.390, 0.136, 0.057]),
        ([0.3, 0.21, 0.2, 0.19, 0.18], 326.6, [0.336, 0.251, 0.177, 0.132, 0.104]),
    ],
)
def test_the_published_problems(means, time, weights):
    found = characteristic_time(kb.Bandit.bernoulli(means))
    assert found.time == pytest.approx(time, abs=0.06)
    assert found.weights == pytest.approx(weights, abs=1e-3)


def test_closed_forms():
    time, weights = characteristic_time(kb.Bandit.gaussian([0, 0.5], [1, 9]))
    assert time == pytest.approx(2 * (1 + 3) ** 2 / 0.25, rel=1e-10)
    assert weights == pytest.approx([0.25, 0.75], abs=1e-6)
    # With four equal rivals the best arm gets sqrt(4) times the share of each.
    time, weights = characteristic_time(kb.Bandit.gaussian([0, 0, 1, 0, 0], 1))
    assert time == pytest.approx(18, rel=1e-10)
    assert weights * 6 == pytest.approx([1, 1, 2, 1, 1], abs=1e-5)
    assert characteristic_time(kb.Bandit.bernoulli([1, 0])).time == pytest.approx(1 / math.log(2))


def test_the_weights_make_every_rival_equally_hard():
    means, family = np.array([3, 1, 2.5, 0.01]), kb.Exponential()
    time, weights = characteristic_time(kb.Bandit.exponential(means))
    pooled = (weights[0] * means[0] + weights[1:] * means[1:]) / (weights[0] + weights[1:])
    own, other = family.divergence(means[0], pooled), family.divergence(means[1:], pooled)
    assert weights[0] * own + weights[1:] * other == pytest.approx(1 / time, rel=1e-6)
    assert (own / other).sum() == pytest.approx(1, rel=1e-4)


def test_laws_within_bounds():
    coins = kb.Bandit.discrete([1, 5], [[0.5, 0.5], [0.7, 0.3]], bounds=(1, 5))
    expected = characteristic_time(kb.Bandit.bernoulli([0.5, 0.3])).time
    assert characteristic_time(coins).time == pytest.approx(expected, rel=1e-9)
    narrow = kb.Bandit.beta([50, 30], [50, 70])
    assert characteristic_time(narrow).time < expected / 4
    assert characteristic_time(narrow, kb.Bernoulli()).time == pytest.approx(expected, rel=1e-9)


def test_ties_and_one_arm():
    time, weights = characteristic_time(kb.Bandit.bernoulli([0.5, 0.2, 0.5]))
    assert (time, weights.tolist()) == (math.inf, [0.5, 0, 0.5])
    time, weights = characteristic_time(kb.Bandit.bernoulli([0.5]))
    assert (time, weights.tolist()) == (0, [1])


@pytest.mark.parametrize("family", [None, kb.Bernoulli(), "arms"])
def test_minimising_is_maximising_the_mirror_image(family):
    weights = [[2, 7, 1], [1, 5, 4], [5, 4, 1]]
    costs = kb.Bandit.discrete([1, 2, 5], weights, bounds=(0, 8))
    gains = kb.Bandit.discrete([-1, -2, -5], weights, bounds=(-8, 0))
    found = lower_bound(costs, family, direction="minimize")
    assert 0 < found == pytest.approx(lower_bound(gains, family), rel=1e-12)
    if family != "arms":
        found = characteristic_time(costs, family, direction="minimize")
        assert found.time == pytest.approx(characteristic_time(gains, family).time, rel=1e-6)


def test_minimising_in_a_family_with_no_mirror_image():
    found = lower_bound(kb.Bandit.poisson([2, 1]), direction="minimize")
    assert found == pytest.approx(1 / kb.Poisson().divergence(2, 1))


def test_refusals():
    coins = kb.Bandit.bernoulli([0.5, 0.4])
    for function in (characteristic_time, lower_bound):
        with pytest.raises(ValueError, match="direction must be"):
            function(coins, direction="up")
    with pytest.raises(TypeError, match="family must be"):
        characteristic_time(coins, "arms")
    with pytest.raises(ValueError, match="known lower bound"):
        characteristic_time(kb.Bandit.from_samples([[1, 5], [2, 3]], bounds=(-math.inf, 5)))
