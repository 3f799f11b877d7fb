"""The records that a Decider returns and logs."""

from typing import NamedTuple

Segment = str | int | None


class Decision(NamedTuple):
    """What `Decider.decide` returns.

    - `id`: pass it to `Decider.reward`. It has 32 URL-safe characters, with 78 secret bits.
    - `arm`: the label of the chosen arm.
    - `probability`: the probability with which that arm was chosen.
    """

    id: str
    arm: str | int
    probability: float


class Outcome(NamedTuple):
    """A settled decision, as passed to a `Decider`'s `log`. `_asdict()` is ready for JSON.

    - `id`, `arm`, `probability`: those of the `Decision`.
    - `time`: when the decision was made, by the Decider's clock.
    - `segment`: the segment that was passed to `decide`.
    - `reward`: the reward, or the Decider's `silence` if none arrived. None if the decision was
      cancelled.
    """

    id: str
    time: float
    segment: Segment
    arm: str | int
    probability: float
    reward: float | None
