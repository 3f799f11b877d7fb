"""Intervals hold at every time, whatever the rule that decides when to stop sampling."""

import math

import numpy as np
import pytest

import klbandits as kb
from klbandits import reference
from klbandits._state.kinds import policy_classes
from klbandits.reference import intervals

TILTED = kb.TiltedFamily([-1, 0, 4], [2, 5, 1])

# name: (policy class, its options, a generator's method and arguments, the true mean)
MODELS = {
    "bernoulli": ("KLUCB", {}, ("binomial", 1, 0.3), 0.3),
    "rare": ("Thompson", {"seed": 1}, ("binomial", 1, 0.01), 0.01),
    "rescaled": ("UCB", {"bounds": (-2, 6)}, ("choice", [-2, 5]), 1.5),
    "binomial": ("KLUCB", {"family": kb.Binomial(5)}, ("binomial", 5, 0.2), 1),
    "poisson": ("IMED", {"family": kb.Poisson()}, ("poisson", 0.7), 0.7),
    "exponential": ("KLUCB", {"family": kb.Exponential()}, ("exponential", 3), 3),
    "gamma": ("KLUCB", {"family": kb.Gamma(0.4)}, ("gamma", 0.4, 5), 2),
    "gaussian": ("KLUCB", {"family": kb.Gaussian(4)}, ("normal", -1, 2), -1),
    "geometric": ("KLUCB", {"family": kb.NegativeBinomial(1)}, ("negative_binomial", 1, 0.2), 4),
    "tilted": ("KLUCB", {"family": TILTED}, ("choice", [-1] * 2 + [0] * 5 + [4]), 0.25),
    "variance": ("UCBV", {}, ("beta", 2, 6), 0.25),
    "law": ("EmpiricalKLUCB", {}, ("beta", 0.2, 0.6), 0.25),
    "binned": ("EmpiricalKLUCB", {"bins": 4}, ("beta", 0.2, 0.6), 0.25),
    "no floor": ("EmpiricalIMED", {"bounds": (-math.inf, 1)}, ("triangular", -3, 1, 1), -1 / 3),
}


def draw(generator, law, size):
    return getattr(generator, law[0])(*law[1:], size=size)


def fed(policy, *rewards):
    for arm, values in enumerate(rewards):
        policy.update_many([arm] * len(values), values)
    return policy


@pytest.mark.parametrize("model", MODELS)
def test_coverage_when_sampling_stops_at_the_first_miss(model):
    """Each arm is a run. The share that ever misses is within the risk, with no allowance.

    A fixed-time interval at this confidence would miss in nearly every run.
    """
    name, options, law, mean = MODELS[model]
    policy, generator = getattr(kb, name)(200, **options), np.random.default_rng(7)
    covered = np.arange(200)
    for _ in range(80):
        policy.update_many(covered, draw(generator, law, len(covered)))
        lower, upper = policy.intervals(0.7)
        covered = np.flatnonzero((lower <= mean) & (mean <= upper))
    assert len(covered) >= 0.7 * 200
    assert np.median(upper) - mean < 2 * max(np.std(draw(generator, law, 1000)), 0.1)


def chance_of_a_miss(family, mean, masses, risk, rounds):
    """Exactly, over every history of whole-number rewards with these probabilities."""
    counts = np.arange(1.0, rounds + 1)
    if isinstance(family, kb.Bernoulli):
        thresholds = [intervals.portfolio_threshold(count, risk) for count in counts]
    else:
        twin = reference.KLUCB(1, family=family)._family
        thresholds = [intervals.family_threshold(twin, count, risk) for count in counts]
    covered = np.ones(1)  # by the sum of the rewards
    for count, threshold in zip(counts, thresholds, strict=True):
        covered = np.trim_zeros(np.convolve(covered, masses), "b")
        covered[count * family.divergence(np.arange(len(covered)) / count, mean) > threshold] = 0
    return 1 - covered.sum()


@pytest.mark.parametrize("risk", [0.5, 0.05, 0.001])
@pytest.mark.parametrize(
    ("family", "mean", "masses", "least_share"),
    [
        (kb.Bernoulli(), 0.5, [0.5, 0.5], 0.3),
        (kb.Bernoulli(), 0.03, [0.97, 0.03], 0.2),
        (kb.Binomial(2), 0.4, [0.64, 0.32, 0.04], 0.2),
        (kb.Poisson(), 1, [1 / math.e / math.factorial(k) for k in range(20)], 0.02),
    ],
)
def test_the_exact_chance_of_a_miss_uses_part_of_the_risk(family, mean, masses, least_share, risk):
    assert least_share * risk < chance_of_a_miss(family, mean, masses, risk, 400) <= risk


def test_the_portfolio_threshold_is_just_above_the_regret_of_the_mixture():
    counts = np.array([1.0, 2, 3, 10, 1000])
    regret = [math.log(math.pi) / 2 + math.lgamma(n + 1) - math.lgamma(n + 0.5) for n in counts]
    excess = np.vectorize(intervals.portfolio_threshold)(counts, 0.1) - math.log(10) - regret
    assert (excess > 0).all()
    assert (excess < 0.02).all()


