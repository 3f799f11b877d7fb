"""The simulator against code written by hand for one job, in `baselines.py`."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence

import numpy as np

import klbandits as kb

from . import peers
from .measure import Row, Settings, Trial, seconds, speedup
from .workloads import HORIZON, TEN_MEANS, simulation

RUNS = 256
HORIZONS = (1_000, 5_000, HORIZON)
OTHER_MEANS = {
    "means 0.9 and 0.8": [0.9, 0.8],
    "means 0.5 and 0.49": [0.5, 0.49],
    "means 0.5, 0.5 and 0.4": [0.5, 0.5, 0.4],
    "five means from 0.9 to 0.99": [0.99, 0.98, 0.97, 0.95, 0.9],
    "ten means of 0.5": [0.5] * 10,
    **{
        f"{arms} uniform means": np.random.default_rng(arms).random(arms).tolist()
        for arms in (4, 15, 30)
    },
}


@contextlib.contextmanager
def _one_core() -> Iterator[None]:
    """JAX has no setting for one thread, and the threads that it starts inherit this."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _baseline(name: str, means: Sequence[float], horizon: int, runs: int) -> Trial:
    """A round of that function. Its first call compiles it, and is not timed."""
    play = getattr(peers.module("bench.baselines"), name)
    play(means, horizon, runs)
    return lambda: seconds(lambda: play(means, horizon, runs)) / horizon / runs


def _against_jax(
    settings: Settings, name: str, means: Sequence[float], least: float
) -> Iterator[Row]:
    policy, bandit = kb.KLUCB(len(means)), kb.Bandit.bernoulli(means)
    for horizon in HORIZONS[: 1 if settings.quick else None]:
        with _one_core():
            ours, theirs = settings.best(
                simulation(policy, bandit, horizon, RUNS),
                _baseline("jax_klucb", means, horizon, RUNS),
                repeats=15,
            )
        yield speedup(f"kl-UCB, {name}, {RUNS} runs of {horizon:,}", ours, "JAX", theirs, least)


def jax(settings: Settings) -> Iterator[Row]:
    yield from _against_jax(settings, "the ten arms", TEN_MEANS, 2)


def jax_other_means(settings: Settings) -> Iterator[Row]:
    for name, means in OTHER_MEANS.items():
        yield from _against_jax(settings, name, means, 1.5)


def numba(settings: Settings) -> Iterator[Row]:
    bandit = kb.Bandit.bernoulli(TEN_MEANS)
    for horizon in HORIZONS[: 1 if settings.quick else None]:
        # It plays one run after another, so fewer runs change nothing but the wait.
        ours, theirs = settings.best(
            simulation(kb.Thompson(10), bandit, horizon, RUNS),
            _baseline("numba_thompson", TEN_MEANS, horizon, RUNS // 8),
        )
        work = f"`Thompson`, the ten arms, {RUNS} runs of {horizon:,}"
        yield speedup(work, ours, "numba", theirs, 5)
