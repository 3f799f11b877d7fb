"""Under drift, calls of `update` with a count on one arm are one block until another call."""

import json

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, make

drifts = pytest.mark.parametrize(
    "drift", [kb.Discount(700), kb.Window(500), kb.Window(5000), kb.Restart()], ids=repr
)
# For each day and arm, the counts of the rewards 1, 0.5 and 0. The first arm falls on day five.
DAYS = [[(100 + day, 1, 1900), (40, 30, 1930)] for day in range(4)] + [
    [(8, 2, 1990), (0, 9, 2000)]
] * 3


def assert_alike(found, expected):
    assert found.changes == expected.changes
    assert found.t == pytest.approx(expected.t, rel=1e-12)
    assert found.counts == pytest.approx(expected.counts, rel=1e-12)
    assert found.means == pytest.approx(expected.means, rel=1e-12, nan_ok=True)


@both_libraries
@drifts
@pytest.mark.parametrize("name", ["KLUCB", "EmpiricalIMED", "UCBV", "Thompson"])
def test_a_days_totals_in_several_calls_are_one_block(lib, drift, name):
    apart, whole = make(name, 2, lib, drift=drift), make(name, 2, lib, drift=drift)
    for day in DAYS:
        for arm, counts in enumerate(day):
            for reward, count in zip([1, 0.5, 0], counts, strict=True):
                apart.update(arm, reward, count)
                apart = lib.from_json(apart.to_json())
            whole.update_many([arm] * 3, [1, 0.5, 0], counts)
            assert_alike(apart, whole)
    assert apart.probabilities() == pytest.approx(whole.probabilities(), abs=1e-9)
    assert bool(whole.changes) == isinstance(drift, kb.Restart)
    if isinstance(drift, kb.Restart):
        credits = [json.loads(each.to_json())["history"]["credits"] for each in (apart, whole)]
        assert credits[0] == pytest.approx(credits[1])


BREAKS = {
    "select": lambda policy: policy.select(),
    "reserve": lambda policy: policy.reserve_with_probability(),
    "top": lambda policy: policy.top(1),
    "another arm": lambda policy: policy.update(1, 0.5, 2),
    "no count": lambda policy: policy.update(0, 1.0),
    "update_many": lambda policy: policy.update_many([0], [1.0], [5]),
    "forget": lambda policy: policy.forget(1),
    "add_arm": lambda policy: policy.add_arm(2),
    "remove_arm": lambda policy: policy.remove_arm(1),
}
LOOKS = {
    "means": lambda policy: policy.means,
    "probabilities": lambda policy: policy.probabilities(),
    "allocate": lambda policy: policy.allocate(3),
    "no reward": lambda policy: policy.update(1, 0.5, 0),
}


@both_libraries
@pytest.mark.parametrize("between", [*BREAKS, *LOOKS])
def test_what_ends_a_block(lib, between):
    policy = lib.KLUCB(2, drift=kb.Restart())
    policy.update(0, 1.0, 100)
    (BREAKS | LOOKS)[between](policy)
    policy.update(0, 0.0, 1900)
    assert len(policy.changes) == (between in BREAKS)


@both_libraries
def test_a_log_of_single_rewards_is_no_block(lib):
    policy = lib.KLUCB(1, drift=kb.Restart())
    for reward in [1.0] * 30 + [0.0] * 30:
        policy.update(0, reward, 1)
    assert len(policy.changes) == 1


@both_libraries
@drifts
def test_a_saved_block_must_be_the_last(lib, drift):
    policy = lib.KLUCB(2, drift=drift)
    policy.update(0, 1.0, 100)
    document = json.loads(policy.to_json())
    document["history"]["open_arm"] = [1]
    with pytest.raises(ValueError, match=r"history\.open_"):
        lib.from_json(json.dumps(document))


@both_libraries
def test_a_block_too_large_to_save_is_ended(lib):
    policy = lib.KLUCB(1, drift=kb.Window(10))
    for reward in np.linspace(0, 1, 3):
        policy.update(0, reward, 2**52)
    assert lib.from_json(policy.to_json()).means.tolist() == [1]
