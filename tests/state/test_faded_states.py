"""Whatever `forget` leaves of the reference's rewards can be saved and loaded."""

import math
import random

import pytest

import klbandits as kb
from klbandits import reference
from support.discovery import FORGETTING, make


def test_a_tail_of_half_a_unit_loads_in_the_core():
    twin = reference.EmpiricalKLUCB(1)
    twin.update(0, 0.7, 5)
    twin.update(0, 1.0)
    for factor in (0.3, 0.3, 0.9):
        twin.forget(factor)
    assert kb.from_json(twin.to_json()).means == pytest.approx([0.75], rel=1e-15)


@pytest.mark.parametrize("name", FORGETTING)
def test_both_libraries_load_what_the_reference_saves(name):
    draws = random.Random(1)
    for _ in range(20):
        twin = make(name, 2, reference)
        for _ in range(6):
            twin.update(draws.randrange(2), draws.choice([0, 0.1, 0.7, 1]), draws.randint(1, 6))
            twin.forget(draws.choice([0.3, 0.9, 0.1]))
            text = twin.to_json()
            assert reference.from_json(text).to_json() == kb.from_json(text).to_json() == text


@pytest.mark.parametrize("name", ["EmpiricalKLUCB", "UCBV", "KLUCB"])
def test_one_reward_fades_to_nothing_among_zeros(name):
    cases = [((0, 100), 50), ((-1e140, 0), -1e140), ((0, 1e-30), 1e-30)]
    if name == "EmpiricalKLUCB":
        cases += [((-math.inf, 0), -50), ((-math.inf, 0), -1e140)]
    for bounds, reward in cases:
        twin = make(name, 1, reference, bounds=bounds)
        twin.update(0, reward)
        for _ in range(170):
            twin.forget(0.001)
            twin.update(0, 0.0)
            assert reference.from_json(twin.to_json()).t == twin.t


@pytest.mark.parametrize(
    ("name", "low"), [("EmpiricalKLUCB", 1e-200), ("UCBV", 1e-149), ("KLUCB", 1e-200)]
)
def test_a_sum_that_underflows_below_the_bounds(name, low):
    twin = make(name, 1, reference, bounds=(low, 2 * low))
    twin.update(0, low)
    for _ in range(16):
        twin.forget(1e-10)
        assert reference.from_json(twin.to_json()).t == twin.t
