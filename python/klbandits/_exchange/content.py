"""What a group shares, as the exchange sees it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .batches import Batch
from .store import Entry, Store
from .total import Total


class DraftContext(NamedTuple):
    """Who is building a draft, and under what conditions."""

    worker: str
    #: The stamp that its commit will have.
    stamp: int
    #: Whether the group can be reached. If not, the draft only serves this worker meanwhile.
    connected: bool
    #: Whether the user has called `sync`.
    on_demand: bool


class NewBatch(NamedTuple):
    text: str
    #: False for a batch whose loss would cost nothing, such as a heartbeat.
    has_events: bool


class Content(ABC):
    """The meaning of a group's batches and of the parts of its total.

    These methods are called by one thread at a time, while other threads serve requests.
    """

    def __init__(self) -> None:
        self.total = Total()
        #: Damaged data that was skipped in this exchange.
        self.faults: list[str] = []
        self.is_open = True

    @abstractmethod
    def has_events(self) -> bool:
        """Whether any event that must not be lost has yet to be put in a batch."""

    @abstractmethod
    def make_batch(self, worker: str, *, connected: bool, durable: bool) -> NewBatch | None:
        """This worker's next batch, or None if there is nothing to send."""

    @abstractmethod
    def apply(self, batches: Sequence[Batch], context: DraftContext) -> None:
        """Put these batches, and whatever else is due, in the draft."""

    @abstractmethod
    def join(self, parts: Mapping[str, str]) -> None:
        """Add to the draft a total that has no batch in common with it."""

    @abstractmethod
    def refresh(self, worker: str, *, connected: bool) -> None:
        """Serve requests from the draft, and from this worker's unsent events."""

    @abstractmethod
    def after_fork(self) -> None:
        """In a forked child, drop the parent's events, pending pulls and random state."""

    def note_lost_data(self) -> None:  # noqa: B027
        """Called when the group's store turns out to lack the latest total."""

    def finish(self, worker: str) -> None:  # noqa: B027
        """Called once, after the last exchange."""

    def take_entries(self, store: Store, versions: Mapping[str, int]) -> None:  # noqa: B027
        """Fetch the store's entries that are new or have changed."""

    def entries_ahead_of(self, versions: Mapping[str, int]) -> dict[str, Entry]:
        """The imported entries that a store with these versions lacks."""
        return {}
