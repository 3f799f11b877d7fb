"""Ceilings, floors and leaps pick what solving every index afresh would pick.

These runs are too long for the reference, so the core's own `indices()`, which the other tests
hold to the reference, stands in for it.
"""

import copy

import numpy as np
import pytest

import klbandits as kb
from support.cases import draw_policy, draw_tapes, generators, pick
from support.discovery import DETERMINISTIC, FORGETTING, INDEXED, every_policy, make, with_totals


def blank_copy(policy):
    """The same statistics with no history, so with no cache."""
    fresh = type(policy)(policy.arms, **policy._options)
    fresh._restore(policy._snapshot())
    return fresh


def has_zeros_to_retry(policy):
    is_maximising = policy._options["direction"] == "maximize"
    never_zero = isinstance(policy._options.get("family"), kb.Exponential | kb.Gamma)
    is_due = (policy.means == 0) & (policy.counts < 4 * np.log(max(policy.t, 1)))
    return never_zero and is_maximising and policy.counts.all() and is_due.any()


def require_largest_index(policy, chosen):
    """The tie rule on `indices()`, for a policy whose arms are 0..K-1 with nothing pending."""
    if isinstance(policy._options.get("drift"), kb.Restart):
        return  # Its retries come before the index, and the reference checks those.
    if policy._options["min_share"]:
        chosen = policy.probabilities().argmax()
    if has_zeros_to_retry(policy):
        assert policy.means[chosen] == 0
        return
    sign = 1 if policy._options["direction"] == "maximize" else -1
    indices, means = sign * policy.indices(), sign * policy.means
    if np.isnan(means).any():
        assert np.isnan(means[chosen])
        return
    best = np.flatnonzero(indices == indices.max())
    best = best[means[best] == means[best].max()]
    if chosen == best[0] or (chosen in best and policy._options["ties"] == "random"):
        return
    # Going back to reward units can round two indices together; then ask a policy with no cache.
    assert indices[chosen] == indices.max()
    assert chosen == blank_copy(policy).probabilities().argmax()


def short_tapes(policy, rng, horizon, kind=None):
    """Rewards of few distinct values where the cost of an index grows with their number."""
    tapes = draw_tapes(policy, rng, horizon, kind)
    if len(policy._snapshot()["law_sizes"]) and len(np.unique(tapes[:, :200])) > 60:
        return np.take_along_axis(tapes, rng.integers(min(60, horizon), size=tapes.shape), axis=1)
    return tapes


def follow(policy, tapes, horizon, check_every=0):
    """Step through the path of `play`, and check the index whenever the leader changes too."""
    path = kb.play(policy, tapes, horizon).tolist()
    rows = [iter(tape) for tape in tapes.tolist()]
    for t, arm in enumerate(path):
        assert policy.select() == arm, f"round {t + 1}"
        if check_every and (t % check_every == 0 or path[t - 1 : t + 2] != [arm] * 3):
            require_largest_index(policy, arm)
        policy.update(arm, next(rows[arm]))


@pytest.mark.parametrize("name", INDEXED)
@pytest.mark.parametrize("kind", ["collapsing", "streaks", None])
def test_a_long_run_picks_a_largest_index(name, kind):
    for case, rng in generators(f"long {name} {kind}", 2):
        policy = draw_policy(name, rng, pick(rng, [2, 3, 5, 18]), 2000)
        print(case, policy)
        follow(policy, short_tapes(policy, rng, 2000, kind), 2000, check_every=50)


