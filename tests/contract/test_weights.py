"""A weighted reward counts count x weight times, and settles count pending pulls."""

import numpy as np
import pytest

import klbandits as kb
from support.discovery import both_libraries, every_policy, make, state_of, with_totals


@both_libraries
@every_policy
def test_the_statistics_are_weighted_and_the_pulls_are_not(lib, name):
    policy = make(name, 2, lib)
    for _ in range(6):
        policy.reserve([0])
    policy.update(0, 1.0, weight=0.5)
    policy.update_many([0, 1], [0.0, 1.0], [3, 1], weight=[0.5, 40])
    assert (policy.t, policy.counts.tolist(), policy.means.tolist()) == (42, [2, 40], [0.25, 1])
    assert policy.pending.tolist() == [2, 0]
    assert state_of(lib.from_json(policy.to_json())) == state_of(policy)


@both_libraries
@every_policy
def test_a_whole_weight_is_a_count(lib, name):
    weighted, counted = make(name, 2, lib), make(name, 2, lib)
    weighted.update_many([0, 1, 0], [1.0, 0.0, 0.0], [1, 2, 3], weight=400)
    counted.update_many([0, 1, 0], [1.0, 0.0, 0.0], [400, 800, 1200])
    expected = state_of(counted) | {"history.reweighted": [1]}
    expected.pop("history.same_start", None)  # Saved only where there can be a verdict.
    assert state_of(weighted) == expected


@both_libraries
@pytest.mark.parametrize("drift", [None, kb.Discount(9), kb.Window(4), kb.Restart()])
def test_a_weight_of_one_is_no_weight(lib, drift):
    weighted, plain = (make("Thompson", 2, lib, drift=drift) for _ in range(2))
    for policy, keywords in [(weighted, {"weight": 1}), (plain, {})]:
        for count in (3, 1, None):
            policy.update(0, 0.3, count, **keywords)
        policy.update_many([0, 1], [0.2, 0.7], **keywords)
    assert state_of(weighted) == state_of(plain)


@both_libraries
def test_thompson_flips_count_coins_and_weighs_the_successes(lib):
    weighted, plain = make("Thompson", 1, lib), make("Thompson", 1, lib)
    weighted.update(0, 0.3, 50, weight=0.1)
    plain.update(0, 0.3, 50)
    assert state_of(weighted)["schedule"] == [0.1 * state_of(plain)["schedule"][0]]
    assert state_of(weighted)["position"] == state_of(plain)["position"]


@both_libraries
@pytest.mark.parametrize("drift", [kb.Window(10), kb.Restart()])
def test_a_window_and_a_restart_refuse_weights(lib, drift):
    policy = with_totals(make("KLUCB", 2, lib, drift=drift), [(5, 2)])
    before = state_of(policy)
    with pytest.raises(NotImplementedError, match=f"{type(drift).__name__}.*weight"):
        policy.update(1, 1.0, weight=2)
    with pytest.raises(NotImplementedError, match=f"{type(drift).__name__}.*weight"):
        policy.update_many([0, 1], [1.0, 1.0], weight=[1, 0.5])
    assert state_of(policy) == before


@both_libraries
def test_a_discount_ages_by_the_weighted_count(lib):
    policy = make("EmpiricalKLUCB", 2, lib, drift=kb.Discount(3))
    policy.update(0, 1.0)
    policy.update(1, 1.0, 4, weight=0.25)
    policy.update(1, 0.0, 1, weight=2)  # It joins the open block, which does not discount itself.
    assert policy.counts == pytest.approx([0.5, 3])
    assert policy.means == pytest.approx([1, 1 / 3])


@both_libraries
@every_policy
def test_a_negligible_weight_only_settles_pulls(lib, name):
    policy = make(name, 2, lib)
    policy.reserve([0])
    before = state_of(policy)
    policy.update(0, 0.5, weight=5e-324)
    assert state_of(policy) == before | {"pending": [0, 0], "history.reweighted": [1]}


@both_libraries
def test_a_light_reward_fades_away_in_time(lib):
    policy = make("KLUCB", 2, lib, drift=kb.Discount(1))
    policy.update_many([1], [1.0])
    policy.update(0, 1.0, weight=3e-150)
    policy.update(1, 1.0)
    assert policy.counts[0] > 0
    policy.update(1, 1.0)
    assert policy.counts[0] == 0


def test_a_light_reward_of_a_rival_ends_a_pending_lead():
    """It takes the place of a whole pending pull, so even the worst reward can raise an index."""
    policy = with_totals(kb.KLUCB(3), [(1000, 600), (10, 3), (1000, 100)])
    for arm in [1] * 90 + [2] * 200:  # With so many pending, none becomes overdue.
        policy.reserve([arm])
    assert policy.select() == 0
    policy.update(1, 0.0, 89, weight=1e-3)
    policy.update(2, 0.0, 89, weight=2)  # so that the time has not fallen
    assert policy.select() == policy.indices().argmax() == 1


def test_a_state_loads_after_the_count_has_been_rounded_millions_of_times():
    policy = kb.EmpiricalKLUCB(1)
    policy.update(0, 0.5, 2**52)
    rows = 10**6
    for _ in range(12):  # Each is too light to move the count.
        policy.update_many([0] * rows, np.full(rows, 0.5), weight=0.49)
    for lib in (kb, kb.reference):
        assert lib.from_json(policy.to_json()).counts.tolist() == [2**52]
