"""The chance that a verdict is ever wrong is at most 1 - confidence.

Each simulated share is held to the promise itself, with no allowance for noise. A low confidence
makes errors common enough to count.
"""

import functools
import itertools

import numpy as np
import pytest

import klbandits as kb

CONFIDENCE = 0.7
RISK = 1 - CONFIDENCE


def test_no_sampling_rule_beats_the_promise_on_equal_coins():
    """Exactly, by dynamic programming over every rule that pulls each arm up to 14 times."""
    most = 14

    @functools.cache
    def is_decided(*records):
        policy = kb.RoundRobin(2)
        policy.update_many([0, 0, 1, 1], [1, 0, 1, 0], counts=[*records[0], *records[1]])
        return policy.verdict(0.3).decided

    def worst_chance(mean):
        @functools.cache
        def chance(first, second):
            if is_decided(*sorted([first, second])):
                return 1.0
            return max(
                (
                    mean * chance((wins + 1, losses), other)
                    + (1 - mean) * chance((wins, losses + 1), other)
                    for (wins, losses), other in [(first, second), (second, first)]
                    if wins + losses < most
                ),
                default=0.0,
            )

        return chance((0, 0), (0, 0))

    chances = [worst_chance(mean) for mean in (0.1, 0.5)]
    assert 0.05 < max(chances) <= 0.7


JACKPOTS = kb.Bandit.discrete([0, 1, 200], [[0.995, 0, 0.005], [0, 1, 0]], bounds=(0, 200))
VALUES = 2.0 ** np.arange(10)
HEAVY_TAILS = kb.Bandit.discrete(VALUES, [VALUES**-1.1] * 3, bounds=(0, 512))
COINS = kb.Bandit.bernoulli([0.2] * 3)


@pytest.mark.parametrize(
    ("policy", "bandit"),
    [
        (kb.RoundRobin(3), COINS),
        (kb.TopTwo(3), COINS),
        (kb.Thompson(3), COINS),
        (kb.UCB(3, exploration=lambda t: 0.1), COINS),
        (kb.TopTwo(2, bounds=(0, 200)), JACKPOTS),
        (kb.EmpiricalTopTwo(2, bounds=(0, 200)), JACKPOTS),
        (kb.EmpiricalTopTwo(2, bounds=(0, 200), direction="minimize"), JACKPOTS),
        (kb.EmpiricalTopTwo(3, bounds=(0, 512)), HEAVY_TAILS),
        (kb.EmpiricalTopTwo(2, bins=8), kb.Bandit.beta([1, 20], [3, 60])),
        (kb.TopTwo(2, family=kb.Gaussian(4)), kb.Bandit.gaussian([1, 1], 4)),
        (kb.TopTwo(2, family=kb.Poisson()), kb.Bandit.poisson([0.3, 0.3])),
        (kb.TopTwo(2, family=kb.Exponential()), kb.Bandit.exponential([50, 50])),
    ],
    ids=lambda each: type(each).__name__,
)
def test_equal_arms_seldom_get_a_winner_with_a_look_after_every_reward(policy, bandit):
    found = kb.identify(policy, bandit, 2000, confidence=CONFIDENCE, runs=100, seed=1, threads=1)
    assert found.decided.mean() <= RISK


def test_an_arm_that_trails_by_the_tolerance_seldom_wins():
    policy, bandit = kb.TopTwo(2, tolerance=0.1), kb.Bandit.bernoulli([0.4, 0.5])
    found = kb.identify(policy, bandit, 10**5, confidence=CONFIDENCE, tolerance=0.1, runs=400)
    assert found.decided.all()
    assert (found.best == 0).mean() <= RISK


def test_no_one_of_many_best_arms_is_often_left_out():
    """A threshold that guards only one best arm at a time would fail here."""
    rng, arms, runs = np.random.default_rng(2), 12, 60
    wrong = 0
    for _ in range(runs):
        policy = kb.RoundRobin(arms, family=kb.Gaussian(1))
        for count in (int(1.3**look) for look in range(30)):
            means = rng.normal(0, count**-0.5, arms)
            policy.update_many(range(arms), means, counts=[count] * arms)
            if len(policy.verdict(CONFIDENCE).contenders) < arms:
                wrong += 1
                break
    assert wrong / runs <= RISK


def test_a_difference_seldom_ever_misses():
    rng, runs = np.random.default_rng(3), 40
    missed = 0
    for _ in range(runs):
        policy = kb.RoundRobin(2)
        for look, (arm, mean) in itertools.product(range(9), enumerate([0.3, 0.1])):
            count = 3**look
            policy.update(arm, rng.binomial(count, mean) / count, count)
            _, lower, upper = policy.difference(0, 1, CONFIDENCE)
            if not lower <= 0.2 <= upper:
                missed += 1
                break
    assert missed / runs <= RISK
