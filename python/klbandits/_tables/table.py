"""What a table comes to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from klbandits._util.hints import Bounds, Floats
from klbandits._util.notes import Note, warn

from .options import TableOptions
from .sums.periods import Periods


@dataclass(frozen=True, kw_only=True)
class Table:
    """Per arm, in order of first appearance: its label, and its rewards with their weights.

    Values are sorted and distinct, and weights are above 0. They are whole numbers, unless they
    come from sums or have faded with age. Both arrays are empty for an arm with no trials.
    """

    labels: tuple[str, ...]
    values: tuple[Floats, ...]
    weights: tuple[Floats, ...]
    #: Those given, or 0 to 1 if every possible reward fits, or else infinite.
    bounds: Bounds
    #: The currency or the percent sign that the rewards were written with, if any.
    symbol: str
    #: None unless some period holds two arms. A summary with no times is one period.
    periods: Periods | None
    #: The column that the periods come from, and whether they start at seconds since 1970.
    time: str | None
    has_dates: bool
    #: Whether the dates show that the arms took turns, and never ran on the same day.
    are_apart: bool
    #: The column of the visitors, if each of them is one reward.
    unit: str | None
    notes: tuple[str, ...]
    options: TableOptions

    @cached_property
    def counts(self) -> Floats:
        return np.array([weights.sum() for weights in self.weights])

    @cached_property
    def means(self) -> Floats:
        """NaN for an arm with no trials."""
        laws = zip(self.values, self.weights, self.counts, strict=True)
        return np.array([values @ weights / n if n else np.nan for values, weights, n in laws])

    def with_laws(self, laws: Sequence[tuple[Floats, Floats]]) -> Table:
        """With other values and weights for each arm, of which those with no weight are dropped."""
        values = tuple(values[weights > 0] for values, weights in laws)
        return replace(self, values=values, weights=tuple(each[each > 0] for _, each in laws))

    def warn_of_notes(self) -> None:
        for note in self.notes:
            warn(note, Note)
