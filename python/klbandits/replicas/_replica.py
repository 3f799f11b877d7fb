"""The public face of a replica, and the thread that keeps it in step."""

from __future__ import annotations

import atexit
import contextlib
import copy
import inspect
import logging
import numbers
import os
import sys
import threading
from typing import Any

from klbandits._policies import Policy
from klbandits._policies.options import checked_block
from klbandits._state.kinds import library_class

from ._directory import Directory
from ._ledger import Ledger
from ._server import Server

_log = logging.getLogger("klbandits.replicas")
_open_replicas: set[Replica] = set()

# The members of a policy that add no reward, and so need no bookkeeping.
_DECISIONS = frozenset(
    {"select", "reserve", "cancel", "cancel_all", "top", "allocate"}
    | {"select_with_probability", "reserve_with_probability", "probabilities"}
    | {"arms", "t", "counts", "means", "pending", "indices", "intervals"}
)


class Replica:
    """A policy that shares its rewards with the other replicas of its group.

    Use it as you would the policy: `select`, `reserve`, `update`, `counts` and the rest work on
    local memory and never wait for the network. A thread publishes this replica's cumulative
    statistics and fetches the others'. Pending pulls stay local. `forget` and `remove_arm` are
    refused, since the other replicas would bring back what they drop.

    Parameters
    ----------
    policy
        A policy with no rewards yet, which gives the arms and the settings. It is copied.
    server
        A URL such as ``"redis://host:6379/0"``, or a `redis.Redis` client.
    group
        The name that the replicas share. Their data is the hash ``klbandits:<group>``.
    directory
        Where to keep this replica's rewards on disk, so that they survive a restart while the
        server is away. The processes of one machine can share it.
    interval
        Seconds between exchanges, or None to exchange only in `sync` and `close`.

    Attributes
    ----------
    error
        Why the last exchange failed, or None if it succeeded.

    Raises
    ------
    ValueError
        If the policy has rewards or a callable exploration, or the group has other settings.
        The constructor tries one exchange; a server that is away is not an error.
    TypeError
        If the policy overrides `update`, `update_many`, `merge` or `add_arm`.
    NotImplementedError
        If the policy cannot `merge`.

    Examples
    --------
    >>> import klbandits as kb
    >>> with Replica(kb.KLUCB(["a", "b"]), url, group="banner") as policy:  # doctest: +SKIP
    ...     policy.update(policy.select(), 1.0)
    """

    _thread: threading.Thread | None

    def __init__(
        self,
        policy: Policy,
        server: Any,
        *,
        group: str,
        directory: str | os.PathLike[str] | None = None,
        interval: float | None = 1.0,
    ) -> None:
        _check_arguments(policy, group, interval)
        self.error: Exception | None = None
        self._group = group
        self._interval = interval
        self._directory = None if directory is None else Directory(directory, group)
        self._ledger = Ledger(policy, self._directory)
        self._server = Server(server, group, self._ledger.settings)
        self._reset_threads(forked=False)
        try:
            self._ledger.recover()
            self._sync_unless_away()
        except BaseException:
            self._release()
            raise
        _open_replicas.add(self)
        self._start_thread()

    def __getattr__(self, name: str) -> Any:
        if name not in _DECISIONS:
            raise AttributeError(
                f"a Replica has no attribute {name!r}; to_policy() gives a plain policy"
            )
        if self._forked:
            self._wake_after_fork()
        return getattr(self._ledger.policy, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_DECISIONS]

    def __repr__(self) -> str:
        return f"Replica({self._ledger.policy!r}, group={self._group!r})"

    def __reduce__(self) -> Any:
        raise TypeError("a Replica cannot be copied or pickled; make one in each process")

    def __enter__(self) -> Replica:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def update(self, arm: str | int, reward: float, count: float = 1) -> None:
        """Record `count` equal rewards, for the whole group."""
        self._live_ledger().record("update", arm, reward, count)

    def update_many(self, arms: Any, rewards: Any, counts: Any = None) -> None:
        """Record all the rewards, or on an error none."""
        labels, values, times = checked_block(arms, rewards, counts)
        counts = None if counts is None else times.copy()
        self._live_ledger().record("update_many", list(labels), values.copy(), counts)

    def merge(self, other: Policy) -> None:
        """Add a policy's rewards to the group. Do so once, on one replica."""
        # A copy, since `other` is read twice and may be in use.
        self._live_ledger().record("merge", copy.copy(other))

    def add_arm(self, label: str | int) -> None:
        """Add an arm to the group, unless it is there: another replica may have been first."""
        self._live_ledger().add_arm(label)

    def remove_arm(self, label: str | int) -> None:
        """Refused: leave the arm out of `among` instead."""
        raise NotImplementedError(
            f"a Replica cannot remove the arm {label!r}, which the others would bring back; "
            "leave it out of among="
        )

    def forget(self, factor: float) -> None:
        """Refused: start a new group from `to_policy()` instead."""
        raise NotImplementedError(
            "a Replica cannot forget, since the others would bring the rewards back; "
            f"call forget({factor!r}) on to_policy() and merge that into a new group"
        )

    def to_policy(self) -> Policy:
        """An independent policy with all the rewards that this replica knows of."""
        return copy.copy(self._ledger.policy)

    def sync(self) -> None:
        """Write to the directory, publish and fetch now. Raises the client's error on failure."""
        self._live_ledger().check_open()
        self._sync()

    def close(self) -> None:
        """Exchange one last time and stop. Also called when the interpreter exits.

        If rewards would be lost, because the server is away and there is no directory, this raises
        the client's error and the replica stays open: call it again later.
        """
        with self._exchanging:
            if self._closed.is_set():
                return
            if not self._forked:
                self._last_sync()
            self._closed.set()
            self._release()
        if self._thread:
            self._thread.join()

    def _live_ledger(self) -> Ledger:
        if self._forked:
            self._wake_after_fork()
        return self._ledger

    def _sync(self) -> None:
        with self._exchanging:
            if self._closed.is_set():
                return
            try:
                self._exchange()
                if self._ledger.announce_arms():
                    self._exchange()
            except Exception as error:
                if type(error) is not type(self.error):
                    _log.warning("group %r is out of step: %s", self._group, error)
                self.error = error
                raise
            if self.error:
                _log.info("group %r is in step again", self._group)
            self.error = None

    def _sync_unless_away(self) -> None:
        try:
            self._sync()
        except Exception as error:
            if not self._server.is_outage(error):
                raise

    def _last_sync(self) -> None:
        # Closed first, so that no reward is accepted and then left behind.
        self._ledger.is_open = False
        try:
            if self._directory or self._ledger.is_published():
                self._sync_unless_away()
            else:
                self._sync()
        except BaseException:
            self._ledger.is_open = True
            raise

    def _exchange(self) -> None:
        ledger = self._ledger
        ledger.seal()
        versions = self._server.offer({})
        missed = ledger.behind(versions)
        if ledger.writer in missed:
            raise RuntimeError(
                f"another process writes entry {ledger.writer}: the disk was cloned or rolled "
                "back; delete the .lock files in the directory and start again"
            )
        # The others' entries too: an empty server gets back those of replicas that have ended.
        if news := ledger.ahead_of(versions):
            versions = self._server.offer(news)
        ledger.published_version = versions.get(ledger.writer, 0)
        entries, faults = self._server.fetch(missed)
        for writer, entry in entries.items():
            try:
                ledger.accept(writer, entry)
            except ValueError as error:
                faults.append(str(error))
        ledger.refresh()
        if faults:
            raise ValueError(faults[0])

    def _keep_in_step(self) -> None:
        while not self._closed.wait(self._interval):
            # `_sync` has logged the error and kept it in `error`.
            with contextlib.suppress(Exception):
                self._sync()

    def _start_thread(self) -> None:
        if self._interval is not None:
            self._thread = threading.Thread(
                target=self._keep_in_step, name="klbandits-replica", daemon=True
            )
            self._thread.start()

    def _reset_threads(self, *, forked: bool) -> None:
        self._exchanging = threading.RLock()
        self._waking = threading.Lock()
        self._closed = threading.Event()
        self._thread = None
        self._forked = forked

    def _wake_after_fork(self) -> None:
        # On first use, so that a child which has other work starts no thread.
        with self._waking:
            if self._forked and not self._closed.is_set():
                self._ledger.leave_parent()
                self._ledger.recover()
                self._start_thread()
                self._forked = False

    def _release(self) -> None:
        _open_replicas.discard(self)
        self._ledger.is_open = False
        if self._directory:
            self._directory.release()
        self._server.close()


