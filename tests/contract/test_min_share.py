"""Every arm on offer keeps its floor, and the reported chances are those of the decisions."""

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, every_policy, make, state_of, with_totals

TOTALS = [(50, 30), (50, 26), (50, 2), (50, 1)]


@every_policy
@pytest.mark.parametrize("among", [None, [1, 3]])
def test_the_floor_is_mixed_into_the_policys_own_choice(name, among):
    own = with_totals(make(name, 4), TOTALS).probabilities(among)
    policy = with_totals(make(name, 4, min_share=0.1), TOTALS)
    on_offer = np.isin(range(4), among or range(4))
    expected = 0.1 * on_offer + (1 - 0.1 * on_offer.sum()) * own
    assert policy.probabilities(among) == pytest.approx(expected)
    arm, chance = policy.select_with_probability(among)
    assert chance == pytest.approx(expected[arm])
    seen = np.bincount([policy.select(among) for _ in range(4000)], minlength=4) / 4000
    assert seen == pytest.approx(expected, abs=0.036)  # 4.5 standard errors at most


@both_libraries
def test_each_logged_chance_is_that_of_its_arm(lib):
    policy = with_totals(make("KLUCB", 4, lib, min_share=0.2), TOTALS)
    logged = dict(policy.select_with_probability() for _ in range(100))
    assert logged == pytest.approx({0: 0.4, 1: 0.2, 2: 0.2, 3: 0.2})


def test_an_allocation_is_what_the_reserves_then_give():
    policy = with_totals(make("KLUCB", 4, min_share=0.05), TOTALS)
    plan = policy.allocate(5000)
    assert plan.tolist() == np.bincount([policy.reserve() for _ in range(5000)]).tolist()


def test_a_simulation_does_not_leap_over_the_floor():
    bandit = kb.Bandit.bernoulli([0.9, 0.1])
    pulls = kb.simulate(kb.IMED(2, min_share=0.02), bandit, 50_000, runs=4).pulls
    assert pulls[:, 1] == pytest.approx(1000, abs=150)  # 4.8 standard errors


@both_libraries
@pytest.mark.parametrize("share", [-0.1, 0.34, float("nan")])
def test_more_than_an_even_share_is_refused(lib, share):
    with pytest.raises(ValueError, match="min_share"):
        lib.KLUCB(3, min_share=share)


@both_libraries
def test_an_arm_too_many_is_refused(lib):
    policy = lib.KLUCB(3, min_share=1 / 3)
    before = state_of(policy)
    with pytest.raises(ValueError, match="min_share"):
        policy.add_arm("new")
    with pytest.raises(ValueError, match="min_share"):
        policy.merge(lib.KLUCB(["new"], min_share=1 / 3))
    assert state_of(policy) == before
    assert policy.probabilities() == pytest.approx([1 / 3] * 3)
