"""`top(k)` is k selects, each among the arms not yet taken."""

import copy

import pytest

from support.cases import draw_policy, draw_tapes, generators, pick
from support.discovery import FORGETTING, both_libraries, make, with_totals


@pytest.mark.parametrize("name", FORGETTING)
def test_a_slate_is_that_many_selects(name):
    for case, rng in generators(f"slate {name}", 12):
        policy = draw_policy(name, rng, pick(rng, [2, 5, 9]), 500)
        for arm, tape in enumerate(draw_tapes(policy, rng, 6)):
            for reward in tape[: pick(rng, [0, 1, 2, 6, 6])]:
                policy.update(arm, reward, pick(rng, [1, 20]))
        for arm in pick(rng, [[], rng.integers(len(policy.arms), size=30).tolist()]):
            policy.reserve([arm])
        left, by_hand, expected = list(policy.arms[pick(rng, [0, 1]) :]), copy.copy(policy), []
        found = policy.top(7, left)
        while left and len(expected) < 7:
            expected.append(by_hand.select(left))
            left.remove(expected[-1])
        assert found == expected, (case, policy)


@both_libraries
def test_the_second_place_is_judged_against_the_best_that_is_left(lib):
    """Against the first arm's mean, the third is the nearer, since it has fewer rewards."""
    policy = with_totals(lib.IMED(3), [(5000, 4500), (1000, 500), (200, 20)])
    assert policy.top(3) == [0, 1, 2]


@both_libraries
def test_a_slate_keeps_the_floor(lib):
    policy = with_totals(make("KLUCB", 5, lib, min_share=0.1), [(1000, 200 * n) for n in range(5)])
    # 1 - 0.9^2 of 400 slates, within four standard errors.
    assert 45 <= sum(0 in policy.top(2) for _ in range(400)) <= 107
