"""Checks of a finite distribution, given as values and weights."""

from __future__ import annotations

from typing import Any

import numpy as np

from klbandits._util.checks import real_array, require_all, require_same_index, vector
from klbandits._util.hints import Floats


def checked_atoms(values: Any, weights: Any) -> tuple[Floats, Floats]:
    """Return the distinct values of positive weight, in order, and their weights."""
    if weights is None:
        return sample_atoms(values, "values")
    points, masses = vector("values", values), real_array("weights", weights)
    if masses.shape != points.shape:
        raise ValueError(
            f"weights must have the shape {points.shape} of values, got {masses.shape}"
        )
    require_same_index(values=values, weights=weights)
    return merged_atoms(points, masses, "weights")


def merged_atoms(values: Floats, weights: Floats, name: str) -> tuple[Floats, Floats]:
    """Sort the values, merge equal ones, and drop those of weight 0."""
    require_all(name, weights, np.isfinite(weights) & (weights >= 0), "finite and at least 0")
    kept = weights > 0
    if not kept.any():
        raise ValueError(f"{name} must have a positive weight, got only zeros")
    atoms, places = np.unique(values[kept] + 0.0, return_inverse=True)  # -0.0 becomes 0.0
    merged = np.bincount(places, weights[kept])
    with np.errstate(over="ignore"):
        if not np.isfinite(merged.sum()):
            raise ValueError(f"{name} must have a finite sum, got weights up to {weights.max()}")
    return atoms, np.asarray(merged, dtype=np.float64)


def sample_atoms(samples: Any, name: str) -> tuple[Floats, Floats]:
    """Return the distinct samples, in order, and their counts."""
    atoms, counts = np.unique(vector(name, samples) + 0.0, return_counts=True)
    return atoms, counts.astype(np.float64)
