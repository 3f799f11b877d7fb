"""Under Exponential or Gamma, an arm that has paid only 0 says nothing of its scale."""

import math

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, make

SEEKERS = ["KLUCB", "IMED", "DMED", "KLMS", "Thompson"]
families = pytest.mark.parametrize("family", [kb.Exponential(), kb.Gamma(2)], ids=repr)


@pytest.mark.parametrize("name", [*SEEKERS, "TopTwo"])
def test_a_first_zero_is_followed_up(name):
    tapes = [[5.0] * 2000, [0.0] * 3 + [20.0] * 2000]
    path = kb.play(make(name, 2, family=kb.Exponential()), tapes, 2000)
    assert path.sum() > (1900 if name in SEEKERS else 500)


@pytest.mark.parametrize("name", SEEKERS)
@pytest.mark.parametrize(("horizon", "sampling"), [(3000, "stream"), (10**12, "aggregate")])
def test_an_arm_of_zeros_is_retried_at_a_logarithmic_rate(name, horizon, sampling):
    policy, bandit = (
        make(name, 2, family=kb.Exponential()),
        kb.Bandit.discrete([0, 4, 6], [[0, 1, 1], [1, 0, 0]]),
    )
    result = kb.simulate(policy, bandit, horizon, runs=2, sampling=sampling)
    assert result.pulls[:, 1].tolist() == [math.ceil(4 * math.log(horizon - 1))] * 2


@pytest.mark.parametrize("name", SEEKERS)
def test_leaps_stop_for_each_retry(name):
    tapes = np.random.default_rng(0).exponential([[5], [0], [1], [0]], (4, 400))
    assert kb.crosscheck(make(name, 4, family=kb.Exponential(), ties="random"), tapes, 400).ok


def test_an_allocation_holds_the_retries():
    policy = kb.KLUCB(2, family=kb.Exponential())
    policy.update_many([0, 1], [5, 0], [10**5, 47])
    assert policy.allocate(10**5).tolist() == [10**5 - 2, 2]


@both_libraries
@families
def test_who_is_not_retried(lib, family):
    def fed(name, **options):
        policy = make(name, 3, lib, family=family, **options)
        policy.update_many([0, 1], [0, 5], [2, 500])
        return policy

    assert fed("KLUCB").select() == 2  # An untried arm goes first.
    assert fed("KLUCB").select([0, 1]) == 0
    assert fed("KLUCB").select([1]) == 1
    even = fed("RoundRobin")
    even.update(2, 5.0)
    assert even.select() == 2
    costs = fed("KLUCB", direction="minimize")
    costs.update(2, 0.0)
    assert costs.select() == 0


@both_libraries
@families
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_it_has_no_interval_and_stays_a_contender(lib, family, direction):
    policy = lib.KLUCB(2, family=family, direction=direction)
    policy.update_many([0, 1], [5, 0], [1000, 1000])
    assert [end[1] for end in policy.intervals()] == [0, math.inf]
    assert not policy.verdict(0.5, steady=True).decided
    assert set(policy.verdict(0.5, steady=True).contenders) == {0, 1}
    assert policy.difference(1, 0, steady=True).upper == math.inf
    policy.update(1, 1.0, 1000)
    assert policy.verdict(steady=True).decided
