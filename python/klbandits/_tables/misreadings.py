"""Figures that cannot be what the options say they are, as only the whole table shows."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from klbandits._util.spelling import option

from .arms import Arms
from .dates import time_as_text
from .errors import quote
from .labels import words_of
from .notation import PERCENT
from .records import Remark
from .summing import TableSums
from .sums.laws import Laws
from .sums.periods import Periods
from .sums.running_totals import look_like_running_totals

_RATE_WORDS = {"rate", "ratio", "ctr", "cvr", "cr", "mean", "avg", "average"}
ROUNDING = 1e-12


def check(arms: Arms, sums: TableSums) -> None:
    options = sums.options
    if Remark.OVERFULL in arms.remarks:
        _check_totals(arms, sums)
    if 0 < sums.numbers.most_successes < 1:
        raise ValueError(
            f"the column {quote(options.successes)} holds only numbers below 1. If they are rates, "
            f"name it with {option('rate', options.successes)}; if they are shares of a success, "
            f"with {option('total', options.successes)} and {option('bounds', (0, 1))}"
        )
    if not options.shape().holds_counts or options.cumulative or sums.units.is_named:
        return
    times, found = sums.clock.chosen, sums.of_rows
    periods = found.by_period.periods(arms.of_records) if times else None
    if options.weight is not None and _are_rates(
        found.by_value.laws(arms.of_records), periods, sums
    ):
        raise ValueError(
            f"the column {quote(options.reward)} looks like a rate or a mean, but with "
            f"{option('weight')} each of a row's trials would have paid exactly that. Name the "
            f"columns with {option('trials', options.weight)} and {option('rate', options.reward)}"
        )
    may_run, are_rounded = options.cumulative is None, bool(options.given("rate", "mean"))
    if times and periods and may_run and look_like_running_totals(periods, are_rounded=are_rounded):
        raise ValueError(
            f"the counts only ever rise over {quote(times.name)}, as running totals do. If each "
            f"row includes the earlier ones, add {option('cumulative', True)}; if not, "
            f"{option('cumulative', False)}"
        )


def _check_totals(arms: Arms, sums: TableSums) -> None:
    """One row may pay more than its trials can, as when clicks come a day late. An arm may not."""
    options = sums.options
    low, high = (0.0, 1.0) if options.successes is not None else options.limits() or (0.0, 1.0)
    owners, counts, paid = arms.of_records, *np.array([(e.count, e.total) for e in arms.records]).T
    if options.cumulative:  # The rows do not add up to the arm's totals.
        owners, values, counts, _ = sums.of_rows.by_value.laws(arms.of_records)
        paid = values * counts
    counts, paid = (np.bincount(owners[owners >= 0], each[owners >= 0]) for each in (counts, paid))
    slack = ROUNDING * counts * max(abs(low), abs(high))
    for arm in np.flatnonzero((paid < counts * low - slack) | (paid > counts * high + slack))[:1]:
        trials = f"the {counts[arm]:.0f} trials in {quote(options.trials)}"
        problem = f"{trials} cannot pay {paid[arm]:.12g} within the bounds"
        if options.successes is not None:
            problem = f"{paid[arm]:.12g} successes are more than {trials}"
        raise ValueError(
            f"{arms.place(arm, Remark.OVERFULL)}, column {quote(options.shape().columns[1])}: "
            f"{problem}, over all rows of {quote(arms.labels[arm])}"
        )


def _are_rates(laws: Laws, periods: Periods | None, sums: TableSums) -> bool:
    """They are percentages, or are named so, or each arm has only one value at a time."""
    values, arms, weights = (
        part[laws.weights > 0] for part in (laws.values, laws.arms, laws.weights)
    )
    fit = bool(((values >= 0) & (values <= 1)).all())
    low, high = sums.options.limits() or ((0, 1) if fit else (-np.inf, np.inf))
    if not ((values > low) & (values < high) & (weights > 1)).any():
        return False
    if sums.numbers.symbol == PERCENT or _RATE_WORDS.intersection(words_of(sums.options.reward)):
        return True
    if periods is None:
        return len(np.unique(arms)) == len(arms)
    is_varied = periods.variances * periods.counts > ROUNDING * periods.squares
    return not is_varied.any() and bool((periods.counts > 1).any())


def fall_in(arms: Arms, sums: TableSums) -> Callable[[int, float], ValueError]:
    def fault(record: int, time: float) -> ValueError:
        when = time_as_text(time, bool(sums.clock.chosen and sums.clock.chosen.has_dates))
        return ValueError(
            f"the count of {quote(arms.records[record].label)} falls at {when}, so it is no "
            f"running total; leave out {option('cumulative', True)}, or the rows that are amiss "
            f"with {option('where')}"
        )

    return fault
