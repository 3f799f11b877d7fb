"""What `verdict` and `difference` say, at the edges too, in core and reference alike."""

import math

import numpy as np
import pytest

import klbandits as kb
from support.cases import FAMILIES
from support.discovery import both_libraries, every_policy, make, state_of, with_totals

DISTINCT_FAMILIES = list(dict.fromkeys(FAMILIES))


def with_means(policy, counts, means):
    policy.update_many(policy.arms[: len(means)], means, counts=counts)
    return policy


@every_policy
def test_every_policy_has_the_same_verdict_on_coin_flips(name):
    totals = [(1000, 100), (1000, 170), (300, 10)]
    policy, plain = with_totals(make(name, 3), totals), with_totals(kb.KLUCB(3), totals)
    policy.reserve()
    before = state_of(policy)
    verdict = policy.verdict(steady=True)
    assert (verdict.best, verdict.decided, verdict.contenders) == (1, True, (1,))
    assert verdict.reached == pytest.approx(plain.verdict(steady=True).reached, abs=1e-9)
    assert policy.difference(1, 0, steady=True) == pytest.approx(
        plain.difference(1, 0, steady=True), rel=1e-6
    )
    assert state_of(policy) == before


@both_libraries
def test_no_reward_one_arm_and_an_untried_arm(lib):
    assert lib.KLUCB(["a", "b"]).verdict(steady=True) == kb.Verdict(None, False, ("a", "b"), 0)
    assert lib.KLUCB(1).verdict(steady=True) == kb.Verdict(None, False, (0,), 0)
    assert with_totals(lib.KLUCB(1), [(1, 0)]).verdict(steady=True) == kb.Verdict(0, True, (0,), 1)
    policy = with_totals(lib.KLUCB(["a", "b", "new"]), [(1000, 500), (1000, 100)])
    assert policy.verdict(steady=True) == kb.Verdict("a", False, ("a", "new"), 0)
    assert not policy.verdict(steady=True)
    # Even a perfect new arm would be less than 0.6 ahead.
    assert policy.verdict(tolerance=0.6, steady=True)
    estimate, lower, upper = policy.difference("a", "new", steady=True)
    assert math.isnan(estimate)
    assert -0.6 < lower < -0.5 < 0.5 < upper < 0.6
    assert lib.KLUCB(2, bounds=(1, 5)).difference(0, 1, steady=True)[1:] == (-4, 4)
    assert policy.difference("a", "a", steady=True) == (0, 0, 0)


@pytest.mark.parametrize("family", DISTINCT_FAMILIES, ids=repr)
@pytest.mark.parametrize("count", [1, 1000, 10**12])
@pytest.mark.parametrize("mean", [0, 0.5])
def test_equal_arms_are_undecided(family, count, mean):
    policy = with_means(kb.KLUCB(2, family=family), [count] * 2, [mean] * 2)
    assert policy.verdict(0.01, steady=True) == kb.Verdict(0, False, (0, 1), 0)
    estimate, lower, upper = policy.difference(0, 1, steady=True)
    assert lower == -upper <= estimate == 0
    if mean == 0 and isinstance(family, kb.Exponential | kb.Gamma):
        assert upper == math.inf  # Zeros say nothing of the scale.
    else:
        assert count < 10**12 or upper < 2e-5
    assert policy.verdict(tolerance=1e-4, steady=True).decided == (upper < 1e-4)


def test_a_trillion_rewards_tell_tiny_differences_at_either_end():
    n = 10**12
    rare = with_totals(kb.KLUCB(2), [(n, 40), (n, 5)])
    common = with_totals(kb.KLUCB(2), [(n, n - 5), (n, n - 40)])
    assert rare.verdict(steady=True).decided
    assert common.verdict(steady=True).reached == pytest.approx(
        rare.verdict(steady=True).reached, abs=1e-5
    )
    assert common.difference(0, 1, steady=True) == pytest.approx(
        rare.difference(0, 1, steady=True), rel=1e-3
    )


@pytest.mark.parametrize("mean", [1e9, 1e67])
def test_the_search_ends_on_overwhelming_evidence(mean):
    policy = with_means(kb.KLUCB(2, family=kb.Poisson()), [210, 10**12], [3 * mean, mean])
    assert policy.verdict(steady=True).reached == 1
    assert policy.difference(0, 1, steady=True) == pytest.approx([2 * mean] * 3, rel=1e-4)


@pytest.mark.parametrize("scale", [1e-49, 0.37, 1e49])
@pytest.mark.parametrize(
    "make_policy",
    [
        lambda s: kb.KLUCB(2, bounds=(-s, 3 * s)),
        lambda s: kb.EmpiricalIMED(2, bounds=(-s, 3 * s)),
        lambda s: kb.KLUCBSwitch(2, horizon=100, bounds=(0.9 * s, 1.5 * s), bins=5),
        lambda s: kb.KLUCB(2, family=kb.Gaussian(s * s)),
        lambda s: kb.KLUCB(2, family=kb.Exponential()),
        lambda s: kb.KLUCB(2, family=kb.TiltedFamily([0, s, 3 * s], [1, 5, 1])),
    ],
)
def test_units_do_not_matter(make_policy, scale):
    def answers(s):
        policy = with_means(make_policy(s), [900, 1100], [1.25 * s, s])
        return policy.verdict(tolerance=0.01 * s, steady=True).reached, *np.divide(
            policy.difference(0, 1, steady=True), s
        )

    assert answers(1)[0] > 0
    assert answers(scale) == pytest.approx(answers(1), rel=1e-6)


