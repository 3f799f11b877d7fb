"""From files to each arm's rewards, with notes on what was left out or changed."""

from __future__ import annotations

import math
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from klbandits._util.hints import Bounds
from klbandits._util.progress import StatusLine
from klbandits._util.spelling import option
from klbandits._util.text import counted

from . import misreadings
from .arms import Arms, arms_of
from .dates import DAY
from .errors import quote
from .labels import note_look_alikes
from .options import NONE, TableOptions
from .sources.containers import Sources
from .summing import RewardSums, TableSums
from .sums.laws import Laws
from .sums.periods import Periods
from .sums.running_totals import lumps_among
from .sums.visitors import Visitors
from .table import Table
from .time_column import MONTH_FIRST, MonthComesFirst, TimeColumn

_BUSY = 20  # Rewards in a period.


def read_table(source: Any, options: TableOptions) -> Table:
    """Read a path, a file open as text, a frame, or several of them.

    Memory grows with the distinct rewards, the periods and the visitors, and not with the rows.
    Raises ValueError, with the line and column, for a bad or ambiguous cell and for a reward
    outside the bounds; OSError if a file cannot be opened.
    """
    sources = Sources(source)
    try:
        sums = _sums(sources, options)
    except MonthComesFirst:
        if not sources.rewind():
            raise
        sums = _sums(sources, replace(options, dates=MONTH_FIRST))
    return _table(sums)


def _sums(sources: Sources, options: TableOptions) -> TableSums:
    sums = TableSums(options)
    with closing(StatusLine()) as status, closing(sources.sheets(options, status)) as sheets:
        for sheet, label in sheets:
            sums.add(sheet, label)
    return sums


def _table(sums: TableSums) -> Table:
    options, times = sums.options, sums.clock.of_periods
    arms = arms_of(sums.records, options, sums.notes + sums.selection.notes())
    notes = arms.notes + sums.clock.finish() + misreadings.notes_on_rounding(sums)
    notes += filter(None, [sums.units.remark])
    found = sums.of_rows
    if sums.running is not None and times is not None:
        steps = sums.running.differences(arms.of_records >= 0, misreadings.fall_in(arms, sums))
        are_lumps = lumps_among(steps, times.period_starts(np.asarray(steps.times)))
        found.add(steps, ~are_lumps)
        if lumped := round(steps.moment(0)[are_lumps].sum()):
            notes.append(
                f"compared {lumped:,} trials within no period, since their running totals cover "
                "earlier periods that the table lacks"
            )
    misreadings.check(arms, sums)
    if visitors := sums.units.chosen():
        found = _of_visitors(sums, visitors, arms, notes)
    periods = found.periods(arms.of_records)
    laws = found.by_value.laws(arms.of_records).without_specks(_speck(options))
    ends = np.searchsorted(laws.arms, range(1, len(arms.labels)))
    return Table(
        labels=arms.labels,
        values=tuple(np.split(laws.values, ends)),
        weights=tuple(np.split(laws.faded, ends)),
        bounds=_bounds(options, laws),
        symbol=sums.numbers.symbol,
        periods=periods or (found.pooled.periods(arms.of_records) if found.pooled else None),
        time=times.name if times and periods else None,
        has_dates=bool(times and times.has_dates and not times.first_swappable),
        are_apart=bool(times and not periods and _are_apart(found, times, arms)),
        unit=visitors.column if visitors else None,
        notes=(*notes, *_notes_on_periods(sums, periods, arms), *note_look_alikes(arms.labels)),
        options=options,
    )


def _are_apart(found: RewardSums, times: TimeColumn, arms: Arms) -> bool:
    """One date for each arm may be its launch, and a quiet day may have met one arm by chance."""
    periods = found.by_period.periods(arms.of_records)
    is_busy = len(periods.starts) > len(arms.labels) > 1 and np.median(periods.counts) >= _BUSY
    return bool(is_busy and times.has_dates and np.diff(periods.starts).min() >= DAY)


def _speck(options: TableOptions) -> float:
    """The share of an arm that rounding may leave at one bound, if all its sum is at the other."""
    return misreadings.ROUNDING if options.given("total", "rate", "mean") else 0


def _of_visitors(sums: TableSums, visitors: Visitors, arms: Arms, notes: list[str]) -> RewardSums:
    """Each visitor as one reward. Without periods, those seen in two arms are left out."""
    options = sums.options
    low, high = options.limits() or (-math.inf, math.inf)
    cap = math.inf if options.cap is None else options.cap
    has_times, are_mixed = sums.clock.of_periods is not None, visitors.are_in_two_arms().any()
    for keeps_all in (True, False) if has_times and are_mixed else (False,):
        found, capped = RewardSums(options, sums.clock), 0
        for rewards in visitors.rewards(has_times=has_times, keeps_all=keeps_all):
            capped += int((rewards.values > cap).sum())
            values = np.minimum(rewards.values, cap)
            for value in values[(values < low) | (values > high)][:1]:
                problem = sums.numbers.outside(value, "sum")
                raise ValueError(f"for a visitor in {quote(visitors.column)}, {problem}")
            found.add(rewards._replace(values=values))
        if keeps_all and found.periods(arms.of_records):
            break
    notes += sums.units.notes(visitors, keeps_all=keeps_all)
    notes += [f"the cap lowered the sum of {counted(capped, 'visitor')}"] * bool(capped)
    return found


def _notes_on_periods(sums: TableSums, periods: Periods | None, arms: Arms) -> list[str]:
    options, times = sums.options, sums.clock.of_periods
    if times is None or not options.is_for_analysis or len(arms.labels) == 1:
        return []
    if periods is None:
        advice = f"; a longer {option('period')} may join them"
        note = f"read no periods, since none in {quote(times.name)} holds two arms{advice}"
        return [note] * (options.half_life is None)
    return [
        f"read {counted(len(periods.starts), 'period')} from the column {quote(times.name)}; "
        f"{option('time', NONE)} turns that off"
    ] * (not sums.clock.is_named)


def _bounds(options: TableOptions, laws: Laws) -> Bounds:
    declared = options.counts or {}  # A reward is possible even if not yet counted.
    if (limits := options.limits()) is None:
        values = np.append(laws.values, list(declared.values()))
        return (0.0, 1.0) if ((values >= 0) & (values <= 1)).all() else (-math.inf, math.inf)
    for column, value in declared.items():
        capped = value if options.cap is None else min(value, options.cap)
        if not limits[0] <= capped <= limits[1]:
            raise ValueError(
                f"the column {quote(column)} counts the reward {float(value):.15g}, outside the "
                f"bounds {limits[0]:.15g} to {limits[1]:.15g}"
            )
    return limits
