"""One arm's row of a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

WINNER, IN_THE_RACE, NO_BETTER, OUT = "winner", "in the race", "within tolerance", "out"
NOT_JUDGED, BEATS_CONTROL = "not judged", "beats the control"


@dataclass(frozen=True)
class ArmVerdict:
    """One arm's row of a `VerdictReport`. A number that is undefined or infinite is None.

    `count` and `mean` are plain totals. `difference` is its mean minus the control's, within any
    periods, with the interval from `lower` to `upper`. `relative` is that difference over the
    control's mean, and has no interval. `status` is "winner", "in the race", "within tolerance",
    "out" or, if the verdict is withheld, "not judged".
    """

    arm: str
    count: float
    mean: float | None
    difference: float | None
    lower: float | None
    upper: float | None
    relative: float | None
    status: str


def standing_of(row: ArmVerdict, minimize: bool) -> str:
    """Its status, unless that would hide that it is proved better than the control."""
    lead = -(row.upper or 0) if minimize else row.lower or 0
    return BEATS_CONTROL if row.status == OUT and lead > 0 else row.status


def best_rows(
    rows: Sequence[ArmVerdict], most: int, control: str, minimize: bool
) -> list[ArmVerdict]:
    """The winner, then the others by their differences; and the control in any case."""
    sign = -1 if minimize else 1

    def rank(row: ArmVerdict) -> tuple[bool, bool, float, float]:
        is_unknown = row.mean is None or row.difference is None
        return (
            row.status != WINNER,
            is_unknown,
            -sign * (row.difference or 0),
            -sign * (row.mean or 0),
        )

    ranked = sorted(rows, key=rank)
    return ranked[:most] + [row for row in ranked[most:] if row.arm == control]
