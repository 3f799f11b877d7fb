"""What a policy's verdict asks of its past, and that saved state remembers it."""

import copy
import json
import pickle

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, every_policy, make, with_totals

TOTALS = [(10_000, 1000), (10_000, 1170), (10_000, 900), (10_000, 800)]


def fed(policy):
    return with_totals(policy, TOTALS[: len(policy.arms)])


def and_its_copies(policy):
    yield from (policy, copy.copy(policy), pickle.loads(pickle.dumps(policy)))
    yield from (lib.from_json(policy.to_json()) for lib in (kb, kb.reference))


def assert_refused(policy, message, **options):
    for each in and_its_copies(policy):
        with pytest.raises(ValueError, match=message):
            each.verdict(**options)
        with pytest.raises(ValueError, match=message):
            each.difference(0, 1, **options)


def assert_needs_steady(policy):
    assert_refused(policy, "steady=True.*by period")
    assert policy.verdict(steady=True).best == 1


def assert_needs_nothing(policy):
    assert all(each.verdict().best == 1 for each in and_its_copies(policy))


@both_libraries
@every_policy
def test_only_even_splits_need_nothing(lib, name):
    for arms, even in [(2, ("RoundRobin", "TopTwo", "EmpiricalTopTwo")), (3, ("RoundRobin",))]:
        (assert_needs_nothing if name in even else assert_needs_steady)(fed(make(name, arms, lib)))


@both_libraries
def test_steady_is_true_or_false(lib):
    policy = fed(lib.KLUCB(2))
    assert policy.verdict(steady=np.True_).decided
    for wrong in ("no", 1, None):
        with pytest.raises(TypeError, match="steady must be True or False"):
            policy.verdict(steady=wrong)
        with pytest.raises(TypeError, match="steady must be True or False"):
            policy.difference(0, 1, steady=wrong)


@both_libraries
def test_an_arm_is_late_after_the_first_reward(lib):
    policy = lib.RoundRobin(1)
    policy.reserve()
    policy.add_arm(1)
    assert_needs_nothing(fed(policy))
    policy.add_arm(2)
    assert_needs_steady(policy)


@both_libraries
def test_top_two_counts_the_arms_that_it_has_had(lib):
    chasing, even = fed(lib.TopTwo(3)), fed(lib.RoundRobin(3))
    chasing.remove_arm(2), even.remove_arm(2)
    assert_needs_steady(chasing)
    assert_needs_nothing(even)


@both_libraries
def test_removing_arms_divides_the_risk_among_all_pairs(lib):
    policy, plain = fed(lib.RoundRobin(4)), fed(lib.RoundRobin(2))
    policy.remove_arm(2), policy.remove_arm(3)
    risk = (1 - plain.verdict().reached) * 4 * 3 / 2
    for each in and_its_copies(policy):
        assert 1 - each.verdict().reached == pytest.approx(risk, rel=1e-5)
        assert each.verdict(1 - 1.01 * risk).contenders == (1,)
        assert each.verdict(1 - 0.99 * risk).contenders == (1, 0)
    assert policy.difference(1, 0) == plain.difference(1, 0)


def test_identify_allows_for_removed_arms():
    policy, bandit = kb.TopTwo(9), kb.Bandit.bernoulli([0.2, 0.5])
    for arm in range(2, 9):
        policy.remove_arm(arm)
    pruned = kb.identify(policy, bandit, 10**4, runs=20)
    stricter = kb.identify(kb.TopTwo(2), bandit, 10**4, runs=20, confidence=1 - 0.05 * 2 / 72)
    assert pruned.rounds.tolist() == stricter.rounds.tolist()


@both_libraries
@pytest.mark.parametrize(
    "change",
    [
        lambda policy: policy.forget(0.5),  # The counts stay whole.
        lambda policy: policy.forget(0.123456),
        lambda policy: policy.update(0, 1, weight=2),
        lambda policy: policy.update_many([0, 1], [1, 1], weight=[1, 0.5]),
    ],
)
def test_reweighted_rewards_have_no_verdict(lib, change):
    policy = fed(lib.RoundRobin(2))
    change(policy)
    assert_refused(policy, "after forget or a weighted reward", steady=True)
    with pytest.raises(ValueError, match="forget"):
        lib.identify(policy, kb.Bandit.bernoulli([0.1, 0.2]), 10, runs=1)


@both_libraries
def test_what_changes_no_weight_is_not_held_against_it(lib):
    policy = lib.RoundRobin(2)
    policy.forget(0.5)
    fed(policy).forget(1)
    policy.update(0, 1, 0, weight=3)
    policy.update_many([0, 1], [1, 1], [1, 0], weight=[1, 3])
    assert_needs_nothing(policy)


@both_libraries
def test_a_merge_has_the_past_of_both(lib):
    def merged(first, second):
        first.merge(second)
        return first

    def pruned():
        policy = fed(lib.RoundRobin(3))
        policy.remove_arm(2)
        return policy

    late, faded = with_totals(lib.RoundRobin(1), TOTALS[:1]), fed(lib.RoundRobin(2))
    late.add_arm(1), faded.forget(0.5)
    assert_needs_nothing(merged(fed(lib.RoundRobin(2)), fed(lib.RoundRobin(2))))
    assert_needs_nothing(merged(fed(lib.RoundRobin(3)), lib.RoundRobin(2)))
    assert_needs_steady(merged(fed(lib.RoundRobin(2)), fed(lib.RoundRobin(3))))
    assert_needs_steady(merged(fed(lib.RoundRobin(3)), fed(lib.RoundRobin(2))))
    assert_needs_steady(merged(fed(lib.RoundRobin(2)), late))
    assert_refused(merged(lib.RoundRobin(2), faded), "forget", steady=True)
    assert json.loads(merged(pruned(), pruned()).to_json())["history"]["removed_arms"] == [2]


def unmarked(lib, policy):
    """As a release that remembered none of this would have saved it."""
    document = json.loads(policy.to_json())
    document.pop("history", None)
    return lib.from_json(json.dumps(document))


@both_libraries
def test_state_that_does_not_say_gets_the_safe_reading(lib):
    assert_needs_nothing(fed(unmarked(lib, lib.RoundRobin(2))))
    policy = with_totals(lib.RoundRobin(3), [*TOTALS[:2], (3, 0)])
    assert_needs_steady(unmarked(lib, policy))
    policy.remove_arm(2)  # Its three rewards may have been those of three arms.
    risk = 1 - unmarked(lib, policy).verdict(steady=True).reached
    assert risk == pytest.approx((1 - policy.verdict().reached) * (5 * 4) / (3 * 2))
    policy.forget(0.123456)
    assert_refused(unmarked(lib, policy), "forget", steady=True)


@both_libraries
@pytest.mark.parametrize("name", ["removed_arms", "same_start", "reweighted"])
@pytest.mark.parametrize("column", [[], [1, 1], [-1], [0.5], [1e300]])
def test_a_past_that_makes_no_sense_is_refused(lib, name, column):
    document = json.loads(lib.RoundRobin(2).to_json()) | {"history": {name: column}}
    with pytest.raises(ValueError, match=f"history.{name} must"):
        lib.from_json(json.dumps(document))


@both_libraries
def test_the_count_of_removed_arms_stays_one_that_can_be_saved(lib):
    document = json.loads(lib.RoundRobin(2).to_json()) | {"history": {"removed_arms": [2**53]}}
    policy = lib.from_json(json.dumps(document))
    policy.merge(policy)
    assert not fed(lib.from_json(policy.to_json())).verdict().decided
