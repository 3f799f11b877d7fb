"""`Restart`: test an arm for a change after each of its blocks, and retry the losing arms."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from . import checks
from .arm import LEAST_COUNT, Arm, Part, joined
from .families import Bernoulli, Family
from .history import Blocking, Columns, Table, by_arm, require, require_same_totals, table
from .misfit import dispersion, has_only_zeros

_MOST_CHANGES = 100
_NEAR_TIE = 1e-9  # coin flips give exact ties, which rounding must not break
_SUSPECTED_RISE, _PATIENCE, _LEAST_GAP, _LEAST_WAIT_PER_ARM = 0.15, 16, 0.1, 4
_MOST_CREDIT = float(checks.LARGEST_COUNT)


class _Scale:
    """The units and the family in which means are compared. Larger is better."""

    def __init__(self, reward_range: tuple[float, float], options: Mapping[str, Any]) -> None:
        self._family: Family = options.get("family", Bernoulli())
        sign = -1.0 if options["direction"] == "minimize" else 1.0
        low, high = reward_range
        if not isinstance(self._family, Bernoulli):
            self._origin, self._unit, self._turn = 0.0, sign, sign
        elif max(-low, high) <= checks.LARGEST_REWARD:
            self._origin, self._unit, self._turn = low if sign > 0 else high, sign * (high - low), 1
        else:
            raise ValueError(
                f"drift=Restart needs finite bounds or a family, not bounds {reward_range}"
            )
        ends = self._family._lowest, self._family._highest
        self._low, self._high = sorted(self._turn * end for end in ends)

    def mean(self, rewards: Arm | Part) -> float:
        moved = float(rewards.total / Fraction(rewards.count) - Fraction(self._origin))
        return self.in_range(moved / self._unit)

    def in_range(self, mean: float) -> float:
        return min(max(mean, self._low), self._high)

    def in_open_range(self, mean: float) -> float:
        """A mean that has been rounded to an end would be infinitely far from all others."""
        low = math.nextafter(self._low + sys.float_info.min, math.inf)
        return min(max(mean, low), math.nextafter(self._high - sys.float_info.min, -math.inf))

    def is_impossible(self, part: Part) -> bool:
        """Waiting times are never 0, but rounded ones are. One would be infinite evidence."""
        return has_only_zeros(part, self._family)

    def dispersion(self, part: Part) -> float:
        return dispersion(part, self._family)

    def divergence(self, p: float, q: float) -> float:
        return self._family.divergence(self._turn * p + 0.0, self._turn * q + 0.0)

    def upper(self, mean: float, level: float) -> float:
        if self._turn > 0:
            return self._family.upper(mean, level)
        return -self._family.lower(0 - mean, level)

    def gap(self, mean: float, best: float) -> float:
        """In units of two standard deviations."""
        variance = self._family.variance_at(self._turn * (mean + best) / 2)
        return (best - mean) / (2 * math.sqrt(variance)) if variance > 0 else math.inf


@dataclass
class _Watch:
    blocks: list[Part] = field(default_factory=list)  # since the arm's last change
    last_seen: float = 0.0  # t after its last reward
    credit: float = 0.0  # waiting time carried over from before that reward


def _pooled(rows: list[tuple[float, float]]) -> tuple[float, float]:
    """The count and the mean of some blocks, from those of each."""
    count = math.fsum(n for n, _ in rows)
    return count, math.fsum(n * mean for n, mean in rows) / count


def _is_corner(rows: list[tuple[float, float]], split: int) -> bool:
    """Whether the cumulative sums turn here: all means up to it are on one side of all from it."""
    before = [_pooled(rows[start:split])[1] for start in range(split)]
    after = [_pooled(rows[split : end + 1])[1] for end in range(split, len(rows))]
    return max(before) < min(after) or min(before) > max(after)


class ChangeDetector:
    """An alarm on an open block acts at once.

    The earlier blocks are kept until it closes, since the rest of the block may retract the alarm.
    """

    _alarm: tuple[Arm, float, int] | None = None  # its arm and t, and the first block that counts
    _waited = 0.0  # by the latest block's arm, up to the end of that block

    def __init__(
        self, false_alarm: float, reward_range: tuple[float, float], options: Mapping[str, Any]
    ) -> None:
        self._false_alarm = false_alarm
        self._scale = _Scale(reward_range, options)
        self._watches: defaultdict[Arm, _Watch] = defaultdict(_Watch)
        self.changes: list[tuple[Arm, float]] = []

    # The test

    def add_block(
        self, parts: list[Part], blocking: Blocking, arms: list[Arm], t: float
    ) -> tuple[list[Part], float]:
        kept, new_rewards = {}, []
        for part in by_arm(parts, arms):
            arm, watch = part.arm, self._watches[part.arm]
            if blocking is Blocking.EXTENDS:
                self._waited += float(part.count)
                part = watch.blocks[-1] = joined(arm, [watch.blocks[-1], part])
            else:
                self._waited = watch.credit + (t - watch.last_seen)
                self._append(part)
            split = self._first_block_after_change(joined(arm, watch.blocks), len(arms))
            if split or self._alarm:
                kept[arm] = joined(arm, watch.blocks[split:])
            self._alarm = (arm, t, split) if split else None
            if blocking is Blocking.WHOLE:
                self.close_block()
            new_rewards.append((part, 0.0 if split else self._waited))

        best = max(self._scale.mean(kept.get(arm, arm)) for arm in arms if arm.count > 0)
        for part, waited in new_rewards:
            odds = self._odds_of_rise(part, self._scale.mean(kept.get(part.arm, part.arm)), best)
            self._watches[part.arm].credit = min(waited * odds, _MOST_CREDIT)
            self._watches[part.arm].last_seen = t
        return list(kept.values()), t

    def close_block(self) -> None:
        """Make the latest block's alarm final, if it has one."""
        if self._alarm:
            arm, _, split = self._alarm
            self._watches[arm].blocks = [joined(arm, self._watches[arm].blocks[split:])]
            self.changes, self._alarm = self.latest_changes(), None

    def latest_changes(self) -> list[tuple[Arm, float]]:
        return [*self.changes, self._alarm[:2]][-_MOST_CHANGES:] if self._alarm else self.changes

    def _first_block_after_change(self, whole: Part, arms: int) -> int:
        """0 if there is no change. `whole` is all the blocks of an arm."""
        threshold = 1.5 * math.log(whole.count + 100) + math.log(arms) - math.log(self._false_alarm)
        evidence, split = self._likeliest_split(self._watches[whole.arm].blocks)
        is_change = evidence > self._scale.dispersion(whole) * threshold * (1 + _NEAR_TIE)
        return split if is_change else 0

    def _append(self, part: Part) -> None:
        """The likeliest split is always at a corner, so blocks are joined everywhere else."""
        watch = self._watches[part.arm]
        if watch.blocks and self._scale.is_impossible(watch.blocks[-1]):
            watch.blocks[-1] = joined(part.arm, [watch.blocks[-1], part])
            return
        rows, blocks = self._rows(watch.blocks), watch.blocks[:1]
        for split, block in enumerate(watch.blocks[1:], start=1):
            is_corner = _is_corner(rows, split)
            blocks.append(block if is_corner else joined(part.arm, [blocks.pop(), block]))
        watch.blocks = [*blocks, part]

    def _rows(self, blocks: list[Part]) -> list[tuple[float, float]]:
        return [(float(block.count), self._scale.mean(block)) for block in blocks]

    def _likeliest_split(self, blocks: list[Part]) -> tuple[float, int]:
        """Its evidence n1 d(m1, m) + n2 d(m2, m), and the first block after it."""
        scale, rows, likeliest = self._scale, self._rows(blocks), (0.0, 0)
        if scale.is_impossible(blocks[-1]):
            return likeliest
        mean = scale.in_open_range(_pooled(rows)[1])
        for split in range(len(rows) - 1, 0, -1):
            sides = _pooled(rows[:split]), _pooled(rows[split:])
            evidence = sum(n * scale.divergence(scale.in_range(m), mean) for n, m in sides)
            if evidence > likeliest[0] * (1 + _NEAR_TIE):
                likeliest = evidence, split
        return likeliest

    # The retries

    def _odds_of_rise(self, part: Part, own: float, best: float) -> float:
        """How much likelier a losing arm's rewards are if it has risen above the best."""
        scale, seen = self._scale, self._scale.mean(part)
        if own == best or math.isinf(suspected := scale.upper(best, _SUSPECTED_RISE)):
            return 0.0
        log = float(part.count) * (scale.divergence(seen, own) - scale.divergence(seen, suspected))
        return math.exp(min(log, math.log(_MOST_CREDIT))) if math.isfinite(log) else 0.0

    def arm_to_retry(
        self, on_offer: list[Arm], eligible: list[Arm], t: float, pending: int
    ) -> Arm | None:
        """Of the losing arms that are due, the one that has waited longest."""
        means = {arm: self._scale.mean(arm) for arm in on_offer if arm.count > 0}
        if not means or any(arm.pulls == 0 for arm in on_offer):
            return None
        best, arms = max(means.values()), len(on_offer)
        chosen, longest = None, 0.0
        for arm in eligible:
            if means.get(arm, best) == best:
                continue
            watch, gap = self._watches[arm], max(self._scale.gap(means[arm], best), _LEAST_GAP)
            waited = (watch.credit + (t + pending - watch.last_seen)) / (1 + arm.pending)
            wait = max(_PATIENCE * gap * math.sqrt((arms - 1) * t), _LEAST_WAIT_PER_ARM * arms)
            if waited > wait * (1 - _NEAR_TIE) and waited > longest * (1 + _NEAR_TIE):
                chosen, longest = arm, waited
        return chosen

    # Other changes, and saved state

    def forget(self, factor: float, arms: list[Arm], t: float) -> tuple[list[Part], float]:
        for watch in self._watches.values():
            blocks = (block.times(Fraction(factor)) for block in watch.blocks)
            watch.blocks = [block for block in blocks if block.count >= LEAST_COUNT]
            watch.last_seen, watch.credit = watch.last_seen * factor, watch.credit * factor
        return [], t

    def remove_arm(self, arm: Arm) -> None:
        self._watches.pop(arm, None)
        self.changes = [change for change in self.changes if change[0] is not arm]

    def parts(self, arms: list[Arm]) -> list[Part]:
        return [block for arm in arms for block in self._watches[arm].blocks]

    def columns(self, arms: list[Arm], open_arm: Arm | None) -> Table:
        watches = [self._watches[arm] for arm in arms]
        columns: Table = {}
        if open_arm:
            first = self._alarm[2] if self._alarm else 0
            columns = table(open_first=[first], open_wait=[self._waited])
        return columns | table(
            last_seen=(watch.last_seen for watch in watches),
            credits=(watch.credit for watch in watches),
            change_arms=(arms.index(arm) for arm, _ in self.changes),
            change_times=(t for _, t in self.changes),
        )

    def adopt(
        self, parts: list[Part], columns: Columns, arms: list[Arm], t: float, open_arm: Arm | None
    ) -> None:
        dropped = []
        if open_arm:
            blocks = [part for part in parts if part.arm is open_arm]
            (first,) = columns.take_whole("open_first", 1, len(blocks) - 1)
            (self._waited,) = columns.take("open_wait", 1, most=2 * _MOST_CREDIT)
            self._alarm, dropped = (open_arm, t, first) if first else None, blocks[:first]
            require(sum(p.count for p in parts) * (1 - 1e-6) <= t, "count_heads", "fit in t")
        require_same_totals([part for part in parts if part not in dropped], arms)
        last_seen = columns.take("last_seen", len(arms), most=t)
        credit = columns.take("credits", len(arms), most=_MOST_CREDIT)
        for i, arm in enumerate(arms):
            self._watches[arm] = _Watch([p for p in parts if p.arm is arm], last_seen[i], credit[i])
        changed = columns.take_whole("change_arms", None, len(arms) - 1)
        require(len(changed) <= _MOST_CHANGES, "change_arms", "list at most 100 changes")
        times = columns.take("change_times", len(changed), most=checks.LARGEST_COUNT)
        self.changes = [(arms[i], time) for i, time in zip(changed, times, strict=True)]
