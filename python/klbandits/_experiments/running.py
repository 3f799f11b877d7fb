"""Running jobs: here on threads, or in pieces on an executor."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from klbandits._experiments.job import Job, Outcome
from klbandits._experiments.python_policy import is_native
from klbandits._util.checks import whole_number
from klbandits._util.progress import Progress

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MOST_THREADS = 4096
# An executor does not say how many workers it has. This is enough to keep a large cluster busy
# and to lose little with a worker.
_MOST_TASKS_PER_JOB = 256
# Every task carries the whole job. These rough costs are in units of sending one arm.
_ATOM_COST, _NATIVE_ROUND_COST, _PYTHON_ROUND_COST, _NEGLIGIBLE_COST = 1e-3, 1e-3, 0.02, 10_000


def run_jobs(
    jobs: Sequence[Job],
    runs: int,
    *,
    threads: int | None,
    executor: Executor | None,
    progress: bool | None,
) -> list[Outcome]:
    """Do runs 0 to `runs` - 1 of each job. A run depends on its number alone, not on its place."""
    if threads is not None:
        threads = whole_number("threads", threads, 1, _MOST_THREADS)
    with contextlib.closing(Progress(progress, runs * len(jobs))) as bar:
        if executor is not None:
            return _run_on(executor, jobs, runs, threads or 1, bar)
        outcomes: list[Outcome] = []
        for job in jobs:
            outcomes.append(
                job.run(0, runs, threads or _cores(), lambda n: bar.show(runs * len(outcomes) + n))
            )
        return outcomes


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _task_count(job: Job, runs: int) -> int:
    """So few that sending the job stays a small part of the work, yet one for each local core."""
    atoms = sum(len(law[1]) for law in job.bandit._laws if law[0] == "discrete")
    round_cost = _NATIVE_ROUND_COST if is_native(job.policy) else _PYTHON_ROUND_COST
    budget = _NEGLIGIBLE_COST + runs * int(job.checkpoints[-1]) * round_cost
    affordable = int(budget / (len(job.bandit) + atoms * _ATOM_COST))
    return min(runs, _MOST_TASKS_PER_JOB, max(affordable, _cores()))


def _run_on(
    executor: Executor, jobs: Sequence[Job], runs: int, threads: int, bar: Progress
) -> list[Outcome]:
    from concurrent import futures

    if not isinstance(executor, futures.Executor):
        raise TypeError(
            "executor must be a concurrent.futures.Executor (for a Dask client, "
            f"client.get_executor()), got {type(executor).__name__}"
        )
    outcomes = [job.blank_outcome(runs) for job in jobs]
    tasks: dict[futures.Future[Outcome], tuple[Outcome, int, int]] = {}
    try:
        for job, outcome in zip(jobs, outcomes, strict=True):
            pieces = _task_count(job, runs)
            edges = [runs * piece // pieces for piece in range(pieces + 1)]
            for first, end in itertools.pairwise(edges):
                tasks[executor.submit(job.run, first, end - first, threads)] = outcome, first, end
        done = 0
        while tasks:
            # The time-out lets the bar appear, and Ctrl-C through on Windows.
            futures.wait(tasks, timeout=0.2, return_when=futures.FIRST_EXCEPTION)
            # Unlike wait's own answer, done() includes the tasks of an executor that shut down.
            for task in [task for task in tasks if task.done()]:
                (regret, pulls), first, end = tasks.pop(task)
                regret[first:end], pulls[first:end] = task.result()
                done += end - first
            bar.show(done)
    finally:
        for task in tasks:
            task.cancel()
    return outcomes
