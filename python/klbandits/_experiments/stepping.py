"""What the core's simulator does, round by round, for any object with `select` and `update`."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._bandit.laws import core_law
from klbandits._experiments.experiment import Experiment
from klbandits._experiments.overrides import chooser
from klbandits._experiments.python_policy import position_of, positions_of
from klbandits._experiments.reseeding import copy_for_run

_LARGEST_BLOCK = 1024
_ROUNDS_PER_REPORT = 1024


def play_by_steps(policy: Any, tapes: list[NDArray[np.float64]], horizon: int) -> NDArray[np.int64]:
    """Do what `_core.play` does."""
    player = copy.deepcopy(policy)
    choose = chooser(player, is_immediate=True)
    positions = positions_of(policy, range(len(tapes)))
    pulls = [0] * len(tapes)
    path = np.empty(horizon, dtype=np.int64)
    for round_ in range(horizon):
        choice = choose()
        path[round_] = arm = position_of(choice, positions)
        if pulls[arm] == len(tapes[arm]):
            raise ValueError(
                f"the rewards of arm {choice!r} ran out in round {round_ + 1}: "
                f"rewards[{arm}] has only {pulls[arm]}"
            )
        player.update(choice, float(tapes[arm][pulls[arm]]))
        pulls[arm] += 1
    return path


class SteppedRun:
    """One run of the C++ `Run` with stream sampling, to the same bits."""

    def __init__(
        self, policy: Any, experiment: Experiment, number: int, report: Callable[[float], None]
    ) -> None:
        bandit = experiment.bandit
        self.policy = copy_for_run(policy, experiment.seed, number)
        self.rounds = 0
        self.pulls = [0] * len(bandit)
        self._experiment = experiment
        self._report = report
        self._choose = chooser(self.policy, is_immediate=experiment.is_immediate)
        self._positions = positions_of(policy, bandit.labels)
        # By the rounds played when they arrive: (position, label, reward).
        self._in_flight: defaultdict[int, list[tuple[int, Any, float]]] = defaultdict(list)
        laws = [core_law(law) for law in bandit._laws]
        self._streams = [
            _rewards(law, experiment.seed, number, arm) for arm, law in enumerate(laws)
        ]
        means = np.array([law.mean for law in laws])
        self._gaps = means.max() - means

    def regret(self) -> float:
        # Summed in arm order, as in the core: np.sum adds pairwise, and rounds differently.
        return float(np.cumsum(self._gaps * self.pulls)[-1])

    def play_to(self, end: int) -> None:
        """Play until `end` rounds have been played."""
        batch = self._experiment.batch
        for round_ in range(self.rounds, end):
            choice = self._choose()
            arm = position_of(choice, self._positions)
            self.pulls[arm] += 1
            reward = next(self._streams[arm])
            self.rounds = round_ + 1
            if batch == 1:
                self.policy.update(choice, reward)
            else:
                self._in_flight[(round_ // batch + 1) * batch].append((arm, choice, reward))
                self._deliver(self.rounds)
            if self.rounds % _ROUNDS_PER_REPORT == 0:
                self._report(self.rounds / self._experiment.horizon)

    def _deliver(self, arrival: int) -> None:
        for _, label, reward in sorted(self._in_flight.pop(arrival, ()), key=itemgetter(0)):
            self.policy.update(label, reward)


def _rewards(law: _core.ArmLaw, seed: int, run: int, arm: int, first: int = 0) -> Iterator[float]:
    block = 4
    while True:
        yield from _core.stream_rewards(law, seed, run, arm, first, block).tolist()
        first, block = first + block, min(2 * block, _LARGEST_BLOCK)
