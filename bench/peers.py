"""The peers' trials: pymab, SMPyBandits with numba and on its maxEV, and two sequential tests."""

from __future__ import annotations

import contextlib
import functools
import importlib
import math
import os
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import klbandits as kb
from klbandits.theory._arms import atoms_of

from .measure import Trial, Unavailable, seconds
from .workloads import head_start, loop_cost, uniform_draws


def module(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise Unavailable(f"{error}; run: make bench, which installs the peers") from error


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    with open(os.devnull, "w") as sink, contextlib.redirect_stdout(sink), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def pymab(means: Sequence[float], rounds: int, *, pulls: int = 0, thompson: bool = False) -> Trial:
    policies = module("pymab.policies")

    def trial() -> float:
        if thompson:
            policy = policies.BernoulliThompsonSamplingPolicy(n_arms=len(means))
        else:
            policy = policies.KLUCBPolicy(n_arms=len(means), c=1e-12)  # log t; it refuses c = 0.
        for arm, reward, count in head_start(means, pulls):
            for _ in range(count):
                policy.update(action=arm, reward=reward)
        return _pymab_round(policy, means, rounds)

    return trial


def pymab_for_drift(means: Sequence[float], rounds: int) -> Trial:
    """The fastest of its policies for arms that drift, each with its defaults."""
    policies = module("pymab.policies")
    kinds = (
        policies.DiscountedUCBPolicy,
        policies.SlidingWindowUCBPolicy,
        policies.CUSUMUCBPolicy,
        policies.PageHinkleyUCBPolicy,
        policies.DiscountedBernoulliThompsonSamplingPolicy,
        policies.SlidingWindowBernoulliThompsonSamplingPolicy,
    )
    return lambda: min(_pymab_round(kind(n_arms=len(means)), means, rounds) for kind in kinds)


def _pymab_round(policy: Any, means: Sequence[float], rounds: int) -> float:
    select, update = policy.select_action, policy.update
    generator, draws = np.random.default_rng(2), uniform_draws(rounds)

    # Its arguments are keyword-only, and adapting them to `loop_cost` would be on its clock.
    def loop() -> None:
        for draw in draws:
            arm = select(rng=generator)
            update(action=arm, reward=1.0 if draw < means[arm] else 0.0)

    return seconds(loop) / rounds


@functools.cache
def _smpybandits() -> Any:
    """Its policies, with the two names restored that SciPy and numba have since dropped."""
    special = module("scipy.special")
    special.btdtri = special.betaincinv
    decorators = sys.modules["numba.decorators"] = types.ModuleType("numba.decorators")
    decorators.jit = module("numba").jit
    with _silenced(), np.errstate():  # It prints, and changes NumPy's error state, on import.
        policies = module("SMPyBandits.Policies")
    if not module("SMPyBandits.Policies.usenumba").USE_NUMBA:
        raise Unavailable("SMPyBandits did not take up numba, and is no fair peer without it")
    return policies


def smpybandits(means: Sequence[float], rounds: int) -> Trial:
    def cost(length: int) -> float:
        policy = _smpybandits().klUCB(len(means))
        policy.startGame()
        with _silenced():
            return loop_cost(policy.choice, policy.getReward, means, length)

    cost(2 * len(means))  # numba compiles here, off the clock.
    return lambda: cost(rounds)


def max_ev(tapes: Sequence[Sequence[float]], rounds: int) -> Trial:
    """Empirical KL-UCB on rewards in [0, 1]. The solver's printing is on its clock."""
    _smpybandits()
    solve: Callable = module("SMPyBandits.Policies.kullback").maxEV

    def loop() -> None:
        tallies = [{1.0: 0} for _ in tapes]  # The upper bound may take mass, though never seen.
        laws, pulls = [None] * len(tapes), [0] * len(tapes)
        for t in range(rounds):
            arm = t
            if t >= len(tapes):
                indices = [
                    solve(shares, values, math.log(t) / count) @ values
                    for (shares, values), count in zip(laws, pulls, strict=True)
                ]
                arm = int(np.argmax(indices))
            tally, reward = tallies[arm], tapes[arm][pulls[arm]]
            tally[reward] = tally.get(reward, 0) + 1
            pulls[arm] += 1
            laws[arm] = np.fromiter(tally.values(), float) / pulls[arm], np.fromiter(tally, float)

    def trial() -> float:
        with _silenced():
            return seconds(loop) / rounds

    return trial


def gbstats_look() -> Callable[..., bool]:
    """Whether GrowthBook's test names a winner at 95%, from each arm's count, sum and squares."""
    tests, statistics = module("gbstats.frequentist.tests"), module("gbstats.models.statistics")
    config = tests.SequentialConfig(
        alpha=0.05, difference_type="absolute", sequential_tuning_parameter=5000
    )

    def look(counts: list[int], sums: list[float], squares: list[float] | None = None) -> bool:
        first, second = (
            statistics.SampleMeanStatistic(n=counts[i], sum=sums[i], sum_squares=squares[i])
            if squares
            else statistics.ProportionStatistic(n=counts[i], sum=sums[i])
            for i in (0, 1)
        )
        lower, upper = tests.SequentialTwoSidedTTest(first, second, config).compute_result().ci
        return bool(lower > 0 or upper < 0)

    return look


def gbstats_stops(bandit: kb.Bandit, every: int, horizon: int, runs: int) -> list[float]:
    """Per run, the visitors to its verdict on two finite laws, split evenly; or infinity."""
    look, generator = gbstats_look(), np.random.default_rng(3)
    laws = [atoms_of(law) for law in bandit._laws]
    are_coins = bandit._laws[0][0] == "bernoulli"

    def stop() -> float:
        sums, squares = [0.0, 0.0], [0.0, 0.0]
        for visitors in range(every, horizon + 1, every):
            for arm, (values, chances) in enumerate(laws):
                seen = generator.multinomial(every // 2, chances)
                sums[arm] += float(seen @ values)
                squares[arm] += float(seen @ values**2)
            if look([visitors // 2] * 2, sums, None if are_coins else squares):
                return visitors
        return math.inf

    return [stop() for _ in range(runs)]


def sequential_analysis_stops(rates: Sequence[float], every: int, runs: int) -> list[int]:
    """The same for its exact test of two rates, through the two methods that its `step` calls."""
    test = module("sequential_analysis.procedures.ab").TwoProportionTest(alpha=0.05)
    generator = np.random.default_rng(4)

    def stop() -> int:
        log_e, wins, pairs = 0.0, (0, 0), 0
        while log_e < math.log(20):
            for first, second in (generator.random((every // 2, 2)) < rates).tolist():
                log_e += test.block_log_e(*test.plug_in(wins, (pairs, pairs)), [first], [second])
                wins, pairs = (wins[0] + first, wins[1] + second), pairs + 1
        return 2 * pairs

    return [stop() for _ in range(runs)]
