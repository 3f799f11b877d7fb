"""Advice that compares arms within periods, so that a base rate that moves does not fool it."""

from __future__ import annotations

import math

import numpy as np

from klbandits._tables.sums.periods import Periods
from klbandits._tables.table import Table
from klbandits._util.hints import Bounds, Floats
from klbandits.analysis import _periods
from klbandits.analysis._allocation import Pulls, in_proportion

FLOOR = 0.2  # Of an even share, for each contender: a period says nothing of an arm that it lacks.
_MOST_DRAWS, _MOST_NUMBERS = 10_000, 4_000_000


class PeriodAdvice:
    def __init__(self, table: Table, periods: Periods, minimize: bool) -> None:
        self._table, self._sign, self._bounds = table, -1 if minimize else 1, _finite_bounds(table)
        periods = _periods.without_overfull(periods, self._bounds)
        self._evidence = _periods.period_evidence(
            periods, len(table.labels), self._bounds, minimize
        )
        self.leader = self._evidence.leader or 0

    def unbeaten(self, confidence: float) -> list[int]:
        return self._evidence.unbeaten(confidence, 0.0)

    def thompson(self, size: int, confidence: float, seed: int) -> Pulls:
        """Each arm's chance to be best. One that cannot be compared yet gets an even share."""
        arms = len(self._table.labels)
        differences, own, of_leader = self._evidence.estimates(self.leader)
        is_known = ~np.isnan(differences)
        # As if each arm also had a reward at each bound, so that 0 of 20 is no certainty.
        doubt = ((self._bounds[1] - self._bounds[0]) / (self._table.counts + 2)) ** 2
        own, of_leader = own + doubt, of_leader + doubt[self.leader]
        own[self.leader] = of_leader[self.leader] = 0
        figures = (each[is_known] for each in (self._sign * differences, own, of_leader))
        shares = np.full(arms, 1 / arms)
        shares[is_known] = _chances_of_best(*figures, seed=seed) * is_known.mean()
        floors = np.zeros(arms)
        floors[self._evidence.verdict(confidence, 0.0)[2]] = FLOOR / arms
        excess = np.maximum(shares - floors, 0)
        return in_proportion(size, floors + (1 - floors.sum()) * excess / excess.sum())

    def levelled(self) -> Table:
        """The table with each arm's mean at the leader's plus their difference within periods.

        A part of the arm's weight moves to a bound, so its count stays.
        """
        table, laws = self._table, []
        targets = table.means[self.leader] + self._evidence.estimates(self.leader)[0]
        each_arm = zip(table.values, table.weights, table.means, targets, strict=True)
        for values, weights, mean, target in each_arm:
            end = self._bounds[1] if target > mean else self._bounds[0]
            if abs(target - mean) > 0 and end != mean:
                moved = min((target - mean) / (end - mean), 1)
                parts = np.append((1 - moved) * weights, moved * weights.sum())
                values, places = np.unique(np.append(values, end), return_inverse=True)
                weights = np.bincount(places, parts).astype(np.float64)
            laws.append((values, weights))
        return table.with_laws(laws)


def _finite_bounds(table: Table) -> Bounds:
    """Advice promises nothing, so the worst reward so far may stand for an infinite bound."""
    seen, (low, high) = np.concatenate(table.values), table.bounds
    low = low if math.isfinite(low) else float(seen.min(initial=high - 1))
    return low, high if math.isfinite(high) else float(seen.max(initial=low + 1))


def _chances_of_best(leads: Floats, own: Floats, of_leader: Floats, *, seed: int) -> Floats:
    """Under normal laws for the arms' leads over the leader, whose own noise they all share.

    Each draw also counts with its sign turned, so two equal arms get exactly half.
    """
    generator, draws = np.random.default_rng(seed), min(_MOST_DRAWS, _MOST_NUMBERS // len(leads))
    noise = generator.standard_normal((draws, len(leads))) * np.sqrt(own)
    noise += generator.standard_normal((draws, 1)) * np.sqrt(of_leader)
    winners = np.concatenate([(leads + noise).argmax(axis=1), (leads - noise).argmax(axis=1)])
    return np.bincount(winners, minlength=len(leads)) / len(winners)
