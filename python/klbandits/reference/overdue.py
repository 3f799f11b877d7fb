"""Pending pulls are reviewed at intervals. One that is pending at two in a row is overdue."""

from __future__ import annotations

from .arm import Arm
from .checks import LARGEST_COUNT
from .history import Columns, Table, require, table


def _interval(arms: list[Arm]) -> int:
    """In rewards. The usual delay is about the number of pulls awaited (Little's law)."""
    return sum(4 + 4 * arm.pending + 32 * arm.overdue for arm in arms)


class Reviews:
    def __init__(self) -> None:
        self._until = 0.0  # 0: no interval has begun

    def count(self, rewards: int, arms: list[Arm]) -> None:
        """Call after recording `rewards` rewards, or with 0 after dropping pulls."""
        if rewards > 0:
            self._until = (self._until or _interval(arms)) - rewards
            while self._until <= 0 and any(arm.pending for arm in arms):
                for arm in arms:
                    arm.overdue += arm.reviewed
                    arm.pending = arm.reviewed = arm.pending - arm.reviewed
                self._until += _interval(arms)
        if not any(arm.pending for arm in arms):
            self._until = 0.0

    def columns(self, arms: list[Arm]) -> Table:
        columns = table(
            until_review=[self._until],
            overdue=(arm.overdue for arm in arms),
            reviewed=(arm.reviewed for arm in arms),
        )
        return {name: column for name, column in columns.items() if column.any()}

    def adopt(self, columns: Columns, arms: list[Arm]) -> None:
        """Also takes the overdue pulls out of each arm's `pending`."""
        columns.default_to_zeros(1, "until_review")
        columns.default_to_zeros(len(arms), "overdue", "reviewed")
        (self._until,) = columns.take("until_review", 1)
        require(self._until >= 0, "until_review", "be 0 or more")
        overdue = columns.take_whole("overdue", len(arms), LARGEST_COUNT)
        reviewed = columns.take_whole("reviewed", len(arms), LARGEST_COUNT)
        for i, arm in enumerate(arms):
            arm.overdue, arm.reviewed = overdue[i], reviewed[i]
            arm.pending -= arm.overdue
            require(arm.reviewed <= arm.pending, "overdue", "count some of the pending pulls")
        self.count(0, arms)
