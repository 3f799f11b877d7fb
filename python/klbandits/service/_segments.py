"""The policies that a worker decides with: one for each segment that it has been asked about."""

from __future__ import annotations

import copy
import hashlib
import reprlib
import secrets

from klbandits._exchange.roster import Roster, set_arms
from klbandits._policies import Policy
from klbandits._state.saving import blank

from . import _learning as learning
from ._learning import FadingRewards, Rewards
from ._records import Segment

MOST_SEGMENTS = 10_000
MOST_CHARACTERS = 10**7


class SegmentPolicy(FadingRewards):
    """The prior, the group's rewards, and this worker's unsent rewards."""

    def __init__(self, policy: Policy, tick: int, number: int) -> None:
        super().__init__(policy, tick)
        self.number = number


class Segments:
    """The caller holds a lock."""

    def __init__(self, prior: Policy, tick: int, *, is_alone: bool) -> None:
        self._serve_none()
        #: The text of each segment's part of the total; None for one that only we have.
        self.learnt: dict[str, str | None] = {}
        #: The tick at which the prior's rewards have their full weight.
        self.prior_tick = tick
        roster = Roster(prior)
        roster.change_where_possible(roster.mentions(prior.arms))
        self.parts = learning.Parts()
        self._prior = prior
        self.set_roster(roster)
        # Alone, a seed repeats the decisions. In a group, it would repeat them on every worker.
        self._seed = prior._snapshot()["key"][0] if is_alone else secrets.randbits(64)

    def _serve_none(self) -> None:
        self.serving: dict[Segment, SegmentPolicy] = {}
        self.by_part: dict[str, SegmentPolicy] = {}
        #: The policies and the segments, in the order of their numbers.
        self.numbered: list[SegmentPolicy] = []
        self.names: list[Segment] = []
        self._characters = 0

    def open(self, segment: Segment, tick: int) -> SegmentPolicy:
        """Begin to serve a segment."""
        part, size = learning.part_name(segment), len(str(segment))
        is_full = len(self.numbered if part in self.learnt else self.learnt) >= MOST_SEGMENTS
        if is_full or self._characters + size > MOST_CHARACTERS:
            raise RuntimeError(
                f"there is no room for the segment {reprlib.repr(segment)}: the limit is "
                f"{MOST_SEGMENTS:,} segments, with {MOST_CHARACTERS:,} characters in their names; "
                "use fewer, broader segments"
            )
        serving = self.serving[segment] = self.by_part[part] = self.build(segment, tick)
        self.numbered.append(serving)
        self.names.append(segment)
        self.learnt.setdefault(part)
        self._characters += size
        return serving

    def build(self, segment: Segment, tick: int) -> SegmentPolicy:
        part, policy = learning.part_name(segment), copy.copy(self._prior)
        policy._rekey(self._seed, int.from_bytes(hashlib.sha256(part.encode()).digest()[:8], "big"))
        set_arms(policy, self.roster.arms)
        serving = SegmentPolicy(policy, tick, len(self.numbered))
        self.install(serving, self.shared(part, self.learnt.get(part)), [])
        return serving

    def shared(self, part: str, text: str | None) -> list[FadingRewards]:
        """The prior and the group's rewards. This needs no lock."""
        prior = [FadingRewards(copy.copy(self._prior), self.prior_tick)] if self._prior.t else []
        return [*prior, self.parts.read(part, text)] if text else prior

    def install(
        self, serving: SegmentPolicy, addends: list[FadingRewards], own: list[Rewards]
    ) -> None:
        if own:
            addends.append(FadingRewards.of(self._prior, own))
        total, *rest = addends or [FadingRewards(self._empty, serving.tick)]
        for addend in rest:
            total.add(addend)
        total.fade_to(serving.tick)
        serving.policy._rebase(total.policy)
        serving.tick = total.tick

    def set_roster(self, roster: Roster) -> None:
        for serving in self.serving.values():
            set_arms(serving.policy, roster.arms)
        self.roster, offer = roster, roster.in_service()
        #: The arms in service, or None if no arm is retired.
        self.on_offer = offer if len(offer) < len(roster.arms) else None
        self._empty = blank(self._prior, offer[:1])

    def after_fork(self) -> None:
        self._serve_none()
        self._seed = secrets.randbits(64)
