"""How soon verdicts come, how often they are wrong, and what they cost."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

import klbandits as kb

from . import peers
from .measure import Row, Settings, Trial, cost_ratio, figure, seconds, verdict
from .workloads import started

PUBLISHED = {(0.5, 0.45, 0.43, 0.4): 6400, (0.3, 0.21, 0.2, 0.19, 0.18): 2600}
#: (rates, visitors between looks): the most visitors that a verdict may take.
SPLITS = {
    ((0.10, 0.12), 100): 11_000,
    ((0.50, 0.55), 100): 4300,
    ((0.10, 0.30), 10): None,
    ((0.020, 0.021), 4000): None,
}
NEVER = 10**8

#: An order is worth 10 to 320, and half as likely at each doubling.
ORDERS, ORDER_CHANCES = 10 * 2.0 ** np.arange(6), 2.0 ** -np.arange(6) * 32 / 63
PRICES = np.append(0, ORDERS)


def revenue(rates: list[float], high: float) -> kb.Bandit:
    weights = [np.append(1 - rate, rate * ORDER_CHANCES) for rate in rates]
    return kb.Bandit.discrete(PRICES, weights, bounds=(0, high))


def mean_text(values: ArrayLike) -> str:
    """With its standard error."""
    array = np.asarray(values, dtype=float)
    return f"{figure(array.mean())} ± {figure(array.std(ddof=1) / math.sqrt(len(array)))}"


def share_text(wrong: ArrayLike) -> str:
    return f"{np.mean(wrong):.1%} of {np.size(wrong):,}"


def _row(work: str, rounds: ArrayLike, against: str, most: float | None = None) -> Row:
    goal = () if most is None else (f"at most {most:,}", verdict(bool(np.mean(rounds) <= most)))
    return Row(work, mean_text(rounds), against, "", *goal)


def identified(
    policy: kb.Policy, bandit: kb.Bandit, runs: int, **options: float
) -> kb.Identification:
    horizon = options.pop("horizon", NEVER)
    return kb.identify(policy, bandit, horizon, runs=runs, seed=1, progress=False, **options)


def visitors(settings: Settings) -> Iterator[Row]:
    for (rates, every), most in SPLITS.items():
        bandit, is_long = kb.Bandit.bernoulli(rates), every > 100
        runs = settings.size(400 if is_long else 4000, least=2)
        ours = identified(kb.RoundRobin(2), bandit, runs, batch=every).rounds
        theirs = peers.gbstats_stops(bandit, every, NEVER, max(runs // 8, 2))
        against = f"gbstats: {mean_text(theirs)}"
        if not is_long:
            exact = peers.sequential_analysis_stops(rates, every, settings.size(200, least=2))
            against += f"; sequential-analysis: {mean_text(exact)}"
        yield _row(f"Visitors at 95%, {rates}, a look every {every:,}", ours, against, most)


def top_two(settings: Settings) -> Iterator[Row]:
    for means, most in PUBLISHED.items():
        bandit, runs = kb.Bandit.bernoulli(means), settings.size(1000)
        ours, even = (
            identified(kind(len(means)), bandit, runs, confidence=0.9).rounds
            for kind in (kb.TopTwo, kb.RoundRobin)
        )
        yield _row(
            f"Rounds of `TopTwo` at 90%, {means}", ours, f"even split: {mean_text(even)}", most
        )


def revenues(settings: Settings) -> Iterator[Row]:
    runs, rates = settings.size(100, least=2), [0.05, 0.07]
    theirs = peers.gbstats_stops(revenue(rates, 320), 200, NEVER, runs)
    for high in (320, 1000):
        bandit, bounds = revenue(rates, high), (0, high)
        by_mean = identified(kb.RoundRobin(2, bounds=bounds), bandit, runs, batch=200).rounds
        against = f"means alone: {mean_text(by_mean)}; gbstats: {mean_text(theirs)}"
        for name, policy in {
            "an even split": kb.EmpiricalTopTwo(2, bounds=bounds, min_share=0.5),
            "`EmpiricalTopTwo`": kb.EmpiricalTopTwo(2, bounds=bounds),
        }.items():
            ours = identified(policy, bandit, runs, batch=200).rounds
            yield _row(f"Visitors at 95%, revenue up to {high:,}, {name}", ours, against)


def wrong_verdicts(settings: Settings) -> Iterator[Row]:
    """The arms have equal means, so every verdict that is decided is wrong."""
    values = 2.0 ** np.arange(10)
    coins = kb.Bandit.bernoulli([0.1, 0.1])
    tails = kb.Bandit.discrete(values, [values**-1.1] * 2, bounds=(0, 512))
    jackpots = kb.Bandit.discrete([0, 1, 2, 500], [[998, 0, 0, 2], [1, 2, 1, 0]], bounds=(0, 500))
    for name, policy, bandit in [
        ("equal coins", kb.RoundRobin(2), coins),
        ("equal coins, `TopTwo`", kb.TopTwo(2), coins),
        ("five equal coins, `Thompson`", kb.Thompson(5), kb.Bandit.bernoulli([0.1] * 5)),
        ("heavy tails, `EmpiricalTopTwo`", kb.EmpiricalTopTwo(2, bounds=(0, 512)), tails),
        ("rare jackpots, `EmpiricalTopTwo`", kb.EmpiricalTopTwo(2, bounds=(0, 500)), jackpots),
    ]:
        wrong = identified(policy, bandit, settings.size(500), horizon=20_000).decided
        against = ""
        if len(bandit) == 2 and not isinstance(policy, kb.TopTwo):
            stops = peers.gbstats_stops(bandit, 200, 20_000, settings.size(300))
            against = f"gbstats, an even split, a look every 200: {share_text(np.isfinite(stops))}"
        work = f"Wrong verdicts at 95% in 20,000 rounds, a look every round: {name}"
        yield Row(work, share_text(wrong), against, "", "at most 5%", verdict(wrong.mean() <= 0.05))


def dispersion(settings: Settings) -> Iterator[Row]:
    """On rewards that vary more than the policy's family allows, and on those that do not."""
    runs, draw, size = settings.size(1000), np.random.default_rng(0), 10**5
    for name, family, sample in [
        ("lognormal latencies", kb.Exponential(), draw.lognormal(4, 1.5, size)),
        ("negative binomial counts", kb.Poisson(), draw.negative_binomial(0.5, 1 / 7, size)),
        ("normal noise", kb.Gaussian(1), draw.normal(0, 3, size)),
        ("normal noise", kb.Gaussian(1), draw.normal(0, 10, size)),
    ]:
        policy, bandit = kb.RoundRobin(2, family=family), kb.Bandit.from_samples([sample] * 2)
        rare, eager = (identified(policy, bandit, runs, horizon=10_000, batch=n) for n in (100, 1))
        excess = sample.var() / family.variance_at(sample.mean())
        work = f"Wrong verdicts in 10,000 rounds: {name} of dispersion {excess:.0f}, `{family}`"
        yield Row(
            work, share_text(rare.decided), f"a look every round: {share_text(eager.decided)}"
        )
    for family, bandit in [
        (kb.Exponential(), kb.Bandit.exponential([1, 1.1])),
        (kb.Poisson(), kb.Bandit.poisson([3, 3.2])),
    ]:
        rounds = identified(kb.RoundRobin(2, family=family), bandit, runs, batch=100).rounds
        yield _row(f"Rounds to a verdict where `{family}` is right", rounds, "")


