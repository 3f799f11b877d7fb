"""The interface of a store for a group's data: a server or a directory."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from klbandits._state.document import with_defaults

from .total import TotalUpdate


class Entry(NamedTuple):
    """What a replica of the first release stored: all of its rewards, as a policy's JSON."""

    version: int
    state: str


class ReadResult(NamedTuple):
    tag: str
    #: None if the reader has that total, or a descendant of it.
    update: TotalUpdate | None
    batches: Sequence[str]
    #: By writer, the version of each `Entry`.
    entries: Mapping[str, int]


class WriteRequest(NamedTuple):
    #: Stored in any case.
    batches: Mapping[str, str]
    #: The rest is done only if the store's total still has this tag.
    expected: str
    update: TotalUpdate
    obsolete_batches: Collection[str]
    entries: Mapping[str, Entry]


class Store(Protocol):
    """Each call is atomic, and raises ValueError if the group has other settings."""

    def read(self, tag: str, ancestors: Sequence[str]) -> ReadResult:
        """What the store has, for a reader whose total is `tag`. Writes nothing."""

    def batches(self, names: Sequence[str]) -> dict[str, str]:
        """The named batches that still exist."""

    def entries(self, writers: Sequence[str]) -> dict[str, Entry]:
        """The named entries that still exist."""

    def write(self, request: WriteRequest) -> bool:
        """Return whether the total had the expected tag.

        It also stores this worker's text of the settings. That locks out the workers of a release
        with fewer options, which might skip batches that they cannot read.
        """


def check_settings(where: str, theirs: str | None, ours: str) -> None:
    """Raise ValueError unless the settings are equal once missing options have their defaults."""
    if not theirs or theirs == ours:
        return
    with contextlib.suppress(ValueError, TypeError, KeyError, OverflowError):
        if with_defaults(json.loads(theirs)) == json.loads(ours):
            return
    raise ValueError(
        f"{where} has the settings {theirs}, but this policy has {ours}; "
        "use the same settings or another name"
    )
