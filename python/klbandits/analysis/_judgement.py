"""The test that a table gets, and what it finds."""

from __future__ import annotations

import math

from klbandits import _core
from klbandits._tables.table import Table
from klbandits._util import notes
from klbandits._util.spelling import option
from klbandits.analysis import _periods, _sentences
from klbandits.analysis._arm_verdict import (
    IN_THE_RACE,
    NO_BETTER,
    NOT_JUDGED,
    OUT,
    WINNER,
    ArmVerdict,
)
from klbandits.analysis._evidence import evidence_of
from klbandits.analysis._report import finite, plain_count


class Judgement:
    """By period if the table has periods or variances, and otherwise on each arm's rewards."""

    def __init__(self, table: Table, minimize: bool, confidence: float, tolerance: float) -> None:
        self._table, self._confidence, self._tolerance = table, confidence, tolerance
        self._evidence: _core.Evidence | _core.PeriodEvidence
        self.periods = table.periods and _periods.without_overfull(table.periods, table.bounds)
        if self.periods is None:
            self._evidence = evidence_of(table.values, table.weights, table.bounds, minimize)
        else:
            arms = len(table.labels)
            self._evidence = _periods.period_evidence(self.periods, arms, table.bounds, minimize)
        found = self._evidence.verdict(confidence, tolerance)
        self.best, self.decided, self.contenders, self.reached = found
        self._statuses = dict.fromkeys(self.contenders, NO_BETTER if self.decided else IN_THE_RACE)
        if self.decided:
            self._statuses[self.contenders[0]] = WINNER
        self.remaining, self.remaining_periods = (
            math.ceil(each) if math.isfinite(each) else None for each in self._still_needed()
        )

    def withhold(self) -> None:
        self.best, self.decided, self.reached = None, False, 0.0
        self.contenders = list(range(len(self._table.labels)))
        self._statuses = dict.fromkeys(self.contenders, NOT_JUDGED)
        self.remaining = self.remaining_periods = None

    def note_joined_periods(self) -> None:
        given, used = self._table.periods, self.periods
        if given and used and (joined := len(given.starts) - len(used.starts)):
            notes.warn(
                f"joined {joined:,} of the periods to a neighbour, as an arm paid more in them "
                f"than its trials can; a longer {option('period')} avoids that",
                notes.Note,
            )

    def needs_tolerance(self) -> bool:
        """Of a verdict that is decided."""
        return self._tolerance > 0 and not self._evidence.verdict(self._confidence, 0.0)[1]

    def row(self, arm: int, base: int) -> ArmVerdict:
        gap = (0.0,) * 3 if arm == base else self._evidence.difference(arm, base, self._confidence)
        means, status = self._table.means, self._statuses.get(arm, OUT)
        ends = (math.nan, math.nan) if status == NOT_JUDGED else gap[1:]
        relative = gap[0] / abs(means[base]) if means[base] else math.nan
        mean, difference, lower, upper, ratio = map(finite, (means[arm], gap[0], *ends, relative))
        label, count = self._table.labels[arm], plain_count(self._table.counts[arm])
        return ArmVerdict(label, count, mean, difference, lower, upper, ratio, status)

    def outlook(self) -> _sentences.Outlook:
        labels, counts = self._table.labels, self._table.counts
        untried = [label for label, count in zip(labels, counts, strict=True) if not count]
        apart = []
        if self.periods and isinstance(self._evidence, _core.PeriodEvidence):
            leader, *rivals = self._evidence.unbeaten(self._confidence, self._tolerance)
            together = _periods.recently_beside(self.periods, leader)
            apart = [labels[arm] for arm in rivals if arm not in together]
        return _sentences.Outlook(untried, apart, self.remaining, self.remaining_periods)

    def _still_needed(self) -> tuple[float, float]:
        """In rewards, and in periods."""
        if isinstance(self._evidence, _core.Evidence):
            return self._evidence.rewards_to_verdict(self._confidence, self._tolerance), math.inf
        assert self.periods is not None
        periods = self._evidence.periods_to_verdict(self._confidence, self._tolerance)
        recent = float(_periods.traffic(self.periods)[-_periods.RECENT_PERIODS :].mean())
        return periods * recent, periods if self._table.time else math.inf
