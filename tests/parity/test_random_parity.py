"""The generator against NumPy's bits, and the core's draws against the reference's."""

import numpy as np
import pytest

from klbandits import _core
from klbandits.reference import samplers
from klbandits.reference.generator import Generator, philox
from klbandits.reference.rewards import law_mean, stream_reward

LAWS = [
    ("bernoulli", 0.3),
    ("gaussian", -1.0, 2.0),
    ("exponential", 0.7),
    *[("poisson", mean) for mean in (0.4, 6.0, 10.0, 55.5, 3000.25, 1e15, 1e18, 1e30)],
    *[("beta", a, b) for a, b in [(1.0, 1.0), (3.0, 7.0), (0.2, 0.7), (2.0, 0.01), (1e12, 5.0)]],
    ("discrete", np.array([-1.0, 0.1, 0.7]), np.array([0.1, 0.2, 0.3])),
    ("discrete", np.linspace(0, 1, 40), 1 / np.arange(1.0, 41) ** 3),
]


def native(law):
    return _core.ArmLaw(*law)


def test_philox_gives_the_bits_of_numpy():
    for words in np.random.default_rng(0).integers(1, 2**64, (50, 6), dtype=np.uint64):
        counter, key = words[:4].tolist(), words[4:].tolist()
        words[0] -= np.uint64(1)  # NumPy steps its counter before each block
        expected = np.random.Philox(counter=words[:4], key=words[4:]).random_raw(4).tolist()
        assert _core.philox(counter, key) == list(philox(counter, key)) == expected


@pytest.mark.parametrize("law", LAWS, ids=lambda law: law[0])
def test_stream_rewards_match_bit_for_bit(law):
    for place, first, count in [((3, 1, 2), 0, 1500), ((2**64 - 1, 2**40, 99_999), 10**15 + 3, 30)]:
        expected = [stream_reward(law, *place, first + n) for n in range(count)]
        assert _core.stream_rewards(native(law), *place, first, count).tolist() == expected
    assert native(law).mean == law_mean(law)


def test_the_normal_tail_matches_bit_for_bit():
    law = ("gaussian", 0.0, 1.0)
    rewards = _core.stream_rewards(native(law), 0, 0, 0, 0, 200_000)
    beyond = np.flatnonzero(abs(rewards) > 3.66)
    assert len(beyond) > 20
    assert rewards[beyond].tolist() == [stream_reward(law, 0, 0, 0, n) for n in beyond]


@pytest.mark.parametrize("trials", [1, 15, 25, 120, 400, 2000, 10**5, 10**12, 2**53])
@pytest.mark.parametrize("chance", [0.1, 0.5, 0.8])
def test_the_binomial_squeezes_change_no_draw(trials, chance):
    # The reference has no squeeze: it puts every candidate to the exact test.
    generator = Generator((4, 0), (0, 0, 5))
    expected = [samplers.binomial(generator, float(trials), chance) for _ in range(1000)]
    assert _core.ArmLaw("bernoulli", chance).draw_totals(4, trials, 1000).tolist() == expected


# Stream rewards are promised to stay the same in every release: never change these numbers.
@pytest.mark.parametrize(
    ("law", "first_three", "total"),
    [
        (("bernoulli", 0.5), [1.0, 1.0, 0.0], 49972.0),
        (
            ("gaussian", 1.0, 2.0),
            [-1.17493239815523, -0.760640918265475, 2.00793999462574],
            100141.68198763,
        ),
        (
            ("exponential", 2.0),
            [3.50824641846693, 3.26396809119158, 0.497187075178108],
            200021.06168514,
        ),
        (("poisson", 3.0), [1.0, 1.0, 4.0], 300124.0),
        (("poisson", 500.0), [476.0, 478.0, 509.0], 49998745.0),
        (
            ("beta", 3.0, 7.0),
            [0.0825488657270493, 0.151565026466512, 0.339418428255886],
            29992.254041279,
        ),
        (
            ("beta", 0.5, 0.25),
            [0.980822229337116, 0.54178329736237, 0.981225120041386],
            66664.259842954,
        ),
        (("discrete", [0.0, 0.25, 1.0], [1.0, 2.0, 3.0]), [0.25, 0.25, 1.0], 58345.0),
    ],
)
def test_stream_rewards_are_those_of_the_first_release(law, first_three, total):
    rewards = _core.stream_rewards(native(law), 2026, 1, 2, 0, 100_000)
    # The tolerance is for a system whose log or exp rounds its last bit differently.
    assert rewards[:3] == pytest.approx(first_three, rel=1e-13)
    assert rewards.sum() == pytest.approx(total, rel=1e-12)
