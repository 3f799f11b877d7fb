"""From files to each arm's rewards, with notes on what was left out or changed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from klbandits._util.hints import Floats
from klbandits._util.notes import Note, warn
from klbandits._util.spelling import option
from klbandits._util.text import counted

from .containers import open_sheet, sources_of
from .dates import ORDERS, TimeColumn
from .errors import listed, quote
from .label_sums import LabelSums, Remark, Remarks
from .labels import note_look_alikes
from .options import TableOptions
from .summing import TableSums
from .totals import find_totals
from .wide import melt


@dataclass(frozen=True)
class PeriodSums:
    """For each arm, its `Timeline.periods`. Times are seconds since 1970 if they are dates."""

    periods: tuple[Floats, ...]
    has_dates: bool


@dataclass(frozen=True)
class Table:
    """Per arm, in order of first appearance: its label, and its rewards with their weights.

    Values are sorted and distinct, and weights are above 0. They are whole numbers, unless they
    come from sums or have faded with age. Both arrays are empty for an arm with no trials.
    `bounds` are those given, or 0 to 1 if every possible reward fits, or else infinite.
    `unit` is the currency or the percent sign that the rewards were written with, if any.
    """

    labels: tuple[str, ...]
    values: tuple[Floats, ...]
    weights: tuple[Floats, ...]
    bounds: tuple[float, float]
    unit: str
    notes: tuple[str, ...]
    over_time: PeriodSums | None
    options: TableOptions

    @cached_property
    def counts(self) -> Floats:
        return np.array([weights.sum() for weights in self.weights])

    def warn_of_notes(self) -> None:
        for note in self.notes:
            warn(note, Note)


def read_table(source: Any, options: TableOptions) -> Table:
    """Read a path, a file open as text, a DataFrame, or a list of them.

    Rows of the same arm add up, in memory that grows only with the distinct rewards. Raises
    ValueError, with the line and column, for a bad or ambiguous cell and for a reward outside the
    bounds; OSError if a file cannot be opened.
    """
    sums, notes = TableSums(options), []
    for each in sources_of(source):
        with open_sheet(each, options) as sheet:
            if options.wide:
                sums.add(sheet, melt(sheet, options))
            else:
                sums.add(sheet, sheet.batches(sheet.find_columns(options.wanted())))
            notes += sheet.notes
    arms = _arms(sums, options, notes)
    laws = [_checked_law(arm, options) for arm in arms]
    bounds = _bounds(options, laws)
    over_time = None
    if sums.times is not None:
        over_time, faded = _over_time(arms, sums.times)
        laws = laws if options.half_life is None else faded
    atoms = [sorted(value for value, weight in law.items() if weight > 0) for law in laws]
    labels = tuple(arm.label for arm in arms)
    return Table(
        labels,
        tuple(np.array(values, dtype=np.float64) for values in atoms),
        tuple(
            np.array([law[value] for value in values], dtype=np.float64)
            for law, values in zip(laws, atoms, strict=True)
        ),
        bounds,
        sums.unit,
        (*notes, *note_look_alikes(labels)),
        over_time,
        options,
    )


def _arms(sums: TableSums, options: TableOptions, notes: list[str]) -> list[LabelSums]:
    """The records that are arms, one for each label. Adds the notes on their rows."""
    records, remarks = list(sums.records.values()), sums.remarks
    totals, doubtful = find_totals(records, holds_counts=any(sums.shape.is_count))
    arms: dict[str, LabelSums] = {}
    for record in records:
        is_left_out = not record.label and (options.blank == "skip" or not record.has_data)
        if record in totals or is_left_out:
            remarks.add(Remark.TOTAL, record.rows, record.place)
        elif not record.label:
            raise ValueError(
                f"{record.place}, column {quote(options.arm)}: the arm is missing; "
                f"{option('blank', 'skip')} leaves out such rows"
            )
        elif record.fault is not None:
            raise ValueError(record.fault)
        elif arms.setdefault(record.label, record) is not record:
            arms[record.label].absorb(record)
    for arm in arms.values():
        remarks.absorb(arm.remarks)
    notes += _as_notes(remarks, "cell" if options.wide else "row")
    if doubtful:
        notes.append(
            f"took {listed([record.label for record in doubtful], 5)} for an arm, though it may be "
            f"a total that does not add up ({doubtful[0].place})"
        )
    if empty := [label for label, arm in arms.items() if not arm.has_data]:
        notes.append(f"left out {listed(empty, 5)}, with blank rows only")
    if not any(arm.has_data for arm in arms.values()):
        reason = "; ".join(notes) or "there are no rows below its header"
        raise ValueError(f"the table has no arms: {reason}")
    return [arm for arm in arms.values() if arm.has_data]


def _as_notes(remarks: Remarks, noun: str) -> list[str]:
    notes = []
    for remark in Remark:
        if remark in remarks:
            rows, place = remarks[remark]
            text = remark.value.format(rows=counted(rows, noun), zero=option("blank", "zero"))
            notes.append(f"{text} ({'first: ' * (rows > 1)}{place})")
    return notes


def _checked_law(arm: LabelSums, options: TableOptions) -> dict[float, float]:
    """One row may pay more than its trials can, as when clicks come a day late. An arm may not."""
    if options.trials is None:
        return arm.law
    rounding = 0 if options.total is None else 1e-12 * arm.count
    if min(arm.law.values(), default=0) >= -rounding:
        return {value: weight for value, weight in arm.law.items() if weight > rounding}
    _, place = arm.remarks.get(Remark.OVERFULL, (0, arm.place))
    paid = sum(value * weight for value, weight in arm.law.items())
    trials = f"the {arm.count:.0f} trials in {quote(options.trials)}"
    if options.total is None:
        column, problem = options.successes, f"{paid:.0f} successes are more than {trials}"
    else:
        column, problem = options.total, f"{trials} cannot pay {paid:.12g} within the bounds"
    raise ValueError(
        f"{place}, column {quote(column)}: {problem}, over all rows of {quote(arm.label)}"
    )


def _bounds(options: TableOptions, laws: Sequence[dict[float, float]]) -> tuple[float, float]:
    declared = options.counts or {}  # A reward is possible even if not yet counted.
    if (limits := options.limits()) is None:
        fit = all(0 <= value <= 1 for values in (declared.values(), *laws) for value in values)
        return (0.0, 1.0) if fit else (-math.inf, math.inf)
    for column, value in declared.items():
        capped = value if options.cap is None else min(value, options.cap)
        if not limits[0] <= capped <= limits[1]:
            raise ValueError(
                f"the column {quote(column)} counts the reward {float(value):.15g}, outside the "
                f"bounds {limits[0]:.15g} to {limits[1]:.15g}"
            )
    return limits


def _over_time(
    arms: Sequence[LabelSums], times: TimeColumn
) -> tuple[PeriodSums, list[dict[float, float]]]:
    """Also returns each arm's rewards, weighted by their age at the table's last time."""
    which = -ORDERS.index(times.order())
    timelines = [arm.timelines[which] for arm in arms]
    now = max(timeline.latest for timeline in timelines)
    over_time = PeriodSums(
        tuple(timeline.periods() for timeline in timelines), bool(times.has_dates)
    )
    return over_time, [timeline.faded_law(now) for timeline in timelines]
