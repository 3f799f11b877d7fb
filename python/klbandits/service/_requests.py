"""The request path: what `decide` and `reward` do in memory, and the news that they leave."""

from __future__ import annotations

import copy
import functools
import secrets
import threading
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from klbandits import _core
from klbandits._exchange.content import Content
from klbandits._exchange.roster import Change, Label
from klbandits._policies import Policy

from . import _blocks as blocks
from ._learning import tick_of
from ._records import Decision, Segment
from ._segments import Segments, Serving

MOST_OPEN = 2_000_000
#: Decisions and rewards that wait for an exchange to succeed.
MOST_WAITING = 5_000_000


class Terms(NamedTuple):
    timeout: float
    silence: float | None
    half_life: float | None
    clock: Callable[[], float]
    #: Whether there is neither a server nor a directory, and so no other worker.
    is_alone: bool


class Unsealed:
    """What has happened since the last batch."""

    def __init__(self) -> None:
        self.changes: list[Change] = []
        #: The segments that have recorded a reward ahead of the total.
        self.ahead: list[Serving] = []
        self.made = self.reported = self.rewarded = self.ignored = 0

    def has_news(self) -> bool:
        return bool(self.made or self.reported or self.changes)


class Requests:
    """For any thread. `lock` is never held during input or output.

    `decide` and `reward` avoid calls of Python functions, each of which costs more than a decision.
    """

    def __init__(self, prior: Policy, terms: Terms, owner: Content) -> None:
        self.terms = terms
        self._clock, self._half_life = terms.clock, terms.half_life
        tick = tick_of(terms.clock(), terms.half_life)
        self.segments = Segments(prior, tick, is_alone=terms.is_alone)
        self._owner = owner
        self.start_afresh()

    def start_afresh(self) -> None:
        self.lock = threading.Lock()
        self.unsealed = Unsealed()
        self.waiting = self._open = 0
        draw = functools.partial(secrets.token_urlsafe, 6000)
        self._own = _core.OwnDecisions(self.terms.timeout, self.terms.silence is None, draw)
        # The arms that have been chosen, by the numbers that `_own` knows them by, and back.
        self._arms: list[Label] = []
        self._arm_numbers: dict[Label, int] = {}

    def check_open(self) -> None:
        if not self._owner.is_open:
            raise ValueError("this Decider is closed")

    def decide(self, among: list[Label] | None, segment: Segment) -> Decision:
        segments = self.segments
        with self.lock:
            if not self._owner.is_open or self._open >= MOST_OPEN or self.waiting >= MOST_WAITING:
                self._refuse()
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
            identity = self._own.add(now, probability, serving.number, number)
            self.unsealed.made += 1
            self._open += 1
            self.waiting += 1
        return tuple.__new__(Decision, (identity, arm, probability))

    def reward(self, identity: str, value: float) -> None:
        with self.lock:
            if not self._owner.is_open:
                self._refuse()
            # Read under the lock, so that a batch has every reward from before its own time.
            now, unsealed = self._clock(), self.unsealed
            keeps_others = self.waiting < MOST_WAITING and not self.terms.is_alone
            answer = self._own.answer(identity, now, value, keeps_others)
            if answer is False:
                unsealed.ignored += 1
                return
            unsealed.reported += 1
            self.waiting += 1
            if answer is True:
                return
            unsealed.rewarded += 1
            self._open -= 1
            serving, arm = self.segments.numbered[answer[0]], self._arms[answer[1]]
            if self._half_life:
                serving.fade_to(tick_of(now, self._half_life))
            if arm in self.segments.roster.arms:
                serving.policy.update(arm, value)
                if not serving.unsealed:
                    unsealed.ahead.append(serving)
                serving.unsealed.append((serving.tick, arm, value, 1))

    def change_arms(self, change: Change) -> None:
        with self.lock:
            self.check_open()
            roster = self.segments.roster
            roster.change(change)
            self.segments.set_roster(roster)
            self.unsealed.changes.append(change)

    def policy(self, segment: Segment) -> Policy:
        with self.lock:
            tick = tick_of(self.terms.clock(), self.terms.half_life)
            serving = self.segments.serving.get(segment) or self.segments.build(segment, tick)
            serving.fade_to(tick)
            policy, serves = copy.copy(serving.policy), dict(self.segments.roster.arms)
        for arm, pulls in zip(policy.arms, policy.counts + policy.pending, strict=True):
            if not (pulls or serves[arm]):
                policy.remove_arm(arm)
        return policy

    def take_unsealed(self) -> tuple[Unsealed, dict[str, bytes], bytes]:
        """With the rows of its blocks and of its rewards. The caller holds the lock."""
        taken, self.unsealed = self.unsealed, Unsealed()
        for serving in taken.ahead:
            serving.unsealed = []
        return taken, *self._own.seal()

    def block_texts(self, rows: dict[str, bytes]) -> dict[str, str]:
        """This needs no lock, since the lists only grow."""
        names, terms = (self.segments.names, self._arms), self.terms
        return {
            name: blocks.block_text(packed, *names, terms.timeout, terms.silence)
            for name, packed in rows.items()
        }

    def release(self, block: str, progress: str | None) -> None:
        """Drop the pending pulls of a block's decisions that the total has settled, if ours."""
        with self.lock:
            if not self._own.has(block):
                return
            rows = blocks.progress_rows(progress)
            settled = self._own.settle(block, b"" if rows is None else rows["state"].tobytes())
            for (segment, number), count in settled.items():
                self._open -= count
                if (arm := self._arms[number]) in self.segments.roster.arms:
                    self.segments.numbered[segment].policy.cancel(arm, count)

    def _in_service(self, among: list[Label]) -> list[Label]:
        offer = [arm for arm in among if self.segments.roster.arms.get(arm, True)]
        if among and not offer:
            raise ValueError(f"among must have an arm in service, not only the retired {among}")
        return offer

    def _refuse(self) -> NoReturn:
        self.check_open()
        if self._open >= MOST_OPEN:
            raise RuntimeError(
                f"this worker has {MOST_OPEN:,} open decisions, which is the limit; "
                "use a shorter timeout or more workers"
            )
        raise RuntimeError(
            f"{MOST_WAITING:,} decisions and rewards wait for an exchange, which is the limit; "
            "see status()['error'], or call sync() more often"
        )
