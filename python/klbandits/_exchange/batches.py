"""The batches that a worker holds: its own, and copies of the others'."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from .total import Head

#: How long a connected worker keeps a batch that is already in the total, in case a rival wins.
KEPT_SECONDS = 60.0
#: A store keeps this many such batches, so that the workers get copies of them.
KEPT_IN_STORE = 16


class Batch(NamedTuple):
    stamp: int
    worker: str
    #: The stamp of the worker's batch before this one.
    previous: int
    text: str

    @classmethod
    def named(cls, name: str, text: str = "") -> Batch:
        stamp, worker, previous = name.split("-")
        return cls(int(stamp), worker, int(previous), text)

    @property
    def name(self) -> str:
        return f"{self.stamp}-{self.worker}-{self.previous}"

    def is_in(self, head: Head) -> bool:
        return self.stamp <= head.cursor(self.worker)


class Batches:
    def __init__(self) -> None:
        self._held: dict[str, Batch] = {}
        self._since: dict[str, float] = {}

    def add(self, batch: Batch) -> None:
        self._held[batch.name] = batch
        self._since[batch.name] = time.monotonic()

    def missing(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name not in self._held]

    def outside(self, head: Head) -> list[Batch]:
        """The batches that the total lacks, oldest first."""
        return sorted(batch for batch in self._held.values() if not batch.is_in(head))

    def take_next(self, head: Head) -> Iterator[Batch]:
        """Yield the batches that can be applied now, in order, and advance the head's cursors."""
        for batch in self.outside(head):
            # Skipping a gap loses the batches in it, so first give other workers time to send them.
            is_overdue = time.monotonic() - self._since[batch.name] > KEPT_SECONDS
            if batch.previous <= head.cursor(batch.worker) or is_overdue:
                head.cursors[batch.worker] = batch.stamp
                yield batch

    def keep_longer(self) -> None:
        self._since = dict.fromkeys(self._since, time.monotonic())

    def drop_obsolete(self, head: Head, listed: Collection[str], seconds: float) -> None:
        """Drop the batches that are in the total, in no store, and at least `seconds` old."""
        latest = time.monotonic() - seconds
        for name, batch in list(self._held.items()):
            if self._since[name] <= latest and batch.is_in(head) and name not in listed:
                del self._held[name], self._since[name]


def obsolete(names: Iterable[str], head: Head) -> list[str]:
    """The batches that a store can delete once it has the total with this head."""
    held = sorted(batch for batch in map(Batch.named, names) if batch.is_in(head))
    return [batch.name for batch in held[:-KEPT_IN_STORE]]
