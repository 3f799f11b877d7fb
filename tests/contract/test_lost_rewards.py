"""A pull whose reward never comes stops holding its arm back."""

import json

import numpy as np
import pytest

import klbandits as kb
from support.discovery import FORGETTING, POLICIES, both_libraries, make, with_totals


def serve(policy, rounds, rewards):
    """An arm whose reward is None never answers."""
    for _ in range(rounds):
        if (reward := rewards[arm := policy.reserve()]) is not None:
            policy.update(arm, reward)
    return policy


def overdue(policy):
    return json.loads(policy.to_json()).get("history", {}).get("overdue")


@pytest.mark.parametrize("name", POLICIES)
@pytest.mark.parametrize("lost", [1, 50])
def test_an_arm_whose_first_rewards_are_lost_is_retried(name, lost):
    policy = make(name, 2)
    for _ in range(lost):
        policy.reserve([0])
    serve(policy, 4000, [0.9, 0.1])
    seeks_reward = name not in ("RoundRobin", "TopTwo", "EmpiricalTopTwo")
    assert policy.counts[0] > (3300 if seeks_reward else 1200)
    assert policy.pending.tolist() == [lost, 0]


@pytest.mark.parametrize("name", FORGETTING)
@pytest.mark.parametrize("drift", [kb.Discount(50), kb.Window(50), kb.Restart()], ids=repr)
def test_so_it_is_where_t_stands_still(name, drift):
    policy = make(name, 2, drift=drift)
    for _ in range(30):
        policy.reserve([0])
    assert serve(policy, 600, [0.9, 0.1]).counts[0] > 10


def test_lost_pulls_do_not_pass_for_failures():
    policy = with_totals(kb.KLUCB(2), [(20, 2), (1000, 300)])
    for _ in range(300):  # too few to pass the arm over
        policy.reserve([0])
    assert serve(policy, 20_000, [0.9, 0.3]).counts[0] > 15_000


@both_libraries
def test_the_second_review_finds_a_pull_overdue(lib):
    policy = lib.KLUCB(3)
    policy.reserve(), policy.reserve([0])
    policy.update(1, 0.5, 2 * 4 * (3 + 2) - 1)
    assert (overdue(policy), policy.select([0, 1])) == (None, 1)
    policy.update(1, 0.5)
    assert (overdue(policy), policy.select([0, 1])) == ([2, 0, 0], 0)


@both_libraries
def test_an_overdue_pull_can_still_be_settled(lib):
    policy = lib.KLUCB(2)
    for _ in range(4):
        policy.reserve([0])
    policy.update(1, 0.5, 100)
    policy.reserve()
    policy.cancel(0)  # The oldest goes first.
    assert (policy.pending.tolist(), overdue(policy)) == ([4, 0], [3, 0])
    policy.update(0, 1.0, 2)  # The awaited one goes first.
    assert (policy.pending.tolist(), overdue(policy)) == ([2, 0], [2, 0])
    with pytest.raises(ValueError, match="at most"):
        policy.cancel(0, 3)
    policy.cancel_all()
    assert "history" not in json.loads(policy.to_json())


def test_an_arm_that_never_answers_is_retried_ever_more_rarely():
    pulls = [serve(kb.IMED(2), rounds, [None, 0.5]).pending[0] for rounds in (1000, 100_000)]
    assert 2 < pulls[0] < pulls[1] < 15 * pulls[0] < 150


@pytest.mark.parametrize("delay", [1, 30, 1000])
def test_rewards_that_are_only_late_are_waited_for(delay):
    policy, in_flight = kb.KLUCB(4), []
    for draw in np.random.default_rng(delay).random(12 * delay + 100):
        in_flight.append(policy.reserve())
        if len(in_flight) > delay:
            arm = in_flight.pop(0)
            policy.update(arm, draw < 0.2 * (1 + arm))
        assert "overdue" not in policy._snapshot().get("history", {})


@both_libraries
@pytest.mark.parametrize(
    "damage",
    [{"overdue": [3, 0]}, {"overdue": [0.5, 0]}, {"reviewed": [1, 0]}, {"until_review": [-1]}],
    ids=str,
)
def test_saved_pulls_that_do_not_fit_are_refused(lib, damage):
    policy = lib.KLUCB(2)
    policy.reserve([0]), policy.reserve([0])
    policy.update(1, 0.5, 100)
    document = json.loads(policy.to_json())
    assert overdue(lib.from_json(json.dumps(document))) == [2, 0]
    with pytest.raises(ValueError, match="history"):
        lib.from_json(json.dumps(document | {"history": document["history"] | damage}))
