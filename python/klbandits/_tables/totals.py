"""Telling the rows of totals, which exports put among the arms, from arms with such names."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .records import Record
from .total_words import is_generic, names_an_average, names_only_a_total, says_total, subject_of


class Totals(NamedTuple):
    found: set[Record]  # They are named as totals, or add up as such.
    large: list[Record]  # Other suspects, each as large as all ordinary arms together.
    half: Record | None  # A total that the arms add up to twice over.


def find_totals(records: Sequence[Record], holds_counts: bool, are_rounded: bool) -> Totals:
    subtotals, records = _without_hints(records, holds_counts)
    suspects = [record for record in records if record.is_suspect]
    finder = _TotalFinder(records if suspects else [], holds_counts, are_rounded)
    totals = set(filter(finder.is_named_as_total, suspects))
    if len(totals) == len(records):
        return Totals(subtotals, [], None)
    totals |= finder.adding_up([record for record in suspects if record not in totals])
    large = [each for each in suspects if each not in totals and finder.covers_all(each)]
    return Totals(totals | subtotals, large, next(filter(finder.is_half_of_all, suspects), None))


def _without_hints(
    records: Sequence[Record], holds_counts: bool
) -> tuple[set[Record], list[Record]]:
    """Hinted rows are totals only if they add up the arm's others, or are their average."""
    if not any(each.is_hinted for each in records):
        return set(), list(records)
    plain = {each.label: each for each in records if not (each.is_hinted or each.is_headed)}
    subtotals = set()
    for hinted in (each for each in records if each.is_hinted):
        if (own := plain.setdefault(hinted.label, hinted)) is hinted:
            continue
        if own.rows > hinted.rows and _sums_up(hinted, own, holds_counts):
            subtotals.add(hinted)
        else:
            count, total = _sums([own, hinted])
            largest, rows = max(own.largest, hinted.largest), own.rows + hinted.rows
            plain[own.label] = replace(own, count=count, total=total, largest=largest, rows=rows)
    return subtotals, [*plain.values(), *(each for each in records if each.is_headed)]


def _sums_up(record: Record, own: Record, holds_counts: bool) -> bool:
    """In a log, one reward of 0 or 1 could do so by chance."""
    if holds_counts:
        parts = (1, own.rows) if record.rows == 1 else (1,)
        sums = _sums([own])
        return any(np.allclose((record.count * n, record.total * n), sums, 1e-9, 0) for n in parts)
    is_sum = math.isclose(record.total, own.total) and record.total > own.largest
    is_mean = math.isclose(record.total * own.count, own.total, rel_tol=0.01)
    return record.rows == 1 and (is_sum or (is_mean and record.total not in (0, 1)))


