"""Under awkward but ordinary use, the regret of every policy that seeks reward is sublinear.

A policy that has shut the best arm out loses as much in the second half of a run as in the first.
Over several seeded runs, the second half must lose less than half of the first, and no run may lose
a quarter of what a shut-out would.
"""

import numpy as np
import pytest

import klbandits as kb
from support.discovery import POLICIES, keywords, make

SEEKERS = [name for name in POLICIES if name not in ("RoundRobin", "TopTwo", "EmpiricalTopTwo")]
MEANS = [0.2, 0.45, 0.7, 0.95]
GAP, HALF, RUNS = 0.25, 3000, 4


def slates(policy, rng):
    while True:
        slate = policy.top(2)
        for arm in slate:
            policy.update(arm, rng.random() < MEANS[arm])
        yield sum(MEANS[-2:]) - sum(MEANS[arm] for arm in slate)


def lost_rewards(policy, rng):
    """The best arm's first five, and one in five of all."""
    while True:
        arm = policy.reserve()
        if rng.random() > 0.2 and (arm != 3 or policy.pending[3] > 5):
            policy.update(arm, rng.random() < MEANS[arm])
        yield MEANS[3] - MEANS[arm]


def a_late_arm(policy, rng):
    """Its first reward is the worst, and its second is lost."""
    policy.remove_arm(3)
    for _ in range(300):
        policy.update(arm := policy.select(), rng.random() < MEANS[arm])
    policy.add_arm(3)
    policy.update(3, 0.0)
    policy.reserve([3]), policy.reserve([3])
    while True:
        policy.update(arm := policy.reserve(), rng.random() < MEANS[arm])
        yield MEANS[3] - MEANS[arm]


def a_changing_offer(policy, rng):
    """The best arm goes for good after a while, and the others come and go."""
    for _ in range(1000):
        policy.update(arm := policy.select(), rng.random() < MEANS[arm])
    policy.update(2, 0.0, int(policy.counts[2] < 30) * 2)
    while True:
        offer = [[0, 1], [0, 2], [1, 2], [0, 1, 2]][rng.integers(4)]
        policy.update(arm := policy.select(offer), rng.random() < MEANS[arm])
        yield MEANS[max(offer)] - MEANS[arm]


def an_arm_never_offered(policy, rng):
    """The best that is offered starts badly."""
    policy.update_many([3, 2], [1.0, 0.0], [1, 3])
    while True:
        policy.update(arm := policy.select([0, 1, 2]), rng.random() < MEANS[arm])
        yield MEANS[2] - MEANS[arm]


def rounded_rewards(policy, rng):
    """Whole seconds of waits with the means 1, 2, 4 and 8, capped where the policy needs bounds."""
    policy.update(3, 0.0)
    while True:
        arm = policy.select()
        policy.update(arm, min(int(rng.exponential(2**arm)), policy._reward_range[1]))
        yield MEANS[3] - MEANS[arm]


USES = [slates, lost_rewards, a_late_arm, a_changing_offer, an_arm_never_offered, rounded_rewards]


@pytest.mark.parametrize(
    ("name", "use"),
    [(name, use) for name in SEEKERS for use in USES if (name, use) != ("ImprovedUCB", slates)],
    ids=lambda value: getattr(value, "__name__", value),
)
def test_regret_grows_slower_than_the_horizon(name, use):
    options = {"horizon": 4 * HALF} if name in ("ImprovedUCB", "KLUCBSwitch") else {}
    if use is rounded_rewards:
        options |= (
            {"family": kb.Exponential()} if "family" in keywords(name) else {"bounds": (0, 8)}
        )
    halves = []
    for seed in range(RUNS):
        losses = use(make(name, 4, seed=seed, **options), np.random.default_rng(seed))
        halves.append(np.fromiter(losses, float, 2 * HALF).reshape(2, HALF).sum(axis=1))
    first, second = np.transpose(halves)
    assert second.sum() < max(first.sum() / 2, RUNS)
    assert second.max() < GAP * HALF / 4
