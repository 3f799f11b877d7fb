"""The problems, and klbandits' trials on them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np

import klbandits as kb

from .measure import Trial, seconds

TEN_ARMS = kb.Bandit.scenario("ten-arms")
TEN_MEANS = TEN_ARMS.means.tolist()
HORIZON = 20_000
HEAD_START = 100  # Rewards that each of many arms has before the clock starts.


def spread_means(arms: int) -> list[float]:
    return np.linspace(0.01, 0.1, arms).tolist()


def uniform_draws(rounds: int) -> list[float]:
    """Every library's loop turns these into coin flips, so that none pays for a generator."""
    return np.random.default_rng(0).random(rounds).tolist()


def head_start(means: Sequence[float], pulls: int) -> Iterator[tuple[int, float, int]]:
    """(arm, reward, count) for `pulls` coin flips of each arm."""
    for arm, wins in enumerate(np.random.default_rng(1).binomial(pulls, means).tolist()):
        yield arm, 1.0, wins
        yield arm, 0.0, pulls - wins


def started(means: Sequence[float], pulls: int = 0, make: Callable = kb.KLUCB) -> kb.Policy:
    """A policy with `pulls` rewards an arm, which has made its first decision."""
    policy = make(len(means))
    for arm, reward, count in head_start(means, pulls):
        policy.update(arm, reward, count)
    policy.select()
    return policy


def loop_cost(choose: Callable, update: Callable, means: Sequence[float], rounds: int) -> float:
    draws = uniform_draws(rounds)

    def loop() -> None:
        for draw in draws:
            arm = choose()
            update(arm, 1.0 if draw < means[arm] else 0.0)

    return seconds(loop) / rounds


def calls(
    means: Sequence[float],
    rounds: int,
    *,
    pulls: int = 0,
    make: Callable = kb.KLUCB,
    chooser: Callable[[kb.Policy], Callable] = lambda policy: policy.select,
) -> Trial:
    """A round of `select` (or what `chooser` gives) and `update`, called from Python."""

    def trial() -> float:
        policy = started(means, pulls, make)
        return loop_cost(chooser(policy), policy.update, means, rounds)

    return trial


def simulation(
    policy: kb.Policy,
    bandit: kb.Bandit | Sequence[kb.Bandit],
    horizon: int,
    runs: int,
    threads: int = 1,
    **more: object,
) -> Trial:
    """A round of `simulate`, its set-up included."""
    options = {"runs": runs, "threads": threads, "progress": False, **more}
    return lambda: seconds(lambda: kb.simulate(policy, bandit, horizon, **options)) / horizon / runs
