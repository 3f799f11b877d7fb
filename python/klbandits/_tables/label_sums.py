"""What the rows with one label add up to."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from enum import Enum

from .shapes import Rewards
from .timeline import Timeline


class Remark(Enum):
    """What may be worth a note about some rows. The value is its text."""

    TOTAL = "skipped {rows} of totals, or with no arm"
    HEADER = "skipped {rows} with the header again"
    BLANK_COUNTS = "skipped {rows} with blank counts"
    BLANK_SUCCESSES = "skipped {rows} with trials but blank successes; {zero} reads them as 0"
    BLANK = "skipped {rows} with a blank cell"
    OVERFULL = (
        "kept {rows} with more than the row's trials can pay, as the arm's totals are possible"
    )
    CAPPED = "the cap lowered the reward of {rows}"


class Remarks(dict[Remark, tuple[int, str]]):
    """For each remark, the number of its rows and the place of the first."""

    def add(self, remark: Remark, rows: int, place: str) -> None:
        earlier, first = self.get(remark, (0, place))
        self[remark] = earlier + rows, first

    def absorb(self, other: Remarks) -> None:
        for remark, (rows, place) in other.items():
            self.add(remark, rows, place)


@dataclass(slots=True, eq=False)
class LabelSums:
    """The sums of one label's rows. Rows that another cell marks as totals are summed apart.

    Only the whole table shows whether a suspect label is an arm, so its first error is held back.
    """

    label: str
    place: str
    is_headed: bool
    is_suspect: bool
    rows: int = 0
    has_data: bool = False
    fault: str | None = None
    remarks: Remarks = field(default_factory=Remarks)
    law: dict[float, float] = field(default_factory=dict)
    # Of the rewards as the table has them, before any cap:
    count: float = 0.0
    total: float = 0.0
    largest: float = -math.inf
    #: One timeline; or two, day first and month first, once a date could be either.
    timelines: list[Timeline] = field(default_factory=list)

    def add_in_time(self, times: tuple[float, float], rewards: Rewards, repeats: int) -> None:
        if times[0] != times[1]:
            self._fork()
        for timeline, time in zip(self.timelines, times, strict=False):
            timeline.add(time, rewards, repeats)

    def absorb(self, other: LabelSums) -> None:
        """Take in the rewards of a record with the same label."""
        self.has_data |= other.has_data
        self.count += other.count
        self.remarks.absorb(other.remarks)
        for value, weight in other.law.items():
            self.law[value] = self.law.get(value, 0.0) + weight
        if self.timelines:
            self._fork()
            self.timelines[0].absorb(other.timelines[0])
            self.timelines[1].absorb(other.timelines[-1])

    def _fork(self) -> None:
        if len(self.timelines) == 1:
            self.timelines.append(copy.deepcopy(self.timelines[0]))
