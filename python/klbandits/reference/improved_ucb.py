"""Elimination in phases."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NoReturn

from klbandits._state.kinds import twin_kind
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Label, Unpack

from . import checks
from .arm import Arm
from .models import BoundedPolicy
from .policy import Among, Offer
from .record import Record


@twin_kind
class ImprovedUCB(BoundedPolicy):
    """Drop the arms that are clearly worse, at a gap D that halves (Auer and Ortner, 2010).

    D starts at 1. A phase brings each active arm to n = ceil(2 log(T D^2) / D^2) pulls, and drops
    those with m + r below the best m - r, where r = sqrt(log(T D^2) / 2n). The phases end when
    one arm is left or T D^2 <= e; then the best active mean is pulled. Where an active arm is not
    on offer, UCB's index stands in for that mean.
    """

    def __init__(
        self,
        arms: int | Iterable[Label],
        *,
        horizon: int,
        bounds: Bounds = (0, 1),
        **common: Unpack[CommonOptions],
    ) -> None:
        bounds, horizon = checks.bounds(bounds), checks.horizon(horizon)
        super().__init__(arms, bounds, horizon=horizon, bounds=bounds, **common)
        if self._options["drift"]:
            raise ValueError("ImprovedUCB drops arms for good, so it takes no drift")
        self._horizon = horizon
        self._gap = 1.0
        self._active = frozenset(self.arms)

    @property
    def _in_phase(self) -> bool:
        return self._horizon * self._gap**2 > math.e

    @property
    def _target(self) -> int:
        """The n of this phase."""
        if not self._in_phase:
            return 1
        return math.ceil(2 * math.log(self._horizon * self._gap**2) / self._gap**2)

    def _preference(self, arm: Arm, offer: Offer) -> tuple[float, ...]:
        if arm.label in self._active and arm.pulls < self._target:
            return (0, arm.pulls)
        if self._active <= {each.label for each in offer.arms}:
            return (1 if arm.label in self._active else 2, -self._merit(arm))
        return (1, -(self._unit_mean(arm) + math.sqrt(math.log(offer.rounds) / arm.pulls / 2)))

    def _review(self) -> None:
        active = [arm for arm in self._arms if arm.label in self._active] or self._arms
        while len(active) > 1 and self._in_phase and all(a.count >= self._target for a in active):
            radius = math.sqrt(math.log(self._horizon * self._gap**2) / (2 * self._target))
            best = max(self._unit_mean(arm) for arm in active)
            active = [arm for arm in active if self._unit_mean(arm) + radius >= best - radius]
            self._gap /= 2
        self._active = frozenset(arm.label for arm in active)

    def add_arm(self, label: Label) -> None:
        super().add_arm(label)
        self._active |= {self._arms[-1].label}

    def _schedule(self) -> list[float]:
        return [self._gap, *self._flags(self._active)]

    def _adopt_schedule(self, schedule: Sequence[float]) -> None:
        self._active = self._flagged(schedule[1:])
        self._gap = schedule[0]
        if not (self._active and 0 < self._gap <= 1 and math.frexp(self._gap)[0] == 0.5):
            raise ValueError(f"schedule needs a power of 1/2 and an active arm, not {schedule}")

    def _refuse(self, method: str) -> NoReturn:
        raise NotImplementedError(f"ImprovedUCB drops arms for good, so it has no {method}")

    def indices(self) -> NoReturn:
        self._refuse("indices")

    def top(self, k: int, among: Among = None) -> NoReturn:
        self._refuse("top")

    def forget(self, factor: float) -> NoReturn:
        self._refuse("forget")

    def merge(self, other: Record) -> NoReturn:
        self._refuse("merge")
