"""The simulation of one policy on one bandit, checked, and ready to run in any process."""

from __future__ import annotations

import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._bandit import Bandit
from klbandits._experiments.python_policy import (
    check_policy,
    declared_arms,
    is_native,
    positions_of,
    private_copy,
    run_by_steps,
)
from klbandits._util.text import counted

SAMPLINGS = ("auto", "stream", "aggregate")
LONGEST_AUTOMATIC_STREAM = 10**7

#: Regret (runs x checkpoints) and pulls (runs x arms).
Outcome = tuple[NDArray[np.float64], NDArray[np.int64]]


class Job:
    """Everything that fixes the outcome of a run, except the run's number."""

    def __init__(
        self,
        policy: Any,
        bandit: Bandit,
        checkpoints: NDArray[np.int64],
        *,
        seed: int,
        sampling: str,
        batch: int,
    ) -> None:
        check_policy(policy)
        self.policy = private_copy(policy)
        self.bandit = bandit
        self.checkpoints = checkpoints
        self.seed = seed
        self.batch = batch
        self.arms = _matched_labels(self.policy, bandit)
        laws = self._native_laws()
        if hasattr(self.policy, "_reward_range"):
            _check_range(self.policy, laws, self.arms)
        wanted = sampling == "aggregate" or (
            sampling == "auto" and checkpoints[-1] > LONGEST_AUTOMATIC_STREAM
        )
        self.aggregate = bool(
            wanted and is_native(self.policy) and _core.can_aggregate(self.policy, laws)
        )

    def blank_outcome(self, runs: int) -> Outcome:
        """Return arrays for so many runs, to be filled."""
        regret = np.empty((runs, len(self.checkpoints)))
        return regret, np.empty((runs, len(self.bandit)), dtype=np.int64)

    def run(
        self, first: int, runs: int, threads: int, report: Callable[[float], None] | None = None
    ) -> Outcome:
        """Do the runs numbered from `first`, and tell `report` how many are done."""
        laws = self._native_laws()
        if is_native(self.policy):
            settings = self.seed, self.aggregate, self.batch, min(threads, runs)
            return _core.simulate(
                self.policy, laws, self.checkpoints, first, runs, *settings, report
            )

        def report_part(part: float) -> None:
            if report is not None:
                report(row + part)

        regret, pulls = self.blank_outcome(runs)
        positions = positions_of(self.policy, self.bandit.labels)
        for row in range(runs):
            regret[row], pulls[row] = run_by_steps(
                self.policy,
                positions,
                laws,
                self.checkpoints.tolist(),
                seed=self.seed,
                run=first + row,
                batch=self.batch,
                report=report_part,
            )
            report_part(1)
        return regret, pulls

    def _native_laws(self) -> list[_core.ArmLaw]:
        return [getattr(_core.ArmLaw, kind)(*rest) for kind, *rest in self.bandit._laws]


def _matched_labels(policy: Any, bandit: Bandit) -> tuple[str | int, ...]:
    """Check that the arms can be paired by position, and return the labels to show."""
    own, labels = declared_arms(policy), bandit.labels
    if own is None:
        return labels
    if len(own) != len(labels):
        raise ValueError(
            f"the policy has {counted(len(own), 'arm')} and the bandit {len(labels):,}; "
            "they must have the same number"
        )
    unnamed = tuple(range(len(labels)))
    if labels == unnamed:
        return own
    if own == unnamed and not getattr(policy, "t", 0):
        return labels
    places = {label: position for position, label in enumerate(labels)}
    same_labels = places.keys() == set(own)
    for position, label in enumerate(own):
        # Numbers that merely overlap, as 0, 1, 2 and 1, 2, 3 do, are two ways to count.
        if (same_labels or isinstance(label, str)) and places.get(label, position) != position:
            raise ValueError(
                f"arms are paired by position, but {label!r} is at {position} in the policy and at "
                f"{places[label]} in the bandit; give the policy the bandit's labels in their "
                f"order, {reprlib.repr(labels)}"
            )
    return labels


def _check_range(policy: Any, laws: list[_core.ArmLaw], labels: tuple[str | int, ...]) -> None:
    low, high = policy._reward_range
    for label, law in zip(labels, laws, strict=True):
        if law.lowest < low or law.highest > high:
            raise ValueError(
                f"arm {label!r} of the bandit pays rewards from {law.lowest!r} to "
                f"{law.highest!r}, outside the range of this {type(policy).__name__}, {low!r} to "
                f"{high!r}; give the policy bounds or a family that cover them"
            )
