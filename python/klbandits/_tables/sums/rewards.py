"""Rewards on their way to be summed."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from klbandits._util.hints import Floats, Integers


class Rewards(NamedTuple):
    """For each row its record, its `shapes.Atoms`, and its time if the table has times."""

    records: Integers
    values: Floats
    weights: Floats
    squares: Floats | None = None
    times: Floats | None = None

    def take(self, rows: Any) -> Rewards:
        parts: list[Any] = [None if part is None else part[..., rows] for part in self]
        return Rewards(*parts)

    def moment(self, power: int, origin: float = 0.0) -> Floats:
        """Each row's count, sum or sum of squares. For the last, `origin` is the lower bound."""
        if power == 2 and self.squares is not None:
            return self.squares
        with np.errstate(over="ignore", invalid="ignore"):
            terms = self.weights * (self.values - origin) ** power if power else self.weights
        return np.asarray(terms.sum(axis=0))

    def largest(self) -> Floats:
        return np.asarray(np.where(self.weights > 0, self.values, -np.inf).max(axis=0))

    def for_each_atom(self, figures: Any) -> Any:
        """A figure of the rows, in the order of `values.ravel()`."""
        return np.tile(figures, len(self.values))
