"""The unit that replicas exchange."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from klbandits._policies import Policy


class Entry(NamedTuple):
    """All the rewards that one writer has recorded.

    An entry has one live writer, who raises the version with each change. Everyone keeps the
    highest version they have seen, so entries may be sent twice, late, or by a third party.
    """

    version: int
    rewards: Policy
