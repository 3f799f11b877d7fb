"""Notes on rows that were skipped or changed: how many, and where the first is."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from klbandits._util.hints import Bools
from klbandits._util.spelling import option
from klbandits._util.text import counted

from .blocks import Block
from .sources.sheets import Sheet


class Remark(Enum):
    """What may be worth a note about some rows. The value is its text."""

    TOTAL = "skipped {rows} of totals, or with no arm"
    HEADER = "skipped {rows} with the header again"
    BLANK_COUNTS = "skipped {rows} with blank counts"
    BLANK = "skipped {rows} with a blank cell"
    FRACTION = "read the fractional successes of {rows} as sums of rewards; a rate needs {rate}"
    OVERFULL = (
        "kept {rows} with more than the row's trials can pay, as the arm's totals are possible"
    )
    CAPPED = "the cap lowered the reward of {rows}"


class Place(NamedTuple):
    """Of a row. Places sort as the rows were read."""

    sheet: int
    position: int
    text: str

    @classmethod
    def of(cls, sheet: Sheet, position: int) -> Place:
        return cls(sheet.number, position, sheet.place(position))


class Remarks(dict[Remark, tuple[int, Place]]):
    """For each remark, the number of its rows and the place of the first."""

    def add(self, remark: Remark, rows: float, place: Place) -> None:
        earlier, first = self.get(remark, (0, place))
        self[remark] = earlier + int(rows), min(first, place)

    def skip(self, remark: Remark, sheet: Sheet, block: Block, is_meant: Bools) -> Block:
        """The block without those rows."""
        if not is_meant.any():
            return block
        rows = is_meant.sum() if block.repeats is None else block.repeats[is_meant].sum()
        self.add(remark, rows, Place.of(sheet, block.positions[is_meant.argmax()]))
        return block.take(~is_meant)

    def notes(self, noun: str) -> list[str]:
        notes = []
        for remark in (remark for remark in Remark if remark in self):
            rows, place = self[remark]
            text = remark.value.format(rows=counted(rows, noun), rate=option("rate"))
            notes.append(f"{text} ({'first: ' * (rows > 1)}{place.text})")
        return notes
