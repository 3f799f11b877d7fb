"""Moving the bounds far from 0 changes no decision, where every reward stays exact."""

import json

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, every_policy, make


@both_libraries
@every_policy
@pytest.mark.parametrize("low", [1e12, -1e12])
def test_decisions_are_those_near_zero(lib, name, low):
    rewards = np.random.default_rng(2).binomial(64, [[0.3], [0.31], [0.33]], (3, 60)) / 64
    paths = []
    for origin in (0, low):
        policy = make(name, 3, lib, bounds=(origin, origin + 1))
        for arm in range(3):
            policy.update(arm, origin + 19 / 64, 700_000 + arm)
            policy.update(arm, origin + 20 / 64, 300_000)
        paths.append(lib.play(lib.from_json(policy.to_json()), origin + rewards, 60).tolist())
    assert paths[0] == paths[1]


@both_libraries
@pytest.mark.parametrize("name", ["EmpiricalKLUCB", "UCBV", "KLUCB"])
def test_the_less_known_of_two_equal_arms_wins(lib, name):
    policy = make(name, 2, lib, bounds=(1e12, 1e12 + 1))
    policy.update(0, 1e12 + 0.3, 2 * 10**6)
    policy.update(1, 1e12 + 0.3, 10**6)
    assert policy.select() == 1


@both_libraries
def test_squares_saved_around_zero_still_load(lib):
    policy = kb.UCBV(2, bounds=(5000, 5001))
    policy.update_many([0, 0, 1], [5000, 5001, 5000.5])
    document = json.loads(policy.to_json())
    assert document.pop("centre") == 5000
    document["squares"]["heads"] = [5000**2 + 5001**2, 5000.5**2]
    assert lib.from_json(json.dumps(document)).indices() == pytest.approx(policy.indices(), 1e-15)


def test_npts_follows_its_twin_when_forgetting_brings_a_weight_to_one():
    paths = []
    for lib in (kb, kb.reference):
        policy = lib.NPTS(2, seed=1)
        policy.update_many([0] * 13, [0.8] * 10 + [0.1] * 3)
        policy.forget(0.1)
        policy.update(1, 0.5)
        paths.append([policy.select() for _ in range(40)])
    assert paths[0] == paths[1]


@pytest.mark.parametrize("name", ["KLUCB", "IMED", "TopTwo", "EmpiricalTopTwo"])
@pytest.mark.parametrize(
    ("worst", "options"),
    [(1e12, {"bounds": (1e12, 1e12 + 1)}), (0.7, {"bounds": (0, 0.7), "direction": "minimize"})],
)
def test_a_discount_leaves_arms_that_pay_the_worst_reward_tied(name, worst, options):
    policy = make(name, 3, drift=kb.Discount(2.3), **options)
    assert kb.crosscheck(policy, np.full((3, 200), worst), 200).ok
