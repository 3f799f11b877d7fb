"""Rewards that vary more than their family allows raise every threshold in proportion."""

import json
import math

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries

WILD = {
    "latencies": (kb.Exponential(), lambda rng, size: rng.lognormal(4, 1.5, size)),
    "counts": (kb.Poisson(), lambda rng, size: rng.negative_binomial(0.5, 1 / 7, size)),
    "noise": (kb.Gaussian(1), lambda rng, size: rng.normal(0, 3, size)),
    "all or nothing": (kb.Binomial(10), lambda rng, size: 10 * rng.integers(2, size=size)),
}


def two_arms(lib, family, spreads, **options):
    """Means of 10 and 11, from 400 rewards each."""
    policy = lib.KLUCB(2, family=family, **options)
    rewards = [mean + side * spreads[mean - 10] for mean in (10, 11) for side in (-1, 1)]
    policy.update_many([0, 0, 1, 1], rewards, [200] * 4)
    return policy


def evidence(policy):
    return math.log(2 / (1 - policy.verdict(steady=True).reached))


@both_libraries
@pytest.mark.parametrize("family", [kb.Gaussian(9), kb.Poisson(), kb.Gamma(12)], ids=repr)
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_thresholds_rise_by_the_variance_over_the_familys(lib, family, direction):
    calm, wild = (two_arms(lib, family, s, direction=direction) for s in ([1, 0], [5, 4]))
    dispersions = [25 / family.variance_at(10), 16 / family.variance_at(11)]
    assert evidence(calm) / evidence(wild) == pytest.approx(max(dispersions), rel=1e-6)
    levels = [family.divergence(each.means, each.intervals()[1]) for each in (calm, wild)]
    assert levels[1] / levels[0] == pytest.approx(dispersions)
    assert wild.difference(1, 0, steady=True).lower < calm.difference(1, 0, steady=True).lower - 0.2


@pytest.mark.parametrize("case", WILD)
@pytest.mark.parametrize("sampling", ["stream", "aggregate"])
def test_equal_wild_arms_seldom_get_a_winner(case, sampling):
    """At most 5% of 200, and three standard errors."""
    family, draw = WILD[case]
    bandit = kb.Bandit.from_samples([draw(np.random.default_rng(1), 20_000)] * 2)
    policy = kb.RoundRobin(2, family=family)
    found = kb.identify(policy, bandit, 10_000, batch=100, runs=200, sampling=sampling)
    assert found.decided.sum() <= 19


def test_a_real_difference_is_still_found():
    sample = WILD["latencies"][1](np.random.default_rng(1), 20_000)
    bandit = kb.Bandit.from_samples([sample, 1.5 * sample])
    found = kb.identify(
        kb.RoundRobin(2, family=kb.Exponential()), bandit, 10**5, batch=100, runs=40
    )
    assert found.decided.all()
    assert not found.wrong.any()


def test_only_a_verdict_gives_up_totals_for_the_squares():
    policy, bandit = kb.RoundRobin(2, family=kb.Poisson()), kb.Bandit.poisson([1, 2])
    options = {"runs": 1, "batch": 50, "sampling": "aggregate"}
    assert kb.simulate(policy, bandit, 100, **options).sampling == "aggregate"
    assert kb.identify(policy, bandit, 100, **options).sampling == "stream"


@pytest.mark.parametrize("case", WILD)
def test_restart_takes_wild_rewards_for_no_change_and_sees_a_real_one(case):
    family, draw = WILD[case]
    policy, rewards = (
        kb.KLUCB(1, family=family, drift=kb.Restart()),
        draw(np.random.default_rng(2), 20_000),
    )
    for reward in rewards.tolist():
        policy.update(0, reward)
    assert len(policy.changes) <= 3  # One outlier of a heavy tail can still pass for a change.
    for reward in np.sort(rewards)[:4000:4].tolist():
        policy.update(0, reward)
    assert policy.changes[-1][1] > 20_000


@both_libraries
@pytest.mark.parametrize("drift", [None, kb.Window(900), kb.Restart()], ids=repr)
@pytest.mark.parametrize("offset", [0, 1e9])
def test_state_without_squares_has_the_familys_variance(lib, drift, offset):
    def saved(spread):
        policy = kb.KLUCB(2, family=kb.Gaussian(4), drift=drift)
        policy.update_many([0, 0, 1], offset + np.array([0.1 - spread, 0.1 + spread, 1]), [150] * 3)
        return json.loads(policy.to_json())

    document = saved(8) | {"squares": {"heads": [], "tails": []}}
    for name in ("square_heads", "square_tails"):
        document.get("history", {}).pop(name, None)
    old, expected = lib.from_json(json.dumps(document)), lib.from_json(json.dumps(saved(2)))
    for policy in (old, expected):
        policy.update_many([0, 0], offset + np.array([-9, 9]), [300, 300])
    widths = [np.diff(each.intervals(), axis=0) for each in (old, expected)]
    assert widths[0] == pytest.approx(widths[1], rel=1e-3)


@both_libraries
def test_the_rounding_of_squares_is_no_dispersion(lib):
    policy = lib.KLUCB(1, family=kb.Gaussian(1e-60))
    policy.update(0, 0.1, 3)
    policy.forget(0.7)
    assert np.ravel(lib.from_json(policy.to_json()).intervals()).tolist() == [0.1, 0.1]
    assert np.ravel(policy.intervals()).tolist() == [0.1, 0.1]
