"""Regret at 5,000 rounds on arms that change (Besson, Kaufmann, Maillard and Seznec 2022).

The tolerance is four standard errors of our runs, plus 3% for the published figure's own.
"""

import math

import pytest

import klbandits as kb

HORIZON = 5000
WINDOW = kb.Window(round(2 * math.sqrt(HORIZON * math.log(HORIZON) / 4)))
DISCOUNT = kb.Discount(-1 / math.log2(1 - math.sqrt(4 / HORIZON) / 4))


def regret(scenario, drift):
    policy, bandit = kb.KLUCB(3, drift=drift), kb.Bandit.scenario(scenario)
    return kb.simulate(policy, bandit, HORIZON, runs=40, seed=1).summary()


@pytest.mark.parametrize(
    ("scenario", "drift", "published"),
    [
        ("changing-one", WINDOW, 186),
        ("changing-one", DISCOUNT, 216),
        ("changing-all", WINDOW, 182),
        ("changing-all", DISCOUNT, 218),
    ],
    ids=repr,
)
def test_published_regret(scenario, drift, published):
    found = regret(scenario, drift)
    assert found.mean == pytest.approx(published, abs=4 * found.stderr + 0.03 * published)


@pytest.mark.parametrize(("scenario", "published"), [("changing-one", 200), ("changing-all", 206)])
def test_restart_has_under_half_the_regret_of_their_detector(scenario, published):
    assert regret(scenario, kb.Restart()).mean < published / 2
