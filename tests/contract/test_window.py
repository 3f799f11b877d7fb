"""A window holds the last rewards and nothing else, however many have passed through it."""

import math
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest

import klbandits as kb
from support.discovery import FORGETTING, INDEXED, both_libraries, make, state_of


@pytest.mark.parametrize("name", FORGETTING)
def test_it_is_a_new_policy_given_the_last_rewards(name):
    rng = np.random.default_rng(0)
    arms, rewards = rng.integers(3, size=237), rng.integers(2, size=237)
    policy, fresh = make(name, 3, drift=kb.Window(50)), make(name, 3)
    for arm, reward in zip(arms, rewards, strict=True):
        policy.update(arm, reward)
        policy.select()
    fresh.update_many(arms[-50:], rewards[-50:])
    found, expected = state_of(policy), state_of(fresh)
    successes = ["schedule"] * (name == "Thompson")
    for field in ("t", "counts", "sums", "squares", "laws", *successes):
        assert found[field] == expected[field]


@both_libraries
def test_a_block_on_the_edge_counts_in_proportion(lib):
    policy = lib.EmpiricalKLUCB(2, drift=kb.Window(10))
    policy.update_many([0, 0, 1], [1, 0, 0.5], counts=[30, 10, 60])
    assert (policy.counts.tolist(), policy.means.tolist()) == ([4, 6], [0.75, 0.5])
    policy.update(1, 1.0, count=5)
    assert (policy.counts.tolist(), policy.t) == ([2, 8], 10)
    assert state_of(policy)["laws"] == [[[0, 0.5, 0], [1, 1.5, 0]], [[0.5, 3, 0], [1, 5, 0]]]
    policy.update(1, 1.0, count=5)
    assert (policy.counts.tolist(), policy.select()) == ([0, 10], 0)


@both_libraries
def test_rewards_leave_on_time_after_forget_and_remove_arm(lib):
    policy = lib.KLUCB(3, drift=kb.Window(10))
    for arm, count in enumerate([4, 3, 3]):
        policy.update(arm, 1.0, count)
    policy.forget(0.5)
    policy.remove_arm(1)
    assert (policy.counts.tolist(), policy.t) == ([2, 1.5], 5)
    policy.update(0, 0.0, count=8)
    assert (policy.counts.tolist(), policy.t) == ([8, 1], 9)


@pytest.mark.parametrize("name", ["UCBV", "EmpiricalKLUCB"])
def test_a_huge_reward_leaves_no_trace(name):
    policy, fresh = (
        make(name, 1, bounds=(0, 1e140), drift=kb.Window(7)),
        make(name, 1, bounds=(0, 1e140)),
    )
    small = [k / 8 for k in range(1, 8)]
    for reward in [0.3, 1e140, 1e70 / 3, 0.1, *small]:
        policy.update(0, reward)
    fresh.update_many([0] * 7, small)
    for field in ("sums", "squares", "laws"):
        assert state_of(policy)[field] == state_of(fresh)[field]


def test_it_gathers_no_rounding_error():
    rewards = np.exp(np.random.default_rng(1).normal(0, 30, 60_000)).tolist()
    policy = kb.KLUCB(1, family=kb.Exponential(), drift=kb.Window(9))
    for end, reward in enumerate(rewards, start=1):
        policy.update(0, reward)
        if end % 1000 == 0:
            assert policy.means[0] == float(sum(map(Fraction, rewards[end - 9 : end])) / 9)


@pytest.mark.parametrize("bins", [None, 50])
def test_a_law_holds_just_what_is_in_the_window(bins):
    """The shares of 1e-20 are lost in the weights of their neighbours, and must come back."""
    rng = np.random.default_rng(2)
    rewards = rng.choice([0.02, 1e-20, 1e-45, *rng.random(300)], 1500).tolist()
    policy = kb.EmpiricalIMED(1, bins=bins, drift=kb.Window(100))
    for end, reward in enumerate(rewards, start=1):
        policy.update(0, reward)
        if end % 37 == 0:
            fresh = kb.EmpiricalIMED(1, bins=bins)
            for value, count in Counter(rewards[max(end - 100, 0) : end]).items():
                fresh.update(0, value, count)
            found, expected = (np.array(state_of(each)["laws"][0]) for each in (policy, fresh))
            np.testing.assert_allclose(found[:, :2], expected[:, :2], rtol=1e-15)


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("size", [30, 400])
def test_no_bound_outlives_the_rewards_it_rests_on(name, size):
    rng = np.random.default_rng(size)
    policy, means = make(name, 6, drift=kb.Window(size)), rng.uniform(0.3, 0.7, 6)
    for turn in range(1500):
        arm, indices = policy.select(), policy.indices()
        assert indices[arm] == pytest.approx(indices.max(), rel=1e-11)
        mean = means[(arm + turn // 500) % 6]
        policy.update(arm, rng.beta(3 * mean, 3 - 3 * mean))


def test_memory_follows_the_size():
    policy = kb.KLUCB(2, drift=kb.Window(20))
    for turn in range(1000):
        policy.update(turn % 2, 0.5)
    assert len(state_of(policy)["history.arms"]) == 20


@both_libraries
def test_what_is_refused(lib):
    for size in (0, -1, 2.5, math.inf, math.nan, 2**53 + 1):
        with pytest.raises((ValueError, TypeError), match="size"):
            lib.Window(size)
    with pytest.raises(ValueError, match="drift"):
        make("ImprovedUCB", 2, lib, drift=kb.Window(9))
    policy = lib.KLUCB(2, drift=kb.Window(9))
    with pytest.raises(NotImplementedError, match="drift"):
        policy.merge(policy)


@both_libraries
def test_dmed_ranks_an_arm_with_no_reward_left_as_it_would_choose_it(lib):
    policy = lib.DMED(3, drift=kb.Window(3))
    for arm in (2, 0, 1, 0):
        policy.update(arm, 0)
    policy.add_arm(3)
    policy.reserve([0])
    policy.reserve([1])
    policy.reserve([1])
    policy.reserve([2])
    assert policy.counts.tolist() == [2, 1, 0, 0]
    assert policy.top(2) == [policy.select(), 2] == [3, 2]
