"""What has happened to a policy's arms and rewards that a verdict must allow for."""

from __future__ import annotations

from dataclasses import dataclass

from . import checks
from .arm import Arm
from .history import Columns, Table, table


@dataclass
class Past:
    removed_arms: float = 0  # at least as many as were removed
    has_late_arm: bool = False  # one that may have missed the first rewards
    is_reweighted: bool = False  # by `forget`, or by the weight of a reward

    @classmethod
    def implied_by(cls, arms: list[Arm], t: float) -> Past:
        """The safe reading of saved numbers. Each reward that no arm has may have had its own."""
        counts = [arm.count for arm in arms]
        return cls(max(t - sum(counts), 0), t > 0, any(number % 1 for number in (t, *counts)))

    @classmethod
    def read(cls, columns: Columns, arms: list[Arm], t: float) -> Past:
        past = cls.implied_by(arms, t)
        if "removed_arms" in columns:
            [past.removed_arms] = columns.take_whole("removed_arms", 1, checks.LARGEST_COUNT)
        columns.default_to_zeros(1, "same_start", "reweighted")
        past.has_late_arm &= columns.take_whole("same_start", 1, 1) == [0]
        past.is_reweighted |= columns.take_whole("reweighted", 1, 1) == [1]
        return past

    def columns(self, arms: list[Arm], t: float, *, splits_evenly: bool) -> Table:
        """What the numbers do not imply, where it can change a verdict."""
        implied, columns = self.implied_by(arms, t), table()
        if self.is_reweighted:
            return {} if implied.is_reweighted else table(reweighted=[1])
        if self.removed_arms != implied.removed_arms:
            columns |= table(removed_arms=[self.removed_arms])
        if splits_evenly and implied.has_late_arm and not self.has_late_arm:
            columns |= table(same_start=[1])
        return columns

    def merge(self, other: Past) -> None:
        self.count_removed(other.removed_arms)
        self.has_late_arm |= other.has_late_arm
        self.is_reweighted |= other.is_reweighted

    def count_removed(self, arms: float) -> None:
        self.removed_arms = min(self.removed_arms + arms, checks.LARGEST_COUNT)
