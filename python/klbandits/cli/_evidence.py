"""Giving a policy the rewards of a table."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._bandit.tables import Table


def record_table(policy: Any, table: Table) -> None:
    """A policy counts in whole numbers, so other weights go in magnified and are then forgotten."""
    scale = 1.0
    if any((weights % 1).any() for weights in table.weights):
        scale = 2.0 ** max(52 - math.frexp(table.counts.sum() + 1)[1], 0)
    for label, values, weights in zip(table.labels, table.values, table.weights, strict=True):
        policy.update_many([label] * len(values), values, np.rint(weights * scale))
    if scale > 1:
        try:
            policy.forget(1 / scale)
        except NotImplementedError:
            raise ValueError(
                f"{type(policy).__name__} needs whole counts, which --half-life and --total do not "
                "give; choose another policy"
            ) from None


def pays_only_bounds(values: Iterable[NDArray[np.float64]], bounds: tuple[float, float]) -> bool:
    """Whether the rewards are coin flips, whose mean says all."""
    return all(set(row[:3].tolist()) <= set(bounds) for row in values)