@pytest.mark.parametrize("name", INDEXED)
def test_many_arms_with_equal_statistics(name):
    for case, rng in generators(f"many {name}", 2):
        policy = draw_policy(name, rng, pick(rng, [16, 17, 64, 100]), 600)
        print(case, policy)
        kind = pick(rng, ["rare", "tied", "saturated", "constant", "all lowest", "same tape"])
        follow(policy, draw_tapes(policy, rng, 600, kind), 600, check_every=1)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_leaps_land_where_steps_do(name):
    for case, rng in generators(f"leaps {name}", 3):
        policy = draw_policy(name, rng, pick(rng, [2, 3, 4, 18]), 20_000)
        print(case, policy)
        kind = pick(rng, ["collapsing", "streaks", None])
        follow(policy, short_tapes(policy, rng, 20_000, kind), 20_000)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_a_decision_does_not_depend_on_earlier_ones(name):
    """Disturbs a policy whose caches are warm, then asks a copy that has none."""
    for case, rng in generators(f"history {name}", 3):
        policy = draw_policy(name, rng, pick(rng, [3, 6, 20]), 5000)
        rewards = iter(short_tapes(policy, rng, 2000).T.ravel().tolist())
        for step in range(60):
            for _ in range(rng.integers(30)):
                policy.update(policy.select(), next(rewards))
            arm = pick(rng, [policy.select(), pick(rng, policy.arms)])
            disturbances = [
                ("update", arm, next(rewards), int(10 ** rng.uniform(0, 4))),
                ("reserve", [arm]),
                ("reserve",),
                ("cancel", arm, int(policy.pending[policy.arms.index(arm)])),
                ("cancel_all",),
                ("remove_arm", arm) if len(policy.arms) > 2 else ("add_arm", f"arm {step}"),
                ("add_arm", f"arm {step}"),
                ("forget", 0.7) if name in FORGETTING else ("cancel_all",),
            ]
            method, *arguments = pick(rng, disturbances)
            if method != "add_arm" or len(policy.arms) < 10 or not policy._options["min_share"]:
                getattr(policy, method)(*arguments)
            assert blank_copy(policy).select() == policy.select(), (case, step, policy, method)


@pytest.mark.parametrize(
    "options", [{}, {"direction": "minimize"}, {"exploration": "loglog"}], ids=str
)
def test_a_lead_is_held_while_rewards_are_late(options):
    for case, rng in generators(f"late {options}", 3):
        means = rng.uniform(size=4) * pick(rng, [0.1, 1])
        policy, late = kb.KLUCB(4, **options), []
        for step in range(1500):
            expected = blank_copy(policy).reserve()
            assert policy.reserve() == expected, (case, step, policy)
            late.append(expected)
            for _ in range(rng.poisson(len(late) / 100)):
                arm = late.pop(rng.integers(len(late)))
                if rng.random() < 0.05:
                    policy.cancel(arm)
                else:
                    policy.update(arm, float(rng.random() < means[arm]))


@pytest.mark.parametrize("name", INDEXED)
def test_thousands_of_arms_are_bounded_in_one_pass(name):
    for case, rng in generators(f"one pass {name}", 2):
        policy = draw_policy(name, rng, 2100, 10**6)
        tapes = short_tapes(policy, rng, 3, pick(rng, ["coins", "ratings", "saturated", "tiny"]))
        print(case, policy)
        for rewards in tapes.T:
            policy.update_many(policy.arms, rewards, rng.integers(1, 200, 2100))
            for _ in range(8):
                arm = policy.select()
                require_largest_index(policy, arm)
                policy.update(arm, tapes[arm, 0], int(10 ** rng.uniform(0, 6)))


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_an_offer_that_comes_again_is_judged_afresh(name):
    for case, rng in generators(f"offers {name}", 2):
        policy = draw_policy(name, rng, 10, 2000)
        rewards = iter(short_tapes(policy, rng, 300).T.ravel().tolist())
        offer = [7, 2, 5, 2]
        for step in range(300):
            if step == 100:
                offer[0] = 9  # the very list that the policy has seen
            if step == 200:
                policy.remove_arm(0)
            among = pick(rng, [offer, offer, offer, (1, 2, 3), None])
            expected = blank_copy(policy).reserve(among and list(reversed(among)))
            assert policy.reserve(among) == expected, (case, step, policy)
            policy.update(expected, next(rewards), pick(rng, [0, 1, 1, 1, 30]))


@pytest.mark.parametrize("name", INDEXED)
def test_a_large_offer_that_comes_again_is_judged_afresh(name):
    """From 128 arms on, most such decisions look at a shortlist alone."""
    for case, rng in generators(f"large offers {name}", 2):
        policy = draw_policy(name, rng, 200, 10**6)
        tapes = short_tapes(policy, rng, 40, pick(rng, ["coins", "ratings"]))
        for rewards in tapes.T[:3]:
            policy.update_many(policy.arms, rewards, rng.integers(1, 20, 200))
        offer = rng.permutation(200)[:150].tolist()
        for step in range(200):
            among = offer if step % 50 else offer[10:]
            expected = blank_copy(policy).reserve(among)
            assert policy.reserve(among) == expected, (case, step, policy)
            arm = expected if rng.random() < 0.7 else int(rng.integers(200))
            policy.update(arm, pick(rng, tapes[arm]), pick(rng, [0, 1, 1, 1, 300]))


