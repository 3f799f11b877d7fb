"""The rules of TopTwo, EmpiricalTopTwo and RoundRobin. The shared tests cover their members."""

import copy
import itertools
import math

import numpy as np
import pytest

import klbandits as kb
from klbandits import reference
from support.cases import FAMILIES, draw_tapes, generators, pick
from support.discovery import both_libraries, with_totals

TOP_TWO = pytest.mark.parametrize("name", ["TopTwo", "EmpiricalTopTwo"])


@both_libraries
def test_the_challenger_and_the_chance_of_the_leader(lib):
    policy = with_totals(lib.TopTwo(4, seed=0), [(5000, 1400), (100, 30), (20, 2), (50, 1)])
    pooled = 32 / 120
    own, other = np.array([100, 20]) * kb.Bernoulli().divergence([0.3, 0.1], pooled)
    chance = own / (own + other)
    assert policy.probabilities() == pytest.approx([0, chance, 1 - chance, 0], rel=1e-12)
    assert policy.probabilities(among=[0, 3])[[1, 2]].tolist() == [0, 0]
    assert {policy.top(4)[0] for _ in range(50)} == {1, 2}
    # Within 4 standard errors.
    share = np.mean([policy.select() == 1 for _ in range(2000)])
    assert abs(share - chance) < 4 * math.sqrt(chance * (1 - chance) / 2000)


@TOP_TWO
def test_core_and_reference_agree_in_every_small_state(name):
    records = [(pulls, wins) for pulls in (1, 2, 4) for wins in range(pulls + 1)]
    for totals in itertools.combinations_with_replacement(records, 3):
        core, twin = (with_totals(getattr(lib, name)(3), totals) for lib in (kb, reference))
        assert core.probabilities() == pytest.approx(twin.probabilities(), abs=1e-12)


@TOP_TWO
def test_crosscheck_with_a_tolerance(name):
    for case, rng in generators(f"tolerance {name}", 10):
        options = {"family": pick(rng, FAMILIES)} if name == "TopTwo" else {"bounds": (-1, 3)}
        policy = getattr(kb, name)(
            3,
            tolerance=pick(rng, [0.01, 0.3, 7]),
            direction=pick(rng, ["maximize", "minimize"]),
            seed=case,
            **options,
        )
        assert kb.crosscheck(policy, draw_tapes(policy, rng, 60), 60), (case, policy)
        assert kb.from_json(policy.to_json())._options == policy._options


def test_the_shares_tend_to_the_optimal_weights():
    """Within 0.02, in the mean of ten runs."""
    bandit = kb.Bandit.bernoulli([0.6, 0.45, 0.4, 0.2])
    pulls = kb.simulate(kb.TopTwo(4), bandit, 30_000, runs=10, seed=1).pulls
    weights = kb.theory.characteristic_time(bandit).weights
    assert pulls.mean(axis=0) / 30_000 == pytest.approx(weights, abs=0.02)


@TOP_TWO
def test_a_tolerance_spreads_the_pulls_over_tied_arms(name):
    bandit = kb.Bandit.bernoulli([0.5, 0.5, 0.5, 0.1])
    pulls = kb.simulate(getattr(kb, name)(4, tolerance=0.1), bandit, 20_000, runs=4, seed=1).pulls
    assert pulls[:, :3].min() > 3500
    assert pulls[:, 3].max() < 600


def test_the_noisier_arm_gets_more_pulls():
    """Neyman's allocation is 4 to 1 here."""
    bandit = kb.Bandit.discrete([0.1, 0.38, 0.58, 0.9], [[1, 0, 0, 1], [0, 1, 1, 0]])
    pulls = kb.simulate(kb.EmpiricalTopTwo(2), bandit, 20_000, runs=4, seed=1).pulls
    assert 2.5 < pulls[:, 0].sum() / pulls[:, 1].sum() < 4


@pytest.mark.parametrize("bins", [None, 5])
def test_the_running_variance_is_that_of_the_saved_law(bins):
    rng = np.random.default_rng(5)
    policy = kb.EmpiricalTopTwo(3, bounds=(-1, 2), bins=bins, seed=0)
    for step in range(200):
        policy.update(policy.select(), rng.random() ** 3, int(rng.integers(1, 4)))
        if step % 50 == 49:
            policy.forget(0.7)
        fresh = kb.from_json(policy.to_json())
        assert policy.probabilities().tolist() == fresh.probabilities().tolist()


@both_libraries
def test_empirical_top_two_needs_finite_bounds(lib):
    with pytest.raises(ValueError, match="bounds must be"):
        lib.EmpiricalTopTwo(2, bounds=(-math.inf, 1))


@both_libraries
def test_round_robin_takes_turns_whatever_the_rewards(lib):
    assert lib.play(lib.RoundRobin(3), [[0] * 3, [1] * 3, [0.5] * 3], 9).tolist() == [0, 1, 2] * 3
    behind = with_totals(lib.RoundRobin(3), [(10, 10), (7, 0), (9, 0)])
    assert [behind.reserve() for _ in range(6)] == [1, 1, 1, 2, 0, 1]


def test_round_robin_allocates_at_once_what_reserves_would():
    for case, rng in generators("round robin", 150):
        policy = kb.RoundRobin(4, ties=pick(rng, ["first", "random"]), seed=case)
        policy.update_many(range(4), [0.5] * 4, counts=rng.choice([0, 1, 2, 3, 3, 9, 9, 40], 4))
        policy.forget(pick(rng, [1, 1, 1, 0.5]))
        for arm in rng.integers(4, size=rng.integers(12)):
            policy.reserve([arm])
        n, among = int(rng.integers(150)), pick(rng, [None, [0, 2, 3]])
        stepped = copy.copy(policy)
        for _ in range(n):
            stepped.reserve(among)
        assert policy.allocate(n, among).tolist() == (stepped.pending - policy.pending).tolist()
    assert kb.RoundRobin(3).allocate(3 * 10**12 + 1).tolist() == [10**12 + 1, 10**12, 10**12]
