"""The rounds at which a simulation records its regret."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klbandits._util.checks import LONGEST_HORIZON, require_all, vector, whole_number
from klbandits._util.memory import require_room

_PER_DECADE = (10, 12, 15, 20, 25, 30, 40, 50, 60, 80)
_ROUND_NUMBERS = sorted({step * 10**decade // 10 for decade in range(16) for step in _PER_DECADE})
_EVEN_STEPS = 100


def resolve(
    checkpoints: ArrayLike | None, horizon: float, changes: Sequence[int] = ()
) -> NDArray[np.int64]:
    """Return increasing rounds that end at the horizon.

    The default is ten round numbers a decade. They come from integer arithmetic, so they are the
    same on every platform, and a longer horizon keeps those of a shorter one. Laws that have
    `changes` are shown in linear time, so they add 100 even steps, and the changes if no more.
    Given checkpoints are sorted, repeats are dropped, and the horizon is added.
    """
    last = whole_number("horizon", horizon, 1, LONGEST_HORIZON)
    if checkpoints is None:
        rounds = set(_ROUND_NUMBERS[: bisect.bisect(_ROUND_NUMBERS, last)])
        if changes:
            rounds.update(last * step // _EVEN_STEPS for step in range(_EVEN_STEPS))
            rounds.update(changes if len(changes) <= _EVEN_STEPS else ())
        return np.array([*sorted(t for t in rounds if 0 < t < last), last], dtype=np.int64)
    if isinstance(checkpoints, range):  # The one sequence that can be longer than memory allows.
        require_room(4 * len(checkpoints), f"{len(checkpoints):,} checkpoints")
    if np.shape(checkpoints) == (0,):
        return np.array([last], dtype=np.int64)
    given = vector("checkpoints", checkpoints)
    fine = (given >= 1) & (given <= last) & (given == np.floor(given))
    require_all("checkpoints", given, fine, f"a whole number from 1 to the horizon, {last:,}")
    return np.unique(np.append(given.astype(np.int64), last))
