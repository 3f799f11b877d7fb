"""Reports why the tasks on a Dask cluster do not finish. Dask itself would wait silently."""

from __future__ import annotations

import time
from typing import Any

from klbandits._util.notes import warn

QUIET_SECONDS = 5.0
_SECONDS_FOR_AN_ANSWER = 1.0


def is_dask(executor: object) -> bool:
    return type(executor).__module__.startswith("distributed.")


class ClusterWatch:
    """Watches the client behind an executor of Dask's. With any other executor it does nothing."""

    def __init__(self, executor: object) -> None:
        self._client: Any = getattr(executor, "_client", None) if is_dask(executor) else None
        self._done = 0
        self._quiet_since = time.monotonic()
        self._has_warned = False

    def check_scheduler(self) -> None:
        """Raise a ConnectionError if the client has lost its scheduler."""
        if self._client is not None and self._client.status != "running":
            raise ConnectionError(
                "the Dask client is no longer connected to its scheduler, which has died, been "
                "closed or become unreachable; the runs given to it are lost"
            )

    def check_workers(self, done: int) -> None:
        """Warn once if no run has ended for a while and there is no worker.

        It is no error, since an adaptive cluster, or one in a job queue, starts with none.
        """
        if self._client is None or self._has_warned:
            return
        if done > self._done:
            self._done, self._quiet_since = done, time.monotonic()
        elif time.monotonic() - self._quiet_since >= QUIET_SECONDS:
            self._quiet_since = time.monotonic()
            self._has_warned = self._has_no_worker()
            if self._has_warned:
                address = self._client.scheduler.address
                warn(
                    f"the Dask scheduler at {address} has no worker, so the runs are waiting; "
                    f"start one, with klbandits installed: dask worker {address}",
                    RuntimeWarning,
                )

    def _has_no_worker(self) -> bool:
        import asyncio

        try:
            return not self._client.nthreads(callback_timeout=_SECONDS_FOR_AN_ANSWER)
        except (OSError, asyncio.TimeoutError):  # The scheduler is busy, or soon known to be lost.
            return False
