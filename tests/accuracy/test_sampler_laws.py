"""The samplers against their exact laws. Each seeded test allows a chance of 1e-5 or less."""

import math
import re

import numpy as np
import pytest
from scipy import stats

from klbandits._core import ArmLaw, stream_rewards

SAMPLES = 400_000
CHANCE = 1e-5
# Cells of equal probability, and finer ones in both tails.
TAIL = np.array([5e-5, 2e-4, 1e-3, 5e-3])
QUANTILES = np.concatenate([TAIL, np.linspace(0.02, 0.98, 49), 1 - TAIL[::-1]])


def assert_follows(draws, law, edges=None):
    """A chi-square test, on cells that end at `edges`."""
    edges = np.unique(law.ppf(QUANTILES) if edges is None else edges)
    expected = len(draws) * np.diff(law.cdf(edges), prepend=0, append=1)
    seen = np.bincount(np.searchsorted(edges, draws), minlength=len(expected))
    possible = expected > 0
    assert not seen[~possible].any()
    assert stats.chisquare(seen[possible], expected[possible]).pvalue > CHANCE


@pytest.mark.parametrize(
    ("law", "exact"),
    [
        (ArmLaw("bernoulli", 0.3), stats.bernoulli(0.3)),
        (ArmLaw("gaussian", -2, 9), stats.norm(-2, 3)),
        (ArmLaw("exponential", 3), stats.expon(scale=3)),
        *[
            (ArmLaw("poisson", mean), stats.poisson(mean))
            for mean in (0.01, 0.9, 9.99, 10, 14.1, 777)
        ],
        *[
            (ArmLaw("beta", a, b), stats.beta(a, b))
            for a, b in [(1, 1), (3, 7), (0.5, 0.5), (0.05, 2), (4, 0.6), (1.01, 1e6), (1e9, 2e9)]
        ],
    ],
)
def test_stream_rewards_follow_their_law(law, exact):
    assert_follows(stream_rewards(law, 1, 2, 3, 0, SAMPLES), exact)


def test_the_normal_tail_beyond_the_ziggurat():
    draws = stream_rewards(ArmLaw("gaussian", 0, 1), 5, 0, 0, 0, 5_000_000)
    edges = np.array([3.4, 3.6, 3.654, 3.7, 3.8, 4.0, 4.2, 4.5])
    assert_follows(draws, stats.norm(), np.concatenate([-edges, edges]))


@pytest.mark.parametrize("shape", [1e-3, 1e-310])
def test_a_beta_law_with_tiny_shapes_is_a_coin(shape):
    draws = stream_rewards(ArmLaw("beta", shape, 3 * shape), 1, 0, 0, 0, SAMPLES)
    assert ((draws >= 0) & (draws <= 1)).all()
    assert draws.mean() == pytest.approx(0.25, abs=4.5 * math.sqrt(0.25 * 0.75 / SAMPLES))


@pytest.mark.parametrize("size", [2, 8, 9, 1000])
def test_a_discrete_law_with_uneven_weights(size):
    weights = 0.05 + np.random.default_rng(size).random(size) ** 4
    draws = stream_rewards(ArmLaw("discrete", np.arange(size), weights), 1, 0, 0, 0, SAMPLES)
    seen = np.bincount(draws.astype(int), minlength=size)
    assert stats.chisquare(seen, SAMPLES * weights / weights.sum()).pvalue > CHANCE


@pytest.mark.parametrize(
    ("trials", "chance"),
    [
        *[(trials, 0.5) for trials in (1, 2, 19, 20, 21, 150)],
        *[(trials, 0.1) for trials in (3, 99, 100, 137, 1000, 10**4, 10**6, 10**9, 10**12)],
        *[(10**12, chance) for chance in (1e-13, 9e-12, 1.1e-11, 1e-9, 0.5, 1 - 1e-11)],
        (40, 0.97),
        (500, 0.75),
    ],
)
def test_binomial_totals(trials, chance):
    draws = ArmLaw("bernoulli", chance).draw_totals(7, trials, SAMPLES)
    assert_follows(draws, stats.binom(trials, chance))


