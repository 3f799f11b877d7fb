"""Minimising is maximising on mirrored rewards, with everything reported in the user's units."""

import json
import math

import numpy as np
import pytest

import klbandits as kb
from support.discovery import INDEXED, both_libraries, every_policy, make


def mirrored_pair(name, lib, rounds=150):
    """After the same decisions, on costs in [2, 6] and on rewards of 8 less each cost."""
    costs = 2 + np.random.default_rng(5).binomial(8, [[0.3], [0.4], [0.7]], (3, rounds)) / 2
    low = make(name, 3, lib, bounds=(2, 6), direction="minimize")
    high = make(name, 3, lib, bounds=(2, 6))
    for column in costs.T:
        arm = low.select()
        assert high.select() == arm
        low.update(arm, column[arm])
        high.update(arm, 8 - column[arm])
    return low, high


@both_libraries
@every_policy
def test_it_acts_as_its_twin_does_on_mirrored_rewards(lib, name):
    low, high = mirrored_pair(name, lib, 150 if lib is kb else 40)
    assert low.means == pytest.approx(8 - high.means)
    assert np.array(low.intervals()) == pytest.approx(8 - np.array(high.intervals())[::-1])


@pytest.mark.parametrize("name", INDEXED)
def test_the_smallest_index_wins(name):
    low, high = mirrored_pair(name, kb)
    assert low.select() == np.argmin(low.indices())
    assert low.indices() == pytest.approx((0 if "IMED" in name else 8) - high.indices())
    low.add_arm("new")
    assert (low.indices()[-1], low.select()) == (-math.inf, "new")


@both_libraries
@pytest.mark.parametrize(
    "family", [kb.Poisson(), kb.Exponential(), kb.Gaussian(2), kb.NegativeBinomial(2)], ids=repr
)
def test_an_index_is_the_lower_end_of_the_familys_interval(lib, family):
    policy = lib.KLUCB(2, family=family, direction="minimize")
    policy.update(0, 3, 10)
    policy.update(1, 5, 40)
    expected = family.lower([3, 5], math.log(50) / np.array([10, 40]))
    assert policy.indices() == pytest.approx(expected, rel=1e-12)


@both_libraries
def test_a_law_needs_the_good_end_finite(lib):
    policy = lib.EmpiricalKLUCB(1, bounds=(0, math.inf), direction="minimize")
    policy.update_many([0, 0, 0], [120, 80, 9000])
    expected = kb.kinf_lower([120, 80, 9000], math.log(3) / 3, bounds=(0, math.inf))
    assert policy.indices()[0] == pytest.approx(expected, rel=1e-12)
    assert policy.intervals()[1][0] == math.inf
    with pytest.raises(ValueError, match="bounds must be finite"):
        lib.EmpiricalKLUCB(1, bounds=(-math.inf, 1), direction="minimize")


@both_libraries
def test_it_is_a_setting(lib):
    with pytest.raises(ValueError, match="direction"):
        lib.KLUCB(2, direction="min")
    with pytest.raises(ValueError, match="settings"):
        lib.KLUCB(2, direction="minimize").merge(lib.KLUCB(2))
    assert json.loads(lib.KLUCB(2).to_json())["options"]["direction"] == "maximize"
