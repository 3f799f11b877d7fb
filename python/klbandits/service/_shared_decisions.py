"""A Decider's side of an exchange: what it sends, when it settles, and what it then serves."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from klbandits import _core
from klbandits._exchange.batches import Batch
from klbandits._exchange.content import Content, DraftContext, NewBatch
from klbandits._exchange.membership import LONGEST_BACKOFF
from klbandits._exchange.roster import Roster
from klbandits._policies import Policy
from klbandits._state.saving import blank

from . import _blocks as blocks
from . import _learning as learning
from ._log import Log
from ._records import Outcome
from ._requests import DeciderOptions, Requests
from ._settlement import BatchContent, GroupStatus, Settlement

#: How long after a deadline the group waits for a worker that may hold a reward: these seconds,
#: or these intervals if they are longer.
GRACE_SECONDS = 30.0
GRACE_INTERVALS = 3 * LONGEST_BACKOFF


class UnconfirmedOutcomes(NamedTuple):
    """The outcomes of a commit of ours that a rival total could still replace."""

    stamp: int
    time: float
    outcomes: list[Outcome]


class SharedDecisions(Content):
    def __init__(
        self, policy: Policy, options: DeciderOptions, interval: float | None, log: Log | None
    ) -> None:
        super().__init__()
        prior = copy.copy(policy)
        prior.cancel_all()
        self.requests = Requests(prior, options, self)
        self.log = log
        #: As of the last exchange, and under the lock of the requests.
        self.status = GroupStatus()
        self.last_exchange: float | None = None
        self._template, self._options, self._interval = blank(policy), options, interval or 0
        self._grace = max(GRACE_SECONDS, GRACE_INTERVALS * self._interval)
        # Indexes of the total, updated from its changes so that no exchange scans all of it.
        self._deadlines: dict[str, float] = {}
        self._early: set[str] = set()
        self._unserved: set[str] = set()
        # By the user's clock, and by the monotonic one.
        self._connected_since = math.inf
        self._last_failure = -math.inf
        self._reset()

    def _reset(self) -> None:
        #: Sent in a batch, but not yet in `status`.
        self.in_transit = _core.RequestCounts()
        self._unconfirmed: list[UnconfirmedOutcomes] = []
        self._batch_time = -math.inf
        self._has_sent = False

    def has_events(self) -> bool:
        with self.requests.lock:
            return self.requests.has_events()

    def make_batch(self, worker: str, *, connected: bool, durable: bool) -> NewBatch | None:
        requests, options = self.requests, self._options
        self._note_changes()
        status = GroupStatus.of(self.total.parts)
        shared = Roster(self._template, self.total.parts.get("arms"))
        with requests.lock:
            now = self._batch_time = float(options.clock())
            if not self.is_open:
                must_send = self._has_sent
            else:
                must_send = connected and self._is_awaited(status, worker, now)
            has_events = requests.has_events()
            if not (must_send or has_events or requests.own.counts().ignored):
                return None
            counts = self.in_transit = requests.own.counts()
            changes = shared.mentions(requests.segments.roster.arms) + requests.changes
            requests.changes = []
            rows, rewards, ahead = requests.own.take_batch()
        self._has_sent = True
        texts, reported = requests.block_texts(rows), blocks.encode(rewards)
        events = BatchContent(now, not self.is_open, changes, counts.ignored, reported, texts)
        # Refresh the segments that have recorded a reward ahead of the total, and the blocks,
        # even if the total does not change, as when another reward came first.
        self._unserved.update(learning.part_name(requests.segments.names[n]) for n in ahead)
        self._unserved.update(f"progress:{name}" for name in texts)
        return NewBatch(events.text(), has_events)

    def _is_awaited(self, status: GroupStatus, worker: str, now: float) -> bool:
        """Whether the group is waiting for a batch from us. An idle group writes nothing."""
        if (heard := status.heard.get(worker)) is None:
            return True
        is_due = min(self._deadlines.values(), default=math.inf) <= now
        holds_up_log = status.last_logged is not None and heard < status.last_logged
        is_heartbeat_due = bool(self._deadlines or self._early) and heard < now - self._grace / 3
        return heard < now and (is_due or holds_up_log or is_heartbeat_due)

    def apply(self, batches: Sequence[Batch], context: DraftContext) -> None:
        options, now = self._options, self._batch_time
        self._note_changes()
        if context.connected:
            self._drop_replaced_outcomes(context.worker)
        settlement = self._settlement()
        rewards = {
            name: blocks.decode(self.total.parts[name], blocks.REWARD) for name in self._early
        }
        new_blocks: list[str] = []
        for batch in batches:
            try:
                events = BatchContent.parse(batch.text)
                reported = blocks.decode(events.rewards, blocks.REWARD)
                new_blocks += settlement.take_decisions(batch.worker, events)
            except (ValueError, TypeError) as error:
                self.faults.append(f"batch {batch.name} is damaged: {error}")
                continue
            rewards[f"early:{batch.stamp}-{batch.worker}"] = reported

        heard = settlement.status.heard
        through = self._heard_through(heard, context.worker) if context.connected else now
        if context.connected and not context.on_demand and self._is_recovering():
            through = -math.inf
        settlement.take_rewards(rewards, too_old=through - options.timeout)
        due = [name for name, deadline in self._deadlines.items() if deadline <= through]
        latest = settlement.time_out(due + new_blocks, through)
        if context.connected:
            # Stop waiting for a worker that missed a grace period or has long been idle.
            gone = max(latest, through - options.timeout - self._grace)
            for worker in [w for w, at in heard.items() if at < gone and w != context.worker]:
                del heard[worker]
            if self.log and settlement.settled:
                self._unconfirmed.append(
                    UnconfirmedOutcomes(context.stamp, now, settlement.outcomes())
                )
                settlement.status.last_logged = now
        settlement.finish(through)

    def _settlement(self) -> Settlement:
        parts = self.requests.segments.parts
        return Settlement(self.total, parts, self._template, self._options.half_life)

    def _heard_through(self, heard: Mapping[str, float], worker: str) -> float:
        """The time up to which every reward is in the draft, or has been waited for long enough."""
        now = self._batch_time
        others = min((at for other, at in heard.items() if other != worker), default=now)
        # Only a wait during which the others could have reached the group counts.
        if now - self._connected_since >= self._grace:
            others = max(others, now - self._grace)
        return min(others, now)

    def note_lost_data(self) -> None:
        self._last_failure = time.monotonic()

    def _is_recovering(self) -> bool:
        """Whether a worker that the total does not know of may still be backing off."""
        return time.monotonic() - self._last_failure < 1.5 * LONGEST_BACKOFF * self._interval

    def join(self, parts: Mapping[str, str]) -> None:
        settlement = self._settlement()
        settlement.join(parts)
        settlement.finish(-math.inf)

    def refresh(self, worker: str, *, connected: bool) -> None:
        requests, parts = self.requests, self.total.parts
        status = GroupStatus.of(parts)
        self._note_changes()
        changed, self._unserved = self._unserved, set()
        self._serve_status(status, has_new_arms="arms" in changed)
        for name in changed:
            if name.startswith(learning.PREFIX):
                requests.learn(name, parts.get(name))
            elif name.startswith("progress:"):
                requests.release(name.removeprefix("progress:"), parts.get(name))
        if connected:
            self.last_exchange = self._batch_time
            self._connected_since = min(self._connected_since, self._batch_time)
            with requests.lock:
                requests.own.note_delivery()
            self._drop_replaced_outcomes(worker)
            self._confirm_outcomes(self._heard_through(status.heard, worker))
        else:
            self._connected_since, self._last_failure = math.inf, time.monotonic()

    def finish(self, worker: str) -> None:
        """Log what is in the total as far as we know."""
        self._drop_replaced_outcomes(worker)
        self._confirm_outcomes(math.inf)
        if self.log:
            self.log.flush()

    def _serve_status(self, status: GroupStatus, *, has_new_arms: bool) -> None:
        requests, segments = self.requests, self.requests.segments
        roster = Roster(self._template, self.total.parts.get("arms")) if has_new_arms else None
        with requests.lock:
            self.status, self.in_transit = status, _core.RequestCounts()
            if status.began is not None:
                segments.prior_tick = learning.tick_of(status.began, self._options.half_life)
            if roster:
                roster.change_where_possible(roster.mentions(segments.roster.arms))
                roster.change_where_possible(requests.changes)
                segments.set_roster(roster)

    def _drop_replaced_outcomes(self, worker: str) -> None:
        """Drop the outcomes of commits that are not in the total. They will be settled again."""
        last = self.total.head.commits.get(worker, 0)
        self._unconfirmed = [each for each in self._unconfirmed if each.stamp <= last]

    def _confirm_outcomes(self, through: float) -> None:
        """Log a commit's outcomes once every worker has sent a later batch, ruling out a rival."""
        while self.log and self._unconfirmed and self._unconfirmed[0].time <= through:
            self.log.add(self._unconfirmed.pop(0).outcomes)

    def after_fork(self) -> None:
        self.requests.reset()
        self.requests.segments.after_fork()
        self._reset()
        self._batch_time = float(self._options.clock())
        if self.log:
            self.log.reset()

    def _note_changes(self) -> None:
        for name in self.total.take_changed():
            kind, _, block = name.partition(":")
            text = self.total.parts.get(name)
            if kind == "progress" and text:
                self._deadlines[block] = blocks.due_time(text)
            elif kind == "progress":
                self._deadlines.pop(block, None)
            elif kind == "early":
                (self._early.add if text else self._early.discard)(name)
            self._unserved.add(name)