class _TotalFinder:
    def __init__(self, records: Sequence[Record], holds_counts: bool, are_rounded: bool) -> None:
        self._holds_counts, self._slack = holds_counts, 0.05 if are_rounded else 1e-9
        self._arms = {each.label: each for each in records if each.has_data and not each.is_headed}
        self._plain = [each for each in self._arms.values() if not each.is_suspect]
        self._count, self._total = _sums(self._plain)
        self._rows = sum(each.rows for each in self._plain)
        self._largest = max((each.largest for each in self._plain), default=math.inf)

    def is_named_as_total(self, record: Record) -> bool:
        """Whether the label shows it, so that the numbers need not add up."""
        label = record.label
        if names_only_a_total(label):
            # In a log, an arm that is really called Total has as many rows as the others.
            is_apart = record.rows == 1 or self._is_outlier(record) or not record.has_data
            return self._holds_counts or is_apart
        if names_an_average(label):
            return record.rows == 1 and (not record.has_data or self._is_average(record))
        if not label:
            return record.rows == 1 and self.covers_all(record)
        if label == "--":  # A factorial design has the arms ++, +-, -+ and --.
            return "++" not in self._arms
        if not record.is_headed:
            return False
        if (own := self._arms.get(label)) is None:
            return is_generic(label) and bool(self._plain)
        if self._holds_counts:
            return record.rows == 1 or record.count >= own.count
        # In a log the word may be data, as when a task is called sum.
        is_apart = record.largest > own.largest and record.total >= own.total and own.rows > 1
        adds_up = self._same([record], _sums([own])) or _sums_up(record, own, holds_counts=False)
        return not record.has_data or is_apart or adds_up

    def adding_up(self, suspects: Sequence[Record]) -> set[Record]:
        """Those that equal the arm that they name, or all arms, alone or together."""
        unusual = list(filter(self._is_unusual, suspects))
        found = {each for each in unusual if self._same([each], _sums(self._subject(each)))}
        # "Colgate Total" may stand beside "Colgate", but hardly beside every arm.
        subjects = {arm for each in suspects for arm in self._subject(each)}
        if len(self._plain) > 1 and subjects.issuperset(self._plain):
            found.update(filter(self._subject, suspects))
        rest = [each for each in suspects if each not in found]
        worded = [each for each in rest if says_total(each.label)]
        whole, (count, total) = (self._count, self._total), _sums([*self._plain, *rest])
        are_parts = self._same(worded, whole)
        for record in set(unusual) - found:
            # A real "Show all" or "Total Recall" may tie with a single other arm by chance.
            several = len(self._plain) > 1 or not record.label or not self._holds_counts
            is_whole = self._same([record], whole) or (are_parts and says_total(record.label))
            is_half = self._same([record], (count / 2, total / 2))
            if (several and is_whole) or (len(self._plain) + len(rest) > 2 and is_half):
                found.add(record)
        return found

    def is_half_of_all(self, record: Record) -> bool:
        is_grand = not record.label or names_only_a_total(record.label)
        has_room = self._holds_counts and self._rows >= 3 * len(self._plain) and record.rows == 1
        return is_grand and has_room and self._same([record], (self._count / 2, self._total / 2))

    def _subject(self, record: Record) -> list[Record]:
        arm = self._arms.get(subject_of(record.label)) if says_total(record.label) else None
        return [] if arm is None else [arm]

    def covers_all(self, record: Record) -> bool:
        if self._holds_counts:
            return len(self._plain) > 1 and record.count >= self._count > 0
        return record.rows == 1 and self._rows > 2 and record.total >= self._total > self._largest

    def _is_average(self, record: Record) -> bool:
        """Whether its numbers are the ordinary arms' or rows' average, as a sheet rounds it."""
        count, total = self._count, self._total
        if self._rows < 2 or count == 0:
            return False
        if not self._holds_counts:
            return math.isclose(record.total, total / count, rel_tol=0.01, abs_tol=0.005)
        return any(
            abs(record.count - count / parts) <= 0.5 and abs(record.total - total / parts) <= 0.5
            for parts in (len(self._plain), self._rows)
        )

    def _is_outlier(self, record: Record) -> bool:
        return record.largest > self._largest and 2 * record.rows <= self._rows

    def _is_unusual(self, record: Record) -> bool:
        """Clicks in a log often add up by chance, so there a total must look like no real arm."""
        if self._holds_counts:
            return record.count > 0
        is_lone = record.rows == 1 and (bool(self._subject(record)) or not record.label)
        return is_lone or self._is_outlier(record)

    def _same(self, records: Iterable[Record], sums: tuple[float, float]) -> bool:
        """Totals that come from rounded rates need only be near."""
        count, total = _sums(records)
        if not self._holds_counts:
            return sums[0] > 0 and math.isclose(total, sums[1])
        return math.isclose(count, sums[0], rel_tol=1e-12) and math.isclose(
            total, sums[1], rel_tol=self._slack
        )


def _sums(records: Iterable[Record]) -> tuple[float, float]:
    pairs = [(record.count, record.total) for record in records]
    return sum(count for count, _ in pairs), sum(total for _, total in pairs)
