"""What a verdict is computed from: each arm's rewards, with no policy."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

from klbandits import _core
from klbandits._util.hints import Floats
from klbandits._util.spelling import LOW_HIGH, X, option


def evidence_of(
    values: Sequence[Floats], weights: Sequence[Floats], bounds: tuple[float, float], minimize: bool
) -> _core.Evidence:
    """The means of coin flips say all. Of other rewards it keeps the whole distributions."""
    require_finite(bounds)
    keeps_laws = not pays_only_bounds(values, bounds)
    return _core.Evidence(list(values), list(weights), bounds, bool(minimize), keeps_laws)


def require_finite(bounds: tuple[float, float]) -> None:
    if not math.isfinite(bounds[1] - bounds[0]):
        raise ValueError(
            f"a verdict needs two finite bounds, not {bounds[0]:g} and {bounds[1]:g}: no sample "
            f"rules out a rare reward of any size. Give {option('bounds', LOW_HIGH)} or "
            f"{option('cap', X)}"
        )


def check_tolerance(tolerance: float, bounds: tuple[float, float]) -> None:
    if tolerance >= bounds[1] - bounds[0]:
        raise ValueError(
            f"{option('tolerance')} must be less than the width of the bounds, {bounds[0]:g} to "
            f"{bounds[1]:g}, or any arm would do; for one percentage point of a rate, give 0.01"
        )


def pays_only_bounds(values: Iterable[Floats], bounds: tuple[float, float]) -> bool:
    """Whether the rewards are coin flips between the bounds."""
    return all(set(row[:3].tolist()) <= set(bounds) for row in values)
