"""Pending pulls, changing arms, forgetting, merging and copies, for every policy."""

import copy
import math
import pickle

import numpy as np
import pytest

from support.discovery import (
    DETERMINISTIC,
    FORGETTING,
    INDEXED,
    RANDOMISED,
    both_libraries,
    every_policy,
    make,
    state_of,
    with_totals,
)

pytestmark = both_libraries

TOTALS = [(100, 10), (100, 30), (100, 20), (100, 25)]


def trained(name, lib):
    return with_totals(make(name, list("abcd"), lib), TOTALS)


@every_policy
def test_members_are_snapshots_in_arm_order(lib, name):
    policy = with_totals(make(name, ["b", 1, "1"], lib), [(4, 1), (2, 2)])
    for member in ("counts", "means", "pending"):
        getattr(policy, member)[:] = 9
    assert (policy.arms, policy.t, type(policy.t)) == (("b", 1, "1"), 6, float)
    assert (policy.counts.tolist(), policy.counts.dtype) == ([4, 2, 0], np.float64)
    assert (policy.pending.tolist(), policy.pending.dtype) == ([0, 0, 0], np.int64)
    np.testing.assert_array_equal(policy.means, [0.25, 1, math.nan])
    if name in INDEXED:
        assert policy.indices()[2] == math.inf


@every_policy
def test_keywords_and_numpy_scalars_are_accepted(lib, name):
    policy = make(name, np.arange(3), lib)
    policy.update(reward=np.float32(0.5), count=2.0, arm=np.int64(1))
    policy.update(2, True, count=np.uint8(1))
    policy.update(2, np.True_)
    policy.update_many(rewards=np.array([1, 0]), arms=np.array([0, 0]))
    assert policy.means.tolist() == [0.5, 0.5, 1]
    assert policy.select(among=np.array([2])) == policy.reserve(among=(2, 2)) == 2
    assert type(policy.select()) is int
    policy.cancel(count=1, arm=2)
    assert policy.allocate(among={1}, n=3).tolist() == [0, 3, 0]


@every_policy
def test_asking_changes_nothing(lib, name):
    policy = trained(name, lib)
    policy.reserve()
    before = state_of(policy)
    policy.allocate(20)
    policy.update("a", 1.0, 0)
    policy.update_many([], [])
    policy.cancel("a", 0)
    assert state_of(policy) == before
    policy.select()
    assert {**state_of(policy), "position": before["position"]} == before


@every_policy
def test_new_arms_share_the_traffic_until_feedback_comes(lib, name):
    policy = make(name, 3, lib)
    for _ in range(300):
        policy.reserve()
    assert policy.pending.tolist() == [100, 100, 100]


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_new_arm_is_tried_next_and_gets_only_its_share(lib, name):
    policy = trained(name, lib)
    policy.add_arm("e")
    assert policy.select() == "e"
    assert policy.allocate(50)[4] == 10


def test_one_lucky_reward_gets_only_its_share(lib):
    policy = with_totals(lib.KLUCB(3), [(1000, 100), (1000, 300), (1, 1)])
    assert policy.allocate(300).tolist() == [0, 200, 100]
    for _ in range(2):
        policy.reserve([2])
    assert policy.top(3) == [1, 0, 2]


@pytest.mark.parametrize("name", INDEXED)
def test_a_pending_pull_counts_as_a_pull_at_the_mean(lib, name):
    waiting, settled = make(name, 2, lib), make(name, 2, lib)
    for policy in (waiting, settled):
        policy.update(0, 0.25, 10)
        policy.update(1, 0.5, 20)
    for _ in range(5):
        waiting.reserve([0])
    settled.update(0, 0.25, 5)
    np.testing.assert_allclose(waiting.indices(), settled.indices(), rtol=1e-12)


@every_policy
def test_update_and_cancel_settle_pending_pulls(lib, name):
    policy = make(name, 2, lib)
    for arm in [0] * 5 + [1] * 2:
        policy.reserve([arm])
    policy.update(0, 1.0, 2)
    policy.cancel(0)
    policy.update(1, 0.0, 3)
    assert (policy.pending.tolist(), policy.counts.tolist()) == ([2, 0], [2, 3])
    policy.cancel_all()
    assert (policy.pending.tolist(), policy.t) == ([0, 0], 5)


@pytest.mark.parametrize("name", INDEXED)
def test_top_and_among(lib, name):
    policy = trained(name, lib)
    assert (policy.top(9), policy.top(2), policy.top(0)) == (list("bdca"), list("bd"), [])
    assert policy.top(3, among=["a", "c", "a"]) == ["c", "a"]
    assert policy.select(["a", "c"]) == "c"


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_deterministic_choice_has_probability_one(lib, name):
    policy = trained(name, lib)
    arm = policy.select(["a", "c"])
    assert policy.probabilities(["a", "c"]).tolist() == [label == arm for label in "abcd"]
    assert policy.select_with_probability(["a", "c"]) == (arm, 1)
    assert policy.reserve_with_probability(["a", "c"]) == (arm, 1)
    assert policy.pending.tolist() == [label == arm for label in "abcd"]


