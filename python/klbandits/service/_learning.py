"""A segment's rewards: how they are stored in the total, and how they fade."""

from __future__ import annotations

import copy
import hashlib
import itertools
import json
import math
from collections.abc import Iterable
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from klbandits._policies import Policy
from klbandits._policies.loading import from_json
from klbandits._state.saving import blank
from klbandits._util.hints import Label

from ._records import Segment

#: A tick, an arm, a reward, and how many times it came.
Rewards = tuple[int, Label, float, int]

PREFIX = "segment:"
#: The common scale of time. A weight is within 2^(1/1024), or 0.07%, of that of the exact age.
TICKS_PER_HALF_LIFE = 1024


def part_name(segment: Segment) -> str:
    """A short name without spaces for a segment, whose own name may be any text."""
    return PREFIX + hashlib.sha256(json.dumps(segment).encode()).hexdigest()[:24]


def tick_of(time: float, half_life: float | None) -> int:
    return math.floor(time / half_life * TICKS_PER_HALF_LIFE) if half_life else 0


def ticks_of(times: NDArray[np.float64], half_life: float | None) -> NDArray[np.int64]:
    return np.floor(times / (half_life or math.inf) * TICKS_PER_HALF_LIFE).astype(np.int64)


class FadingRewards:
    """Rewards, each with the weight that it has at `tick`."""

    def __init__(self, policy: Policy, tick: int) -> None:
        self.policy, self.tick = policy, tick

    @classmethod
    def of(cls, template: Policy, rewards: Iterable[Rewards]) -> FadingRewards:
        """From at least one reward."""
        rows = sorted(rewards, key=itemgetter(0))
        learnt = cls(blank(template, list(dict.fromkeys(map(itemgetter(1), rows)))), rows[0][0])
        for tick, group in itertools.groupby(rows, itemgetter(0)):
            learnt.fade_to(tick)
            for _, arm, reward, count in group:
                learnt.policy.update(arm, reward, count)
        return learnt

    def fade_to(self, tick: int) -> None:
        if tick > self.tick:
            half_lives = min((tick - self.tick) / TICKS_PER_HALF_LIFE, 1000)
            self.policy.forget(2**-half_lives)
            self.tick = tick

    def add(self, other: FadingRewards) -> None:
        """Both fade to the later of their ticks, so the order of additions does not matter."""
        self.fade_to(other.tick)
        other.fade_to(self.tick)
        self.policy.merge(other.policy)


class Parts:
    """Reads and writes the segments' parts. It caches the last of each, since parsing is slow."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[str, FadingRewards]] = {}

    def read(self, part: str, text: str) -> FadingRewards:
        last = self._last.get(part)
        if not last or last[0] != text:
            tick, _, state = text.partition(" ")
            last = self._last[part] = text, FadingRewards(from_json(state), int(tick))
        return FadingRewards(copy.copy(last[1].policy), last[1].tick)

    def write(self, part: str, learnt: FadingRewards) -> str:
        """`learnt` must not be used again."""
        text = f"{learnt.tick} {learnt.policy.to_json()}"
        self._last[part] = text, learnt
        return text
