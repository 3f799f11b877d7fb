"""Aggregate sampling has the law of stream sampling.

Each test allows four standard errors, and has runs enough for that to be under the bias it names.
`make test-samplers` divides the biases of whole runs by 16, to below 1%.
"""

import math

import numpy as np
import pytest

import klbandits as kb
from support.cases import EFFORT
from support.discovery import POLICIES, make

COSTS = {"direction": "minimize"}
RATINGS = kb.Bandit.discrete([0, 0.5, 1], [[1, 2, 7], [4, 3, 3], [5, 3, 2]])


def settled(name, means, surprises, **options):
    """So many rewards that more change nothing, with the others at N d near `surprises`."""
    policy = getattr(kb, name)(3, seed=1, **options)
    family = options.get("family", kb.Bernoulli())
    counts = [1e14, *(surprises / family.divergence(means[1:], means[0]))]
    for arm, (mean, count) in enumerate(zip(means, np.round(counts), strict=True)):
        if family == kb.Bernoulli():
            ones = round(mean * count)
            policy.update_many([arm, arm], [1, 0], [ones, count - ones])
        else:
            policy.update(arm, mean, count)
    return policy


@pytest.mark.parametrize(
    ("name", "law", "options"),
    [
        ("KLMS", "bernoulli", {}),
        ("MED", "bernoulli", COSTS),
        ("KLMS", "exponential", {"family": kb.Exponential(), **COSTS}),
        ("Thompson", "bernoulli", {}),
        ("Thompson", "gaussian", {"family": kb.Gaussian(0.1)}),
        ("Thompson", "poisson", {"family": kb.Poisson(), **COSTS}),
        ("Thompson", "exponential", {"family": kb.Exponential()}),
    ],
)
def test_thinning_pulls_each_arm_with_its_probability(name, law, options):
    """Catches a bias of 1% in the losing arms' pulls."""
    means = 0.3 + np.array([0, 5e-6, 7e-6]) * (1 if "direction" in options else -1)
    policy = settled(
        name, means, np.array([3.3, 3.8] if name == "Thompson" else [4.2, 5]), **options
    )
    bandit = getattr(kb.Bandit, law)(means, *[0.1] * (law == "gaussian"))
    chances = policy.probabilities()[1:]
    horizon = int(170_000 * EFFORT / chances.sum())
    pulls = kb.simulate(policy, bandit, horizon, runs=1, sampling="aggregate").pulls[0, 1:]
    assert abs(pulls.sum() - horizon * chances.sum()) < 4 * math.sqrt(pulls.sum())
    assert (abs(pulls - horizon * chances) < 4 * np.sqrt(pulls)).all()


@pytest.mark.parametrize(
    ("policy", "bandit", "horizon", "runs", "bias"),
    [
        (kb.KLUCB(2, family=kb.Gaussian(1)), kb.Bandit.gaussian([1, 0], 1), 10_000, 2500, 0.06),
        (
            kb.IMED(2, family=kb.Exponential(), **COSTS),
            kb.Bandit.exponential([1, 3]),
            5000,
            2500,
            0.08,
        ),
        (kb.KLUCB(2), kb.Bandit.bernoulli([0.2, 0.1]), 100_000, 400, 0.15),
        (kb.DMED(3), kb.Bandit.bernoulli([0.8, 0.5, 0.4]), 3000, 2000, 0.06),
        (kb.EmpiricalDMED(3), RATINGS, 3000, 2000, 0.06),
        (kb.KLMS(3), kb.Bandit.bernoulli([0.8, 0.4, 0.3]), 2000, 1200, 0.06),
        (kb.MED(3), RATINGS, 2000, 1200, 0.06),
        (kb.Thompson(2), kb.Bandit.discrete([0, 0.9], [[1, 19], [9, 1]]), 6000, 600, 0.12),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, kb.Policy) else "",
)
def test_whole_runs_match_the_stream(policy, bandit, horizon, runs, bias):
    """In the losing arms' pulls, on a log scale that tames their rare long runs."""
    samples = {}
    for seed, sampling in enumerate(["stream", "aggregate"]):
        options = {"runs": runs * EFFORT, "seed": seed, "checkpoints": [horizon]}
        result = kb.simulate(policy, bandit, horizon, sampling=sampling, **options)
        assert result.sampling == sampling
        samples[sampling] = np.log(result.pulls[:, 1:].sum(axis=1))
    error = math.hypot(*map(np.std, samples.values())) / math.sqrt(runs * EFFORT)
    difference = samples["aggregate"].mean() - samples["stream"].mean()
    print(f"{difference:+.4f} +- {error:.4f}")
    assert abs(difference) < 4 * error < bias / math.sqrt(EFFORT)


