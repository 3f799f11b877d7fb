"""Frames of pandas, polars and Arrow as rows of rewards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from klbandits._util.optional import require

from .errors import listed
from .labels import fold


def library_of(source: object) -> str | None:
    """Whose frame it is, if it is one."""
    kind = type(source)
    if hasattr(kind, "iloc"):
        return "pandas" if hasattr(kind, "columns") else None
    if kind.__module__.startswith("polars."):
        return "polars" if hasattr(kind, "lazy") else None
    is_table = hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "chunks")
    return "arrow" if is_table else None


def reward_rows(rewards: Any, arms: Sequence[Any] | None) -> Any:
    """A frame as a row of rewards for each arm. Anything else is returned as it is.

    Columns are matched to the arms by name, or else by position, and may end in missing values.
    A DataFrame whose columns do not fit, and whose index is the arms, has a row for each arm.
    """
    if (library := library_of(rewards)) is None:
        return rewards
    if library == "polars":
        rewards = rewards.lazy().collect()
    elif library == "arrow":
        rewards = require("pyarrow", extra="parquet").table(rewards)
    names = list(rewards.column_names if library == "arrow" else rewards.columns)
    order: Sequence[int] = range(len(names))
    if arms is not None:
        # Only pandas lets a column's name be a number.
        sought = list(arms if library == "pandas" else map(str, arms))
        alike = {fold(name): name for name in names if isinstance(name, str)}
        sought = [name if name in names else alike.get(fold(name), name) for name in sought]
        known = [arm for arm, name in zip(arms, sought, strict=True) if name in names]
        is_text = any(isinstance(arm, str) for arm in known)
        if len(known) == len(set(sought)) == len(arms) and (is_text or len(names) == len(arms)):
            order = [names.index(name) for name in sought]
        elif library == "pandas" and _has_a_row_for_each(rewards, arms):
            return reward_rows(rewards.T, arms)
        elif is_text or len(names) != len(arms):
            raise ValueError(
                f"rewards must have a column for each of the policy's arms, {listed(list(arms))}, "
                f"got the columns {listed(names)}"
            )
    return [_without_end(names[at], _values(rewards, library, at)) for at in order]


def _has_a_row_for_each(frame: Any, arms: Sequence[Any]) -> bool:
    return len(frame) == len(arms) != len(frame.columns) and set(frame.index) == set(arms)


def _values(frame: Any, library: str, at: int) -> list[Any]:
    """With None or NaN where one is missing."""
    if library == "pandas":
        return list(frame.iloc[:, at].to_numpy(dtype=object, na_value=None))
    return list(frame.column(at).to_pylist() if library == "arrow" else frame.to_series(at))


def _without_end(name: object, values: list[Any]) -> Any:
    filled = [value for value in values if value is not None and value == value]
    if filled != values[: len(filled)]:
        raise ValueError(
            f"rewards of {name!r} must have no missing value before their end: fill or drop those "
            "first"
        )
    return np.array(filled)
