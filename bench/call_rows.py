"""What calls from Python cost. Each function gives the rows of one name of `--only`."""

from __future__ import annotations

import functools
import os
import subprocess
import sys
import time
from collections.abc import Iterator

import numpy as np

import klbandits as kb

from . import peers
from .measure import Row, Settings, Trial, cost_ratio, seconds, speedup
from .workloads import HEAD_START, HORIZON, TEN_MEANS, calls, spread_means, started, uniform_draws


def _import_seconds(module: str) -> float:
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    cached = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # As after an install.
    return float(subprocess.check_output([sys.executable, "-c", code], env=cached))


def importing(settings: Settings) -> Iterator[Row]:
    trials = (functools.partial(_import_seconds, module) for module in ("klbandits", "numpy"))
    ours, numpy = settings.best(*trials, repeats=15)
    yield cost_ratio("`import klbandits`, with NumPy", ours, "`import numpy`", numpy, 1.4)


def select(settings: Settings) -> Iterator[Row]:
    rounds = settings.size(HORIZON)
    minimising = functools.partial(kb.KLUCB, direction="minimize")
    ours, reserving, least, pymab = settings.best(
        calls(TEN_MEANS, rounds),
        calls(TEN_MEANS, rounds, chooser=lambda policy: policy.reserve),
        calls([1 - mean for mean in TEN_MEANS], rounds, make=minimising),
        peers.pymab(TEN_MEANS, rounds),
        repeats=9,
    )
    yield speedup("`select` + `update` from Python, ten arms", ours, "pymab", pymab, 110)
    yield cost_ratio("`reserve` + `update` on them", reserving, "`select` + `update`", ours, 2)
    yield cost_ratio('`direction="minimize"` on their mirror image', least, "maximising", ours)


def allocate(settings: Settings) -> Iterator[Row]:
    pulls = settings.size(10**6)

    def at_once() -> float:
        return seconds(functools.partial(started(TEN_MEANS, 1_000).allocate, pulls))

    def one_by_one() -> float:
        reserve = started(TEN_MEANS, 1_000).reserve
        return seconds(lambda: [reserve() for _ in range(pulls)])

    ours, theirs = settings.best(at_once, one_by_one, repeats=3)
    work = "`allocate(10**6)`, ten arms with 1,000 rewards each"
    yield speedup(work, ours, "that many `reserve` calls", theirs, 20)


def _slow_round(means: list[float], rounds: int) -> float:
    """The 99.9th percentile of a round, one reading of the clock included."""
    policy, stamps = started(means, HEAD_START), []
    draws = uniform_draws(rounds)
    for draw in draws:
        arm = policy.select()
        policy.update(arm, 1.0 if draw < means[arm] else 0.0)
        stamps.append(time.perf_counter())
    return float(np.quantile(np.diff(stamps), 0.999))


def many_arms(settings: Settings) -> Iterator[Row]:
    means, rounds = spread_means(1_000), settings.size(100_000)
    ours, slow, most, pymab = settings.best(
        calls(means, rounds, pulls=HEAD_START),
        lambda: _slow_round(means, rounds),
        calls(spread_means(100_000), rounds, pulls=HEAD_START),
        peers.pymab(means, settings.size(1_000), pulls=HEAD_START),
        repeats=3,
    )
    yield speedup("`select` + `update`, 1,000 arms", ours, "pymab on those arms", pymab, 500)
    yield speedup("Its 99.9th percentile", slow, "the same", pymab, 50)
    yield cost_ratio("`select` + `update`, 100,000 arms", most, "1,000 arms", ours, 5)


def among(settings: Settings) -> Iterator[Row]:
    means = spread_means(100_000)

    def offering(size: int) -> Trial:
        offer = list(range(0, len(means), len(means) // size))
        return calls(
            means,
            settings.size(2_000_000 // size),
            pulls=HEAD_START,
            chooser=lambda policy: functools.partial(policy.select, offer),
        )

    sizes = (10, 1_000, 50_000)
    unlimited = calls(means, settings.size(100_000), pulls=HEAD_START)
    base, *costs = settings.best(unlimited, *map(offering, sizes), repeats=2)
    for size, ours in zip(sizes, costs, strict=True):
        work = f"`select(among=)` + `update`, {size:,} of 100,000 arms on offer"
        yield cost_ratio(work, ours, "all on offer", base)


def arrays(settings: Settings) -> Iterator[Row]:
    generator = np.random.default_rng(4)
    means, levels = generator.random(100_000), 10 ** generator.uniform(-5, 0, 100_000)
    logarithm = functools.partial(seconds, lambda: np.log(means))
    families = (kb.Binomial(4), kb.Poisson(), kb.Exponential(), kb.Gamma(2), kb.Gaussian(1))
    for family in (kb.Bernoulli(), *families, kb.NegativeBinomial(3)):
        inversion = functools.partial(seconds, functools.partial(family.upper, means, levels))
        ours, base = settings.best(inversion, logarithm, repeats=25)
        work = f"`{family!r}.upper`, 100,000 elements, levels 1e-5 to 1"
        yield cost_ratio(work, ours, "`np.log`", base, 20 if family == kb.Bernoulli() else None)
