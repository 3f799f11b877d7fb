"""One replica's accounts: its own rewards, the others' entries, and the policy that sums them."""

from __future__ import annotations

import copy
import os
import secrets
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from klbandits._state.saving import blank, settings

from ._directory import Directory
from ._entry import Entry

if TYPE_CHECKING:
    from klbandits._policies import Policy


class Ledger:
    """`record` and `add_arm` are for any thread; the rest is for one thread at a time."""

    def __init__(self, policy: Policy, directory: Directory | None) -> None:
        self.policy = copy.copy(policy)
        self.policy.merge(blank(self.policy))  # Refuses a policy that cannot merge.
        self.settings = settings(policy)
        self.entries: dict[str, Entry] = {}
        self.is_open = True
        self._directory = directory
        self._start_new_entry()

    def _start_new_entry(self) -> None:
        """Write under a name that nobody has used, so that nothing can be overwritten."""
        self.writer = secrets.token_hex(12)
        self.published_version = 0
        self._own = blank(self.policy)
        self._unsealed = False
        self._stale = True
        # Keeps `policy` and `_own` in step. Never held during input or output.
        self._lock = threading.Lock()

    def recover(self) -> None:
        """Read the directory, and go on with the entry of a process that has ended."""
        if not self._directory:
            return
        # Locked before it is read, or its last writer could still add to it.
        inherited = self._directory.take_over()
        found = {writer: self._directory.read(writer) for writer in self._directory.writers()}
        for writer, entry in found.items():
            self.accept(writer, entry)
        if inherited:
            with self._lock:
                self._own.merge(found[inherited].rewards)
                self.writer = inherited
        self.refresh()

    def record(self, method: str, *arguments: Any) -> None:
        """Call a method that adds rewards, on the policy (which checks them) and on our entry.

        The arguments are read twice, so they must be the caller's own and no iterators.
        """
        with self._lock:
            self.check_open()
            getattr(self.policy, method)(*arguments)
            getattr(self._own, method)(*arguments)
            self._unsealed = True

    def add_arm(self, label: str | int) -> None:
        with self._lock:
            self.check_open()
            for policy in (self.policy, self._own):
                if not _has_arm(policy, label):
                    policy.add_arm(label)
                    self._unsealed = True

    def check_open(self) -> None:
        if not self.is_open:
            raise ValueError("this Replica is closed")

    def is_published(self) -> bool:
        """Whether the server has had all of our rewards."""
        with self._lock:
            last = self.entries.get(self.writer)
            return not self._unsealed and self.published_version >= (last.version if last else 0)

    def seal(self) -> None:
        """Make our rewards so far the next version of our entry."""
        with self._lock:
            if not self._unsealed:
                return
            rewards, self._unsealed = copy.copy(self._own), False
        last = self.entries.get(self.writer)
        entry = Entry(last.version + 1 if last else 1, rewards)
        try:
            # On disk before anyone else sees it: whoever takes it over has the last version.
            if self._directory:
                self._directory.write(self.writer, entry)
        except BaseException:
            self._unsealed = True
            raise
        finally:
            # A write that failed late may have been read, so its version is never used again.
            self.entries[self.writer] = entry

    def accept(self, writer: str, entry: Entry) -> None:
        """Keep `entry` if it is news."""
        if (theirs := settings(entry.rewards)) != self.settings:
            raise ValueError(
                f"entry {writer} has the settings {theirs}, but this policy has {self.settings}; "
                "use the same settings or another group"
            )
        if writer not in self.entries or entry.version > self.entries[writer].version:
            self.entries[writer] = entry
            self._stale = True

    def ahead_of(self, versions: Mapping[str, int]) -> dict[str, Entry]:
        return {w: e for w, e in self.entries.items() if e.version > versions.get(w, 0)}

    def behind(self, versions: Mapping[str, int]) -> list[str]:
        known = self.entries
        return [w for w, v in versions.items() if w not in known or v > known[w].version]

    def refresh(self) -> None:
        """Set the policy's rewards to the others' entries plus all of our own."""
        if not self._stale:
            return
        others = blank(self.policy)
        for writer in sorted(self.entries.keys() - {self.writer}):
            others.merge(self.entries[writer].rewards)
        with self._lock:
            self._add_arms(others.arms + self._own.arms)
            self.policy._rebase(others, self._own)
        self._stale = False

    def announce_arms(self) -> bool:
        """Whether we have an arm that no entry mentions; the next version of ours then does."""
        arms = set(self.policy.arms)
        for entry in self.entries.values():
            arms.difference_update(entry.rewards.arms)
        if arms:
            self._unsealed = True
        return bool(arms)

    def leave_parent(self) -> None:
        """After a fork: the parent's rewards, pending pulls and random numbers stay its own."""
        self.policy.cancel_all()
        self.policy._rekey(secrets.randbits(64), os.getpid())
        self._start_new_entry()

    def _add_arms(self, labels: Iterable[str | int]) -> None:
        labels = dict.fromkeys(labels)
        for policy in (self.policy, self._own):
            present = set(policy.arms)
            for label in labels:
                if label not in present:
                    policy.add_arm(label)


def _has_arm(policy: Policy, label: str | int) -> bool:
    """In constant time, where `policy.arms` would list them all. Checks the label's type."""
    try:
        policy._cancel(label, 0)
    except KeyError:
        return False
    return True
