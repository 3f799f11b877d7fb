"""A restart sounds when the likelihood ratio over every split says so, and retries losing arms."""

import copy
import math

import numpy as np
import pytest

import klbandits as kb
from support.discovery import FORGETTING, both_libraries, make, state_of

DRAWS = {
    kb.Bernoulli(): lambda rng, means: 1.0 * (rng.random(len(means)) < means),
    kb.Poisson(): lambda rng, means: 1.0 * rng.poisson(means),
    kb.Gaussian(0.04): lambda rng, means: rng.normal(means, 0.2),
    kb.Exponential(): lambda rng, means: rng.exponential(means),
}


def alarms_from_every_split(family, rewards, false_alarm):
    """(rewards so far, rewards kept) at each alarm, with no hull and no skipped test."""
    start, first_split = 0, 1
    for end in range(2, len(rewards) + 1):
        sums, n = np.cumsum(rewards[start:end]), end - start
        splits = np.arange(first_split, n)
        before, mean = sums[splits - 1], sums[-1] / n
        evidence = splits * family.divergence(before / splits, mean)
        evidence += (n - splits) * family.divergence((sums[-1] - before) / (n - splits), mean)
        spread = np.var(rewards[start:end]) / (family.variance_at(mean) or 1)
        if evidence.max() > max(spread, 1) * math.log((n + 100) ** 1.5 / false_alarm):
            start += splits[np.flatnonzero(evidence > evidence.max() * (1 - 1e-9))[-1]]
            first_split = end - start  # What is kept is one block.
            yield end, end - start


@pytest.mark.parametrize("family", DRAWS, ids=repr)
@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_no_alarm_is_late_and_the_split_is_the_likeliest(family, direction):
    rng = np.random.default_rng(len(direction + repr(family)) + (direction == "maximize"))
    means = np.repeat(np.tile([0.15, 0.9, 0.3, 0.05, 0.6], 2), rng.integers(60, 200, 10))
    rewards = DRAWS[family](rng, means)
    policy, found = kb.KLUCB(1, family=family, direction=direction, drift=kb.Restart(0.3)), []
    for reward in rewards:
        policy.update(0, reward)
        if len(policy.changes) > len(found):
            found.append((policy.t, policy.counts[0]))
    assert len(found) >= 5
    assert found == list(alarms_from_every_split(family, rewards, 0.3))


@both_libraries
@pytest.mark.parametrize("name", FORGETTING)
def test_an_arm_keeps_just_the_rewards_after_the_split(lib, name):
    policy, fresh = make(name, ["a", "b"], lib, drift=kb.Restart()), make(name, ["a", "b"], lib)
    policy.update("b", 0.0, count=300)
    for each in (policy, fresh):
        each.update_many(["a", "a"], [0.0, 1.0], counts=[4, 5])
        for reward in (1, 1, 0, 1, 1, 1):
            each.update("b", reward)
    assert [arm for arm, _ in policy.changes] == ["b"]
    assert policy.t == fresh.t + 300
    for field in ("counts", "sums", "squares", "laws", *["schedule"] * (name == "Thompson")):
        assert state_of(policy)[field] == state_of(fresh)[field]


@both_libraries
def test_a_block_has_no_order(lib):
    policy = lib.KLUCB(1, drift=kb.Restart())
    for clicks in (61, 55, 64, 58):
        policy.update_many([0] * 2000, [1] * clicks + [0] * (2000 - clicks))
    assert policy.changes == []
    policy.update_many([0, 0], [1, 0], counts=[300, 1700])
    assert (policy.changes, policy.means.tolist()) == ([(0, 10_000)], [0.15])


@pytest.mark.parametrize("family", DRAWS, ids=repr)
def test_false_alarms_are_no_more_frequent_than_allowed(family):
    """At the rate allowed, 40 of these 200 runs would have one. About a quarter of that do."""
    rng, new = np.random.default_rng(3), kb.KLUCB(3, family=family, drift=kb.Restart(0.2))
    alarmed = 0
    for _ in range(200):
        policy = copy.copy(new)
        for turn, reward in enumerate(DRAWS[family](rng, np.full(450, 0.5)).tolist()):
            policy.update(turn % 3, reward)
        alarmed += bool(policy.changes)
    assert alarmed <= 40


@both_libraries
@pytest.mark.parametrize(
    ("family", "rewards"),
    [(kb.Exponential(), [0, 0, 2, 1, 0, 3, 1, 0, 0, 2]), (kb.Bernoulli(), [1, 1, 1 - 2**-53, 1])],
    ids=["waiting times of 0", "a mean that rounds to 1"],
)
def test_rounding_is_no_change(lib, family, rewards):
    policy = lib.KLUCB(1, family=family, drift=kb.Restart())
    for reward in rewards * 10:
        policy.update(0, reward)
    assert policy.changes == []


