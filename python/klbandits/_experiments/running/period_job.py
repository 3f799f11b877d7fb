"""The job whose runs end at a verdict by period."""

from __future__ import annotations

from typing import Any

from klbandits import _core
from klbandits._experiments.running.experiment import Experiment
from klbandits._experiments.running.identify_job import IdentifyJob
from klbandits._experiments.running.job import OnProgress, RunArrays

EVEN, RACE, POLICY = "even", "race", "policy"


class PeriodJob(IdentifyJob):
    """Each batch is a period, which is `split` evenly, as a race, or as the policy allocates it."""

    def __init__(
        self, policy: Any, split: str, experiment: Experiment, confidence: float, tolerance: float
    ) -> None:
        super().__init__(policy, experiment, confidence, tolerance)
        self._split, self.aggregate = split, True

    def fields(self, name: Any) -> dict[str, Any]:
        # With the policy, a result would run again as one of `identify`, by another test.
        return super().fields(name) | {"policy": None}

    def _run_in_core(self, options: dict[str, Any], report: OnProgress | None) -> RunArrays:
        (bandit,) = self.experiment.bandits
        return _core.identify_by_period(
            bandit._laws,
            bandit.bounds,
            minimize=self.direction == "minimize",
            race=self._split == RACE,
            policy=self.policy if self._split == POLICY else None,
            horizon=self.experiment.horizon,
            confidence=self.confidence,
            tolerance=self.tolerance,
            progress=report,
            **{name: options[name] for name in ("batch", "runs", "seed", "threads")},
        )
