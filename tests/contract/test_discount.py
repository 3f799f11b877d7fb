"""A discount is `forget` before each block, for ever, though the core touches no arm to do it."""

import math

import numpy as np
import pytest

import klbandits as kb
from support.discovery import FORGETTING, INDEXED, both_libraries, make, state_of


@both_libraries
@pytest.mark.parametrize("name", FORGETTING)
def test_it_is_forget_before_each_block(lib, name):
    policy, by_hand = make(name, 3, lib, drift=kb.Discount(50)), make(name, 3, lib)
    blocks = [([0], [1], [30]), ([1, 2, 1], [0.5, 0.25, 0], [1, 7, 3]), ([0, 2], [0, 1], [0, 90])]
    for arms, rewards, counts in blocks:
        policy.update_many(arms, rewards, counts)
        by_hand.forget(2 ** (-sum(counts) / 50))
        by_hand.update_many(arms, rewards, counts)
    assert policy.t == by_hand.t
    for read in (lambda p: p.counts, lambda p: p.means, lambda p: np.array(p.intervals())):
        assert read(policy) == pytest.approx(read(by_hand), rel=1e-13)
    assert policy.top(3) == by_hand.top(3)


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("half_life", [20, 700])
def test_no_ceiling_outlives_the_discount(name, half_life):
    rng = np.random.default_rng(half_life)
    policy, means = make(name, 40, drift=kb.Discount(half_life)), rng.random(40)
    for draw in rng.random(2500):
        arm, indices = policy.select(), policy.indices()
        assert indices[arm] == pytest.approx(indices.max(), rel=1e-11)
        policy.update(arm, draw < means[arm])


def test_it_neither_overflows_nor_gathers_error():
    policy = kb.UCBV(2, bounds=(0, 1e140), drift=kb.Discount(4))
    for turn in range(50_000):
        policy.update(turn % 2, 1e140 / (1 + 2 * (turn % 2)))
    factor = 2**-0.25
    assert policy.counts == pytest.approx(np.array([factor, 1]) / (1 - factor**2), rel=1e-14)
    assert policy.means.tolist() == [1e140, 1e140 / 3]
    assert kb.from_json(policy.to_json()).indices() == pytest.approx(policy.indices(), rel=1e-14)


def test_old_rewards_leave_a_law():
    policy = kb.EmpiricalKLUCB(1, drift=kb.Discount(2))
    for reward in np.random.default_rng(0).random(10_000):
        policy.update(0, reward)
    assert len(state_of(policy)["laws"][0]) < 2000  # 1e-300 is 997 half-lives


@both_libraries
@pytest.mark.parametrize("count", [500, 10**12])
def test_an_arm_that_fades_away_is_tried_again(lib, count):
    policy = lib.IMED(2, drift=kb.Discount(1))
    policy.update(1, 0.0)
    policy.update(0, 1.0, count)
    assert (policy.counts.tolist(), policy.select()) == ([count, 0], 1)


@both_libraries
def test_what_is_refused(lib):
    for half_life in (0, -1, math.inf, math.nan):
        with pytest.raises(ValueError, match="half_life"):
            lib.Discount(half_life)
    with pytest.raises(TypeError, match="drift"):
        lib.KLUCB(2, drift=100)
    with pytest.raises(ValueError, match="drift"):
        make("ImprovedUCB", 2, lib, drift=kb.Discount(9))
    policy = lib.KLUCB(2, drift=kb.Discount(9))
    with pytest.raises(NotImplementedError, match="drift"):
        policy.merge(policy)


@both_libraries
@pytest.mark.parametrize("counts", [[1], [], [1, -1], [1, 0.5], [1, 2**53], [0, 2**53 + 1]])
def test_bad_counts_change_nothing(lib, counts):
    policy = lib.KLUCB(2, drift=kb.Discount(9))
    before = state_of(policy)
    with pytest.raises(ValueError, match="count"):
        policy.update_many([0, 1], [1, 0], counts)
    assert state_of(policy) == before


@both_libraries
def test_values_that_no_float_can_see_are_dropped(lib):
    policy = lib.EmpiricalIMED(1, drift=kb.Discount(1))
    for reward in np.linspace(0.1, 0.9, 200):
        policy.update(0, reward)
    assert 95 < len(state_of(policy)["laws"][0]) < 105  # 2^-100 is 1e-30


@both_libraries
@pytest.mark.parametrize(("old", "new"), [(1.0, 0.0), (-1e100, 0.5)])
def test_a_faint_value_that_makes_the_mean_is_kept(lib, old, new):
    policy = lib.EmpiricalIMED(1, bounds=(-np.inf, 1), drift=kb.Discount(1))
    for reward in [old] + [new] * 150:
        policy.update(0, reward)
    assert old in [value for value, *_ in state_of(lib.from_json(policy.to_json()))["laws"][0]]
