"""Warnings that an answer says less than it seems to."""

from __future__ import annotations

import math
from collections import Counter

import numpy as np

from klbandits._bandit import Bandit
from klbandits._families.kinf import kinf_lower, kinf_upper
from klbandits._tables.table import Table
from klbandits._util.notes import Note, warn
from klbandits._util.spelling import X, option
from klbandits.analysis._evidence import pays_only_bounds
from klbandits.analysis._periods import shares_move
from klbandits.analysis._wording import named, rounded

FEWEST_SUCCESSES = 10  # For each arm, in a run.
_LEVEL = 3.0  # Of N K_inf: an interval of about 2.5 standard errors.
_ARMS_TRIED = 10


def warn_if_bounds_decide(table: Table, minimize: bool) -> None:
    """Warn if the race is open, and the bounds at least double the doubt about half its leaders."""
    if table.options.has_variances:
        return  # Its laws are the widest, but the verdict knows better.
    sign = -1 if minimize else 1
    low, high = sorted(sign * end for end in table.bounds)
    laws = [(sign * v, w) for v, w in zip(table.values, table.weights, strict=True) if w.sum() > 1]
    laws.sort(key=lambda law: -(law[0] @ law[1]) / law[1].sum())
    ends, is_widened = [], []
    for values, weights in laws[:_ARMS_TRIED]:
        level, mean = _LEVEL / weights.sum(), values @ weights / weights.sum()
        seen = values.min(), values.max()
        bounds = seen[0] if low == -math.inf and seen[0] < high else low, high
        lower = (
            kinf_lower(values, level, weights=weights, bounds=bounds) if len(values) > 1 else mean
        )
        upper = kinf_upper(values, level, weights=weights, bounds=bounds)
        ends.append((lower, upper))
        if len(values) > 1:
            least = kinf_lower(values, level, weights=weights, bounds=seen)
            most = kinf_upper(values, level, weights=weights, bounds=seen)
            is_widened.append(
                upper - mean > 2 * (most - mean) or upper - lower > 2 * (most - least)
            )
    if not any(upper >= ends[0][0] for _, upper in ends[1:]):
        return
    stated = f"{table.bounds[0]:g} to {table.bounds[1]:g}"
    if table.options.given("total", "mean"):
        warn(
            f"the bounds, {stated}, decide this answer more than the data: sums do not show how "
            "single rewards vary, so the widest spread is assumed. A row per reward would say more",
        )
    elif any(is_widened) and 2 * sum(is_widened) >= len(is_widened):
        warn(
            f"the bounds, {stated}, decide this answer more than the data: most of the doubt is "
            "about rewards beyond any that an arm has paid. If those cannot occur, narrow "
            f"{option('bounds')}; if they matter little, clip them with {option('cap', X)}",
        )


def warn_if_seed_decides(name: str, table: Table) -> None:
    if name == "thompson" and not pays_only_bounds(table.values, table.bounds):
        warn(
            "thompson turns each reward into a coin flip between the bounds, so on these rewards "
            f"its advice is largely the noise of {option('seed')}; use npts, the Thompson sampling "
            "of whole distributions, or the default policy",
        )


def note_if_totals_mislead(table: Table, leader: int | None, minimize: bool) -> None:
    if leader is None or table.time is None or table.periods is None:
        return
    best = int(np.nanargmin(table.means) if minimize else np.nanargmax(table.means))
    if table.means[best] != table.means[leader] and shares_move(table.periods):
        warn(
            f"{named([table.labels[best]])} has the best total, but "
            f"{named([table.labels[leader]])} leads within periods; totals mislead when the shares "
            "move",
            Note,
        )


def note_terms_of_periods(name: str, table: Table) -> None:
    if table.options.shape().holds_counts:
        warn(
            "each reward must be dated by its visit, not by its conversion, or following this "
            "advice can make a false winner",
            Note,
        )
    if name.endswith("top-two") and len(table.labels) > 2:
        warn(
            f"{name} shows few arms in a period, which delays a verdict by period; "
            f"{option('policy', 'race')} brings it sooner"
        )


def warn_if_runs_are_thin(bandit: Bandit, horizon: int) -> None:
    """For the bandit of a table. A success is any reward but the commonest."""
    shares: Counter[float] = Counter()
    for _, values, weights in bandit._laws:
        shares.update(dict(zip(values.tolist(), (weights / weights.sum()).tolist(), strict=True)))
    rate = 1 - max(shares.values()) / len(bandit)
    if (expected := horizon * rate / len(bandit)) >= FEWEST_SUCCESSES:
        return
    advice = "no horizon helps, as every reward in the table is the same"
    if rate > 0:
        advice = f"try {option('horizon', rounded(2 * FEWEST_SUCCESSES * len(bandit) / rate))}"
    warn(
        f"a run of {horizon:,} rounds holds about {expected:.2g} successes an arm, too few for any "
        f"policy to learn from, so the ranking means little; {advice}",
    )