def test_memory_is_logarithmic():
    policy = kb.KLUCB(1, drift=kb.Restart())
    for reward in np.random.default_rng(4).random(100_000).tolist():
        policy.update(0, reward)
    # The hull has 2 log n = 23 vertices on average, and up to 32 blocks wait to be joined.
    assert policy.counts[0] == 100_000
    assert len(state_of(policy)["history.arms"]) < 70


@both_libraries
def test_changes_are_the_latest_and_follow_the_arms(lib):
    policy = lib.KLUCB(["a", "b", "c"], drift=kb.Restart())
    for day in range(60):
        policy.update_many(["c", "a"], [day % 2] * 2, counts=[50, 50])
    assert policy.changes == [(arm, 100 * day) for day in range(11, 61) for arm in "ac"]
    policy.remove_arm("a")
    assert policy.changes == [("c", 100 * day) for day in range(11, 61)]
    assert lib.from_json(policy.to_json()).changes == policy.changes
    assert lib.KLUCB(2).changes == []


def neglecting(name, lib, rounds, **options):
    """Arms 1 and 2 have lost by so much that no rule would pull them; 2 was seen later."""
    policy = make(name, 3, lib, drift=kb.Restart(), **options)
    for arm, mean, count in [(1, 0.25, 4000), (2, 0.25, 4000), (0, 0.75, rounds)]:
        policy.update(arm, mean, count)
    return policy


@both_libraries
def test_a_losing_arm_is_retried_after_its_wait(lib):
    def after(rounds):
        return neglecting("IMED", lib, rounds).select(among=[0, 2])

    due = next(n for n in range(5000) if n >= 16 * 0.5 * math.sqrt(8000 + n))
    assert (after(due - 1), after(due)) == (0, 2)


@both_libraries
@pytest.mark.parametrize("name", ["KLUCB", "Thompson", "KLMS", "DMED"])
def test_every_way_to_decide_sees_the_retry(lib, name):
    policy = neglecting(name, lib, 2000)
    assert (policy.select(), policy.top(1), policy.top(3)) == (1, [1], [1, 2, 0])
    assert policy.select_with_probability() == (1, 1)
    assert policy.probabilities().tolist() == [0, 1, 0]
    floored = neglecting(name, lib, 2000, min_share=0.125)
    assert floored.probabilities().tolist() == [0.125, 0.75, 0.125]
    policy.add_arm(3)
    assert name == "Thompson" or policy.select() == 3


def test_a_batch_holds_a_retry_for_each_wait():
    policy = neglecting("KLUCB", kb, 2000)
    wait = 16 * 0.5 * math.sqrt(2 * 10_000)
    retries = [(20_000 + 6000) // wait, (20_000 + 2000) // wait]
    assert policy.allocate(20_000).tolist() == [20_000 - sum(retries), *retries]


@both_libraries
def test_a_good_reward_is_followed_up_and_a_bad_one_is_not(lib):
    for reward, next_arm in [(1.0, 2), (0.0, 0)]:
        policy = neglecting("KLUCB", lib, 800)
        policy.update(2, reward)
        assert policy.select(among=[0, 2]) == next_arm


@pytest.mark.parametrize("name", ["KLUCB", "Thompson"])
def test_an_arm_that_improves_is_found_in_any_units(name):
    coins = np.random.default_rng(5).random((3, 4000))
    tapes = 1.0 * (coins < [[0.5], [0.3], [0.2]])
    tapes[2, 18:] = coins[2, 18:] < 0.8
    path = kb.play(make(name, 3, drift=kb.Restart()), tapes, 4000)
    assert np.mean(path[-500:] == 2) > 0.9
    costs = make(name, 3, bounds=(-8, 56), direction="minimize", drift=kb.Restart())
    assert kb.play(costs, 56 - 64 * tapes, 4000).tolist() == path.tolist()


@both_libraries
def test_what_is_refused(lib):
    for false_alarm in (0, 1, -0.1, math.nan):
        with pytest.raises(ValueError, match="false_alarm"):
            lib.Restart(false_alarm)
    with pytest.raises(ValueError, match="Restart needs finite bounds or a family"):
        lib.EmpiricalKLUCB(2, bounds=(-math.inf, 1), drift=kb.Restart())
    with pytest.raises(ValueError, match="drift"):
        make("ImprovedUCB", 2, lib, drift=kb.Restart())
    policy = lib.KLUCB(2, drift=kb.Restart())
    with pytest.raises(NotImplementedError, match="drift"):
        policy.merge(policy)