def _per_call(call: Callable[[], object], calls: int) -> Trial:
    return lambda: seconds(lambda: [call() for _ in range(calls)]) / calls


def verdict_costs(settings: Settings) -> Iterator[Row]:
    # At the edge of a verdict, where no shortcut ends the search early.
    two = kb.KLUCB(2)
    two.update_many([0, 1], [0.100, 0.115], counts=[10_000] * 2)
    many = started(np.linspace(0.09, 0.12, 1000).tolist(), 10_000)
    look = functools.partial(peers.gbstats_look(), [10_000] * 2, [1000, 1150])
    ours, thousand, theirs = settings.best(
        _per_call(functools.partial(two.verdict, steady=True), settings.size(5000)),
        _per_call(functools.partial(many.verdict, steady=True), settings.size(20)),
        _per_call(look, settings.size(1000)),
    )
    yield cost_ratio("`verdict()` on two Bernoulli arms", ours, "a look of gbstats", theirs, 0.5)
    yield cost_ratio("`verdict()` on 1,000 arms", thousand, "two arms", ours, 1000)

    means = next(iter(PUBLISHED))
    run = functools.partial(
        identified, kb.TopTwo(4), kb.Bandit.bernoulli(means), settings.size(100), threads=1
    )
    rounds = run().rounds.sum()
    ours, theirs = settings.best(
        lambda: seconds(run) / rounds, peers.pymab(means, settings.size(6000))
    )
    work = "`identify` with `TopTwo` on four arms, a look every round"
    yield cost_ratio(work, ours, "pymab", theirs, 0.05)
