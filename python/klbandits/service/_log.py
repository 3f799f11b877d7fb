"""A queue of outcomes for the user's `log`, which may raise or block."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from ._records import Outcome

MOST_QUEUED = 1_000_000
#: A call that has taken this long is not waited for.
STUCK_SECONDS = 2.0

_logger = logging.getLogger("klbandits.service")


class Log:
    """Calls come from a thread of their own, so that they never hold up an exchange.

    With `threaded=False` they come from whoever calls `flush`.
    """

    def __init__(self, callback: Callable[[Outcome], object], *, threaded: bool) -> None:
        self._callback, self._is_threaded = callback, threaded
        self.reset()

    def reset(self) -> None:
        #: The outcomes for which the callback raised, or for which the queue had no room.
        self.failures = 0
        self._queue: deque[Outcome] = deque()
        self._changed = threading.Condition()
        self._caller: threading.Thread | None = None
        self._call_began = 0.0
        self._is_failing = False

    def add(self, outcomes: list[Outcome]) -> None:
        with self._changed:
            room = MOST_QUEUED - len(self._queue)
            self._queue.extend(outcomes[:room])
            self.failures += len(outcomes[room:])
            if self._is_threaded and self._queue and not self._caller:
                thread = threading.Thread(target=self._drain, name="klbandits-log", daemon=True)
                self._call_began = time.monotonic()
                try:
                    thread.start()
                except RuntimeError:  # The interpreter is exiting: `flush` will make the calls.
                    return
                self._caller = thread

    def flush(self) -> None:
        """Return once every outcome has been logged, or a call on another thread is stuck."""
        with self._changed:
            while self._caller:
                remaining = self._call_began + STUCK_SECONDS - time.monotonic()
                if remaining <= 0 or self._caller is threading.current_thread():
                    return
                self._changed.wait(remaining)
            self._caller, self._call_began = threading.current_thread(), time.monotonic()
        self._drain()

    def _drain(self) -> None:
        while outcome := self._next():
            try:
                self._callback(outcome)
                self._is_failing = False
            except Exception:
                if not self._is_failing:
                    _logger.exception("the log callback raised; rewards are still counted")
                self._is_failing = True
                with self._changed:
                    self.failures += 1
            except BaseException:
                self._stop()
                raise

    def _next(self) -> Outcome | None:
        with self._changed:
            if self._queue:
                self._call_began = time.monotonic()
                return self._queue.popleft()
            self._stop()
            return None

    def _stop(self) -> None:
        with self._changed:
            self._caller = None
            self._changed.notify_all()
