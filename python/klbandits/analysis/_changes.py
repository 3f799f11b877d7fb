"""The warning that an arm's mean has clearly changed over a table."""

from __future__ import annotations

import math
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from klbandits._families import Bernoulli
from klbandits._tables.errors import quote
from klbandits._tables.reader import Table
from klbandits._util.hints import Floats
from klbandits._util.notes import warn
from klbandits.analysis._wording import Metric

FALSE_ALARM = 0.001  # For a whole table.
_CHANGES_SHOWN = 3


class MeanShift(NamedTuple):
    evidence: float  # Minus the logarithm of the chance of so large a difference at some split.
    time: float
    before: float
    after: float


def warn_of_changes(table: Table, metric: Metric, advice: str) -> None:
    if table.over_time is None:
        return
    threshold = math.log(len(table.labels) / FALSE_ALARM)
    changes = [
        (change, label)
        for label, periods in zip(table.labels, table.over_time.periods, strict=True)
        if (change := clearest_change(periods)) and change.evidence > threshold
    ]
    if not changes:
        return
    parts = [
        f"{quote(label)} went from {metric.brief(change.before)} to {metric.brief(change.after)} "
        f"around {_when(change.time, table.over_time.has_dates)}"
        for change, label in sorted(changes, reverse=True)[:_CHANGES_SHOWN]
    ]
    if len(changes) > len(parts):
        parts.append(f"{len(changes) - len(parts):,} more changed too")
    warn(
        f"the {metric.noun} has clearly changed over the table: {'; '.join(parts)}. {advice}",
    )


def clearest_change(periods: Floats) -> MeanShift | None:
    """The split of an arm's periods at which the means before and after differ most surely.

    If nothing changes, the rewards before a split are a sample of all, drawn without replacement.
    The likelihood ratio of coin flips suits rates, and Bernstein's exponent, with that sample's
    variance, rewards that vary far less than their range allows. The evidence is reduced for the
    two tests, the two signs and the splits. Its level is checked by simulation, not proved.
    """
    periods = periods[periods[:, 1] > 0]
    if len(periods) < 2:
        return None
    times, counts, sums, squares, lows, highs = periods.T
    low, width = lows.min(), highs.max() - lows.min()
    if not width > 0:
        return None
    count, mean = counts.sum(), sums.sum() / counts.sum()
    early, late = counts.cumsum()[:-1], counts[::-1].cumsum()[-2::-1]
    before, after = sums.cumsum()[:-1] / early, sums[::-1].cumsum()[-2::-1] / late
    first, second, pooled = (np.clip((each - low) / width, 0, 1) for each in (before, after, mean))
    divergence = Bernoulli().divergence
    ratio = early * divergence(first, pooled) + late * divergence(second, pooled)
    excess = np.abs(early * (before - mean))
    # The margin covers the rounding of E X^2 - mean^2.
    variance = max(squares.sum() / count * (1 + 1e-9) - mean**2, 0) + 1e-18 * width**2
    reach = max(mean - low, low + width - mean)
    bernstein = excess**2 / (2 * (early * late / count * variance + reach * excess / 3))
    evidence = np.maximum(ratio if 0 < pooled < 1 else 0, bernstein)
    split = int(evidence.argmax())
    tests = 4 * len(evidence)
    return MeanShift(
        evidence[split] - math.log(tests), times[split + 1], before[split], after[split]
    )


def _when(time: float, is_date: bool) -> str:
    if not is_date:
        return f"{time:.12g}"
    moment = datetime(1970, 1, 1) + timedelta(seconds=time)
    return moment.isoformat(" ", "minutes").removesuffix(" 00:00")
