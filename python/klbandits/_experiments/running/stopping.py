"""Stopping tasks that have already started, which no executor can do."""

from __future__ import annotations

import contextlib
import importlib
import os
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from klbandits._experiments.running.cluster import is_dask
from klbandits._experiments.running.job import Job, RunArrays

if TYPE_CHECKING:
    from concurrent.futures import Future


class Stopper:
    """Goes with each task of one call, which asks it now and then whether to go on.

    A Dask worker knows that its task is cancelled. Threads and processes look for a file.
    """

    def __init__(self, executor: object) -> None:
        self._is_dask = is_dask(executor)
        folder = ""
        with contextlib.suppress(OSError):  # A machine with nowhere to write can still run tasks.
            folder = tempfile.gettempdir()
        # The name also keeps Dask from taking a task for an equal one that is being stopped.
        self._file = os.path.join(folder, f"klbandits-stop-{os.urandom(16).hex()}")

    def run(self, job: Job, threads: int) -> RunArrays:
        """The task."""
        self._check()
        return job.run(threads, self._check)

    def stop(self, tasks: Collection[Future[Any]]) -> None:
        """Cancel the tasks, and tell those that run to end. It does not wait for them."""
        # The last first, or a worker that is set free would start the next.
        running = [task for task in reversed(list(tasks)) if not task.cancel()]

        def tidy(_: object) -> None:
            if all(task.done() for task in running):
                Path(self._file).unlink(missing_ok=True)

        if running:
            with contextlib.suppress(OSError):  # It would hide why the runs are stopped.
                Path(self._file).touch()
                for task in running:
                    task.add_done_callback(tidy)

    def _check(self, done: float = 0) -> None:
        if _is_cancelled_in_dask() if self._is_dask else os.path.exists(self._file):
            raise RuntimeError("the runs were called off")


def _is_cancelled_in_dask() -> bool:
    worker = importlib.import_module("distributed").get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    return task is not None and task.state == "cancelled"
