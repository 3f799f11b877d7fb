"""The caches that only many arms bring into use, against the reference."""

import random

import pytest

import klbandits as kb
from klbandits import reference


def both(name, arms, **options):
    return [getattr(lib, name)(arms, seed=3, **options) for lib in (kb, reference)]


def serve(policies, rounds, means, rare):
    """Plays both alike. Now and then a reward waits or comes unasked, or `rare` is called."""
    rng, waiting, chosen = random.Random(1), [], []

    def reward(arm):
        value = float(rng.random() < means[arm % len(means)])
        for policy in policies:
            policy.update(arm, value)

    for turn in range(rounds):
        waits = turn % 200 > 170
        ours, theirs = (policy.reserve() if waits else policy.select() for policy in policies)
        assert ours == theirs, turn
        chosen.append(ours)
        waiting.append(ours) if waits else reward(ours)
        while waiting and rng.random() < 0.4:
            arm = waiting.pop(rng.randrange(len(waiting)))
            if rng.random() < 0.3 and policies[0].pending[arm]:
                [policy.cancel(arm) for policy in policies]
            else:
                reward(arm)
        if turn % 23 == 0:
            reward(rng.randrange(len(means)))
        if turn % 500 == 499:
            [rare(policy) for policy in policies]
    return chosen


def grow(policy):
    policy.add_arm(len(policy.arms))


@pytest.mark.parametrize("name", ["RoundRobin", "TopTwo", "EmpiricalTopTwo", "KLMS", "Thompson"])
@pytest.mark.parametrize("ties", ["first", "random"])
def test_decisions(name, ties):
    means = [0.1 + arm % 7 / 10 for arm in range(24)]
    serve(both(name, 24, ties=ties), 700, means, grow)


@pytest.mark.parametrize("options", [{}, {"family": kb.Poisson(), "direction": "minimize"}])
@pytest.mark.parametrize("rare", [grow, lambda policy: policy.forget(0.6)])
def test_restart_retries_the_arms_that_are_due(options, rare):
    means = [0.2 + arm / 140 for arm in range(66)]
    policies = both("IMED", 66, drift=kb.Restart(), **options)
    for policy in policies:
        for arm, mean in enumerate(means):
            policy.update(arm, mean, 30 if arm in (0, 65) else 400)
    # With so many rewards, IMED itself would hardly leave the best few.
    assert len(set(serve(policies, 1400, means, rare))) > 30


@pytest.mark.parametrize("name", ["DMED", "EmpiricalDMED"])
def test_dmed_lists_the_arms_that_come_near(name):
    rng, arms = random.Random(2), 260
    policies = both(name, arms)
    ones = [rng.randrange(4, 16) for _ in range(arms - 1)] + [22]
    for policy in policies:
        policy.update_many(
            [*range(arms)] * 2, [1] * arms + [0] * arms, ones + [30 - n for n in ones]
        )
    lists = set()
    for turn in range(500):
        arm = policies[0].select() if turn % 9 else rng.randrange(arms)
        # The best arm's mean drifts down, towards the others.
        reward = float(rng.random() < (0.6 if arm == arms - 1 else 0.1))
        for policy in policies:
            policy.update(arm, reward, 3)
        ours, theirs = (policy._snapshot()["schedule"].tolist() for policy in policies)
        assert ours == theirs
        lists.add(tuple(ours))
    assert len(lists) > 100
