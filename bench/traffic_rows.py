"""False winners on real traffic, through `klbandits.analysis` with default options."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

import klbandits as kb

from . import peers
from .measure import Row, Settings, cost_ratio, figure, seconds, verdict
from .verdict_rows import share_text

Table = NDArray[np.int64]  # A row for each day, and a column for each arm.
#: Whether we named a winner at some look, and each look's totals for gbstats.
Outcome = tuple[bool, list[tuple[Sequence[int], Sequence[int]]]]

SHAPE = {"arm": "page", "trials": "views", "successes": "clicks"}
DAYS, DAILY = 28, 5000
RISING = np.linspace(0.08, 0.12, DAYS)
IS_WEEKEND = np.arange(DAYS) % 7 > 4


def _ask(name: str, columns: dict[str, Any], **options: Any) -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return getattr(kb.analysis, name)(
            peers.module("pandas").DataFrame(columns), **SHAPE | options
        )


def _daily(counts: Table, successes: Table) -> dict[str, Any]:
    day, arm = np.indices(np.shape(counts)).reshape(2, -1)
    dates = np.datetime64("2026-03-02") + day
    return {"date": dates, "page": arm, "views": np.ravel(counts), "clicks": np.ravel(successes)}


def _looks(counts: Table, successes: Table) -> list[tuple[Sequence[int], Sequence[int]]]:
    return list(zip(counts.cumsum(axis=0), successes.cumsum(axis=0), strict=True))


def _ever_decided(counts: Table, successes: Table, **options: Any) -> bool:
    looks = (_daily(counts[:day], successes[:day]) for day in range(1, len(counts) + 1))
    return any(_ask("verdict", look, **options).decided for look in looks)


def _advised(counts: Table, successes: Table) -> list[int]:
    advice = _ask("advise", _daily(counts, successes), next=int(counts[0].sum()))
    return [row.next for row in advice.arms]


def _thompson(counts: Table, successes: Table) -> list[int]:
    """By normal laws on the plain totals, with no floor."""
    totals = counts.sum(axis=0) + 2
    means = (successes.sum(axis=0) + 1) / totals
    lead = (means[1] - means[0]) / np.sqrt((means * (1 - means) / totals).sum())
    second = round(DAILY * NormalDist().cdf(lead))
    return [DAILY - second, second]


def _ramp_up(counts: Table, successes: Table) -> list[int]:
    return [4500, 500] if len(counts) < DAYS / 2 else [2500, 2500]


def _steered(
    rates: NDArray[np.float64], steer: Callable[[Table, Table], list[int]]
) -> Callable[[np.random.Generator], Outcome]:
    def run(rng: np.random.Generator) -> Outcome:
        counts, successes = np.zeros((2, DAYS, 2), dtype=np.int64)
        for day, rate in enumerate(rates):
            is_first = day == 0 and steer is _advised
            counts[day] = [DAILY // 2] * 2 if is_first else steer(counts[:day], successes[:day])
            successes[day] = rng.binomial(counts[day], rate)
        return _ever_decided(counts, successes), _looks(counts, successes)

    return run


def _sessions(rng: np.random.Generator) -> Outcome:
    """Each visitor has a rate of its own. A look follows every 400 visitors."""
    views, pages = rng.geometric(0.1, 4000), np.arange(4000) % 2
    log = {"user_id": np.arange(4000), "page": pages, "views": views}
    log["clicks"] = rng.binomial(views, rng.beta(0.3, 2.7, 4000))
    looks = ({name: cells[:end] for name, cells in log.items()} for end in range(400, 4001, 400))
    totals = (log[name].reshape(10, -1, 2).sum(axis=1) for name in ("views", "clicks"))
    return any(_ask("verdict", look).decided for look in looks), _looks(*totals)


def _returning(rng: np.random.Generator) -> Outcome:
    """Visitors come back for a week, so each look revises the days before it."""
    first_days = np.repeat(np.arange(14), 400)
    pages = (rng.random(len(first_days)) < np.where(first_days < 7, 0.2, 0.5)).astype(int)
    ids = np.repeat(np.arange(len(pages)), rng.geometric(0.3, len(pages)))
    days = first_days[ids] + rng.integers(7, size=len(ids)) * (np.diff(ids, prepend=-1) == 0)
    clicks = rng.binomial(1, rng.beta(0.3, 2.7, len(pages))[ids] * (1 - days / 40))
    log = {"day": days, "user_id": ids, "page": pages[ids], "views": 1 + 0 * ids, "clicks": clicks}
    looks = ({name: cells[days <= day] for name, cells in log.items()} for day in range(14))
    totals = (
        np.bincount(2 * days + pages[ids], each)[:28].reshape(14, 2) for each in (None, clicks)
    )
    wrong = any(_ask("verdict", look, cumulative=False).decided for look in looks)
    return wrong, _looks(*totals)


def _removed(rng: np.random.Generator) -> Outcome:
    successes, policy = rng.binomial(4000, 0.1, 20), kb.RoundRobin(20)
    policy.update_many(range(20), successes / 4000, [4000] * 20)
    for arm in np.argsort(successes)[1:-1].tolist():
        policy.remove_arm(arm)
    return policy.verdict().decided, [([4000] * 2, [successes.min(), successes.max()])]


def _running_totals(rng: np.random.Generator) -> Outcome:
    """The user adds `cumulative` when asked to, and gbstats is given the rows added up."""
    counts = np.full((DAYS, 2), DAILY // 2)
    counts, successes = counts.cumsum(axis=0), rng.binomial(counts, 0.1).cumsum(axis=0)
    wrong = False
    for day in range(1, DAYS + 1):
        look = _daily(counts[:day], successes[:day])
        try:
            wrong |= _ask("verdict", look).decided
        except ValueError:
            wrong |= _ask("verdict", look, cumulative=True).decided
    return wrong, _looks(counts, successes)


def _lost(rng: np.random.Generator) -> Outcome:
    counts = rng.multinomial(DAILY, [0.5, 0.5], DAYS)
    successes = rng.binomial(counts, 0.1)
    counts[:, 1] -= rng.binomial(counts[:, 1] - successes[:, 1], 0.1)
    return _ever_decided(counts, successes), _looks(counts, successes)


CASES = {
    "A flat rate; Thompson sampling on the totals": _steered(np.full(DAYS, 0.1), _thompson),
    "A rate from 8% to 12%; a ramp-up from 10% to 50%": _steered(RISING, _ramp_up),
    "A rate from 8% to 12%; Thompson": _steered(RISING, _thompson),
    "9%, and 14% at weekends; Thompson": _steered(np.where(IS_WEEKEND, 0.14, 0.09), _thompson),
    "10%, and 13% at weekends; `advise`": _steered(np.where(IS_WEEKEND, 0.13, 0.1), _advised),
    "A launch that wears off; a ramp-up": _steered(0.1 + 0.05 * 0.8 ** np.arange(DAYS), _ramp_up),
    "Ten sessions a visitor": _sessions,
    "Visitors who come back on later days; a ramp-up": _returning,
    "`remove_arm` of all but the best and the worst of 20": _removed,
    "Running totals": _running_totals,
    "One arm loses a tenth of its non-buyers": _lost,
}


def false_winners(settings: Settings) -> Iterator[Row]:
    """The arms are equal, so every verdict that is decided is wrong."""
    look = peers.gbstats_look()
    for name, run in CASES.items():
        rng = np.random.default_rng(1)
        ours, looks = zip(*(run(rng) for _ in range(settings.size(300, least=2))), strict=True)
        theirs = [any(look(list(n), list(s)) for n, s in own if min(n) > 0) for own in looks]
        goal = "at most 5%", verdict(bool(np.mean(ours) <= 0.05))
        yield Row(
            f"False winners: {name}", share_text(ours), f"gbstats: {share_text(theirs)}", "", *goal
        )


def following_advice(settings: Settings) -> Iterator[Row]:
    rng, found, worse = np.random.default_rng(1), [], []
    for _ in range(settings.size(400, least=2)):
        counts, successes = np.zeros((2, 21, 2), dtype=np.int64)
        for day, rate in enumerate(np.where(IS_WEEKEND[:21], 0.13, 0.1)):
            counts[day] = _advised(counts[:day], successes[:day]) if day else [5000, 5000]
            successes[day] = rng.binomial(counts[day], [rate, 1.1 * rate])
            if report := _ask("verdict", _daily(counts[: day + 1], successes[: day + 1])):
                break
        found.append(report.decided and report.best == "1")
        worse.append(counts[:, 0].sum())
    work = "A lift from 10% to 11% under a weekend swing, found in 21 days of 10,000 by `advise`"
    yield Row(work, share_text(found), "", "", "at least 90%", verdict(bool(np.mean(found) >= 0.9)))
    goal = "at most 18,000", verdict(bool(np.mean(worse) <= 18_000))
    yield Row("Visitors on the worse arm by then", figure(float(np.mean(worse))), "", "", *goal)


def many_periods(settings: Settings) -> Iterator[Row]:
    def trial(arms: int) -> Callable[[], float]:
        # Equal arms are the slowest: each is compared with every witness.
        counts = np.full((100, arms), 1000)
        table = _daily(counts, np.random.default_rng(1).binomial(counts, 0.1))
        return lambda: seconds(lambda: _ask("verdict", table))

    many, few = settings.best(trial(settings.size(1000)), trial(settings.size(100)))
    yield cost_ratio("`analysis.verdict` on 1,000 arms over 100 days", many, "100 arms", few, 12)
