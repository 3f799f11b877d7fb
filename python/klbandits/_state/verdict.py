"""What `verdict` and `difference` return, in the core and in the reference."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Verdict:
    """Which arm is best, and whether that is proved. It is true if it is decided.

    Attributes
    ----------
    best
        The arm with the best mean, or None before any reward.
    decided
        Whether `best` is proved to beat every other arm, less the tolerance.
    contenders
        The arms not proved worse than some other, best first. The tolerance plays no part.
    reached
        The highest confidence at which it is decided now, or 0.
    """

    best: str | int | None
    decided: bool
    contenders: tuple[str | int, ...]
    reached: float

    def __bool__(self) -> bool:
        return self.decided


class Difference(NamedTuple):
    """One arm's mean less another's, and an interval that holds it at all times."""

    estimate: float
    lower: float
    upper: float
