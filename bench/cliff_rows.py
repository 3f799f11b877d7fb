"""Cases that a shortcut could miss: long horizons, changes of many arms, repeated offers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

import numpy as np

import klbandits as kb

from . import peers
from .measure import (
    A_ROUND,
    Row,
    Settings,
    Trial,
    cost_ratio,
    duration,
    seconds,
    speedup,
    verdict,
)
from .workloads import (
    HEAD_START,
    HORIZON,
    TEN_ARMS,
    TEN_MEANS,
    calls,
    simulation,
    spread_means,
    started,
)


def _run(policy: kb.Policy, bandit: kb.Bandit, horizon: int, runs: int, **more: object) -> Trial:
    per_round = simulation(policy, bandit, horizon, runs, **more)
    return lambda: per_round() * horizon


def horizons(settings: Settings) -> Iterator[Row]:
    runs, pymab = settings.size(4), peers.pymab(TEN_MEANS, settings.size(HORIZON))
    trials = [_run(kb.KLUCB(10), TEN_ARMS, horizon, runs) for horizon in (10**12, 10**15, 2**53)]
    a_round, base, *longer = settings.best(pymab, *trials, repeats=3)
    yield cost_ratio("One run of 10^12 rounds on the ten arms", base, A_ROUND, a_round, 2_000)
    for name, cost in zip(("10^15", "2^53"), longer, strict=True):
        yield cost_ratio(f"One of {name} rounds", cost, "10^12 rounds", base, 5)
    gaussian = kb.KLUCB(10, family=kb.Gaussian(1)), kb.Bandit.gaussian(10 * TEN_ARMS.means, 1)
    others = {"10^12 rounds, Gaussian kl-UCB, means 0.1 to 1": _run(*gaussian, 10**12, 1)}
    for make in (kb.Thompson, kb.KLMS, kb.MED):
        others[f"10^9 rounds, `{make.__name__}`"] = _run(make(10), TEN_ARMS, 10**9, 1)
    for name, trial in others.items():
        a_round, ours = settings.best(pymab, trial, repeats=3)
        yield cost_ratio(f"One run of {name}", ours, A_ROUND, a_round, 100_000)


def long_runs(settings: Settings) -> Iterator[Row]:
    pymab, two_arms = (
        peers.pymab(TEN_MEANS, settings.size(HORIZON)),
        kb.Bandit.bernoulli([0.1, 0.12]),
    )
    batches = _run(kb.Thompson(2), two_arms, 10**6, 10, batch=10**4, sampling="aggregate")
    floor = _run(kb.KLUCB(10, min_share=0.01), TEN_ARMS, settings.size(10**9), 1)
    for name, trial, most in (
        ("`Thompson`, two arms, 10^6 rounds in batches of 10^4, aggregate", batches, 500),
        ("kl-UCB with `min_share=0.01`, 10^9 rounds", floor, 400_000),
    ):
        a_round, ours = settings.best(pymab, trial, repeats=2)
        yield cost_ratio(f"One run of {name}", ours, A_ROUND, a_round, most)


def thousand_arms(settings: Settings) -> Iterator[Row]:
    bandit, horizon = kb.Bandit.bernoulli(spread_means(1_000)), settings.size(100_000)
    limits = {kb.RoundRobin: 1, kb.Thompson: 10, kb.TopTwo: 10}
    trials = (simulation(make(1_000), bandit, horizon, 1) for make in (kb.KLUCB, *limits))
    base, *costs = settings.best(*trials, repeats=3)
    for (make, most), ours in zip(limits.items(), costs, strict=True):
        work = f"Simulating `{make.__name__}` on 1,000 arms, T = 10^5"
        yield cost_ratio(work, ours, "kl-UCB", base, most)


def dmed_blocks(settings: Settings) -> Iterator[Row]:
    def block(arms: int) -> Trial:
        generator, means = np.random.default_rng(6), np.array([*spread_means(arms - 1), 0.6])
        pulled = generator.integers(2 * arms, size=10 * arms).clip(max=arms - 1)
        rewards = generator.random(len(pulled)) < means[pulled]

        def trial() -> float:
            policy = started(means.tolist(), HEAD_START, kb.DMED)
            return seconds(lambda: policy.update_many(pulled, rewards))

        return trial

    many, few = settings.best(block(settings.size(20_000)), block(settings.size(2_000)), repeats=3)
    work = "DMED's `update_many`, ten rewards an arm and half of them the leader's, 20,000 arms"
    yield cost_ratio(work, many, "2,000 arms", few, 15)


def many_draws(settings: Settings) -> Iterator[Row]:
    means = spread_means(1_000)
    ours, pymab = settings.best(
        calls(means, settings.size(5_000), pulls=HEAD_START, make=kb.KLMS),
        peers.pymab(means, settings.size(300), pulls=HEAD_START),
        repeats=3,
    )
    yield speedup("`KLMS` on 1,000 arms, from Python", ours, "pymab on those arms", pymab, 100)


def lucky(settings: Settings) -> Iterator[Row]:
    means, pulls = spread_means(settings.size(100_000)), 1_000

    def trial(is_lucky: bool, work: Callable[[kb.Policy], object]) -> float:
        policy = started(means, HEAD_START, kb.IMED)
        policy.add_arm("new")
        policy.update("new", 1.0 if is_lucky else 0.0, 1 if is_lucky else HEAD_START)
        policy.select()
        return seconds(functools.partial(work, policy))

    works = {
        "1,000 calls of IMED's `reserve`": lambda policy: [policy.reserve() for _ in range(pulls)],
        "Its `allocate(1000)`": lambda policy: policy.allocate(pulls),
    }
    for name, work in works.items():
        trials = (functools.partial(trial, is_lucky, work) for is_lucky in (True, False))
        ours, usual = settings.best(*trials, repeats=3)
        yield cost_ratio(f"{name}, 100,000 arms, after a lucky reward", ours, "usually", usual, 10)


def changes(settings: Settings) -> Iterator[Row]:
    policy = started(spread_means(settings.size(100_000)), HEAD_START)

    def after_forget() -> float:
        policy.forget(0.9)
        return seconds(policy.select)

    def after_add_arm() -> float:
        label = len(policy.arms)
        policy.add_arm(label)
        return seconds(lambda: (policy.update(policy.select(), 0.0, HEAD_START), policy.select()))

    pymab = peers.pymab(TEN_MEANS, settings.size(HORIZON))
    a_round, *costs = settings.best(pymab, after_forget, after_add_arm)
    names = ("The first decision after `forget`", "The first two after `add_arm`")
    for name, ours in zip(names, costs, strict=True):
        yield cost_ratio(f"{name}, 100,000 arms", ours, A_ROUND, a_round, 200)


def same_offer(settings: Settings) -> Iterator[Row]:
    means = spread_means(settings.size(100_000))
    offer = list(range(0, len(means), len(means) // 1_000))
    (ours,) = settings.best(
        calls(
            means,
            settings.size(10_000),
            pulls=HEAD_START,
            chooser=lambda policy: functools.partial(policy.select, offer),
        ),
        repeats=3,
    )
    work = "`select(among=)` + `update`, the same 1,000 of 100,000 arms, for each arm on offer"
    yield Row(work, duration(ours / 1_000), "", "", "at most 5 ns", verdict(ours / 1_000 <= 5e-9))