def _check_arguments(policy: Policy, group: str, interval: float | None) -> None:
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a klbandits policy, not {type(policy).__name__}")
    kind = library_class(type(policy))
    for name in ("update", "update_many", "merge", "add_arm"):
        if inspect.getattr_static(policy, name) is not inspect.getattr_static(kind, name):
            raise TypeError(
                f"policy must not override {name}, as this {type(policy).__name__} does, since the "
                f"group gets what {kind.__name__}.{name} records; do that work before the call"
            )
    if policy.t > 0:
        raise ValueError(
            f"policy must have no rewards, since each start would count them again, but t is "
            f"{policy.t:g}; add past rewards with merge(), once, on one replica"
        )
    if not isinstance(group, str):
        raise TypeError(f"group must be a str, not {group!r}")
    if not group:
        raise ValueError("group must not be empty")
    if interval is None:
        return
    if isinstance(interval, bool) or not isinstance(interval, numbers.Real):
        raise TypeError(f"interval must be a number of seconds or None, not {interval!r}")
    if not 0 < float(interval) <= threading.TIMEOUT_MAX:
        raise ValueError(f"interval must be positive and finite, or None, not {interval!r}")


def _after_fork() -> None:
    for replica in _open_replicas:
        replica._reset_threads(forked=True)
        if replica._directory:
            replica._directory.release()


@atexit.register
def _close_all() -> None:
    for replica in list(_open_replicas):
        try:
            replica.close()
        except Exception as error:
            _log.error("group %r: the last exchange failed: %s", replica._group, error)


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
