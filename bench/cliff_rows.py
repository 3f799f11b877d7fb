"""Cases that a shortcut could miss: long horizons, changes of many arms, repeated offers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

import klbandits as kb

from . import peers
from .measure import Row, Settings, Trial, cost_ratio, duration, seconds, speedup, verdict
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

A_ROUND = "a pymab round"


def _run(policy: kb.Policy, bandit: kb.Bandit, horizon: int, runs: int) -> Trial:
    per_round = simulation(policy, bandit, horizon, runs)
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


def many_draws(settings: Settings) -> Iterator[Row]:
    means = spread_means(1_000)
    ours, pymab = settings.best(
        calls(means, settings.size(5_000), pulls=HEAD_START, make=kb.KLMS),
        peers.pymab(means, settings.size(300), pulls=HEAD_START),
        repeats=3,
    )
    yield speedup("`KLMS` on 1,000 arms, from Python", ours, "pymab on those arms", pymab, 50)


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
