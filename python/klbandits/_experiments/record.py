"""The numbers of a result, apart from the plots, files and reruns that are made of them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._bandit import Bandit
from klbandits._experiments.summary import standard_error


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RegretRecord:
    """The fields of a `Result`, which describes them."""

    name: str
    checkpoints: NDArray[np.int64]
    regret: NDArray[np.float64]
    pulls: NDArray[np.int64]
    arms: tuple[str | int, ...]
    policy: Any
    bandit: Bandit
    seed: int
    sampling: str
    batch: int
    version: str

    @property
    def horizon(self) -> int:
        """The rounds in a run."""
        return int(self.checkpoints[-1])

    @property
    def runs(self) -> int:
        """The number of runs."""
        return len(self.regret)

    @property
    def mean(self) -> NDArray[np.float64]:
        """The mean regret at each checkpoint."""
        return np.asarray(self.regret.mean(axis=0))

    @property
    def stderr(self) -> NDArray[np.float64]:
        """The standard error of `mean`; NaN for a single run."""
        return standard_error(self.regret)
