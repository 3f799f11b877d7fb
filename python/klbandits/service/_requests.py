"""The request path: what `decide` and `reward` do in memory, and the events that they queue."""

from __future__ import annotations

import copy
import functools
import secrets
import threading
from collections.abc import Callable
from typing import NamedTuple

from klbandits import _core
from klbandits._exchange.content import Content
from klbandits._exchange.roster import ArmChange
from klbandits._policies import Policy
from klbandits._util.hints import Label

from . import _blocks as blocks
from ._learning import tick_of
from ._records import Decision, Segment
from ._segments import Segments

MOST_OPEN = 2_000_000
#: Decisions and rewards that wait for an exchange to succeed.
MOST_WAITING = 5_000_000


class DeciderOptions(NamedTuple):
    timeout: float
    silence: float | None
    half_life: float | None
    clock: Callable[[], float]
    #: Whether there is neither a server nor a directory, and so no other worker.
    is_alone: bool


class Requests:
    """For any thread. `lock` is never held during input or output.

    `decide` and `reward` avoid Python function calls, each of which costs more than a decision.
    """

    def __init__(self, prior: Policy, options: DeciderOptions, owner: Content) -> None:
        self.options = options
        self._clock, self._half_life = options.clock, options.half_life
        tick = tick_of(options.clock(), options.half_life)
        self.segments = Segments(prior, tick, is_alone=options.is_alone)
        self._owner = owner
        self.reset()

    def reset(self) -> None:
        self.lock = threading.Lock()
        self.changes: list[ArmChange] = []
        options, draw = self.options, functools.partial(secrets.token_urlsafe, 6000)
        self.own = _core.OwnDecisions(
            options.timeout,
            options.silence is None,
            options.is_alone,
            MOST_OPEN,
            MOST_WAITING,
            draw,
        )
        # `own` knows arms by number. These map numbers to labels, and labels to numbers.
        self._arms: list[Label] = []
        self._arm_numbers: dict[Label, int] = {}

    def check_open(self) -> None:
        if not self._owner.is_open:
            raise ValueError("this Decider is closed")

    def decide(self, among: list[Label] | None, segment: Segment) -> Decision:
        segments = self.segments
        with self.lock:
            if not self._owner.is_open:
                self.check_open()
            now = self._clock()
            serving = segments.serving.get(segment)
            if serving is None or self._half_life:
                serving = serving or segments.open(segment, tick_of(now, self._half_life))
                serving.fade_to(tick_of(now, self._half_life))
            if segments.on_offer:
                among = segments.on_offer if among is None else self._in_service(among)
            arm, probability = serving.policy.reserve_with_probability(among)
            if (number := self._arm_numbers.get(arm)) is None:
                number = self._arm_numbers[arm] = len(self._arms)
                self._arms.append(arm)
            if not (identity := self.own.add(now, probability, serving.number, number)):
                serving.policy.cancel(arm)
                raise RuntimeError(self._refusal())
        return tuple.__new__(Decision, (identity, arm, probability))

    def reward(self, identity: str, value: float) -> None:
        with self.lock:
            if not self._owner.is_open:
                self.check_open()
            # Read under the lock, so that a batch has every reward from before its own time.
            now = self._clock()
            if settled := self.own.answer(identity, now, value):
                serving, arm = self.segments.numbered[settled[0]], self._arms[settled[1]]
                if self._half_life:
                    serving.fade_to(tick_of(now, self._half_life))
                if arm in self.segments.roster.arms:
                    serving.policy.update(arm, value)

    def change_arms(self, change: ArmChange) -> None:
        with self.lock:
            self.check_open()
            roster = self.segments.roster
            roster.change(change)
            self.segments.set_roster(roster)
            self.changes.append(change)

    def policy(self, segment: Segment) -> Policy:
        with self.lock:
            tick = tick_of(self.options.clock(), self.options.half_life)
            serving = self.segments.serving.get(segment) or self.segments.build(segment, tick)
            serving.fade_to(tick)
            policy, serves = copy.copy(serving.policy), dict(self.segments.roster.arms)
        for arm, pulls in zip(policy.arms, policy.counts + policy.pending, strict=True):
            if not (pulls or serves[arm]):
                policy.remove_arm(arm)
        return policy

    def has_events(self) -> bool:
        """The caller holds the lock."""
        counts = self.own.counts()
        return bool(counts.made or counts.reported or self.changes)

    def block_texts(self, rows: dict[str, bytes]) -> dict[str, str]:
        """This needs no lock, since the lists only grow."""
        names, options = (self.segments.names, self._arms), self.options
        return {
            name: blocks.block_text(packed, *names, options.timeout, options.silence)
            for name, packed in rows.items()
        }

    def learn(self, part: str, text: str | None) -> None:
        """Serve a segment from its part of the total, and from our rewards since the last batch."""
        segments = self.segments
        with self.lock:
            segments.learnt[part] = text
            serving = segments.by_part.get(part)
        if not serving:
            return
        addends = segments.shared(part, text)
        with self.lock:
            own = [
                (tick_of(time, self._half_life), self._arms[arm], value, 1)
                for time, arm, value in self.own.own_rewards(serving.number)
                if self._arms[arm] in segments.roster.arms
            ]
            segments.install(serving, addends, own)

    def release(self, block: str, progress: str | None) -> None:
        """If the block is ours, drop the pending pulls of its decisions that are now settled."""
        with self.lock:
            if not self.own.has(block):
                return
            rows = blocks.progress_rows(progress)
            settled = self.own.settle(block, b"" if rows is None else rows["state"].tobytes())
            for (segment, number), count in settled.items():
                if (arm := self._arms[number]) in self.segments.roster.arms:
                    self.segments.numbered[segment].policy.cancel(arm, count)

    def _in_service(self, among: list[Label]) -> list[Label]:
        offer = [arm for arm in among if self.segments.roster.arms.get(arm, True)]
        if among and not offer:
            raise ValueError(f"among must have an arm in service, not only the retired {among}")
        return offer

    def _refusal(self) -> str:
        if self.own.open() >= MOST_OPEN:
            return (
                f"this worker has {MOST_OPEN:,} open decisions, which is the limit; "
                "use a shorter timeout or more workers"
            )
        return (
            f"{MOST_WAITING:,} decisions and rewards await an exchange, which is the limit; "
            "see status()['error'], or call sync() more often"
        )
