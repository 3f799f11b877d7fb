"""What a group shares, as the exchange sees it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from .batches import Batch
from .store import Entry, Store
from .total import Total


class DraftContext(NamedTuple):
    """The circumstances of a draft."""

    worker: str
    #: The stamp that its commit will have.
    stamp: int
    #: Whether the group can be reached. If not, the draft only serves this worker meanwhile.
    connected: bool
    #: Whether the user has called `sync`.
    on_demand: bool


class NewBatch(NamedTuple):
    text: str
    #: False for a batch whose loss would cost nothing, such as a sign of life.
    has_events: bool


class Content(ABC):
    """The meaning of a group's batches and of the parts of its total.

    These methods are called by one thread at a time, while other threads serve requests.
    """

    def __init__(self) -> None:
        self.total = Total()
        #: What was found damaged, and passed over, in this exchange.
        self.faults: list[str] = []
        self.is_open = True

    @abstractmethod
    def has_events(self) -> bool:
        """Whether something that must not be lost is in no batch yet."""

    @abstractmethod
    def make_batch(self, worker: str, *, connected: bool, durable: bool) -> NewBatch | None:
        """This worker's next batch, if one is called for."""

    @abstractmethod
    def apply(self, batches: Sequence[Batch], context: DraftContext) -> None:
        """Put these batches, and whatever else is due, in the draft."""

    @abstractmethod
    def join(self, parts: Mapping[str, str]) -> None:
        """Add to the draft a total that has no batch in common with it."""

    @abstractmethod
    def refresh(self, worker: str, *, connected: bool) -> None:
        """Serve requests from the draft, and from the news that is in no batch yet."""

    @abstractmethod
    def after_fork(self) -> None:
        """After a fork: the parent's news, pending pulls and random numbers stay its own."""

    def note_lost_data(self) -> None:  # noqa: B027
        """Called when the group's store turns out to lack the latest total."""

    def finish(self, worker: str) -> None:  # noqa: B027
        """Called once, after the last exchange."""

    def take_entries(self, store: Store, versions: Mapping[str, int]) -> None:  # noqa: B027
        """Fetch those of the store's entries that are news."""

    def entries_ahead_of(self, versions: Mapping[str, int]) -> dict[str, Entry]:
        """The entries to store beside the draft."""
        return {}
