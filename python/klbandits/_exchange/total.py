"""A worker's copy of its group's total, with a draft of the next commit on top."""

from __future__ import annotations

import dataclasses
import json
import secrets
import time
from collections.abc import Mapping
from typing import NamedTuple

#: The tag of a total with no commit. Tags sort by the number of commits.
EMPTY = "0"
#: A copy that is at most this many commits behind is sent only the parts that have changed.
RECENT_COMMITS = 32
#: A cursor is dropped once it is both this old and not among the latest few.
CURSOR_MICROSECONDS = 24 * 3600 * 10**6
LATEST_CURSORS = 32


class TotalUpdate(NamedTuple):
    """What brings a copy to the total `tag`: all the parts, or the changed ones (None: gone)."""

    tag: str
    whole: bool
    parts: Mapping[str, str | None]


@dataclasses.dataclass
class Head:
    """The part named "head". Stamps are microseconds, and rise with each use by one worker."""

    #: By worker, the stamp of its last batch that the total holds.
    cursors: dict[str, int] = dataclasses.field(default_factory=dict)
    #: The cursor of every other worker: no dropped cursor was above it.
    horizon: int = 0
    #: By worker, the stamp of its last commit.
    commits: dict[str, int] = dataclasses.field(default_factory=dict)
    stamp: int = 0
    #: The tags before this one, oldest first.
    recent: list[str] = dataclasses.field(default_factory=list)
    #: A random name for each time that the group started from scratch.
    origins: list[str] = dataclasses.field(default_factory=list)

    @classmethod
    def parse(cls, text: str | None) -> Head:
        return cls(**json.loads(text or "{}"))

    def cursor(self, worker: str) -> int:
        return self.cursors.get(worker, self.horizon)

    def is_disjoint(self, other: Head) -> bool:
        """Whether no batch can be in both totals."""
        return not any(
            worker in right.cursors or stamp <= right.horizon
            for left, right in ((self, other), (other, self))
            for worker, stamp in left.cursors.items()
        )

    def drop_old_cursors(self, now: int) -> None:
        for worker in sorted(self.cursors, key=self.cursors.__getitem__)[:-LATEST_CURSORS]:
            if self.cursors[worker] < now - CURSOR_MICROSECONDS:
                self.horizon = max(self.horizon, self.cursors.pop(worker))
        self.commits = {w: stamp for w, stamp in self.commits.items() if w in self.cursors}


def next_stamp(*earlier: int) -> int:
    return max(time.time_ns() // 1000, max(earlier) + 1)


def commits_in(tag: str) -> int:
    return int(tag.partition("-")[0])


class Total:
    """Named parts of ASCII text. `parts` includes the draft; `tag` and `head` do not.

    The part "after:<tag>" holds the next tag and the names of the parts which that commit changed.
    """

    def __init__(self) -> None:
        self.tag = EMPTY
        self.head = Head()
        self.parts: dict[str, str] = {}
        self._before_draft: dict[str, str | None] = {}
        self._changed: set[str] = set()

    def put(self, name: str, text: str | None) -> None:
        """Change a part in the draft. A name has no spaces."""
        if text != self.parts.get(name):
            self._before_draft.setdefault(name, self.parts.get(name))
            self._set(name, text)

    def draft_head(self) -> Head:
        return Head.parse(self.parts.get("head"))

    def put_head(self, head: Head) -> None:
        self.put("head", json.dumps(vars(head), separators=(",", ":")))

    def take_changed(self) -> set[str]:
        """The names of the parts that have changed, in any way, since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def discard_draft(self) -> None:
        for name, text in self._before_draft.items():
            self._set(name, text)
        self._before_draft = {}

    def adopt(self, update: TotalUpdate) -> None:
        head = Head.parse(update.parts.get("head"))
        self.discard_draft()
        if update.whole:
            for name in self.parts.keys() - update.parts.keys():
                self._set(name, None)
        for name, text in update.parts.items():
            if text != self.parts.get(name):
                self._set(name, text)
        self.tag, self.head = update.tag, head

    def finish_draft(self, worker: str, stamp: int) -> str | None:
        """Make the draft, if any, a commit by `worker`, and return the tag that it will have."""
        if not self._before_draft:
            return None
        tag = f"{commits_in(self.tag) + 1:012d}-{secrets.token_hex(4)}"
        head = self.draft_head()
        head.stamp = head.commits[worker] = stamp
        head.origins = head.origins or [secrets.token_hex(4)]
        head.recent.append(self.tag)
        if len(head.recent) > RECENT_COMMITS:
            self.put(f"after:{head.recent.pop(0)}", None)
        head.drop_old_cursors(time.time_ns() // 1000)
        self.put_head(head)
        record = f"after:{self.tag}"
        self.put(record, " ".join([tag, record, *self._before_draft]))
        return tag

    def commit(self, tag: str) -> None:
        self.tag, self.head, self._before_draft = tag, self.draft_head(), {}

    def update_for(self, theirs: str, draft: str | None = None) -> TotalUpdate:
        """What takes a copy from the tag `theirs` to ours, or to the finished draft's."""
        target, hidden = (draft, {}) if draft else (self.tag, self._before_draft)
        names = changed_between(theirs, target, self.parts)
        parts = {
            name: hidden[name] if name in hidden else self.parts.get(name)
            for name in (self.parts.keys() | hidden.keys() if names is None else names)
        }
        return TotalUpdate(target, names is None, parts)

    def _set(self, name: str, text: str | None) -> None:
        if text is None:
            self.parts.pop(name, None)
        else:
            self.parts[name] = text
        self._changed.add(name)


def changed_between(first: str, last: str, records: Mapping[str, str]) -> set[str] | None:
    """The names of the parts that differ, or None unless `first` is a recent ancestor of `last`."""
    names: set[str] = set()
    while first != last:
        if (record := records.get(f"after:{first}")) is None:
            return None
        first, *changed = record.split()
        names.update(changed)
    return names
