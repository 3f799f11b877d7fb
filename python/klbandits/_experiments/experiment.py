"""The options of a simulation, checked once. They fix its outcome, together with the policy."""

from __future__ import annotations

import reprlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klbandits._bandit import Bandit
from klbandits._experiments.checkpoints import resolve
from klbandits._util.checks import LONGEST_HORIZON, whole_number

SAMPLINGS = ("auto", "stream", "aggregate")
LONGEST_AUTOMATIC_STREAM = 10**7


@dataclass(frozen=True, kw_only=True, eq=False)
class Experiment:
    """The runs numbered from `first_run`. A run depends on its number alone, not on its place."""

    bandit: Bandit
    checkpoints: NDArray[np.int64]
    runs: int
    seed: int
    sampling: str
    batch: int
    first_run: int = 0

    @classmethod
    def checked(
        cls,
        bandit: Bandit,
        horizon: float,
        *,
        runs: int,
        seed: int,
        checkpoints: ArrayLike | None,
        sampling: str,
        batch: int,
    ) -> Experiment:
        """Make one from the arguments of `simulate`."""
        if not isinstance(bandit, Bandit):
            raise TypeError(
                "bandit must be a Bandit, such as Bandit.bernoulli(means), "
                f"got {reprlib.repr(bandit)}"
            )
        if not isinstance(sampling, str) or sampling not in SAMPLINGS:
            raise ValueError(f"sampling must be one of {SAMPLINGS}, got {reprlib.repr(sampling)}")
        return cls(
            bandit=bandit,
            checkpoints=resolve(checkpoints, horizon),
            runs=whole_number("runs", runs, 1, 2**63 - 1),
            seed=whole_number("seed", seed, 0, 2**64 - 1),
            sampling=sampling,
            batch=whole_number("batch", batch, 1, LONGEST_HORIZON),
        )

    @property
    def horizon(self) -> int:
        return int(self.checkpoints[-1])

    @property
    def is_immediate(self) -> bool:
        """Whether each reward is known before the next decision."""
        return self.batch == 1

    @property
    def wants_aggregate(self) -> bool:
        if self.sampling == "auto":
            return self.horizon > LONGEST_AUTOMATIC_STREAM
        return self.sampling == "aggregate"

    def for_core(self) -> dict[str, Any]:
        """Return the fields of the C++ `Experiment` that depend on no policy and no machine."""
        names = ("checkpoints", "runs", "first_run", "seed", "batch")
        return {name: getattr(self, name) for name in names} | {"delays": ()}
