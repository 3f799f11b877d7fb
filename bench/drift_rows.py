"""Arms that drift: regret, false alarms, speed, memory and rounding.

`python -m bench.drift_rows` prints the table of regrets in docs/drift.md.
"""

from __future__ import annotations

import argparse
import copy
import functools
import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

import klbandits as kb

from . import peers
from .measure import Row, Settings, cost_ratio, print_cells, print_header, speedup, verdict
from .memory_rows import alone, flat
from .published import agrees, drift_claims, reproduce, with_error
from .workloads import HEAD_START, HORIZON, TEN_MEANS, calls, simulation, spread_means

KINDS = (kb.Discount(200), kb.Window(500), kb.Restart())
CLICK_RATES = (0.05, 0.04, 0.03, 0.02)


def in_turn(horizon: int, *rows: Sequence[float]) -> tuple[kb.Bandit, int]:
    """A bandit with each row of means for an equal time, and its horizon."""
    starts = [horizon * i // len(rows) for i in range(len(rows))]
    return kb.Bandit.piecewise([kb.Bandit.bernoulli(row) for row in rows], starts), horizon


def wandering(arms: int, phases: int, horizon: int) -> tuple[kb.Bandit, int]:
    """Uniform means, of which each is drawn again with chance 0.3 at each change."""
    generator = np.random.default_rng(0)
    rows = [generator.random(arms)]
    for _ in range(phases - 1):
        rows.append(np.where(generator.random(arms) < 0.3, generator.random(arms), rows[-1]))
    return in_turn(horizon, *rows)


def problems() -> dict[str, tuple[kb.Bandit, int]]:
    fading = [(0.8 - 0.006 * step, 0.5, 0.3) for step in range(100)]
    return {
        "`changing-one`": (kb.Bandit.scenario("changing-one"), 5_000),
        "`changing-all`": (kb.Bandit.scenario("changing-all"), 5_000),
        "(.9 .5 .3) throughout": (kb.Bandit.bernoulli([0.9, 0.5, 0.3]), 5_000),
        "(.5 .3 .2), then (.5 .3 .7)": in_turn(5_000, (0.5, 0.3, 0.2), (0.5, 0.3, 0.7)),
        "(.8 .5 .3), the first sinking evenly to .2": in_turn(5_000, *fading),
        "Two arms that swap .7 and .3 every 100 rounds": in_turn(
            5_000, *[(0.7, 0.3), (0.3, 0.7)] * 25
        ),
        "Ten arms, five random changes": wandering(10, 6, 20_000),
        "(.05 .04 .03 .02) throughout": (kb.Bandit.bernoulli(CLICK_RATES), 100_000),
        "The same, then the first falls to .02": in_turn(
            100_000, CLICK_RATES, (0.02, *CLICK_RATES[1:])
        ),
        "The same, then the last rises to .08": in_turn(
            100_000, CLICK_RATES, (*CLICK_RATES[:3], 0.08)
        ),
    }


def mean_regret(drift: object, bandit: kb.Bandit, horizon: int, runs: int) -> tuple[float, float]:
    """With its standard error."""
    policy = kb.KLUCB(len(bandit), drift=drift)
    found = kb.simulate(policy, bandit, horizon, runs=runs, progress=False).summary()
    return found.mean, found.stderr


def drift_regret(settings: Settings) -> Iterator[Row]:
    runs = settings.size(1_000, least=5)
    for experiment, _, figures in drift_claims():
        for name, theirs in figures.items():
            ours = reproduce(experiment, name, experiment.share_of(runs), seed=0)
            work, met = f"Regret of {name}, {experiment.title}", agrees(*ours, theirs)
            yield Row(work, with_error(*ours), f"published: {theirs}", "", "agrees", verdict(met))
    for (title, problem), most in zip(problems().items(), (90, 72, 28, 160), strict=False):
        ours = mean_regret(kb.Restart(), *problem, runs)
        work = f"Regret of `Restart()`, {title}"
        yield Row(work, with_error(*ours), "", "", f"below {most}", verdict(ours[0] < most))


def false_alarms(settings: Settings) -> Iterator[Row]:
    """The arms are pulled in turn, so that all are watched for long."""
    generator, runs = np.random.default_rng(6), settings.size(400)
    draws = {
        kb.Bernoulli(): lambda size: generator.binomial(1, 0.5, size),
        kb.Poisson(): lambda size: generator.poisson(3, size),
        kb.Gaussian(1): lambda size: generator.normal(0, 1, size),
        kb.Exponential(): lambda size: generator.exponential(1, size),
    }
    for family, draw in draws.items():
        new, alarmed = kb.KLUCB(2, family=family, drift=kb.Restart()), 0
        for _ in range(runs):
            policy = copy.copy(new)
            for turn, reward in enumerate(draw(4_000).tolist()):
                policy.update(turn % 2, reward)
            alarmed += bool(policy.changes)
        work = f"Runs with a false alarm, two `{family!r}` arms of 2,000 rewards"
        yield Row(
            work, f"{alarmed / runs:.1%}", "", "", "at most 5%", verdict(alarmed <= 0.05 * runs)
        )


def drift_speed(settings: Settings) -> Iterator[Row]:
    rounds, peer = settings.size(HORIZON), "pymab's fastest for drift"
    makers = [functools.partial(kb.KLUCB, drift=kind) for kind in KINDS]
    *ours, theirs = settings.best(
        *(calls(TEN_MEANS, rounds, make=make) for make in makers),
        peers.pymab_for_drift(TEN_MEANS, rounds),
    )
    for kind, cost in zip(KINDS, ours, strict=True):
        yield speedup(f"`select` + `update`, ten arms, `{kind!r}`", cost, peer, theirs, 10)

    bandit = kb.Bandit.scenario("changing-one")
    *ours, theirs = settings.best(
        *(simulation(make(3), bandit, 5_000, settings.size(100)) for make in makers),
        peers.pymab_for_drift(bandit.segments[0].means.tolist(), settings.size(5_000)),
    )
    for kind, cost in zip(KINDS, ours, strict=True):
        yield speedup(f"Simulating `changing-one`, `{kind!r}`", cost, peer, theirs, 20)

    many = functools.partial(calls, spread_means(1_000), settings.size(100_000), pulls=HEAD_START)
    limits = {kb.Discount(100_000): 4, kb.Window(100_000): None, kb.Restart(): 5}
    plain, *ours = settings.best(
        many(), *(many(make=functools.partial(kb.KLUCB, drift=kind)) for kind in limits), repeats=3
    )
    for (kind, most), cost in zip(limits.items(), ours, strict=True):
        work = f"`select` + `update`, 1,000 arms, `{kind!r}`"
        yield cost_ratio(work, cost, "no drift", plain, most)


def _feed(drift: object, rewards: int) -> kb.Policy:
    """Ten arms that get uniform rewards in turn, one at a time."""
    policy, generator = kb.KLUCB(10, drift=drift), np.random.default_rng(7)
    for _ in range(rewards // 1_000):
        for turn, reward in enumerate(generator.random(1_000).tolist()):
            policy.update(turn % 10, reward)
    return policy


def drift_memory(settings: Settings) -> Iterator[Row]:
    many, few = settings.size(10**7), settings.size(10**5)
    for kind in KINDS:
        large, small = (alone(_feed, kind, rewards)[1] for rewards in (many, few))
        yield flat(f"`{kind!r}` after 10^7 rewards", large, "10^5", small)

    large, small = (len(_feed(kb.Restart(), rewards).to_json()) for rewards in (many, few))
    work = "Saved state of `Restart()` after 10^7 rewards"
    yield cost_ratio(work, large, "10^5", small, 2, "{:,} bytes".format)

    sizes, base = (settings.size(10**6), settings.size(10**5)), alone(_feed, None, few)[1]
    large, small = ((alone(_feed, kb.Window(n), 3 * n)[1] - base) / n for n in sizes)
    work = "Memory for each reward of `Window(10**6)`"
    yield cost_ratio(work, large, "`Window(10**5)`", small, 1.25, "{:.0f} bytes".format)


def window_rounding(settings: Settings) -> Iterator[Row]:
    size, generator = 1_000, np.random.default_rng(8)
    policy = kb.KLUCB(1, family=kb.Exponential(), drift=kb.Window(size))
    worst = 0.0
    for _ in range(settings.size(10**8) // 99_991):  # A prime, to stop at every phase.
        rewards = np.exp(generator.normal(0, 20, 99_991)).tolist()
        for reward in rewards:
            policy.update(0, reward)
        exact = float(sum(map(Fraction, rewards[-size:])) / size)
        worst = max(worst, abs(policy.means[0] - exact) / math.ulp(exact))
    work = "Error of a window's mean over 10^8 rewards that span 70 powers of ten"
    yield Row(work, f"{worst:g} ulp", "exact sums", "", "at most 1 ulp", verdict(worst <= 1))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.drift_rows", description=__doc__)
    parser.add_argument("--rounds", type=int, default=1_000_000, help="over the runs of a cell")
    rounds = parser.parse_args().rounds
    print_header("Problem", "T", "No drift", "`Discount(T/25)`", "`Window(T/10)`", "`Restart()`")
    for title, (bandit, horizon) in problems().items():
        kinds = (None, kb.Discount(horizon / 25), kb.Window(horizon // 10), kb.Restart())
        regrets = (mean_regret(kind, bandit, horizon, max(rounds // horizon, 2)) for kind in kinds)
        print_cells(
            title, f"{horizon:,}", *(f"{mean:,.0f} ± {error:.0f}" for mean, error in regrets)
        )


if __name__ == "__main__":
    main()