@pytest.mark.parametrize("draws", [1, 2, 30, 10**4])
def test_other_totals(draws):
    for law, exact in [
        (ArmLaw("poisson", 0.7), stats.poisson(0.7 * draws)),
        (ArmLaw("exponential", 2), stats.gamma(draws, scale=2)),
        (ArmLaw("gaussian", 1, 4), stats.norm(draws, 2 * math.sqrt(draws))),
        (ArmLaw("discrete", [0, 1, 2], [1, 2, 1]), stats.binom(2 * draws, 0.5)),
    ]:
        assert_follows(law.draw_totals(8, draws, SAMPLES // 4), exact)


@pytest.mark.parametrize("draws", [10**12, 10**14, 2**53])
@pytest.mark.parametrize(
    ("law", "variance"),
    [
        (ArmLaw("bernoulli", 0.3), 0.21),
        (ArmLaw("poisson", 1), 1),
        (ArmLaw("poisson", 1e4), 1e4),
        (ArmLaw("exponential", 1), 1),
        (ArmLaw("discrete", [0, 1, 2], [1, 2, 1]), 0.5),
    ],
)
def test_huge_totals_do_not_drift(law, variance, draws):
    # By Berry and Esseen the exact law is within 1e-5 of the normal one.
    totals = law.draw_totals(9, draws, SAMPLES // 2)
    assert_follows((totals - draws * law.mean) / math.sqrt(draws * variance), stats.norm())


@pytest.mark.parametrize("chance", [0, 0.01, 0.1, 0.3, 0.45, 0.5])
def test_the_rejection_hat_covers_the_mass_and_the_squeeze_lies_under_it(chance):
    """Exactness of the count sampler, by arithmetic. Chance 0 is the Poisson law."""
    u = np.linspace(-0.4999, 0.4999, 20_001)
    edge = 0.5 - abs(u)
    for rough_mean in np.concatenate([np.linspace(10, 40, 91), np.geomspace(40, 1e9, 30)]):
        trials = math.ceil(rough_mean / chance) if chance else math.inf
        mean = trials * chance if chance else rough_mean
        deviation = math.sqrt(mean * (1 - chance))
        slope = 1.15 + 2.53 * deviation
        tails = -0.0873 + 0.0248 * slope + 0.01 * chance
        counts = np.floor((2 * tails / edge + slope) * u + mean + 0.5)
        counts, places = np.unique(counts, return_inverse=True)
        if len(counts) > 2000:  # enough to check one candidate in 20
            kept = np.arange(0, len(u), 20)
            counts, places = counts[places[kept]], np.arange(len(kept))
        else:
            kept = np.arange(len(u))
        points = np.append(counts, math.floor(mean + chance))
        mass = (
            stats.binom.pmf(points, trials, chance) if chance else stats.poisson.pmf(points, mean)
        )
        hat = (2.83 + 5.1 / slope) * deviation / (tails / edge[kept] ** 2 + slope)
        acceptance = mass[places] / mass[-1] / hat
        assert acceptance.max() <= 1
        assert acceptance[edge[kept] >= 0.07].min() >= 0.92 - 4.2 / slope


@pytest.mark.parametrize("draws", [0, 1, 49, 50, 10**4, 10**12, 2**53])
def test_multinomial_counts(draws):
    weights = np.arange(1.0, 51)
    law, seen = ArmLaw("discrete", np.arange(50), weights), np.zeros(50)
    repeats = 2000 if draws < 100 else 1
    for seed in range(repeats):
        counts = law.draw_counts(seed, draws)
        assert sum(count for _, count in counts) == draws
        for value, count in counts:
            assert count > 0
            seen[int(value)] += count
    if draws:
        assert stats.chisquare(seen, seen.sum() * weights / weights.sum()).pvalue > CHANCE


@pytest.mark.parametrize(
    ("law", "reward"),
    [
        (ArmLaw("bernoulli", 0), 0),
        (ArmLaw("bernoulli", 1), 1),
        (ArmLaw("poisson", 0), 0),
        (ArmLaw("gaussian", 2, 0), 2),
        (ArmLaw("discrete", [-1, 0.5, 4], [0, 0.3, 0]), 0.5),
    ],
)
def test_a_sure_reward(law, reward):
    assert law.lowest == law.mean == law.highest == reward
    assert (stream_rewards(law, 0, 0, 0, 0, 100) == reward).all()
    assert (law.draw_totals(0, 10**12, 10) == reward * 10**12).all()


@pytest.mark.parametrize(
    ("maker", "arguments", "message"),
    [
        ("bernoulli", [1.5], "mean must be in [0, 1], not 1.5"),
        ("gaussian", [math.nan, 1], "mean must be finite"),
        ("gaussian", [0, -1], "variance must be"),
        ("poisson", [math.inf], "mean must be"),
        ("exponential", [-1], "mean must be"),
        ("beta", [1, 0], "b must be"),
        ("discrete", [[0, 1], [1]], "one entry for each"),
        ("discrete", [[], []], "the sum of the weights"),
        ("discrete", [[0, 1], [1, -1]], "weights must be"),
        ("discrete", [[0, math.inf], [1, 1]], "values must be finite"),
    ],
)
def test_a_bad_law_is_refused(maker, arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        ArmLaw(maker, *arguments)
