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
from .remarks import Remark
from .summing import TableSums
from .sums.laws import Laws
from .sums.periods import Periods
from .sums.running_totals import look_like_running_totals

_RATE_WORDS = {"rate", "ratio", "ctr", "cvr", "cr", "mean", "avg", "average"}
_MANY = 10  # Rewards in a row.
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
    if not options.shape().holds_counts or sums.units.is_named:
        return
    times, spans = sums.clock.chosen, [sums.by_time, sums.of_rows.by_period]
    over_time = [each.periods(arms.of_records) for each in spans if each and times]
    if options.weight is not None:
        _check_weighted(sums.of_rows.by_value.laws(arms.of_records), over_time[:1], sums)
    are_rounded = options.has_means
    may_run = (look_like_running_totals(each, are_rounded=are_rounded) for each in over_time)
    if times and options.cumulative is None and any(may_run):
        named = f" and {option('time', times.name)}" * (sums.clock.of_periods is None)
        raise ValueError(
            f"the counts keep rising over {quote(times.name)}, as running totals do. If each row "
            f"includes the earlier ones, add {option('cumulative', True)}{named}; if not, "
            f"{option('cumulative', False)}"
        )


def notes_on_rounding(sums: TableSums) -> list[str]:
    """Rounding is lost in the noise while a step is below the standard error of a row."""
    if not (step := sums.numbers.rate_step) > sums.numbers.least_error:
        return []
    return [
        f"if {quote(sums.options.rate)} is rounded to steps of {step:g}, that is too coarse for so "
        "many trials, and can make a false winner; export more digits, or the successes"
    ]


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


def _check_weighted(laws: Laws, over_time: list[Periods], sums: TableSums) -> None:
    """Rates are percentages, or are named so, or hardly repeat, or are one at a time for an arm."""
    options, laws = sums.options, laws.without_specks(0)
    fit = bool(((laws.values >= 0) & (laws.values <= 1)).all())
    low, high = options.limits() or ((0, 1) if fit else (-np.inf, np.inf))
    is_inside = (laws.values > low) & (laws.values < high)
    if not (is_inside & (laws.weights > 1)).any():
        return
    # Many equal rewards lie on a scale that the arms share, and rates do not.
    is_scattered = is_inside.all() and 4 * len(np.unique(laws.values)) > 3 * len(laws.values)
    if (
        sums.numbers.symbol == PERCENT
        or _RATE_WORDS.intersection(words_of(options.reward))
        or len(np.unique(laws.arms)) == len(laws.arms)
        or (is_scattered and laws.arms[-1] > 0 and np.median(laws.weights) >= _MANY)
        or any(map(_has_one_value_at_a_time, over_time))
    ):
        raise ValueError(
            f"the column {quote(options.reward)} looks like a rate or a mean, but with "
            f"{option('weight')} each of a row's trials would have paid exactly that. Name the "
            f"columns with {option('trials', options.weight)} and "
            f"{option('rate' if fit else 'mean', options.reward)}"
        )


def _has_one_value_at_a_time(periods: Periods) -> bool:
    is_varied = periods.variances * periods.counts > ROUNDING * periods.squares
    return bool(not is_varied.any() and np.median(periods.counts) >= _MANY)


def fall_in(arms: Arms, sums: TableSums) -> Callable[[int, float], ValueError]:
    def fault(record: int, time: float) -> ValueError:
        when = time_as_text(time, bool(sums.clock.chosen and sums.clock.chosen.has_dates))
        return ValueError(
            f"the count of {quote(arms.records[record].label)} falls at {when}, as no running "
            "total can. Look for a repeated or a missing row there or just before, and leave that "
            f"time out with {option('where')}"
        )

    return fault
