"""What a verdict may rest on: periods, a split that the counts agree with, or the user's word."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from klbandits import _core
from klbandits._families import Bernoulli
from klbandits._tables.dates import time_as_text
from klbandits._tables.errors import listed
from klbandits._tables.options import NONE
from klbandits._tables.table import Table
from klbandits._util.checks import real_array
from klbandits._util.hints import Floats
from klbandits._util.notes import Note, warn
from klbandits._util.spelling import COL, Placeholder, option
from klbandits.analysis._periods import are_overfull, shares_move, steady_counts, traffic
from klbandits.analysis._sources import position_of
from klbandits.analysis._wording import named, with_and

PERIODS, SPLIT, STEADY = "periods", "split", "steady"
FALSE_ALARM = 0.001
_NEAR_EVEN = 0.2
_SHARES = Placeholder("SHARES")

Fits = Callable[[Floats, Floats], bool]  # Whether counts agree with planned shares.


class Basis(NamedTuple):
    """Either `name` or, if there is none, the cause and the ways out."""

    name: str | None
    withheld: str | None = None
    needs_visit_dates: bool = False


def basis_of(table: Table, split: Any, steady: bool, *, has_winner: bool) -> Basis:
    fits = _fits_for_a_winner if has_winner else _fits
    planned = None if split is None else _planned_shares(split, table.labels)
    periods = table.periods if table.time is not None else None
    is_by_period = periods is not None and np.count_nonzero(traffic(periods)) > 1
    move = periods is not None and shares_move(periods)
    needs_visit_dates = move and table.options.shape().holds_counts
    if needs_visit_dates and (cause := _late_rewards(table)):
        return Basis(None, cause)
    if steady:
        cause = None
        if planned is not None:
            warn(f"{option('split')} is not checked with {option('steady', True)}", Note)
    elif table.are_apart:
        cause = (
            "the arms never ran on the same day, so a change of the rates would pass for a "
            f"difference; run them side by side, or add {option('steady', True)} if the rates did "
            "not move"
        )
    elif planned is not None:
        cause = _against_plan(table, planned, fits)
    elif periods is not None and is_by_period:
        counts = steady_counts(periods, len(table.labels))
        cause = None if counts is None else _against_usual_splits(table, counts, fits)
    else:
        cause = _against_even(table, fits)
    name = PERIODS if is_by_period else STEADY if steady else SPLIT
    return Basis(None, cause) if cause else Basis(name, None, needs_visit_dates)


def _planned_shares(split: Any, labels: tuple[str, ...]) -> Floats:
    is_named, name = isinstance(split, Mapping), option("split")
    shares = real_array(name, list(split.values()) if is_named else split)
    if shares.ndim != 1 or not ((shares > 0) & (shares < math.inf)).all():
        raise ValueError(
            f"{name} must be positive shares, such as 90 and 10, not {shares.tolist()}"
        )
    places = (
        [position_of(label, labels, "split") for label in split] if is_named else range(len(shares))
    )
    if sorted(places) != list(range(len(labels))):
        raise ValueError(
            f"{name} must give one share to each of the table's arms, by name or in their order: "
            f"{listed(labels)}. {option('where')} leaves an arm out"
        )
    return np.asarray(shares[np.argsort(places)] / shares.sum())


def _fits(counts: Floats, shares: Floats) -> bool:
    return len(counts) < 2 or _core.split_evidence(counts, shares) < -math.log(FALSE_ALARM)


def _fits_for_a_winner(counts: Floats, shares: Floats) -> bool:
    """Lost visitors can make a winner before that alarm sounds. A test ends at its winner, so there
    the counts must also pass a single look, which needs less evidence at the same level.
    """
    if len(counts) < 2:
        return True
    arms, size = 1 if len(counts) == 2 else len(counts), counts.sum()
    limit = NormalDist().inv_cdf(FALSE_ALARM / (2 * arms)) ** 2 / 2
    surprise = size * Bernoulli().divergence(counts / size, shares / shares.sum())
    return _fits(counts, shares) and bool(np.max(surprise) < limit)


def _is_even(counts: Floats, fits: Fits) -> bool:
    """Exactly, or in whole percents, as 34, 33 and 33 are."""
    arms = len(counts)
    if fits(counts, np.ones(arms)):
        return True
    ranks = np.argsort(np.argsort(-counts))
    return arms <= 100 and fits(counts, 100 // arms + (ranks < 100 % arms).astype(float))


def _against_plan(table: Table, planned: Floats, fits: Fits) -> str | None:
    if fits(table.counts, planned):
        return None
    return (
        f"the arms got {_in_percent(table, table.counts)} of the traffic, and not the planned "
        f"{_in_percent(table, planned, with_names=False)}; look for lost or doubled rows, or "
        f"correct {option('split')}"
    )


def _against_even(table: Table, fits: Fits) -> str | None:
    if _is_even(table.counts[table.counts > 0], fits):  # An untried arm is in no comparison.
        return None
    dates = f"name a column of dates with {option('time', COL)}"
    if table.time or table.options.time not in (None, NONE):
        dates = "add more periods that the arms share"
    return (
        f"the arms got {_in_percent(table, table.counts)} of the traffic, and totals that are not "
        f"even can hide a change of the rates; {dates}, give the fixed shares that were planned "
        f"with {option('split', _SHARES)}, or add {option('steady', True)} if the rates did not "
        "move"
    )


def _against_usual_splits(table: Table, totals: Floats, fits: Fits) -> str | None:
    """Steady shares near even were surely meant to be even, or a round split such as 60 to 40."""
    counts, ask = totals[totals > 0], f"give the planned shares with {option('split', _SHARES)}"
    shares = counts / counts.sum()
    if (abs(shares * len(shares) - 1) > _NEAR_EVEN).any():
        split = _in_percent(table, totals)
        warn(f"the split, {split}, is unchecked; {ask} to catch an arm that loses visitors", Note)
        return None
    if _is_even(counts, fits):
        return None
    twentieths = np.round(20 * shares)
    if twentieths.sum() == 20 and twentieths.all() and fits(counts, twentieths):
        split = _in_percent(table, np.round(20 * totals / totals.sum()))
        warn(f"took the split to be planned as {split}; if it was not, {ask}", Note)
        return None
    return (
        f"the arms steadily got {_in_percent(table, totals)} of the traffic, which fits no usual "
        f"split, so an arm may be losing visitors; look for lost or doubled rows, or {ask}"
    )


def _late_rewards(table: Table) -> str | None:
    if (periods := table.periods) is None:
        return None
    for at in np.flatnonzero(are_overfull(periods, table.bounds))[:1]:
        when = time_as_text(periods.starts[periods.numbers[at]], table.has_dates)
        return (
            f"in the period {when}, {named([table.labels[periods.arms[at]]])} paid more than its "
            "trials can, so rewards are dated later than their visits, which favours an arm whose "
            "share falls; date each reward by its visit"
        )
    return None


def _in_percent(table: Table, counts: Floats, *, with_names: bool = True) -> str:
    """Of many arms, the least and the most."""
    shares = 100 * counts / counts.sum()
    if len(shares) > 4:
        return f"from {shares.min():.3g}% to {shares.max():.3g}%"
    parts = [
        f"{share:.3g}%" + f" ({named([label])})" * with_names
        for label, share in zip(table.labels, shares, strict=True)
    ]
    return with_and(parts)
