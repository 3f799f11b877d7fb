"""The runs of a plan."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass

from klbandits._experiments.results.identification import Identification, identification_of
from klbandits._experiments.running.period_job import PeriodJob
from klbandits._experiments.running.scheduling import Resources


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PlannedRuns(Identification):
    """An `Identification` by period, which no policy alone could repeat."""

    job: PeriodJob

    @classmethod
    def of(cls, name: str, job: PeriodJob, resources: Resources) -> PlannedRuns:
        return cls(job=job, **vars(identification_of(name, job, resources)))

    def rerun(
        self,
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Identification:
        return self.of(self.name, self.job, Resources(threads, executor, progress))
