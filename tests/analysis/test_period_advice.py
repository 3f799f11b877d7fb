"""Advice compares arms within periods, and feeds the verdict."""

import math
from statistics import NormalDist

import numpy as np
import pytest

from support.days import ask, days, texts_of, totals

#: The second arm is better on both days, and worse in the totals.
PARADOX = days([(60_000, 1000), (20_000, 20_000)], [(4200, 80), (800, 1040)])


def shares(frame, **options):
    return [row.next for row in ask("advise", frame, **options).arms]


@pytest.mark.parametrize("policy", [None, "race", "klucb", "empirical-imed", "thompson"])
def test_totals_do_not_fool_it(policy):
    assert shares(PARADOX, policy=policy) == [0, 1000]
    assert shares(PARADOX, policy=policy, minimize=True) == [1000, 0]
    assert shares(PARADOX, policy=policy, time="none", min_share=0.1) == [900, 100]


def test_the_figures_stay_plain_totals():
    advice = ask("advise", PARADOX, policy="klucb")
    assert [row.mean for row in advice.arms] == pytest.approx([5000 / 80_000, 1120 / 21_000])
    assert "dated by its visit" in advice.to_dict()["notes"][-1]
    assert "dated by its visit" in texts_of(advice)


def test_a_share_is_the_chance_to_be_best():
    """20,000 draws leave an error of about 3 in 1,000."""
    chance = NormalDist().cdf(0.01 / math.sqrt((0.1 * 0.9 + 0.11 * 0.89) / 1000))
    assert shares(days([(1000, 1000)], [(100, 110)]))[1] == pytest.approx(1000 * chance, abs=12)
    assert shares(days([(1000, 1000)])) == [500, 500]
    assert shares(days([(20, 20)], [(0, 0)])) == [500, 500]


def test_a_contender_keeps_a_floor_and_a_new_arm_an_even_share():
    assert shares(days([(1000, 1000)], [(100, 135)])) == [100, 900]
    assert shares(days([(1000, 1000, 0)], [(10, 200, 0)]), next=999) == [0, 666, 333]
    assert shares(days([(1000, 1000)], [(10, 200)]), min_share=0.05) == [50, 950]


def test_a_race_and_a_least_count():
    frame = days([(1001, 1000, 1000)], [(100, 110, 10)])
    assert (
        shares(frame, policy="race", next=11)
        == shares(frame, policy="Race", next=11, time="none")
        == [5, 6, 0]
    )
    assert shares(frame, min_count=1001) == [333, 334, 333]
    assert "until each arm has 1,001" in str(ask("advise", frame, min_count=1001))
    assert shares(frame, min_count=1000)[2] == 0
    assert "race" in ask("advise", frame, policy="top-two").notes[-1]


def test_a_bound_may_be_infinite():
    log = days([(1, 1)] * 30, [(-5, 1), (-3, 0)] * 15)
    options = {"trials": None, "successes": None, "reward": "clicks", "bounds": (-math.inf, 1)}
    assert shares(log, **options)[1] >= 900


def test_a_half_life_keeps_the_usual_policy():
    assert ask("advise", PARADOX, half_life="1d").policy == "empirical-klucb"
    for frame, options in ((PARADOX, {"half_life": "1d"}), (totals((5, 5)), {})):
        with pytest.raises(ValueError, match="policy='by-period' needs periods"):
            ask("advise", frame, policy="by-period", **options)


@pytest.mark.parametrize(("lift", "fewest", "most"), [(1.0, 0, 2), (1.2, 12, 12)])
def test_following_it_through_weekends(lift, fewest, most):
    """Of 12 runs, 5% false winners would give three or more once in 50."""
    winners = []
    for seed in range(12):
        draw, counts, successes, batch = np.random.default_rng(seed), [], [], [5000, 5000]
        for day in range(14):
            counts.append(batch)
            successes.append(
                draw.binomial(batch, np.array([1, lift]) * (0.13 if day % 7 > 4 else 0.1))
            )
            if report := ask("verdict", days(counts, successes)):
                winners.append(report.best)
                break
            batch = shares(days(counts, successes), next=10_000)
    assert fewest <= len(winners) <= most
    assert lift == 1 or set(winners) == {"b"}
