"""Giving a policy the rewards of a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def record_laws(policy: Any, values: Sequence[Floats], weights: Sequence[Floats]) -> None:
    """A policy counts in whole numbers, so other weights go in magnified and are then forgotten."""
    scale = 1.0
    if any((row % 1).any() for row in weights):
        scale = 2.0 ** max(52 - math.frexp(sum(row.sum() for row in weights) + 1)[1], 0)
    for label, rewards, counts in zip(policy.arms, values, weights, strict=True):
        policy.update_many([label] * len(rewards), rewards, np.rint(counts * scale))
    if scale > 1:
        try:
            policy.forget(1 / scale)
        except NotImplementedError:
            raise ValueError(
                f"{type(policy).__name__} needs whole counts, which --half-life and --total do not "
                "give; choose another policy"
            ) from None


def pays_only_bounds(values: Iterable[Floats], bounds: tuple[float, float]) -> bool:
    """Whether the rewards are coin flips, whose mean says all."""
    return all(set(row[:3].tolist()) <= set(bounds) for row in values)
