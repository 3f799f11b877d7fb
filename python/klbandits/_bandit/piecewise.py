"""The checks of what `Bandit.piecewise` is given."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from klbandits._util.checks import LONGEST_HORIZON, require_entries, whole_number
from klbandits._util.text import counted


def checked_starts(starts: Any, phases: int) -> tuple[int, ...]:
    """Return the rounds from which so many phases hold."""
    if not phases:
        raise ValueError("a piecewise bandit needs at least one phase, got none")
    require_entries("starts", starts)
    if not isinstance(starts, Iterable):
        raise TypeError(f"starts must be a sequence of rounds, got {reprlib.repr(starts)}")
    rounds = tuple(
        whole_number(f"starts[{place}]", start, 0, LONGEST_HORIZON)
        for place, start in enumerate(starts)
    )
    if len(rounds) != phases:
        raise ValueError(
            f"starts must have a round for each of the {phases:,} bandits, got {len(rounds):,}"
        )
    if rounds[0] != 0:
        raise ValueError(f"starts[0] must be 0, the first round, got {rounds[0]:,}")
    for place, (earlier, later) in enumerate(pairwise(rounds), start=1):
        if later <= earlier:
            raise ValueError(f"starts must increase, got starts[{place}] = {later} after {earlier}")
    return rounds


def check_same_arms(first: tuple[Any, ...], labels: tuple[Any, ...], place: int) -> None:
    """Raise a ValueError unless the phase at `place` has the labels of the first."""
    if labels != first:
        raise ValueError(
            f"every phase must have the same arms, but bandits[0] has "
            f"{counted(len(first), 'arm')}, {reprlib.repr(first)}, and bandits[{place}] has "
            f"{len(labels):,}, {reprlib.repr(labels)}"
        )
