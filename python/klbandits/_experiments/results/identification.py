"""What `identify` returns."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from klbandits._experiments.plots.decided import plot_decided
from klbandits._experiments.plots.styles import Style
from klbandits._experiments.results.saved_identification import load, save
from klbandits._experiments.results.summary import QUANTILES, Summary, summarise
from klbandits._experiments.running.experiment import as_tuple
from klbandits._experiments.running.identify_job import IdentifyJob
from klbandits._experiments.running.record import IdentificationRecord
from klbandits._experiments.running.scheduling import Resources, run_jobs
from klbandits._util.memory import require_room
from klbandits._util.optional import require
from klbandits._util.text import counted, one_line

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Identification(IdentificationRecord):
    """How each run of `identify` ended, and all that is needed to repeat them.

    - `rounds`, `decided`: for each run, the rounds played, and whether it reached a verdict by the
      horizon.
    - `best`: the position of the arm with the best mean then, or -1 if no reward had come.
    - `regret`, `pulls`: the rewards lost on the way, against the best arm; and runs x arms of
      pulls.
    - `horizon`, `confidence`, `tolerance`: as given to `identify`. The other attributes are those
      of a `Result`.
    """

    @property
    def wrong(self) -> NDArray[np.bool_]:
        """Whether each run chose an arm that trails another by the tolerance or more."""
        sign = -1 if self.direction == "minimize" else 1
        means = sign * np.array([bandit.means for bandit in as_tuple(self.bandit)])
        runs = np.arange(self.runs)
        rivals = means[runs % len(means)]
        own = rivals[runs, self.best]
        rivals[runs, self.best] = -np.inf
        return np.asarray(self.decided & (rivals.max(axis=1) >= own + self.tolerance))

    def summary(self, *, quantiles: Sequence[float] = QUANTILES) -> Summary:
        """Summarise `rounds`, in which a run with no verdict counts as the horizon."""
        return summarise(self.rounds.astype(np.float64), quantiles)

    def to_frame(self) -> DataFrame:
        """Return a row per run, with columns policy, run, rounds, decided, best, wrong, regret."""
        names = ("rounds", "decided", "best", "wrong", "regret")
        columns = {name: getattr(self, name) for name in names}
        frame: DataFrame = require("pandas", extra="pandas").DataFrame(
            {"policy": self.name, "run": np.arange(self.runs), **columns}
        )
        return frame

    def plot(
        self, ax: Axes | None = None, *, label: str | None = None, style: Style | None = None
    ) -> Axes:
        """Draw the share of runs decided by each round, on `ax` or on a new figure.

        Results drawn on the same axes can be compared. `label` stands for the policy's name, and
        `style` is as in `Result.plot`.
        """
        return plot_decided(self, ax, self.name if label is None else label, style)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it to `path`, as `Result.save` writes a result."""
        save(path, self)

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Identification:
        """Read what `save` wrote. A damaged, inconsistent or newer file raises `ValueError`."""
        return Identification(**load(path))

    def rerun(
        self,
        *,
        threads: int | None = None,
        executor: Executor | None = None,
        progress: bool | None = None,
    ) -> Identification:
        """Do the same runs again. Raises `ValueError` if the policy was not saved."""
        experiment = self._experiment(self.horizon, checkpoints=())
        job = IdentifyJob(self._known_policy(), experiment, self.confidence, self.tolerance)
        return identification_of(self.name, job, Resources(threads, executor, progress))

    def __repr__(self) -> str:
        setting = self._setting(f"at most {counted(self.horizon, 'round')}")
        decided = int(self.decided.sum())
        note = "" if decided == self.runs else "; the others count as the horizon"
        return (
            f"Identification by {one_line(self.name)}: {setting}\n"
            f"{decided:,} of {counted(self.runs, 'run')} decided at {self._standard()}, "
            f"{self.wrong.sum():,} wrongly{note}\n"
            f"rounds {self.summary()!r}\n"
            f"regret {summarise(self.regret, QUANTILES)!r}"
        )


def identification_of(name: Any, job: IdentifyJob, resources: Resources) -> Identification:
    runs, arms = job.experiment.runs, len(job.arms)
    require_room(runs * (arms + 4), f"{runs:,} runs x {arms:,} arms")
    (outcome,) = run_jobs([job], resources)
    fields: dict[str, Any] = job.fields(name) | outcome
    return Identification(
        horizon=job.experiment.horizon, confidence=job.confidence, tolerance=job.tolerance, **fields
    )