@pytest.mark.parametrize("family", DISTINCT_FAMILIES, ids=repr)
def test_minimising_turns_the_verdict_and_not_the_difference(family):
    spread = math.sqrt(family.variance_at(0.5))
    most, least = (
        with_means(kb.IMED(2, family=family, direction=way), [900, 700], [0.5 + spread / 5, 0.5])
        for way in ("maximize", "minimize")
    )
    assert (most.verdict(steady=True).best, least.verdict(steady=True).best) == (0, 1)
    assert (
        0.5
        < least.verdict(steady=True).reached
        == pytest.approx(most.verdict(steady=True).reached, abs=1e-8)
    )
    assert least.difference(0, 1, steady=True) == pytest.approx(
        most.difference(0, 1, steady=True), rel=1e-6
    )


@pytest.mark.parametrize("family", DISTINCT_FAMILIES, ids=repr)
def test_reached_tolerance_and_difference_agree(family):
    spread = math.sqrt(family.variance_at(0.5))
    policy = with_means(kb.KLUCB(2, family=family), [800, 800], [0.5 + spread / 6, 0.5])
    reached = policy.verdict(steady=True).reached
    assert policy.verdict(reached, steady=True).contenders == (0,)
    assert policy.verdict(reached, steady=True).decided
    assert policy.verdict(reached + 1e-6, steady=True) == kb.Verdict(0, False, (0, 1), reached)
    assert policy.difference(0, 1, reached, steady=True).lower == pytest.approx(
        0, abs=1e-6 * spread
    )
    needed = -policy.difference(0, 1, 0.9999, steady=True).lower
    assert policy.verdict(0.9999, tolerance=needed * 1.0001, steady=True).decided
    assert not policy.verdict(0.9999, tolerance=needed * 0.9999, steady=True).decided


@both_libraries
def test_an_arm_is_out_if_any_other_beats_it(lib):
    policy = with_totals(lib.KLUCB(["poor", "solid", "lucky"]), [(1000, 100), (1000, 500), (1, 1)])
    assert policy.verdict(steady=True).contenders == ("lucky", "solid")


def test_a_solid_arm_behind_many_lucky_ones_still_puts_others_out():
    policy = with_totals(kb.KLUCB(1000), [(1, 1)] * 500 + [(1000, 500)] + [(1000, 100)] * 499)
    assert policy.verdict(steady=True).contenders == tuple(range(501))


def test_the_tolerance_decides_a_tie_and_keeps_both_contenders():
    policy = with_totals(kb.KLUCB(2), [(10**6, 10**5), (2 * 10**6, 2 * 10**5)])
    assert policy.verdict(tolerance=0.005, steady=True) == kb.Verdict(1, True, (1, 0), 1)
    assert with_totals(kb.KLUCB(2), [(1, 0)]).verdict(tolerance=1.5, steady=True).decided


def test_the_law_is_never_later_than_the_mean_nor_the_bins():
    rng = np.random.default_rng(1)
    rewards = np.concatenate([rng.beta(a, 20, 3000) for a in (2.3, 2)])
    widths = []
    for policy in (kb.EmpiricalKLUCB(2), kb.EmpiricalKLUCB(2, bins=4), kb.KLUCB(2)):
        policy.update_many(np.repeat([0, 1], 3000), rewards)
        _, lower, upper = policy.difference(0, 1, steady=True)
        widths.append(upper - lower)
    assert widths[0] < widths[1] < widths[2]
    assert widths[0] < widths[2] / 3


@both_libraries
def test_rewards_with_no_worst_case_prove_nothing(lib):
    policy = with_totals(lib.EmpiricalIMED(2, bounds=(-math.inf, 1)), [(1000, 900), (1000, 0)])
    assert policy.verdict(tolerance=5, steady=True) == kb.Verdict(0, False, (0, 1), 0)
    assert policy.difference(0, 1, steady=True) == (0.9, -math.inf, math.inf)


@both_libraries
def test_refusals(lib):
    policy = with_totals(lib.KLUCB(2), [(5, 1), (5, 2)])
    for confidence in (0, 1, -0.5, 95, math.nan):
        with pytest.raises(ValueError, match="confidence must be strictly between 0 and 1"):
            policy.verdict(confidence, steady=True)
        with pytest.raises(ValueError, match="confidence must be strictly between 0 and 1"):
            policy.difference(0, 1, confidence, steady=True)
    for tolerance in (-1e-9, math.inf, math.nan):
        with pytest.raises(ValueError, match="tolerance must be finite, and 0 or more"):
            policy.verdict(tolerance=tolerance, steady=True)
        with pytest.raises(ValueError, match="tolerance must be finite, and 0 or more"):
            lib.TopTwo(2, tolerance=tolerance)
    for wrong in ("0.9", True, None):
        with pytest.raises(TypeError, match="confidence"):
            policy.verdict(wrong, steady=True)
        with pytest.raises(TypeError, match="tolerance"):
            policy.verdict(tolerance=wrong, steady=True)
    with pytest.raises(KeyError, match="control"):
        policy.difference(0, "control", steady=True)
    for refusing, reason in [
        (lib.KLUCB(2, drift=lib.Discount(10)), "drift"),
        (lib.CustomIndex(2, lambda means, pulls, t: means, bounds=(0, math.inf)), "finite bounds"),
    ]:
        with pytest.raises(NotImplementedError, match=reason):
            refusing.verdict(steady=True)
        with pytest.raises(NotImplementedError, match=reason):
            refusing.difference(0, 1, steady=True)