@pytest.mark.parametrize("count", [1, 30, 10**6, 10**12])
@pytest.mark.parametrize("risk", [0.9, 0.05, 1e-15])
def test_the_general_threshold_makes_the_mixture_reach_one_over_the_risk(count, risk):
    # A lower Riemann sum of exp(N u) under the prior whose distribution function is below.
    threshold = intervals.family_threshold(reference.Poisson(), count, risk)
    grid = np.linspace(1e-9, threshold, 100_001)
    mixture = np.exp(grid[:-1]) @ np.diff(1 / (1 + np.log1p(count / grid))) / 2
    assert 1 <= mixture * risk < 2


@pytest.mark.parametrize("model", MODELS)
def test_the_reference_gives_the_same_intervals(model):
    name, options, law, _ = MODELS[model]
    generator = np.random.default_rng(3)
    rewards = [draw(generator, law, size) for size in (0, 1, 2, 9, 60)]
    core, twin = (fed(getattr(side, name)(5, **options), *rewards) for side in (kb, reference))
    for confidence in 0.01, 0.95, 1 - 1e-12:
        expected = np.array(twin.intervals(confidence))
        assert np.array(core.intervals(confidence)) == pytest.approx(expected, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", sorted(policy_classes()))
def test_every_policy_has_the_same_intervals_on_coins(name):
    options = {"horizon": 100} if name in ("ImprovedUCB", "KLUCBSwitch") else {}
    rewards = [], [1], [0, 0], [1, 0, 0] * 9
    level = (math.log(20) + math.log(27 * math.pi + 1) / 2) / 27
    one_reward = 1 / (20 * math.sqrt(math.pi + 1))
    for side in kb, reference:
        policy = fed(getattr(side, name)(4, **options), *rewards)
        policy.reserve()  # pending pulls say nothing about a mean
        lower, upper = policy.intervals()
        assert [*lower[:3], *upper[:2]] == [0, pytest.approx(one_reward), 0, 1, 1]
        assert kb.Bernoulli().divergence(1 / 3, [lower[3], upper[3]]) == pytest.approx([level] * 2)


def test_keeping_more_of_the_rewards_narrows_the_interval():
    generator = np.random.default_rng(11)
    samples = [generator.beta(*generator.uniform(0.2, 9, 2), size) for size in range(1, 200, 5)]
    arms = len(samples)
    policies = kb.KLUCB(arms), kb.UCBV(arms), kb.EmpiricalKLUCB(arms, bins=8), kb.NPTS(arms)
    mean, variance, binned, law = (np.array(fed(each, *samples).intervals()) for each in policies)
    for wide, narrow in (mean, variance), (variance, law), (mean, binned), (binned, law):
        assert (wide[0] <= narrow[0] + 1e-12).all()
        assert (wide[1] >= narrow[1] - 1e-12).all()
        assert np.diff(wide, axis=0).sum() > np.diff(narrow, axis=0).sum()


@pytest.mark.parametrize("name", ["KLUCB", "UCBV", "EmpiricalKLUCB"])
def test_an_arm_that_always_pays_a_bound_is_covered(name):
    generator = np.random.default_rng(2)
    for count in range(1, 60):
        low, high = np.sort(generator.normal(size=2))
        policy = fed(getattr(kb, name)(2, bounds=(low, high)), [low] * count, [high] * count)
        lower, upper = policy.intervals()
        assert (lower[0], upper[1]) == (low, high)


@pytest.mark.parametrize("model", MODELS)
def test_an_arm_with_nothing_remembered_has_the_whole_range(model):
    name, options, law, _ = MODELS[model]
    policy = fed(getattr(kb, name)(2, **options), draw(np.random.default_rng(0), law, 5))
    policy.forget(1e-305)
    lower, upper = policy.intervals()
    assert (lower[1], upper[1]) == policy._reward_range
    assert lower[0] <= max(lower[1], -1e100)
    assert upper[0] >= min(upper[1], 1e100)


@pytest.mark.parametrize("side", [kb, reference])
def test_a_bad_confidence_is_refused(side):
    for confidence in 0, 1, 95, -0.5, math.nan:
        with pytest.raises(ValueError, match="confidence"):
            side.KLUCB(2).intervals(confidence)
    with pytest.raises(TypeError, match="confidence"):
        side.KLUCB(2).intervals("0.9")


@pytest.mark.parametrize("factor", [1, 0.3, 1e-200])
def test_the_unchecked_solves_are_those_of_kinf(factor):
    policy, bounds = kb.EmpiricalKLUCB(1, bounds=(-2, 3)), (-2, 3)
    values = np.random.default_rng(0).integers(-20, 31, size=200) / 10
    policy.update(0, 0.05)
    policy.forget(factor)
    policy.forget(factor)  # The weight of 0.05 may underflow.
    policy.update_many([0] * len(values), values)
    law = {"weights": [factor * factor] + [1] * len(values), "bounds": bounds}
    level = intervals.portfolio_threshold(policy.counts[0], 0.5) / policy.counts
    expected = [solve([0.05, *values], level, **law) for solve in (kb.kinf_lower, kb.kinf_upper)]
    np.testing.assert_allclose(policy.intervals(0.5), expected, rtol=1e-13)
