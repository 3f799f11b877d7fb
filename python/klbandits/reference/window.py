"""`Window`: keep the latest blocks, and add them all up again after each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from . import checks
from .arm import LEAST_COUNT, Arm, Part, joined
from .history import Blocking, Columns, Table, by_arm, require, require_same_totals, table


@dataclass
class _Block:
    parts: list[Part]
    rewards: int  # with those of arms that were removed
    weight: float = 1.0  # the product of the factors of `forget`


class RewardWindow:
    def __init__(self, size: int) -> None:
        self._size = size
        self._blocks: list[_Block] = []  # oldest first

    def _inside(self) -> Iterator[tuple[_Block, int]]:
        """Newest first: each block that reaches into the window, and with how many rewards."""
        room = self._size
        for block in reversed(self._blocks):
            if room > 0:
                yield block, min(room, block.rewards)
            room -= block.rewards

    def _contents(self, arms: list[Arm]) -> tuple[list[Part], float]:
        parts = self._weighted_parts()
        t = sum(Fraction(block.weight) * kept for block, kept in self._inside())
        return [joined(arm, parts) for arm in arms], float(t)

    def _weighted_parts(self) -> list[Part]:
        return [
            part.times(Fraction(block.weight) * Fraction(kept, block.rewards))
            for block, kept in self._inside()
            for part in block.parts
        ]

    def parts(self, arms: list[Arm]) -> list[Part]:
        return [part for block in self._blocks for part in block.parts]

    def close_block(self) -> None:
        """A window has nothing to finalise."""

    def add_block(
        self, parts: list[Part], blocking: Blocking, arms: list[Arm], t: float
    ) -> tuple[list[Part], float]:
        rewards = int(sum(part.count for part in parts))
        room = checks.LARGEST_COUNT - rewards
        if blocking is Blocking.EXTENDS and self._blocks[-1].rewards <= room:
            start = self._blocks.pop()
            parts, rewards = start.parts + parts, start.rewards + rewards
        self._blocks.append(_Block(by_arm(parts, arms), rewards))
        self._blocks = [block for block, _ in self._inside()][::-1]
        return self._contents(arms)

    def forget(self, factor: float, arms: list[Arm], t: float) -> tuple[list[Part], float]:
        for block in self._blocks:
            block.weight = block.weight * factor if block.weight * factor >= LEAST_COUNT else 0.0
        return self._contents(arms)

    def remove_arm(self, arm: Arm) -> None:
        for block in self._blocks:
            block.parts = [part for part in block.parts if part.arm is not arm]

    def columns(self, arms: list[Arm], open_arm: Arm | None) -> Table:
        return table(
            block_parts=(len(block.parts) for block in self._blocks),
            block_rewards=(block.rewards for block in self._blocks),
            block_weights=(block.weight for block in self._blocks),
        )

    def adopt(
        self, parts: list[Part], columns: Columns, arms: list[Arm], t: float, open_arm: Arm | None
    ) -> None:
        sizes = columns.take_whole("block_parts", None, len(parts))
        require(sum(sizes) == len(parts), "block_parts", "add up to the number of parts")
        rewards = columns.take_whole("block_rewards", len(sizes), checks.LARGEST_COUNT)
        fits = all(rewards) and sum(rewards[1:]) < self._size
        require(fits, "block_rewards", "be whole numbers that reach into the window")
        remaining = iter(parts)
        groups = [list(itertools.islice(remaining, size)) for size in sizes]
        weights = columns.take("block_weights", len(sizes), most=1)
        self._blocks = list(map(_Block, groups, rewards, weights))
        if open_arm:
            is_last = sizes[-1:] == [1] == weights[-1:] and parts[-1].arm is open_arm
            require(is_last, "open_arm", "be the arm of the last block")
        require_same_totals(self._weighted_parts(), arms)
        require(
            math.isclose(self._contents([])[1], t, rel_tol=1e-6), "block_rewards", "add up to t"
        )
