"""Imports the rewards that replicas of the first release stored.

Each of those replicas wrote one entry: all of its own rewards, with a version number. Entries are
counted beside the total, and copied to the server if it lacks them.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import Path

from klbandits._exchange.directory import file_stem
from klbandits._exchange.store import Entry, check_settings
from klbandits._exchange.total import Head
from klbandits._policies import Policy
from klbandits._policies.loading import from_json
from klbandits._state.saving import settings


def copies_of_total(head: Head) -> list[str]:
    """The entries in which the second release repeated this total. They must not count again."""
    return [f"total-{origin}" for origin in head.origins]


class Entries:
    """The highest version of each entry that has been seen."""

    def __init__(self, expected_settings: str) -> None:
        self._settings = expected_settings
        self._held: dict[str, tuple[Entry, Policy]] = {}

    def read_directory(self, path: Path, group: str) -> None:
        """Import each `<group>-<writer>.jsonl`."""
        prefix = f"{file_stem(group)}-"
        for file in path.glob(f"{prefix}*.jsonl"):
            header, _, state = file.read_bytes().partition(b"\n")
            try:
                entry = Entry(int(json.loads(header)["version"]), state.decode())
                self.accept(file.stem.removeprefix(prefix), entry)
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"{file} is not an entry of this group: {error}") from None

    def accept(self, writer: str, entry: Entry) -> None:
        rewards = from_json(entry.state)
        check_settings("it", settings(rewards), self._settings)
        if self.behind({writer: entry.version}):
            self._held[writer] = entry, rewards

    def behind(self, versions: Mapping[str, int]) -> list[str]:
        held = self._held
        return [
            w for w, version in versions.items() if w not in held or version > held[w][0].version
        ]

    def ahead_of(self, versions: Mapping[str, int]) -> dict[str, Entry]:
        return {w: e for w, (e, _) in self._held.items() if e.version > versions.get(w, 0)}

    def rewards(self, without: Collection[str]) -> list[Policy]:
        return [self._held[writer][1] for writer in sorted(self._held) if writer not in without]
