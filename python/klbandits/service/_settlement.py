"""Applies batches to a group's total: adds decisions, matches rewards and settles deadlines.

The parts are "arms", "summary", "segment:<digest>", "block:<name>" with its "progress:<name>", and
"early:<batch>" for rewards that arrived before their decisions.
"""

from __future__ import annotations

import dataclasses
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from klbandits._exchange.roster import ArmChange, Roster
from klbandits._exchange.total import Total
from klbandits._policies import Policy

from . import _blocks as blocks
from . import _learning as learning
from ._blocks import ANSWERED, OPEN, SETTLED, Block, Rows
from ._learning import FadingRewards, Rewards
from ._records import Outcome, Segment

COUNTS = ("made", "rewarded", "timed_out", "ignored")


@dataclasses.dataclass
class GroupStatus:
    counts: dict[str, int] = dataclasses.field(default_factory=lambda: dict.fromkeys(COUNTS, 0))
    #: By worker, the time up to which the total has every reward reported to that worker.
    heard: dict[str, float] = dataclasses.field(default_factory=dict)
    #: When the group's first batch was made.
    began: float | None = None
    #: When a worker last settled outcomes that it will log once the others have sent a batch.
    last_logged: float | None = None

    @classmethod
    def of(cls, parts: Mapping[str, str]) -> GroupStatus:
        return cls(**json.loads(parts.get("summary", "{}")))


class BatchContent(NamedTuple):
    time: float
    is_leaving: bool
    changes: list[ArmChange]
    ignored: int
    rewards: str
    #: The text of each block, by its name.
    blocks: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> BatchContent:
        header, rewards, *texts = text.split("\n")
        time, is_leaving, changes, ignored, names = json.loads(header)
        return cls(
            time, is_leaving, changes, ignored, rewards, dict(zip(names, texts, strict=True))
        )

    def text(self) -> str:
        header = json.dumps([*self[:4], list(self.blocks)], separators=(",", ":"))
        return "\n".join([header, self.rewards, *self.blocks.values()])


