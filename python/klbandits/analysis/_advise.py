"""`advise`: where should the next batch of traffic go?"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from klbandits._policies import Policy
from klbandits._policies.options import checked_confidence
from klbandits._tables.options import TableKeywords, TableOptions
from klbandits._tables.table import Table
from klbandits._util import notes
from klbandits._util.checks import LONGEST_HORIZON, real_number, whole_number
from klbandits._util.hints import Unpack
from klbandits._util.spelling import COL, option
from klbandits._util.text import counted
from klbandits.analysis import _allocation, _catalogue, _caveats
from klbandits.analysis._advise_report import Advice, ArmAdvice
from klbandits.analysis._evidence import evidence_of
from klbandits.analysis._period_advice import PeriodAdvice
from klbandits.analysis._periods import shares_move
from klbandits.analysis._report import finite, plain_count
from klbandits.analysis._sources import load_table
from klbandits.analysis._wording import metric_of

DEFAULT, BY_PERIOD, RACE = "empirical-klucb", "by-period", "race"


def advise(
    source: Any,
    *,
    next: int = 1000,
    policy: str | None = None,
    confidence: float = 0.95,
    min_share: float = 0.0,
    min_count: int = 0,
    minimize: bool = False,
    half_life: str | timedelta | float | None = None,
    seed: int = 0,
    **table: Unpack[TableKeywords],
) -> Advice:
    """Give each arm's mean and confidence interval, and its share of the next batch of traffic.

    - `source`, `minimize`, `**table`: as for `verdict`, and with the same warnings and errors.
    - `next`: the size of the batch.
    - `policy`: with periods and no `half_life`, the default is "by-period": Thompson's shares from
      the differences within periods, and at least 0.2/K for each of K arms that may still be best.
      Otherwise it is "empirical-klucb". "race" splits evenly among the leader and the arms that it
      has not beaten, for an early verdict. Or give a policy's name, in lower case with hyphens; one
      that needs a horizon gets the rewards so far plus `next`.
    - `confidence`: of each arm's interval. For all K arms at once, ask for 1 - 0.05/K.
    - `min_share`: every arm gets at least this share, which is at most 1/K. The others give up
      pulls in proportion to what they have above it.
    - `min_count`: the batch is split evenly until every arm has so many rewards.
    - `half_life`: a row's weight halves for each such span before the table's last `time`. It is
      "12h", "7d", "2w" or a timedelta, or a number if the times are numbers. Counts are then sums
      of weights, and the intervals only a guide.
    - `seed`: of a policy that draws at random.

    >>> import io
    >>> ads = io.StringIO("ad,views,clicks\\nA,2000,61\\nB,1900,48\\nC,150,2")
    >>> [row.next for row in advise(ads, arm="ad", trials="views", successes="clicks").arms]
    [647, 0, 353]
    """
    size = whole_number(option("next"), next, 1, LONGEST_HORIZON)
    name, confidence = _checked_name(policy), checked_confidence(confidence)
    min_count = whole_number(option("min_count"), min_count, 0, LONGEST_HORIZON)
    if not (min_share := real_number("min_share", min_share)) >= 0:
        raise ValueError(f"{option('min_share')} must be 0 or more, not {min_share:g}")
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    options = TableOptions.of(table, half_life=half_life, is_for_analysis=True)
    with notes.collected() as remarks:
        data = load_table(source, options, minimize)
        labels, has_periods = data.labels, data.time is not None and half_life is None
        if min_share * len(labels) > 1 + 1e-12:
            raise ValueError(
                f"{option('min_share')} must be at most 1/{len(labels):,} with "
                f"{counted(len(labels), 'arm')}, not {min_share:g}"
            )
        name = name or (BY_PERIOD if has_periods else DEFAULT)
        adviser = _Adviser(data, name, size, confidence, seed, minimize, has_periods)
        is_early = bool(data.counts.min() < min_count)
        if is_early:
            batch = _allocation.evenly(size, data, range(len(labels)))
        else:
            batch = adviser.batch(min_share)
        _caveats.warn_if_bounds_decide(data, minimize)
        _caveats.warn_if_seed_decides(name, data)
        if has_periods:
            _caveats.note_terms_of_periods(name, data)
    learner = adviser.learner
    columns = labels, data.counts, learner.means, *learner.intervals(confidence), batch.tolist()
    arms = tuple(
        ArmAdvice(arm, plain_count(count), finite(mean), finite(low), finite(high), n, n / size)
        for arm, count, mean, low, high, n in zip(*columns, strict=True)
    )
    return Advice(
        arms=arms,
        policy=name,
        next=size,
        confidence=confidence,
        min_share=min_share,
        min_count=min_count * is_early,
        is_weighted=half_life is not None,
        is_by_period=has_periods,
        notes=tuple(remarks),
        metric=metric_of(data),
        bounds=data.bounds,
        minimize=bool(minimize),
    )


def _checked_name(policy: str | None) -> str | None:
    return None if policy is None else _catalogue.policy_name(policy, others=(BY_PERIOD, RACE))


@dataclass
class _Adviser:
    table: Table
    name: str
    size: int
    confidence: float
    seed: int
    minimize: bool
    has_periods: bool

    def __post_init__(self) -> None:
        if self.name == BY_PERIOD and not self.has_periods:
            raise ValueError(
                f"{option('policy', BY_PERIOD)} needs periods from {option('time', COL)}, and "
                f"does not go with {option('half_life')}"
            )
        self.learner = self._taught(self.table)

    def batch(self, min_share: float) -> _allocation.Pulls:
        table, size, minimize = self.table, self.size, self.minimize
        periods = table.periods if self.has_periods else None
        within = None if periods is None else PeriodAdvice(table, periods, minimize)
        if within and table.counts.any():
            _caveats.note_if_totals_mislead(table, within.leader, minimize)
        if self.name == RACE:
            racing = within.unbeaten(self.confidence) if within else self._contenders()
            return _allocation.with_floor(_allocation.evenly(size, table, racing), min_share)
        if within and self.name == BY_PERIOD:
            batch = within.thompson(size, self.confidence, self.seed)
            return _allocation.with_floor(batch, min_share)
        if within and periods and shares_move(periods):  # Then the plain totals mislead.
            table = within.levelled()
        learner = self.learner if table is self.table else self._taught(table)
        return _allocation.next_batch(learner, table, size, min_share, minimize)

    def _contenders(self) -> list[int]:
        evidence = evidence_of(
            self.table.values, self.table.weights, self.table.bounds, self.minimize
        )
        return evidence.verdict(self.confidence, 0.0)[2]

    def _taught(self, table: Table) -> Policy:
        """The named policy, or else one that gives the intervals, with the table's rewards."""
        name = DEFAULT if self.name in (BY_PERIOD, RACE) else self.name
        horizon = int(table.counts.sum()) + self.size
        learner = _catalogue.make_policy(
            name, table.labels, table.bounds, horizon, self.seed, self.minimize
        )
        _record(learner, table)
        return learner


def _record(policy: Policy, table: Table) -> None:
    """A weight that is not whole goes in as a whole count of slightly lighter rewards."""
    arms = np.repeat(np.array(table.labels, dtype=object), list(map(len, table.values)))
    rewards, weights = np.concatenate(table.values), np.concatenate(table.weights)
    policy.update_many(arms, rewards, np.ceil(weights), weight=weights / np.ceil(weights))
