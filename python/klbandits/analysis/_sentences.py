"""A verdict in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from klbandits._tables.dates import DAY
from klbandits._tables.table import Table
from klbandits._util.spelling import option
from klbandits.analysis._wording import Metric, about, named, percent

VISIT_DATES = " As the shares move, this holds only if each reward is dated by its visit."
_PERIOD_NOUNS = {3600: "hour", DAY: "day", 7 * DAY: "week"}


class Outlook(NamedTuple):
    """What stands between an open race and its verdict."""

    untried: Sequence[str]
    apart: Sequence[str]  # Contenders that have lately shared no period with the leader.
    rewards: int | None
    periods: int | None


def only_arm(labels: Sequence[str]) -> str:
    return f"{named(labels)} is the only arm, so there is nothing to decide."


def has_won(
    winner: str, minimize: bool, confidence: float, metric: Metric, is_by_period: bool
) -> str:
    claim = f"it has the {'lowest' if minimize else 'highest'} {metric.noun}"
    claim += " within periods" * is_by_period
    return f"{named([winner])} has won: {claim}, with {percent(confidence)} confidence."


def no_worse(
    leader: str, labels: Sequence[str], tolerance: float, confidence: float, metric: Metric
) -> str:
    others = [label for label in labels if label != leader]
    rivals = named(others) if len(others) == 1 else "any other arm"
    return (
        f"{named([leader])} is no worse than {rivals}, to within {metric.gap(tolerance)}, with "
        f"{percent(confidence)} confidence."
    )


def still_open(racing: Sequence[str], outlook: Outlook, metric: Metric, table: Table) -> str:
    if outlook.untried:
        rest = f"{named(outlook.untried)} must be tried first"
    elif outlook.apart:
        rest = f"{named(outlook.apart)} must run in the same periods as {named(racing[:1])}"
    elif outlook.rewards is None:
        rest = f"they are so close that no end is in sight without a larger {option('tolerance')}"
    else:
        more = f"{about(outlook.rewards)} more {metric.trials}"
        if (periods := outlook.periods) is not None:
            more = f"{about(periods)} more {_period_noun(table)}{'s' * (periods != 1)} ({more})"
        rest = f"a verdict will take about {more} if the {metric.noun}s stay as they are"
    race = f"{named(racing)} {'are' if len(racing) > 1 else 'is'} still in the race"
    return f"No winner yet: {race}, and {rest}."


def _period_noun(table: Table) -> str:
    """By the usual step between them, since a column of days may hold only Mondays."""
    if not table.has_dates or table.periods is None or len(table.periods.starts) < 2:
        return "period"
    return _PERIOD_NOUNS.get(float(np.median(np.diff(table.periods.starts))), "period")
