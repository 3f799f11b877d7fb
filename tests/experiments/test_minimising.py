"""Simulating a policy for which small rewards are good."""

import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import klbandits as kb
from klbandits import Bandit, reference
from support.handwritten import RoundRobin, Stepped

COINS = Bandit.bernoulli([0.5, 0.25, 0.75])
STARS = Bandit.discrete([0, 0.25, 1], [[1, 1, 1], [3, 1, 1], [1, 1, 2]])


def lowest(kind=kb.KLUCB, **options):
    return kind(3, direction="minimize", **options)


def test_regret_is_against_the_smallest_mean():
    policy = RoundRobin(3)
    policy.direction = "minimize"
    assert kb.simulate(policy, COINS, 3, runs=1).mean.tolist() == [0.25, 0.25, 0.75]
    result = kb.simulate(lowest(), COINS, 1000, runs=3)
    assert_array_equal(result.regret[:, -1], result.pulls @ [0.25, 0, 0.5])
    assert result.pulls[:, 1].min() > 800


@pytest.mark.parametrize("options", [{}, {"batch": 6}, {"delay": [2, 5]}])
def test_the_core_python_steps_and_the_reference_agree(options):
    job, options = (Bandit.piecewise([COINS, STARS], [0, 60]), 150), {"runs": 2, **options}
    core = kb.simulate(lowest(), *job, **options)
    assert_array_equal(kb.simulate(Stepped(lowest()), *job, **options).regret, core.regret)
    twin = lowest(reference.KLUCB)
    assert_array_equal(reference.simulate(twin, *job, **options).regret, core.regret)


@pytest.mark.parametrize(
    ("policy", "bandit"),
    [
        (lowest(), COINS),
        (lowest(kb.EmpiricalKLUCB), STARS),
        (lowest(kb.IMED, family=kb.Exponential()), Bandit.exponential([3, 2, 2.2])),
    ],
)
def test_leaps_change_no_choice(policy, bandit):
    leaping, stepping = (kb.simulate(p, bandit, 10_000, runs=2) for p in (policy, Stepped(policy)))
    assert_array_equal(leaping.regret, stepping.regret)


def test_a_total_is_drawn_only_as_far_as_the_worst_rewards_allow():
    """The first arm looks free, and then always costs 1: a bold leap would stay with it."""
    policy, bandit = lowest(), Bandit.bernoulli([1, 0, 1])
    for arm, cost in enumerate([0.0, 0.5, 1.0]):
        policy.update(arm, cost, 10_000)
    found, expected = (
        kb.simulate(policy, bandit, 10**5, runs=1, sampling=each, checkpoints=[])
        for each in ("aggregate", "stream")
    )
    assert found.sampling == "aggregate"
    assert_array_equal(found.pulls, expected.pulls)


def test_costs_with_no_upper_bound_are_drawn_in_totals_too():
    policy = lowest(family=kb.Poisson())
    result = kb.simulate(policy, Bandit.poisson([1, 2, 3]), 10**12, runs=1)
    assert result.sampling == "aggregate"
    assert result.pulls[0, 1:].sum() < 500  # log T / d adds up to 120


def test_plots_summaries_and_files_follow_the_direction(tmp_path):
    kb.simulate(lowest(), COINS, 100, runs=3).save(tmp_path / "result")
    result = kb.Result.load(tmp_path / "result")
    assert result.direction == "minimize"
    assert "minimising" in repr(result)
    assert_array_equal(result.rerun().regret, result.regret)
    ticks = result.plot_pulls(Figure().subplots()).get_yticklabels()
    assert [tick.get_text() for tick in ticks] == ["1 (0.25)", "0 (0.5)", "2 (0.75)"]
    result = kb.simulate(lowest(), Bandit.bernoulli([0.1, 0.2, 0.9]), 100, runs=1)
    mirrored = kb.theory.lower_bound(Bandit.bernoulli(1 - np.array([0.1, 0.2, 0.9])))
    bound = result.plot(Figure().subplots()).get_lines()[-1].get_ydata()[-1]
    assert bound == pytest.approx(mirrored * math.log(100))


def test_a_mixture_of_directions_is_refused():
    policies = {"up": kb.KLUCB(3), "down": lowest()}
    with pytest.raises(ValueError, match="'up' maximises and 'down' minimises"):
        kb.compare(policies, COINS, 10**15)
    with pytest.raises(ValueError, match="same direction"):
        kb.Comparison({name: kb.simulate(each, COINS, 5) for name, each in policies.items()})