@pytest.mark.parametrize("name", ["IMED", "EmpiricalIMED"])
@pytest.mark.parametrize("options", [{}, {"ties": "random"}, {"direction": "minimize"}], ids=str)
def test_reserves_after_a_lucky_reward(name, options):
    """Every other index is then -infinity, and the ties are settled in the tree of means."""
    best = 0.0 if "direction" in options else 1.0
    paths = []
    for lib in (kb, kb.reference):
        policy = with_totals(
            make(name, 23, lib, **options), [(3, 1 + i * i % 7 % 2) for i in range(21)]
        )
        policy.update_many([21, 22], [best, best])
        paths.append([policy.reserve() for _ in range(120)])
    assert paths[0] == paths[1]


def require_allocation(policy, n, among=None):
    plan, before = policy.allocate(n, among), policy.pending
    for _ in range(n):
        policy.reserve(among)
    assert plan.tolist() == (policy.pending - before).tolist()


@every_policy
@pytest.mark.parametrize(
    "totals",
    [
        [(100, 10), (100, 30), (100, 20), (100, 25)],
        [(1000, 100), (1000, 300), (1, 1), (0, 0)],
        [(50, 25), (50, 25), (10, 5), (3, 3), (7, 7), (9, 0)],
        [(0, 0)] * 3,
    ],
    ids=["settled", "lucky and new", "tied", "blank"],
)
def test_a_large_allocation_is_that_many_reserves(name, totals):
    require_allocation(with_totals(make(name, len(totals)), totals), 20_000)


@pytest.mark.parametrize("name", ["KLUCB", "EmpiricalKLUCB", "UCB", "UCBV", "MOSS", "IMED"])
@pytest.mark.parametrize(
    "totals",
    [
        [(1000, 100), (1000, 300), (500, 140)],
        [(100, 100), (50, 50), (100, 30)],
        [(458, 44), (94, 3), (65, 1), (119, 5), *[(44, 0)] * 6],
        [(20, wins % 7) for wins in range(29)] + [(9, 0)] * 21,
    ],
    ids=["all held back", "saturated", "some held back", "many tied"],
)
def test_an_allocation_too_large_to_step_through(name, totals):
    """Above 10^9 pulls it is refused unless it jumps. One more reserve then adds one pull."""
    policy = with_totals(make(name, len(totals)), totals)
    require_allocation(copy.copy(policy), 2000 * len(totals) + 1)
    plan, longer = policy.allocate(2 * 10**9 + 7), policy.allocate(2 * 10**9 + 8)
    assert plan.sum() == 2 * 10**9 + 7
    assert sorted(longer - plan) == [0] * (len(totals) - 1) + [1]


def test_an_allocation_that_cannot_jump_has_a_limit():
    with pytest.raises(ValueError, match=r"n must be at most 1e\+09"):
        kb.DMED(3).allocate(10**10)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_allocation_from_any_state(name):
    for case, rng in generators(f"allocate {name}", 6):
        policy = draw_policy(name, rng, pick(rng, [2, 3, 5, 12]), 5000)
        for arm, tape in enumerate(draw_tapes(policy, rng, 20)):
            scale = pick(rng, [1, 1, 10, 1000])
            for reward in tape[: pick(rng, [0, 1, 2, 5, 20, 20])]:
                policy.update(arm, reward, scale)
            for _ in range(pick(rng, [0, 0, 0, 3, 200])):
                policy.reserve([arm])
        print(case, policy)
        among = pick(rng, [None, None, policy.arms[1:], policy.arms[::2]])
        require_allocation(policy, int(10 ** rng.uniform(1, 3.7)), among)


@pytest.mark.parametrize("name", DETERMINISTIC)
def test_late_rewards_in_the_simulator_are_reserves_and_updates(name):
    for case, rng in generators(f"batch {name}", 2):
        bandit = kb.Bandit.bernoulli(rng.choice([0, 0.05, 0.5, 0.5, 0.6, 1], 4))
        policy, batch, seed = make(name, 4), pick(rng, [1, 2, 30, 700]), int(rng.integers(99))
        result = kb.simulate(policy, bandit, 2100, runs=1, seed=seed, batch=batch)
        tapes = [
            iter(kb._core.stream_rewards(kb._core.ArmLaw("bernoulli", mean), seed, 0, arm, 0, 2100))
            for arm, mean in enumerate(bandit.means)
        ]
        for _ in range(2100 // batch):
            for arm in sorted(policy.reserve() for _ in range(batch)):
                policy.update(arm, next(tapes[arm]))
        assert result.pulls[0].tolist() == policy.counts.tolist(), (case, batch)
