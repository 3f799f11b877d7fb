"""What it costs to get data in and out: other types, small arrays, saved state."""

from __future__ import annotations

import copy
import functools
import json
import pickle
from collections.abc import Iterator

import numpy as np

import klbandits as kb

from . import peers
from .measure import A_ROUND, Row, Settings, Trial, cost_ratio, each_call, seconds
from .workloads import HEAD_START, TEN_ARMS, TEN_MEANS, spread_means, started


def numpy_scalars(settings: Settings) -> Iterator[Row]:
    def updates(arm: object, reward: object) -> Trial:
        def loop() -> None:
            update = kb.KLUCB(10).update
            for _ in range(calls):
                update(arm, reward)

        calls = settings.size(200_000)
        return lambda: seconds(loop) / calls

    rewards = (True, 1, np.True_, np.int64(1), np.uint8(1), np.float32(1), np.float64(1))
    cases = {f"a reward of `{reward!r}`": updates(3, reward) for reward in rewards}
    cases |= {f"an arm of `{arm!r}`": updates(arm, 1.0) for arm in (np.int64(3), np.uint8(3))}
    plain, *costs = settings.best(updates(3, 1.0), *cases.values(), repeats=9)
    for name, ours in zip(cases, costs, strict=True):
        yield cost_ratio(f"`update` with {name}", ours, "an int and a float", plain, 1.5)


def columns(settings: Settings) -> Iterator[Row]:
    pandas, generator, rows = peers.module("pandas"), np.random.default_rng(5), settings.size(10**6)
    labels = [f"arm {number}" for number in range(10)]
    positions, rewards = generator.integers(10, size=rows), generator.random(rows)
    strings = np.array(labels)[positions]

    def factorised(column: object) -> None:
        kb.KLUCB(10).update_many(pandas.factorize(column)[0], rewards)

    for name, column in {
        "a Series of strings": pandas.Series(strings),
        "a categorical Series": pandas.Series(strings, dtype="category"),
        "a NumPy array of strings": strings,
    }.items():
        ours, base = settings.best(
            each_call(lambda: kb.KLUCB(labels).update_many(column, rewards)),  # noqa: B023
            each_call(functools.partial(factorised, column)),
        )
        work = f"`update_many` with {name}, 10^6 rows"
        yield cost_ratio(work, ours, "factorising it first", base, 2)


def small_calls(settings: Settings) -> Iterator[Row]:
    values, family = np.linspace(0.05, 0.9, 10), kb.Bernoulli()
    thompson = kb.Thompson(10, seed=1)
    for arm, wins in enumerate(np.random.default_rng(1).binomial(1_000, TEN_MEANS).tolist()):
        thompson.update_many([arm, arm], [1, 0], [wins, 1_000 - wins])
    works = {
        "`kinf` of ten values": (lambda: kb.kinf(values, 0.7), 1 / 3),
        "`upper` of ten means": (lambda: family.upper(values, 0.1), 1 / 4),
        "`Thompson.select_with_probability`, ten arms": (thompson.select_with_probability, 1),
        "`simulate`, one run of ten rounds": (
            functools.partial(kb.simulate, kb.KLUCB(10), TEN_ARMS, 10, runs=1),
            None,
        ),
        "`characteristic_time` of the ten arms": (
            functools.partial(kb.theory.characteristic_time, TEN_ARMS),
            None,
        ),
    }
    pymab = peers.pymab(TEN_MEANS, settings.size(5_000))
    for name, (work, most) in works.items():
        ours, a_round = settings.best(each_call(work, settings.size(2_000 if most else 20)), pymab)
        yield cost_ratio(name, ours, A_ROUND, a_round, most)


def divergences(settings: Settings) -> Iterator[Row]:
    p, q = np.random.default_rng(4).random((2, 100_000))
    formulas = {
        kb.Bernoulli(): lambda: p * np.log(p / q) + (1 - p) * np.log((1 - p) / (1 - q)),
        kb.Poisson(): lambda: p * np.log(p / q) + q - p,
        kb.Exponential(): lambda: p / q - 1 - np.log(p / q),
    }
    for family, formula in formulas.items():
        ours, base = settings.best(
            each_call(functools.partial(family.divergence, p, q)), each_call(formula), repeats=25
        )
        work = f"`{family!r}.divergence`, 100,000 elements"
        yield cost_ratio(work, ours, "the plain NumPy formula", base, 2)


def saved_state(settings: Settings) -> Iterator[Row]:
    calls, text = settings.size(2_000), started(TEN_MEANS, HEAD_START).to_json()
    ours, base = settings.best(
        each_call(lambda: kb.from_json(text), calls), each_call(lambda: json.loads(text), calls)
    )
    yield cost_ratio("`from_json` of ten arms", ours, "`json.loads`", base, 4)

    policy = kb.KLUCB(3)
    ours, base = settings.best(
        each_call(lambda: kb.KLUCB(3), calls), each_call(lambda: copy.copy(policy), calls)
    )
    yield cost_ratio("Making a policy of three arms", ours, "`copy.copy`", base, 3)

    def pickling(make: type[kb.Policy]) -> Trial:
        policy = started(spread_means(settings.size(100_000)), HEAD_START, make)
        return each_call(lambda: pickle.loads(pickle.dumps(policy)))

    ours, base = settings.best(pickling(kb.EmpiricalKLUCB), pickling(kb.KLUCB), repeats=3)
    work = "Pickling `EmpiricalKLUCB` of 100,000 arms, there and back"
    yield cost_ratio(work, ours, "kl-UCB", base, 5)
