"""The makers of `Bandit` that read a table."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from klbandits._bandit.laws import Law
from klbandits._util.checks import checked_bounds

from .reader import read_table

Made = TypeVar("Made", bound="TableMakers")


class TableMakers:
    """A base of `Bandit`, which supplies `_from_laws`."""

    __slots__ = ()

    @classmethod
    def _from_laws(
        cls: type[Made],
        laws: Iterable[Law],
        labels: Iterable[str | int] | None = None,
        bounds: tuple[float, float] | None = None,
    ) -> Made:
        raise NotImplementedError

    @classmethod
    def read_csv(
        cls: type[Made],
        source: Any,
        *,
        arm: str,
        reward: str | None = None,
        trials: str | None = None,
        successes: str | None = None,
        counts: Mapping[str, float] | None = None,
        bounds: tuple[float, float] | None = None,
        encoding: str = "utf-8",
    ) -> Made:
        """Arms that draw from the rewards in a table: a path, an open file or a DataFrame.

        `arm` names the column of labels, which stay text. Name the rewards in one of three ways:
        `reward` (a row per reward); `trials` and `successes`; or `counts`, which maps each column
        of counts to the reward that it counts. `bounds` is as in `discrete`. A missing column or a
        bad cell raises a `ValueError` that names it.
        """
        if bounds is not None:
            bounds = checked_bounds(bounds)
        table = read_table(
            source,
            arm=arm,
            reward=reward,
            trials=trials,
            successes=successes,
            counts=counts,
            bounds=bounds,
            encoding=encoding,
        )
        if bounds is None and not all(0 <= value <= 1 for value in (counts or {}).values()):
            bounds = -math.inf, math.inf  # A reward is possible even if not yet counted.
        laws = []
        for label, values, weights in zip(*table, strict=True):
            if not len(values):
                raise ValueError(f"arm {label!r} has no rewards in the table to draw from")
            laws.append(("discrete", values, weights))
        return cls._from_laws(laws, table.labels, bounds)
