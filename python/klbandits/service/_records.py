"""The records that a Decider returns and logs."""

from typing import NamedTuple

Segment = str | int | None


class Decision(NamedTuple):
    """What `Decider.decide` returns.

    Attributes
    ----------
    id
        Pass it to `Decider.reward`. It has 32 URL-safe characters, with 78 secret bits.
    arm
        The label of the chosen arm.
    probability
        The probability with which that arm was chosen.
    """

    id: str
    arm: str | int
    probability: float


class Outcome(NamedTuple):
    """A settled decision, as passed to a `Decider`'s `log`. `_asdict()` is ready for JSON.

    Attributes
    ----------
    id, arm, probability
        Those of the `Decision`.
    time
        When the decision was made, by the Decider's clock.
    segment
        The segment that was passed to `decide`.
    reward
        The reward, or the Decider's `silence` if none arrived. None if the decision was cancelled.
    """

    id: str
    time: float
    segment: Segment
    arm: str | int
    probability: float
    reward: float | None
