"""A process's membership of a group: when it exchanges, and how it forks and closes."""

from __future__ import annotations

import atexit
import contextlib
import logging
import os
import random
import reprlib
import threading

from .content import Content
from .directory import Directory
from .exchange import Exchange
from .forking import no_fork
from .server import Server

#: After failures the wait doubles, up to this many intervals.
LONGEST_BACKOFF = 8

_members: set[Membership] = set()


class Membership:
    """Tries one exchange at once; an unreachable server is not an error."""

    _thread: threading.Thread | None

    def __init__(
        self,
        content: Content,
        server: Server | None,
        directory: Directory | None,
        *,
        name: str,
        interval: float | None,
        logger: logging.Logger,
    ) -> None:
        self.error: Exception | None = None
        #: True in a forked child until `rejoin` is called.
        self.needs_rejoin = False
        self._content, self._server = content, server
        self._exchange = Exchange(content, server, directory)
        self._name, self._interval, self._logger = reprlib.repr(name), interval, logger
        self._reset_threads()
        try:
            self._sync_unless_outage(on_demand=True)
        except BaseException:
            self.abandon()
            raise
        _members.add(self)
        self._start_thread()

    def rejoin(self) -> None:
        """Become a new worker after a fork, on first use so that other children get no thread."""
        with no_fork:
            if self.needs_rejoin and not self._closed.is_set():
                self._content.after_fork()
                self._exchange.become_new_worker()
                self._exchange.serve(connected=False)
                self._start_thread()
            self.needs_rejoin = False

    def sync(self, *, on_demand: bool = True) -> None:
        with self._exchanging:
            if self._closed.is_set():
                return
            try:
                self._run(on_demand)
            except Exception as error:
                if type(error) is not type(self.error):
                    self._logger.warning("group %s failed to sync: %s", self._name, error)
                self.error = error
                raise
            if self.error:
                self._logger.info("group %s is syncing again", self._name)
            self.error = None

    def close(self) -> None:
        """Exchange one last time and stop. If that would lose events, raise and stay open."""
        with self._exchanging:
            if self._closed.is_set():
                return
            # Closed first, so that nothing is accepted and then left behind.
            self._content.is_open = False
            try:
                if not self.needs_rejoin:
                    self._sync_unless_outage(on_demand=False, must_save=True)
            except BaseException:
                self._content.is_open = True
                raise
            self.abandon()
        if self._thread:
            self._thread.join()
        if not self.needs_rejoin:
            self._content.finish(self._exchange.worker)

    def abandon(self) -> None:
        """Stop with no last exchange, as the end of the process would."""
        with self._exchanging:
            self._closed.set()
            self._content.is_open = False
            _members.discard(self)
            if self._server:
                self._server.connection.close()

    def _run(self, on_demand: bool) -> None:
        try:
            self._exchange.run(on_demand=on_demand)
        except Exception as error:
            # A new connection may well reach the new primary, and this may be the last exchange.
            if not (self._server and self._server.connection.was_demoted(error)):
                raise
            self._exchange.run(on_demand=on_demand)

    def _sync_unless_outage(self, *, on_demand: bool, must_save: bool = False) -> None:
        try:
            self.sync(on_demand=on_demand)
        except Exception as error:
            is_outage = self._server and self._server.connection.is_outage(error)
            if not is_outage or (must_save and not self._exchange.is_saved()):
                raise

    def _sync_periodically(self, interval: float) -> None:
        jitter, wait, backoff = random.Random(), interval, 1
        while not self._closed.wait(min(wait, threading.TIMEOUT_MAX)):
            # `sync` has logged the error and kept it in `error`.
            with contextlib.suppress(Exception):
                self.sync(on_demand=False)
            backoff = min(2 * backoff, LONGEST_BACKOFF) if self.error else 1
            # Workers that started together would otherwise race for every commit.
            wait = interval * backoff * jitter.uniform(0.8, 1)

    def _start_thread(self) -> None:
        if self._interval is not None:
            self._thread = threading.Thread(
                target=self._sync_periodically, args=[self._interval], name="klbandits", daemon=True
            )
            self._thread.start()

    def _reset_threads(self) -> None:
        self._exchanging = threading.RLock()
        self._closed = threading.Event()
        self._thread = None


def _after_fork() -> None:
    for member in _members:
        member._reset_threads()
        member.needs_rejoin = True
        if member._server:
            member._server.connection.after_fork()


@atexit.register
def _close_all() -> None:
    for member in list(_members):
        try:
            member.close()
        except Exception as error:
            member._logger.error("group %s: the last exchange failed: %s", member._name, error)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