@pytest.mark.parametrize(
    ("policy", "bandit", "batch"),
    [
        (kb.KLUCB(3, min_share=0.02), kb.Bandit.bernoulli([0.9, 0.7, 0.2]), 1),
        (kb.IMED(3, min_share=0.3, **COSTS), kb.Bandit.bernoulli([0.1, 0.5, 0.8]), 1),
        (kb.EmpiricalKLUCB(3, min_share=0.01), RATINGS, 1),
        (kb.Thompson(3), kb.Bandit.bernoulli([0.5, 0.47, 0.4]), 600),
        (kb.Thompson(2, family=kb.Poisson()), kb.Bandit.poisson([1, 0.9]), 1000),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, kb.Policy) else "",
)
def test_multinomial_stretches_match_the_stream(policy, bandit, batch):
    """In the mean and the spread of the log of each arm's pulls."""
    runs, means, spreads = 400 * EFFORT, [], []
    for seed, sampling in enumerate(["stream", "aggregate"]):
        options = {"runs": runs, "seed": seed, "batch": batch, "checkpoints": []}
        result = kb.simulate(policy, bandit, 12_000, sampling=sampling, **options)
        assert result.sampling == sampling
        means.append(np.log(result.pulls))
        spreads.append(abs(means[-1] - means[-1].mean(axis=0)))
    for samples in (means, spreads):
        error = np.hypot(*np.std(samples, axis=1)) / math.sqrt(runs)
        assert (abs(np.diff(np.mean(samples, axis=1), axis=0)) <= 4 * error).all()


def test_a_floor_keeps_its_share_over_the_longest_horizon():
    bandit = kb.Bandit.bernoulli([0.5, 0.6, 0.1])
    pulls = kb.simulate(kb.KLUCB(3, min_share=0.05), bandit, 2**53, runs=2).pulls
    assert (pulls.sum(axis=1) == 2**53).all()
    # Nine standard errors.
    assert pulls / 2**53 == pytest.approx(np.array([[0.05, 0.9, 0.05]] * 2), abs=3e-8)


def test_a_batch_passes_over_an_arm_with_too_many_pulls_pending():
    policy = kb.Thompson(2)
    policy.update_many([0, 1, 1], [1, 1, 0], [10, 50, 50])
    bandit = kb.Bandit.bernoulli([0.5, 0.5])
    pulls = kb.simulate(policy, bandit, 1000, runs=3, batch=1000, sampling="aggregate").pulls
    assert pulls.max() <= 501


@pytest.mark.parametrize(
    ("policy", "bandit"),
    [
        (kb.KLUCB(2), kb.Bandit.bernoulli([0.6, 0.3])),
        (kb.KLUCB(2, family=kb.Gaussian(1)), kb.Bandit.gaussian([2, 1], 1)),
        (kb.EmpiricalIMED(3), RATINGS),
        (kb.DMED(2), kb.Bandit.bernoulli([1, 0.9])),
        (kb.KLMS(2), kb.Bandit.bernoulli([1, 0.9])),
        (kb.MED(3), RATINGS),
        (kb.Thompson(2), kb.Bandit.bernoulli([0.6, 0.3])),
    ],
    ids=lambda value: type(value).__name__ if isinstance(value, kb.Policy) else "",
)
def test_the_longest_horizon_ends_with_logarithmic_regret(policy, bandit):
    result = kb.simulate(policy, bandit, 2**53, runs=4)
    assert (result.pulls.sum(axis=1) == 2**53).all()
    bound = kb.theory.lower_bound(bandit, policy._options.get("family")) * math.log(2**53)
    assert 0.6 * bound <= result.regret[:, -1].mean() <= 1.4 * bound + 5


def aggregates(name):
    policy, bandit = make(name, 3), kb.Bandit.bernoulli([0.1, 0.2, 0.3])
    return kb.simulate(policy, bandit, 1, runs=1, sampling="aggregate").sampling == "aggregate"


@pytest.mark.parametrize("name", list(filter(aggregates, POLICIES)))
@pytest.mark.parametrize("batch", [1, 40, 400])
@pytest.mark.parametrize("law", ["coins", "ratings"])
def test_every_policy_that_aggregates_matches_the_stream(name, batch, law):
    """In the log of each losing arm's pulls."""
    bandit = kb.Bandit.bernoulli([0.3, 0.2, 0.1]) if law == "coins" else RATINGS
    runs, samples = 500 * EFFORT, []
    for seed, sampling in enumerate(["stream", "aggregate"]):
        options = {"runs": runs, "seed": seed, "batch": batch, "checkpoints": [1600], "threads": 1}
        result = kb.simulate(make(name, 3), bandit, 1600, sampling=sampling, **options)
        samples.append(np.log(result.pulls[:, 1:]))
    error = np.hypot(*np.std(samples, axis=1)) / math.sqrt(runs)
    assert (abs(np.diff(np.mean(samples, axis=1), axis=0)) <= 4 * error + 1e-12).all()
    assert (4 * error < 0.25).all()