def test_the_propensity_of_thompson_sampling(lib):
    policy = with_totals(lib.Thompson(2, seed=0), [(4, 3), (4, 1)])
    assert policy.probabilities().tolist() == pytest.approx([113 / 126, 13 / 126], abs=1e-9)


@every_policy
def test_removing_an_arm_leaves_the_rest(lib, name):
    policy = trained(name, lib)
    policy.reserve(["b"])
    policy.reserve(["d"])
    policy.remove_arm("b")
    assert (policy.arms, policy.t, policy.pending.tolist()) == (tuple("acd"), 400, [0, 0, 1])
    assert policy.means.tolist() == [0.1, 0.2, 0.25]
    policy.add_arm("b")
    assert (policy.counts.tolist(), policy.pending[3]) == ([100, 100, 100, 0], 0)


@pytest.mark.parametrize("name", FORGETTING)
def test_forgetting_scales_counts_and_keeps_means(lib, name):
    policy = trained(name, lib)
    policy.reserve(["a"])
    policy.forget(0.25)
    assert (policy.t, policy.counts.tolist(), policy.pending[0]) == (100, [25] * 4, 1)
    assert policy.means.tolist() == [0.1, 0.3, 0.2, 0.25]


@pytest.mark.parametrize("name", FORGETTING)
def test_forgetting_does_not_move_a_mean_off_the_bound(lib, name):
    """One ulp below 1 is infinitely far from it, in divergence."""
    policy = make(name, 2, lib)
    for step in range(40):
        policy.update(0, 1.0)
        policy.update(1, 0.3, step + 1)
        policy.forget(0.9)
        assert policy.means.tolist() == [1.0, 0.3]


@pytest.mark.parametrize("name", FORGETTING)
def test_forgetting_until_nothing_is_left(lib, name):
    policy = trained(name, lib)
    for _ in range(8):
        policy.forget(1e-45)
        policy.update("a", 0.5)
        assert policy.select() in policy.arms
        assert name not in INDEXED or not np.isnan(policy.indices()).any()
    assert policy.counts.tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("name", FORGETTING)
def test_merging_matches_arms_by_label(lib, name):
    ours = with_totals(make(name, ["a", "b"], lib), TOTALS[:2])
    theirs = with_totals(make(name, ["c", "a"], lib, seed=2), TOTALS[2:])
    ours.reserve(["b"])
    theirs.reserve(["a"])
    before = state_of(theirs)
    ours.merge(theirs)
    assert (ours.arms, ours.t, ours.pending.tolist()) == (tuple("abc"), 400, [0, 1, 0])
    assert ours.means.tolist() == [0.175, 0.3, 0.2]
    assert state_of(theirs) == before
    ours.merge(ours)
    assert (ours.counts.tolist(), ours.means.tolist()) == ([400, 200, 200], [0.175, 0.3, 0.2])


#: The calls that the docs say a policy refuses. It must answer every other.
REFUSED = {
    "ImprovedUCB": {"forget", "indices", "merge", "top"},
    **{name: {"indices"} for name in (*RANDOMISED, "RoundRobin")},
}


@every_policy
@pytest.mark.parametrize("method", ["forget", "indices", "merge", "top"])
def test_only_a_method_that_makes_no_sense_is_refused(lib, name, method):
    policy = trained(name, lib)
    before = state_of(policy)
    arguments = {"forget": [0.5], "indices": [], "merge": [trained(name, lib)], "top": [4]}[method]
    if method in REFUSED.get(name, ()):
        with pytest.raises(NotImplementedError, match=name):
            getattr(policy, method)(*arguments)
        assert state_of(policy) == before
    else:
        answer = getattr(policy, method)(*arguments)
        assert policy.t == {"forget": 200, "merge": 800}.get(method, 400)
        assert method in ("forget", "merge") or len(answer) == 4


@every_policy
@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, lambda policy: pickle.loads(pickle.dumps(policy))],
    ids=["copy", "deepcopy", "pickle"],
)
def test_a_copy_is_whole_and_independent(lib, name, duplicate):
    policy = trained(name, lib)
    policy.update(policy.reserve(), 0.3)
    policy.reserve()
    other, before = duplicate(policy), state_of(policy)
    assert (type(other), state_of(other)) == (type(policy), before)
    choices = [other.reserve() for _ in range(5)]
    other.update("a", 0.7)
    assert state_of(policy) == before
    assert [policy.reserve() for _ in range(5)] == choices
