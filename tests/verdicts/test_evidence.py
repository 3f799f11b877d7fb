"""`_core.Evidence` judges data as a policy that had been given them would."""

import math

import numpy as np
import pytest

import klbandits as kb
from klbandits._core import Evidence


@pytest.mark.parametrize("keeps_laws", [False, True])
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
@pytest.mark.parametrize("low", [-1.0, 1e9])
@pytest.mark.parametrize("sizes", [(5, 40, 2), (3, 0, 3), (0, 0, 0)])
def test_it_equals_a_policy(keeps_laws, direction, low, sizes):
    rng, bounds = np.random.default_rng(0), (low, low + 3)
    values = [low + 3 * rng.random(size) for size in sizes]
    weights = [rng.integers(1, 20, size) * (np.arange(size) != 1) for size in sizes]
    policy = (kb.EmpiricalKLUCB if keeps_laws else kb.KLUCB)(3, bounds=bounds, direction=direction)
    for arm, (rewards, weight) in enumerate(zip(values, weights, strict=True)):
        kept = weight > 0
        policy.update_many([arm] * kept.sum(), rewards[kept], weight[kept])
    evidence = Evidence(values, weights, bounds, direction == "minimize", keeps_laws)

    np.testing.assert_equal(evidence.means, policy.means)
    found = policy.verdict(0.9, tolerance=0.1, steady=True)
    expected = found.best, found.decided, list(found.contenders), found.reached
    assert evidence.verdict(0.9, 0.1) == expected
    interval = tuple(policy.difference(2, 1, 0.9, steady=True))
    np.testing.assert_equal(evidence.difference(2, 1, 0.9), interval)


@pytest.mark.parametrize("keeps_laws", [False, True])
def test_lighter_weights_weaken_the_evidence(keeps_laws):
    reached = []
    for factor in (1, 0.9, 0.63, 0.0063, 1e-100):
        weights = factor * np.array([[150, 851], [90, 911]])
        evidence = Evidence([[1, 0]] * 2, weights, (0, 1), False, keeps_laws)
        reached.append(evidence.verdict(0.95, 0)[3])
        estimate, lower, upper = evidence.difference(0, 1, 0.95)
        assert -1 <= lower < estimate < upper <= 1
    assert reached[0] > reached[1] > reached[2] > reached[3] == reached[4] == 0


def of_means(counts, means):
    return Evidence([[mean] for mean in means], [[count] for count in counts], (0, 1), False, False)


def test_the_rewards_that_remain_go_to_the_arms_still_in_the_race():
    means = [0.108, 0.1, 0.05]
    remaining = of_means([10_000, 3_000, 10_000], means).rewards_to_verdict(0.95, 0)
    for share, decided in [(0.999, False), (1, True)]:
        more = int(remaining / 2 * share)
        later = of_means([10_000 + more, 3_000 + more, 10_000], means)
        assert later.verdict(0.95, 0)[1] == decided
    assert later.rewards_to_verdict(0.95, 0) == 0
    tied = of_means([10, 10], [0.5, 0.5])
    assert tied.rewards_to_verdict(0.95, 0.1) < tied.rewards_to_verdict(0.95, 0) == np.inf
    assert of_means([10, 0], [0.5, 0]).rewards_to_verdict(0.95, 0) == np.inf


@pytest.mark.parametrize(
    ("values", "weights", "word"),
    [
        ([], [], "arms"),
        ([[0.5]], [], "shapes"),
        ([[0.5]], [[1, 1]], "shapes"),
        ([[2]], [[1]], "reward"),
        ([[math.nan]], [[0]], "reward"),
        ([[0.5]], [[-1]], "weight"),
        ([[0.5]], [[math.nan]], "weight"),
        ([[0.5], [0.5]], [[2**53], [2]], "weight"),
    ],
)
def test_bad_data_are_refused(values, weights, word):
    with pytest.raises(ValueError, match=word):
        Evidence(values, weights, (0, 1), False, True)


def test_an_unknown_arm_is_refused():
    with pytest.raises(IndexError, match="arm"):
        Evidence([[1]], [[1]], (0, 1), False, False).difference(0, 1, 0.95)
