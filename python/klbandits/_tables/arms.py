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
from .records import Record, Records, Remark, Remarks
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
                f"{record.place.text}, column {quote(options.arm)}: the arm is missing; "
                f"{option('blank', 'skip')} leaves out such rows"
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
        reason = (
            "no row meets every condition"
            if options.where
            else "there are no rows below its header"
        )
        raise ValueError(f"the table has no arms: {'; '.join(notes) or reason}")
    numbers = {each: number for number, own in enumerate(arms.values()) for each in own}
    of_records = np.array([numbers.get(record, -1) for record in records], dtype=np.int64)
    return Arms(tuple(arms), of_records, records, remarks, notes)


def _totals(records: list[Record], options: TableOptions) -> set[Record]:
    """A label that `where` keeps is an arm, and so is a column or a file that may be none."""
    are_rounded = bool(options.given("rate", "mean"))
    totals, doubtful = find_totals(records, options.shape().holds_counts, are_rounded)
    conditions = conditions_of(options.where) if options.arm is not None else ()
    named = {
        each.value for each in conditions if each.keeps and fold(each.column) == fold(options.arm)
    }
    for record in (
        each for each in doubtful if each.label not in named and options.arm is not None
    ):
        leave, keep = (Condition(str(options.arm), record.label, way) for way in (False, True))
        raise ValueError(
            f"{record.place.text}, column {quote(options.arm)}: {quote(record.label)} may be a "
            f"total, but does not add up. If it is one, leave it out with {leave}; if it is an "
            f"arm, name each arm, as in {keep}"
        )
    unheaded = (
        {each.label: each for each in sorted(records, key=lambda each: not each.is_headed)}
        if named
        else {}
    )
    return totals - {unheaded[label] for label in named if label in unheaded}
