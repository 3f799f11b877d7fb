"""The core's simulation of the test by period."""

import math

import numpy as np
import pytest

import klbandits as kb
from klbandits import _core


def coins(*means):
    return [("bernoulli", mean) for mean in means]


def simulate(laws, bounds=(0, 1), **options):
    usual = {"minimize": False, "race": False, "batch": 200, "horizon": 10**6, "runs": 300}
    usual |= {"seed": 1, "confidence": 0.95, "tolerance": 0.0, "threads": 1}
    return _core.identify_by_period(laws, bounds, **usual | options)


def rounds_by_hand(draw, rng):
    """Two arms of 100 rewards a period, and a new table at each look."""
    means, variances = [], []
    while True:
        rewards = draw(rng)
        means += rewards.mean(axis=0).tolist()
        variances += rewards.var(axis=0).tolist()
        rows = *np.divmod(range(len(means)), 2), [100] * len(means), means, variances
        if _core.PeriodEvidence(2, *rows, (0, 4), False).verdict(0.95, 0)[1]:
            return 100 * len(means)


@pytest.mark.parametrize(
    ("laws", "draw"),
    [
        (coins(0.3, 0.4), lambda rng: rng.binomial(1, [0.3, 0.4], (100, 2))),
        (
            [("discrete", [0, 1, 2], [1, 2, 1]), ("discrete", [0, 1, 2], [4, 12, 9])],
            lambda rng: rng.binomial(2, [0.5, 0.6], (100, 2)),
        ),
        ([("beta", 2, 2), ("beta", 2, 3)], lambda rng: rng.beta(2, [2, 3], (100, 2))),
    ],
)
def test_the_runs_have_the_law_of_the_test_by_hand(laws, draw):
    """Within four standard errors."""
    rng = np.random.default_rng(0)
    expected = np.array([rounds_by_hand(draw, rng) for _ in range(300)])
    found = simulate(laws, (0, 4))["rounds"]
    assert abs(found.mean() - expected.mean()) < 4 * math.sqrt((found.var() + expected.var()) / 300)


@pytest.mark.parametrize(("minimize", "best"), [(False, 3), (True, 0)])
def test_a_race_ends_sooner_and_loses_less(minimize, best):
    means = np.array([0.1, 0.14, 0.26, 0.3])
    even, race = (simulate(coins(*means), minimize=minimize, race=each) for each in (False, True))
    for found in (even, race):
        assert found["decided"].all()
        assert (found["best"] == best).mean() > 0.99
        assert (found["pulls"].sum(axis=1) == found["rounds"]).all()
        assert found["regret"] == pytest.approx(found["pulls"] @ abs(means - means[best]))
    assert race["rounds"].mean() < 0.75 * even["rounds"].mean()
    assert race["regret"].mean() < 0.5 * even["regret"].mean()


@pytest.mark.parametrize("race", [False, True])
def test_equal_arms_seldom_get_a_winner(race):
    """The bound is 0.3 with no allowance."""
    found = simulate(coins(0.2, 0.2, 0.2), race=race, confidence=0.7, horizon=20_000, runs=1000)
    assert 0 < found["decided"].mean() <= 0.3
    assert simulate(coins(0.2, 0.2, 0.2), race=race, tolerance=0.05)["decided"].all()


def test_an_odd_batch_evens_out_and_the_horizon_cuts_the_last():
    found = simulate(coins(0.5, 0.5, 0.5), batch=4, horizon=13, runs=1)
    assert (found["rounds"][0], found["decided"][0]) == (13, False)
    assert found["pulls"].tolist() == [[5, 4, 4]]
    assert simulate(coins(0.5, 0.5), horizon=0, runs=1)["best"][0] == -1


def test_only_the_seed_changes_the_runs():
    laws = coins(0.1, 0.2)
    np.testing.assert_equal(simulate(laws, threads=3), simulate(laws))
    assert (simulate(laws, seed=2)["rounds"] != simulate(laws)["rounds"]).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch": 1}, "batch must be at least the number of arms"),
        ({"bounds": (0, 0.5)}, "arm 0 pays rewards in"),
        ({"horizon": -1}, "checkpoints"),
        ({"threads": 0}, "threads"),
        ({"confidence": 1, "runs": 0}, "confidence"),
        ({"tolerance": 1, "runs": 0}, "tolerance"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        simulate(coins(0.1, 0.2), **options)


def test_a_policy_may_allocate_the_periods():
    runs = simulate(coins(0.1, 0.3), policy=kb.KLUCB(2), horizon=2000, confidence=1 - 1e-15)
    assert runs["pulls"][:, 0].mean() < 300  # An even split would give 1,000.
    with pytest.raises(ValueError, match="an arm for each law"):
        simulate(coins(0.1, 0.3), policy=kb.KLUCB(3))
