"""Which of a table's records are its arms, once all rows are read."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from klbandits._util.hints import Integers
from klbandits._util.spelling import option

from .conditions import Condition, conditions_of
from .errors import listed, quote
from .labels import fold
from .options import TableOptions
from .records import Record, Records
from .remarks import Remark, Remarks
from .total_words import says_all_or_total, says_total
from .totals import find_totals


class Arms(NamedTuple):
    labels: tuple[str, ...]
    of_records: Integers  # -1 for a record that is no arm.
    records: list[Record]
    remarks: Remarks
    notes: list[str]

    def place(self, arm: int, remark: Remark) -> str:
        """Of the arm's first row with the remark, or else of its first row."""
        own = [self.records[at] for at in np.flatnonzero(self.of_records == arm)]
        marked = [each.remarks[remark][1] for each in own if remark in each.remarks]
        return min(marked or [own[0].place]).text


def arms_of(found: Records, options: TableOptions, earlier_notes: list[str]) -> Arms:
    records, remarks = found.finished(), found.remarks
    totals = _totals(records, options)
    kept: dict[str, list[Record]] = {}
    for record in records:
        is_left_out = not record.label and (options.blank == "skip" or not record.has_data)
        if record in totals or is_left_out:
            remarks.add(Remark.TOTAL, record.rows, record.place)
        elif not record.label:
            raise ValueError(
                f"{record.place.text}, column {quote(options.arm)}: the arm is missing. If it is "
                "the one above, as in a pivot table, repeat the labels in each row; if such rows "
                f"do not belong, leave them out with {option('blank', 'skip')}"
            )
        elif record.fault is not None:
            raise ValueError(record.fault)
        else:
            kept.setdefault(record.label, []).append(record)
            for remark, (rows, place) in record.remarks.items():
                remarks.add(remark, rows, place)
    arms = {label: own for label, own in kept.items() if any(each.has_data for each in own)}
    notes = earlier_notes + remarks.notes("cell" if options.wide else "row")
    if empty := [label for label in kept if label not in arms]:
        notes.append(f"left out {listed(empty, 5)}, with blank rows only")
    if not arms:
        reason = "no row meets every condition" if options.where else "no row follows its header"
        raise ValueError(f"the table has no arms: {'; '.join(notes) or reason}")
    numbers = {each: number for number, own in enumerate(arms.values()) for each in own}
    of_records = np.array([numbers.get(record, -1) for record in records], dtype=np.int64)
    return Arms(tuple(arms), of_records, records, remarks, notes)


def _totals(records: list[Record], options: TableOptions) -> set[Record]:
    totals, large, half = find_totals(records, options.shape().holds_counts, options.has_means)
    if half is not None:
        raise ValueError(
            f"{half.place.text}: the other rows add up to twice this total, so some are subtotals; "
            f"leave those out with {option('where', 'COL!=VALUE')}"
        )
    if (column := options.arm) is None:  # No condition could settle a doubt about a column or file.
        return totals
    # Once `where` has left rows out, the row called All no longer adds up.
    worded = says_all_or_total if options.where else says_total
    doubtful = [each for each in large if each.is_headed or worded(each.label)]
    # A label that `where` keeps is an arm. It may still have subtotals beside its other rows.
    kept = (each for each in conditions_of(options.where) if each.keeps)
    named = {each.value for each in kept if fold(each.column) == fold(column)}
    plain = {each.label for each in records if not (each.is_headed or each.is_hinted)}
    if record := next((each for each in doubtful if each.label not in named), None):
        leave, keep = (Condition(column, record.label, way) for way in (False, True))
        raise ValueError(
            f"{record.place.text}, column {quote(column)}: {quote(record.label)} may be a total, "
            f"but does not add up. If it is one, leave it out with {leave}; if it is an arm, name "
            f"each arm, as in {keep}"
        )
    subtotals = {
        each for each in totals if each.is_hinted or (each.is_headed and each.label in plain)
    }
    return subtotals | {each for each in totals if each.label not in named}
