"""What a Decider hands to its user."""

from typing import NamedTuple

Segment = str | int | None


class Decision(NamedTuple):
    """An arm to pull, the chance that it had, and the id under which to report its reward."""

    id: str
    arm: str | int
    probability: float


class Outcome(NamedTuple):
    """A settled decision. `time` is when it was made; `reward` is None if it was cancelled."""

    id: str
    time: float
    segment: Segment
    arm: str | int
    probability: float
    reward: float | None