class Settlement:
    """One update of the draft, which is complete only after `finish`."""

    def __init__(
        self, total: Total, parts: learning.Parts, template: Policy, half_life: float | None
    ) -> None:
        self.status = GroupStatus.of(total.parts)
        #: The block's name, the block, its rows that were settled, and their rewards or NaN.
        self.settled: list[tuple[str, Block, Rows, Rows]] = []
        self._total, self._template, self._half_life = total, template, half_life
        self._parts = parts
        self._roster = Roster(template, total.parts.get("arms"))
        self._open: dict[str, tuple[Block, Rows]] = {}
        self._rewards: dict[Segment, list[Rewards]] = defaultdict(list)

    def take_decisions(self, worker: str, events: BatchContent) -> list[str]:
        """Return the names of the new blocks."""
        status, new = self.status, {name: Block(text) for name, text in events.blocks.items()}
        self._roster.change_where_possible(events.changes)
        for name, block in new.items():
            self._total.put(f"block:{name}", events.blocks[name])
            self._open[name] = block, np.zeros(len(block.rows), blocks.PROGRESS)
            status.counts["made"] += len(block.rows)
        status.counts["ignored"] += events.ignored
        status.began = events.time if status.began is None else status.began
        status.heard[worker] = events.time
        if events.is_leaving:
            del status.heard[worker]
        return list(new)

    def take_rewards(self, sources: Mapping[str, Rows], too_old: float) -> None:
        """Match rewards to decisions. Those whose block is unknown wait in their key's part."""
        found = []
        for part, rewards in sources.items():
            numbers, places = np.unique(blocks.block_numbers(rewards), return_inverse=True)
            names = numbers.view("S8")
            known = np.array([self._has_block(name.decode()) for name in names], bool)[places]
            waits = ~known & (rewards["time"] > too_old)
            self.status.counts["ignored"] += int(np.count_nonzero(~known & ~waits))
            found.append(rewards[known])
            if not waits.all() or part not in self._total.parts:
                self._total.put(part, blocks.encode(rewards[waits].tobytes()) or None)
        if not (found and (rewards := np.concatenate(found)).size):
            return
        rewards = rewards[np.lexsort((rewards["time"], blocks.block_numbers(rewards)))]
        for group in np.split(rewards, 1 + np.flatnonzero(np.diff(blocks.block_numbers(rewards)))):
            self.status.counts["ignored"] += len(group) - self._answer(group)

    def time_out(self, names: Iterable[str], through: float) -> float:
        """Settle the decisions whose deadline is `through` or before, and return the latest."""
        latest = -np.inf
        for name in names:
            if (opened := self._opened(name)) is None:
                self._total.put(f"progress:{name}", None)
                continue
            block, progress = opened
            rows = np.flatnonzero((progress["state"] != SETTLED) & (block.deadlines <= through))
            answered = progress["state"][rows] == ANSWERED
            silence = np.nan if block.silence is None else block.silence
            values = np.where(answered, progress["value"][rows], silence)
            self._settle(name, rows, values, block.deadlines[rows])
            self.status.counts["rewarded"] += int(answered.sum())
            self.status.counts["timed_out"] += int((~answered).sum())
            latest = block.deadlines[rows].max(initial=latest)
        return float(latest)

    def join(self, parts: Mapping[str, str]) -> None:
        theirs = GroupStatus.of(parts)
        self._roster.change_where_possible(Roster(self._template, parts["arms"]).as_changes())
        self.status.heard |= theirs.heard
        for name in COUNTS:
            self.status.counts[name] += theirs.counts[name]
        for name, text in parts.items():
            if name.startswith(learning.PREFIX):
                self._learn(name, self._parts.read(name, text))
            elif name.startswith(("block:", "progress:", "early:")):
                self._total.put(name, text)

    def finish(self, through: float) -> None:
        for name, (block, progress) in self._open.items():
            is_over = bool((progress["state"] == SETTLED).all())
            if is_over:
                self._total.put(f"block:{name}", None)
            # Keep a block until its ids expire, to tell repeated rewards from early ones.
            is_forgotten = is_over and block.deadlines.max() <= through
            text = None if is_forgotten else blocks.progress_text(block, progress)
            self._total.put(f"progress:{name}", text)
        for segment, rewards in self._rewards.items():
            self._learn(learning.part_name(segment), FadingRewards.of(self._template, rewards))
        if self._roster.arms:
            self._total.put("arms", self._roster.text())
            self._total.put("summary", json.dumps(vars(self.status), separators=(",", ":")))

    def _has_block(self, name: str) -> bool:
        return name in self._open or f"progress:{name}" in self._total.parts

    def _opened(self, name: str) -> tuple[Block, Rows] | None:
        if name not in self._open:
            progress = blocks.progress_rows(self._total.parts.get(f"progress:{name}"))
            if progress is None:
                return None
            self._open[name] = Block(self._total.parts[f"block:{name}"]), progress
        return self._open[name]

    def _answer(self, rewards: Rows) -> int:
        """Give each open decision of one block its first reward, and return how many got one."""
        name = rewards["block"][0].decode()
        if (opened := self._opened(name)) is None:
            return 0
        block, progress = opened
        rewards = rewards[rewards["row"] < len(progress)]
        rows = rewards["row"]
        is_genuine = block.rows["token"][rows] == rewards["token"]
        is_awaited = (progress["state"][rows] == OPEN) & (rewards["time"] < block.deadlines[rows])
        rewards = rewards[is_genuine & is_awaited]
        rows, firsts = np.unique(rewards["row"], return_index=True)
        if block.silence is None:
            self._settle(name, rows, rewards["value"][firsts], rewards["time"][firsts])
            self.status.counts["rewarded"] += len(rows)
        else:
            progress["state"][rows], progress["value"][rows] = ANSWERED, rewards["value"][firsts]
        return len(rows)

    def _settle(self, name: str, rows: Rows, values: Rows, times: Rows) -> None:
        if not rows.size:
            return
        block, progress = self._open[name]
        progress[rows] = SETTLED, 0
        self.settled.append((name, block, rows, values))
        decisions = block.rows[rows]
        ticks = learning.ticks_of(times, self._half_life)
        has_reward = ~np.isnan(values)
        columns = decisions["segment"], decisions["arm"], ticks, values
        alike = Counter(zip(*(column[has_reward].tolist() for column in columns), strict=True))
        for (segment, place, tick, value), count in alike.items():
            # `min_share` may have left no room in the group for an arm that a worker added.
            if (arm := block.arms[place]) in self._roster.arms:
                self._rewards[block.segments[segment]].append((tick, arm, value, count))

    def _learn(self, part: str, learnt: FadingRewards) -> None:
        if text := self._total.parts.get(part):
            learnt, addition = self._parts.read(part, text), learnt
            learnt.add(addition)
        self._total.put(part, self._parts.write(part, learnt))

    def outcomes(self) -> list[Outcome]:
        return [
            Outcome(
                f"{name}{row:03x}{token.decode()}",
                time,
                block.segments[segment],
                block.arms[arm],
                probability,
                None if math.isnan(value) else value,
            )
            for name, block, rows, values in self.settled
            for row, value, (token, time, probability, segment, arm) in zip(
                rows.tolist(), values.tolist(), block.rows[rows].tolist(), strict=True
            )
        ]
