"""Telling the rows of totals, which exports put among the arms, from arms with such names."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

from .label_sums import LabelSums
from .total_words import (
    is_generic,
    is_nameless,
    names_an_average,
    names_only_a_total,
    says_total,
    subject_of,
)


def find_totals(
    records: Sequence[LabelSums], holds_counts: bool
) -> tuple[set[LabelSums], list[LabelSums]]:
    """The records that sum up others, and those that pass for arms but are large enough to."""
    suspects = [record for record in records if record.is_suspect]
    if not suspects:
        return set(), []
    finder = _TotalFinder(records, holds_counts)
    totals = {record for record in suspects if finder.is_named_as_total(record)}
    if len(totals) == len(records):
        return set(), []
    totals.update(finder.adding_up([record for record in suspects if record not in totals]))
    worded = [record for record in suspects if record.is_headed or says_total(record.label)]
    return totals, [each for each in worded if each not in totals and finder.covers_all(each)]


def _sums(records: Iterable[LabelSums]) -> tuple[float, float]:
    pairs = [(record.count, record.total) for record in records]
    return sum(count for count, _ in pairs), sum(total for _, total in pairs)


class _TotalFinder:
    def __init__(self, records: Sequence[LabelSums], holds_counts: bool) -> None:
        self._holds_counts = holds_counts
        self._arms = {each.label: each for each in records if each.has_data and not each.is_headed}
        self._plain = [each for each in self._arms.values() if not each.is_suspect]
        self._whole = _sums(self._plain)
        self._rows = sum(each.rows for each in self._plain)
        self._largest = max((each.largest for each in self._plain), default=math.inf)

    def is_named_as_total(self, record: LabelSums) -> bool:
        """Whether the label shows it, so that the numbers need not add up."""
        label = record.label
        if names_only_a_total(label):
            # In a log, an arm that is really called Total has as many rows as the others.
            is_outlier = record.largest > self._largest and 2 * record.rows <= self._rows
            return self._holds_counts or record.rows == 1 or is_outlier or not record.has_data
        if names_an_average(label):
            return record.rows == 1 and (not record.has_data or self._is_average(record))
        if not label:
            return record.rows == 1 and self.covers_all(record)
        if is_nameless(label):  # A factorial design has the arms ++, +-, -+ and --.
            return "+" * len(label) not in self._arms
        if not record.is_headed:
            return False
        if (own := self._arms.get(label)) is None:
            return is_generic(label) and bool(self._plain)
        covers = self._holds_counts and record.count >= own.count
        return record.rows == 1 or covers or self._equals(record, _sums([own]))

    def covers_all(self, record: LabelSums) -> bool:
        """Whether it is at least as large as all ordinary arms together."""
        if self._holds_counts:
            return len(self._plain) > 1 and record.count >= self._whole[0] > 0
        return (
            record.rows == 1 and self._rows > 2 and record.total >= self._whole[1] > self._largest
        )

    def adding_up(self, suspects: Collection[LabelSums]) -> set[LabelSums]:
        subtotals = {
            record: self._arms[subject]
            for record in suspects
            if says_total(record.label) and (subject := subject_of(record.label)) in self._arms
        }
        # "Colgate Total" may stand beside "Colgate", but hardly beside every arm.
        of_every_arm = len(self._plain) > 1 and set(self._plain) <= set(subtotals.values())
        found = {
            record
            for record, arm in subtotals.items()
            if of_every_arm or (self._is_unusual(record) and self._equals(record, _sums([arm])))
        }
        rest = [record for record in suspects if record not in found]
        worded = _sums(record for record in rest if says_total(record.label))
        everything = _sums([*self._plain, *rest])
        for record in rest:
            others = everything[0] - record.count, everything[1] - record.total
            # A real "Show all" or "Total Recall" may tie with a single other arm by chance.
            several = len(self._plain) > 1 or not record.label or not self._holds_counts
            if self._is_unusual(record) and (
                (several and self._equals(record, self._whole))
                or (len(self._plain) + len(rest) > 2 and self._equals(record, others))
                or (several and says_total(record.label) and self._same(worded, self._whole))
            ):
                found.add(record)
        return found

    def _is_average(self, record: LabelSums) -> bool:
        """Whether its numbers are the ordinary arms' or rows' average, as a sheet rounds it."""
        count, total = self._whole
        if self._rows < 2 or count == 0:
            return False
        if not self._holds_counts:
            return math.isclose(record.total, total / count, rel_tol=0.01, abs_tol=0.005)
        return any(
            abs(record.count - count / parts) <= 0.5 and abs(record.total - total / parts) <= 0.5
            for parts in (len(self._plain), self._rows)
        )

    def _is_unusual(self, record: LabelSums) -> bool:
        """Clicks in a log often add up by chance, so there a total must look like no real arm."""
        if self._holds_counts:
            return record.count > 0
        is_subtotal = says_total(record.label) and subject_of(record.label) in self._arms
        is_lone = record.rows == 1 and (is_subtotal or not record.label)
        return is_lone or (record.largest > self._largest and 2 * record.rows <= self._rows)

    def _equals(self, record: LabelSums, sums: tuple[float, float]) -> bool:
        return self._same((record.count, record.total), sums)

    def _same(self, first: tuple[float, float], second: tuple[float, float]) -> bool:
        same_count = first[0] == second[0] or not self._holds_counts
        return same_count and math.isclose(first[1], second[1])
