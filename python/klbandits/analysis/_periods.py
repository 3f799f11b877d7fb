"""What the analyses ask of a table's periods."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from klbandits import _core
from klbandits._tables.sums.periods import Periods
from klbandits._util.hints import Bools, Bounds, Floats

RECENT_PERIODS = 7  # As for `periods_to_verdict`.
_STRAY_SHARE = 0.05
_ONE_IN_A_THOUSAND = 3.09  # Standard deviations of a normal law.


def period_evidence(
    periods: Periods, arms: int, bounds: Bounds, minimize: bool
) -> _core.PeriodEvidence:
    """Rounding may leave a mean just outside the bounds, or a variance above what they allow."""
    means = np.clip(periods.means, *bounds)
    variances = np.minimum(periods.variances, (means - bounds[0]) * (bounds[1] - means))
    rows = periods.numbers, periods.arms, np.maximum(periods.counts, 0), means, variances
    return _core.PeriodEvidence(arms, *rows, bounds, bool(minimize))


def traffic(periods: Periods) -> Floats:
    """The rewards of each period."""
    return np.bincount(periods.numbers, periods.counts).astype(np.float64)


def shares_move(periods: Periods) -> bool:
    """Whether a chi-square test of steady shares gives p below 0.001."""
    by_period, by_arm = traffic(periods), np.bincount(periods.arms, periods.counts)
    freedom = (np.count_nonzero(by_period) - 1) * (np.count_nonzero(by_arm) - 1)
    if freedom <= 0:
        return False
    tried = periods.counts > 0
    expected = by_period[periods.numbers[tried]] * by_arm[periods.arms[tried]] / by_arm.sum()
    missing = max(by_arm.sum() - expected.sum(), 0)  # From the arms that a period lacks.
    statistic = ((periods.counts[tried] - expected) ** 2 / expected).sum() + missing
    spread = 2 / (9 * freedom)  # The cube root is nearly normal (Wilson and Hilferty 1931).
    return bool(np.cbrt(statistic / freedom) > 1 - spread + _ONE_IN_A_THOUSAND * math.sqrt(spread))


def steady_counts(periods: Periods, arms: int) -> Floats | None:
    """Each arm's rewards, if the shares are steady. A few stray visits do not make them move."""
    by_period = traffic(periods)
    order = np.argsort(by_period, kind="stable")
    strays = order[by_period[order].cumsum() <= _STRAY_SHARE * by_period.sum()]
    busy = replace(periods, counts=periods.counts * ~np.isin(periods.numbers, strays))
    for each in (periods, busy):
        if np.count_nonzero(traffic(each)) > 1 and not shares_move(each):
            return np.bincount(each.arms, each.counts, arms).astype(np.float64)
    return None


def are_overfull(periods: Periods, bounds: Bounds) -> Bools:
    """The entries that pay more than their trials can, as when clicks are dated a day late."""
    low, high = (end - periods.origin for end in bounds)
    slack = 1e-9 * (high - low) * np.maximum(periods.counts, 1)
    sums, counts = periods.sums, periods.counts
    return np.asarray((sums < low * counts - slack) | (sums > high * counts + slack))


def without_overfull(periods: Periods, bounds: Bounds) -> Periods:
    """A period with such an entry joins the one before it, or the first the second."""
    while len(periods.starts) > 1 and len(late := periods.numbers[are_overfull(periods, bounds)]):
        is_kept = np.ones(len(periods.starts), dtype=bool)
        is_kept[np.maximum(late, 1)] = False
        periods = periods.joined(is_kept)
    return periods


def recently_beside(periods: Periods, arm: int) -> set[int]:
    """The arms that had rewards in one of the last periods in which this one did too."""
    is_recent = (periods.numbers >= len(periods.starts) - RECENT_PERIODS) & (periods.counts > 0)
    own = periods.numbers[is_recent & (periods.arms == arm)]
    return set(periods.arms[is_recent & np.isin(periods.numbers, own)].tolist())
