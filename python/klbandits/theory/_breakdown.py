"""A bound, split by arm and by term."""

import math
from dataclasses import dataclass

import numpy as np

from klbandits._util.hints import Floats

_ROWS_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Breakdown:
    """A bound, split by arm and by term, from a `_terms` function. It prints as a table.

    - `labels`: the arms, in the order of every array.
    - `gaps`: each arm's distance from the best mean.
    - `terms`: by name, in the paper's order, the arrays that add up to `pulls`; 0 for a best arm.
    - `parameters`: by name, the arrays that the terms are computed from; NaN for a best arm.
    - `regret`: each arm's part of the bound on the regret.

    >>> import klbandits as kb
    >>> kb.theory.lower_bound_terms(kb.Bandit.bernoulli([0.9, 0.8]))
    arm  gap  divergence  per_log_horizon   pulls  regret
      0    0           -                0       0       0
      1  0.1    0.044403           22.521  22.521  2.2521
    total regret: 2.2521
    """

    labels: tuple[str | int, ...]
    gaps: Floats
    terms: dict[str, Floats]
    parameters: dict[str, Floats]
    regret: Floats

    @property
    def pulls(self) -> Floats:
        """The bound on each arm's expected pulls: the sum of its terms."""
        return sum(self.terms.values(), np.zeros(len(self.labels)))

    @property
    def total(self) -> float:
        """The bound on the regret: the sum of the arms' parts."""
        return float(self.regret.sum())

    def __repr__(self) -> str:
        numbers = {"gap": self.gaps, **self.parameters, **self.terms}
        numbers.update(pulls=self.pulls, regret=self.regret)
        columns = [["arm", *map(str, self.labels[:_ROWS_SHOWN])]]
        for name, values in numbers.items():
            cells = ("-" if math.isnan(value) else f"{value:.6g}" for value in values[:_ROWS_SHOWN])
            columns.append([name, *cells])
        aligned = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        lines = ["  ".join(row) for row in zip(*aligned, strict=True)]
        if len(self.labels) > _ROWS_SHOWN:
            lines.append(f"... and {len(self.labels) - _ROWS_SHOWN} more arms")
        return "\n".join([*lines, f"total regret: {self.total:.6g}"])


def from_worse_arms(
    labels: tuple[str | int, ...],
    gaps: Floats,
    terms: dict[str, Floats | float],
    parameters: dict[str, Floats | float],
) -> Breakdown:
    """Build a breakdown from terms and parameters that are given for the worse arms only."""

    def over_all_arms(values: Floats | float, for_best_arms: float) -> Floats:
        result = np.full(len(labels), for_best_arms)
        result[gaps > 0] = values
        return result

    all_terms = {name: over_all_arms(values, 0.0) for name, values in terms.items()}
    all_parameters = {name: over_all_arms(values, math.nan) for name, values in parameters.items()}
    with np.errstate(over="ignore"):
        regret = gaps * sum(all_terms.values())
    return Breakdown(labels, gaps, all_terms, all_parameters, regret)
