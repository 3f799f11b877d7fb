"""Each arm's distinct rewards, with their weights."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from klbandits._util.hints import Floats, Integers

from .groups import FloatCodes, Groups, sorted_sums
from .rewards import Rewards


class Laws(NamedTuple):
    """An entry for each reward of each arm, in order of both."""

    arms: Integers
    values: Floats
    weights: Floats
    faded: Floats  # By age at the last time of any arm, if there is a half-life.

    def without_specks(self, share: float) -> Laws:
        """Only the entries that weigh more than this share of their arm, and have not faded out."""
        is_kept = self.weights > share * np.bincount(self.arms, self.weights)[self.arms]
        parts: list[Any] = [part[is_kept & (self.faded > 0)] for part in self]
        return Laws(*parts)


class LawSums:
    def __init__(self, half_life: float | None) -> None:
        self._values, self._half_life = FloatCodes(), half_life
        fading = {} if half_life is None else {"faded": 0.0, "latest": -math.inf}
        self._groups = Groups(weight=0.0, **fading)

    def __len__(self) -> int:
        return len(self._groups)

    def add(self, rewards: Rewards) -> None:
        keys = self._values.keys(rewards.for_each_atom(rewards.records), rewards.values.ravel())
        groups, weights = self._groups.of(keys), rewards.weights.ravel()
        np.add.at(self._groups["weight"], groups, weights)
        if self._half_life is not None and rewards.times is not None:
            # A group's faded weight is as of its own latest time, so that none overflows.
            latest, faded = self._groups["latest"], self._groups["faded"]
            times, before = rewards.for_each_atom(rewards.times), latest[groups]
            np.maximum.at(latest, groups, times)
            faded[groups] *= self._fading(latest[groups] - before)
            np.add.at(faded, groups, weights * self._fading(latest[groups] - times))

    def laws(self, arm_of_record: Integers) -> Laws:
        """A record whose arm is -1 is left out."""
        records, values = self._values.pairs(self._groups.keys())
        arms = arm_of_record[records]
        weights = faded = self._groups["weight"][is_kept := arms >= 0]
        if self._half_life is not None:
            latest = self._groups["latest"][is_kept]
            faded = self._groups["faded"][is_kept] * self._fading(
                latest.max(initial=-math.inf) - latest
            )
        return Laws(*sorted_sums(arms[is_kept], values[is_kept], weights, faded))

    def _fading(self, ages: Floats) -> Floats:
        with np.errstate(under="ignore", over="ignore"):
            return np.exp2(-ages / (self._half_life or 1))
