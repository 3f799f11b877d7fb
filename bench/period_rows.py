"""How soon the test by period decides when nothing moves, beside the test on totals."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

import klbandits as kb
from klbandits import _core

from .measure import Row, Settings, verdict
from .verdict_rows import NEVER, identified, mean_text, revenue

Table = NDArray[np.int64]


def _evidence(counts: Table, successes: Table) -> _core.PeriodEvidence:
    """Each has a row for each period, and a column for each arm."""
    means = successes / np.maximum(counts, 1)
    columns = *np.indices(counts.shape), counts, means, np.full(counts.shape, math.nan)
    return _core.PeriodEvidence(counts.shape[1], *map(np.ravel, columns), (0, 1), False)


def _pooled(counts: Table, successes: Table) -> bool:
    totals = counts.sum(axis=0)
    policy = kb.RoundRobin(2)
    policy.update_many([0, 1], successes.sum(axis=0) / np.maximum(totals, 1), totals)
    return policy.verdict().decided


def _by_period(counts: Table, successes: Table) -> bool:
    return _evidence(counts, successes).verdict(0.95, 0)[1]


def _uneven_stops(test: Callable[[Table, Table], bool], runs: int) -> list[int]:
    rng, counts, stops = np.random.default_rng(1), np.tile([900, 100], (1000, 1)), []
    for _ in range(runs):
        successes = rng.binomial(counts, [0.10, 0.12])
        stops.append(1000 * next(n for n in range(1, 1001) if test(counts[:n], successes[:n])))
    return stops


def _visitors_row(name: str, ours: list[int], pooled: list[int]) -> Row:
    goal = "no more than pooled", verdict(bool(np.mean(ours) <= np.mean(pooled)))
    return Row(f"Visitors by period at 95%, {name}", mean_text(ours), mean_text(pooled), "", *goal)


def period_visitors(settings: Settings) -> Iterator[Row]:
    runs, spending = settings.size(20_000, least=2), revenue([0.05, 0.07], 320)
    asked = {"horizon": NEVER, "runs": runs, "seed": 1, "confidence": 0.95, "tolerance": 0}
    for name, bandit, policy, batch in [
        ("10% and 12%", kb.Bandit.bernoulli([0.10, 0.12]), kb.RoundRobin(2), 200),
        ("10% and 11%", kb.Bandit.bernoulli([0.10, 0.11]), kb.RoundRobin(2), 1000),
        ("10% and 30%", kb.Bandit.bernoulli([0.10, 0.30]), kb.RoundRobin(2), 20),
        ("revenue", spending, kb.EmpiricalTopTwo(2, bounds=(0, 320), min_share=0.5), 1000),
    ]:
        ours = _core.identify_by_period(
            bandit._laws, bandit.bounds, minimize=False, race=False, batch=batch, threads=1, **asked
        )
        pooled = identified(policy, bandit, runs // 5 + 2, batch=batch).rounds
        yield _visitors_row(f"{name}, {batch:,} a period", list(ours["rounds"]), list(pooled))
    stops = (_uneven_stops(test, runs // 10 + 2) for test in (_by_period, _pooled))
    yield _visitors_row("10% and 12% split 90 to 10, 1,000 a period", *stops)
