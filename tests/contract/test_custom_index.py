"""A formula gets the rules of every policy, whether it is in NumPy or compiled."""

import ctypes
import math
import pickle

import numpy as np
import pytest

import klbandits as kb
from support.cases import generators
from support.discovery import both_libraries, state_of
from support.lockstep import Lockstep

BANDIT = kb.Bandit.beta([2, 3, 4], 3)
Pointer = ctypes.CFUNCTYPE(*[ctypes.c_double] * 4)


def ucb1(means, pulls, t):
    return means + np.sqrt(2 * np.log(t) / pulls)


def compiled(maker):
    if maker == "ctypes":
        return Pointer(ucb1)
    return pytest.importorskip("numba").cfunc("double(double, double, double)")(ucb1)


OPTIONS = [
    {},
    {"bounds": (-2, 5), "direction": "minimize"},
    {"min_share": 0.05, "ties": "random"},
    {"drift": kb.Discount(70)},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("batch", [1, 25])
def test_it_is_ucb1_given_that_formula(options, batch):
    policies = {"own": kb.CustomIndex(3, ucb1, **options), "ours": kb.UCB1(3, **options)}
    results = kb.compare(policies, BANDIT, 400, runs=3, batch=batch)
    assert results["own"].pulls.tolist() == results["ours"].pulls.tolist()


@pytest.mark.parametrize("options", [*OPTIONS, {"bounds": (0, math.inf)}], ids=str)
def test_any_order_of_operations_gives_the_twins_answers(options):
    for _, rng in generators(f"custom {options}", 3):
        Lockstep(kb.CustomIndex(4, ucb1, seed=1, **options), rng).run(steps=50)


@pytest.mark.parametrize("maker", ["ctypes", "numba"])
def test_a_compiled_index(maker):
    policy = kb.CustomIndex(3, compiled(maker))
    expected = kb.simulate(kb.UCB1(3), BANDIT, 200, runs=4).pulls
    assert kb.simulate(policy, BANDIT, 200, runs=4, threads=2).pulls.tolist() == expected.tolist()
    assert kb.crosscheck(policy, np.random.default_rng(0).random((3, 50)), 50)


def test_a_numba_index_travels_to_other_processes():
    policy = kb.CustomIndex(2, compiled("numba"))
    policy.update_many([0, 1, 1], [0.5, 1, 0.2])
    assert pickle.loads(pickle.dumps(policy)).indices().tolist() == policy.indices().tolist()


@both_libraries
def test_the_formula_sees_the_tried_arms_on_offer(lib):
    seen = []

    def note(means, pulls, t):
        seen.append((means.tolist(), pulls.tolist(), t))
        return means

    policy = lib.CustomIndex(4, note, bounds=(0, 10))
    policy.update_many([0, 1, 2], [2, 5, 1], [3, 4, 5])
    assert [policy.reserve([0, 1]), policy.select([1, 2]), policy.select()] == [1, 1, 3]
    assert seen == [([0.2, 0.5], [3, 4], 12), ([0.5, 0.1], [5, 5], 13)]
    assert policy.indices().tolist() == [2, 5, 1, math.inf]


@both_libraries
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda means: 1 / 0, "ZeroDivisionError"),
        (lambda means: means * math.nan, "NaN"),
        (lambda means: means[1:], "must return 3 numbers"),
        (lambda means: 0.5, "must return 3 numbers"),
        (lambda means: None, "must return 3 numbers"),
    ],
)
def test_a_fault_names_its_round(lib, fault, cause):
    policy = lib.CustomIndex(3, lambda means, pulls, t: fault(means) if t == 11 else means)
    with pytest.raises(ValueError, match=f"{cause}.* in round 12"):
        lib.simulate(policy, BANDIT, 50, runs=2)
    policy.update_many([0, 1, 2], [0, 0, 1], [1, 1, 9])
    before = state_of(policy)
    with pytest.raises(ValueError, match="in round 12"):
        policy.reserve()
    assert state_of(policy) == before


@both_libraries
def test_what_is_refused(lib):
    for index in (3, ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int)(float), Pointer()):
        with pytest.raises(TypeError, match="index must"):
            lib.CustomIndex(2, index)
    with pytest.raises(ValueError, match="pickle"):
        lib.CustomIndex(2, ucb1).to_json()
