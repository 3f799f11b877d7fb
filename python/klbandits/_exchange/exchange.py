"""One exchange: read the stores, batch our new events, apply what the total lacks, and commit."""

from __future__ import annotations

import contextlib
import secrets
from collections.abc import Iterator, Sequence

from .batches import KEPT_SECONDS, Batch, Batches, obsolete
from .content import Content, DraftContext
from .directory import Directory
from .forking import no_fork
from .server import Server
from .store import ReadResult, Store, WriteRequest
from .total import Head, commits_in, next_stamp

# A routine exchange leaves the commit to others if they have made this many since its last one.
_ENOUGH_COMMITS = 8
_ATTEMPTS = 4


class Exchange:
    """For one thread at a time. With no server, the workers share the directory."""

    def __init__(
        self, content: Content, server: Server | None, directory: Directory | None
    ) -> None:
        self._content, self._total = content, content.total
        self._group: Store | None = server or directory
        self._backup = directory if server else None
        self._batches = Batches()
        # By tag, the parts of the losing totals, kept until their data is in a commit.
        self._rivals: dict[str, dict[str, str]] = {}
        self._stamp = 0
        self.become_new_worker()

    def become_new_worker(self) -> None:
        self.worker = secrets.token_hex(8)
        self._last_batch = 0
        self._has_unsaved_batch = False

    def is_saved(self) -> bool:
        """Whether all of our events have reached a store."""
        return not (self._has_unsaved_batch or self._content.has_events())

    def run(self, *, on_demand: bool) -> None:
        """Run every step that can be run, then raise the first error, if any."""
        errors: list[Exception] = []
        self._content.faults.clear()
        commits = commits_in(self._total.tag)
        on_disk = in_group = None
        connected = False
        if self._backup:
            with _collecting(errors):
                on_disk = self._read(self._backup)
        if self._group:
            with _collecting(errors):
                in_group = self._read(self._group)
        self._make_batch(connected=bool(in_group or not self._group), durable=bool(self._backup))
        if self._backup and on_disk:
            with _collecting(errors):
                on_disk = self._write(self._backup, on_disk)
        with _collecting(errors):
            if not self._group:
                self._commit_alone(on_demand)
            elif in_group:
                is_busy = commits_in(in_group.tag) - commits >= _ENOUGH_COMMITS
                in_group = self._commit(self._group, in_group, on_demand, leave_to_others=is_busy)
            connected = bool(in_group or not self._group)
        self.serve(connected, [name for r in (on_disk, in_group) if r for name in r.batches])
        if self._backup and on_disk:
            with _collecting(errors):
                self._write(self._backup, on_disk)
        errors += map(ValueError, self._content.faults)
        if errors:
            raise errors[0]

    def _read(self, store: Store) -> ReadResult:
        total = self._total
        stored = store.read(total.tag, total.head.recent)
        if update := stored.update:
            with no_fork:
                if update.whole:
                    loser = total.update_for("") if update.tag > total.tag else update
                    self._rivals[loser.tag] = {name: t for name, t in loser.parts.items() if t}
                if update.tag > total.tag:
                    total.adopt(update)
        if missing := self._batches.missing(stored.batches):
            for name, text in store.batches(missing).items():
                self._batches.add(Batch.named(name, text))
        self._content.take_entries(store, stored.entries)
        return stored._replace(update=None)

    def _make_batch(self, *, connected: bool, durable: bool) -> None:
        with no_fork:
            if connected:
                self._total.discard_draft()
            if new_batch := self._content.make_batch(
                self.worker, connected=connected, durable=durable
            ):
                stamp = next_stamp(self._last_batch, self._total.head.horizon)
                self._batches.add(Batch(stamp, self.worker, self._last_batch, new_batch.text))
                self._last_batch = stamp
                self._has_unsaved_batch |= new_batch.has_events

    def _commit_alone(self, on_demand: bool) -> None:
        with no_fork:
            if tag := self._draft(connected=True, on_demand=on_demand):
                self._total.commit(tag)
        self._has_unsaved_batch = False

    def _commit(
        self, store: Store, stored: ReadResult, on_demand: bool, *, leave_to_others: bool
    ) -> ReadResult:
        """Our batches are stored whether or not another worker commits first."""
        if stored.tag < self._total.tag:
            self._content.note_lost_data()
        is_urgent = on_demand or not self._content.is_open
        for attempts_left in reversed(range(_ATTEMPTS if is_urgent else 1)):
            with no_fork:
                self._total.discard_draft()
                tag = self._draft(connected=True, on_demand=on_demand)
            if leave_to_others and not (is_urgent or self._rivals):
                tag = None
            stored = self._write(store, stored, tag)
            if tag and stored.tag == tag:
                with no_fork:
                    self._total.commit(tag)
            if stored.tag == (tag or self._total.tag) or not attempts_left:
                break
            stored = self._read(store)
        return stored

    def _draft(self, *, connected: bool, on_demand: bool = False) -> str | None:
        """Extend the draft. Return its tag if it is fit to be committed."""
        total = self._total
        self._stamp = next_stamp(self._stamp, total.head.stamp)
        try:
            head = total.draft_head()
            self._join_rivals(head)
            batches = list(self._batches.take_next(head))
            if head != total.draft_head():
                total.put_head(head)
            self._content.apply(
                batches, DraftContext(self.worker, self._stamp, connected, on_demand)
            )
        except BaseException:
            total.discard_draft()
            raise
        return total.finish_draft(self.worker, self._stamp) if connected else None

    def _join_rivals(self, head: Head) -> None:
        """Add in full a rival total that started from scratch on an empty server."""
        for tag, parts in list(self._rivals.items()):
            theirs, ours = Head.parse(parts.get("head")), self._total.head
            if theirs.cursors and theirs.is_disjoint(head):
                self._content.join(parts)
                head.cursors |= theirs.cursors
                head.commits |= theirs.commits
                head.horizon = max(head.horizon, theirs.horizon)
            head.origins = sorted({*head.origins, *theirs.origins})
            if set(theirs.origins) <= set(ours.origins):
                del self._rivals[tag]

    def _write(self, store: Store, stored: ReadResult, draft: str | None = None) -> ReadResult:
        """Give the store what it lacks, if anything, and return what it then has."""
        total, listed = self._total, set(stored.batches)
        unlisted = (
            batch for batch in self._batches.outside(total.head) if batch.name not in listed
        )
        # A batch of a rival that is yet to be joined would, once applied, prevent the join.
        heads = [Head.parse(parts.get("head")) for parts in self._rivals.values()]
        heads = [head for head in heads if head.is_disjoint(total.head)]
        batches = {b.name: b.text for b in unlisted if not any(map(b.is_in, heads))}
        entries = {} if store is self._backup else self._content.entries_ahead_of(stored.entries)
        update = total.update_for(stored.tag, draft)
        if batches or entries or update.tag != stored.tag:
            listed |= batches.keys()
            dropped = obsolete(listed, total.draft_head() if draft else total.head)
            if store.write(WriteRequest(batches, stored.tag, update, dropped, entries)):
                stored = stored._replace(tag=update.tag)
                listed.difference_update(dropped)
        self._has_unsaved_batch = False
        return stored._replace(batches=list(listed))

    def serve(self, connected: bool, listed: Sequence[str] = ()) -> None:
        """Serve from what is in memory, with no input or output."""
        with no_fork:
            if connected:
                seconds = KEPT_SECONDS if self._group else 0
                self._batches.drop_obsolete(self._total.head, set(listed), seconds)
            else:
                self._batches.keep_longer()
                self._draft(connected=False)
            self._content.refresh(self.worker, connected=connected)


@contextlib.contextmanager
def _collecting(errors: list[Exception]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        errors.append(error)
