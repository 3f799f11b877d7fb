"""The simulator with no shortcut: one decision a round."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klbandits._bandit.tables.frames import reward_rows
from klbandits._experiments.checkpoints import resolve
from klbandits._experiments.overrides import check_copies_are_free, chooser

from . import checks
from .policy import Policy
from .rewards import law_mean, stream_reward

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from klbandits._bandit import Bandit


@dataclass(frozen=True, eq=False)
class Result:
    """`regret` has a row per run and a column per checkpoint; `pulls` has a column per arm."""

    checkpoints: NDArray[np.int64]
    regret: NDArray[np.float64]
    pulls: NDArray[np.int64]


def _copy_for(policy: Policy, name: str, arms: int) -> Policy:
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a reference policy, not {policy!r}")
    if arms != len(policy.arms):
        raise ValueError(f"{name} must have the policy's {len(policy.arms)} arms, not {arms}")
    check_copies_are_free(policy)
    return copy.copy(policy)


def play(policy: Policy, rewards: Iterable[Iterable[float]], horizon: int) -> NDArray[np.int64]:
    """The position of the arm pulled in each round; the n-th pull of a gets `rewards[a][n]`."""
    rewards = reward_rows(rewards, getattr(policy, "arms", None))
    tapes = [checks.column("each row of rewards", r) for r in checks.column("rewards", rewards)]
    policy = _copy_for(policy, "rewards", len(tapes))
    pulls, path = [0] * len(tapes), []
    choose = chooser(policy, is_immediate=True)
    for _ in range(checks.whole("horizon", horizon)):
        label = choose()
        arm = policy.arms.index(label)
        if pulls[arm] == len(tapes[arm]):
            raise ValueError(f"rewards of arm {label!r} run out after {pulls[arm]} pulls")
        policy.update(label, tapes[arm][pulls[arm]])
        pulls[arm] += 1
        path.append(arm)
    return np.array(path, dtype=np.int64)


def _pulls_at_checkpoints(
    policy: Policy, reward: Callable[[int, int], float], checkpoints: list[int], batch: int
) -> list[list[int]]:
    """One run, in which the n-th pull of the arm at a position gets `reward(position, n)`."""
    labels = policy.arms
    pulls, delivered = [0] * len(labels), [0] * len(labels)
    history: list[list[int]] = []
    choose = chooser(policy, is_immediate=batch == 1)
    for t in range(1, checkpoints[-1] + 1):
        pulls[labels.index(choose())] += 1
        if t % batch == 0:
            for arm, label in enumerate(labels):
                for n in range(delivered[arm], pulls[arm]):
                    policy.update(label, reward(arm, n))
            delivered = list(pulls)
        if t == checkpoints[len(history)]:
            history.append(list(pulls))
    return history


def simulate(
    policy: Policy,
    bandit: Bandit,
    horizon: float,
    *,
    runs: int = 100,
    seed: int = 0,
    checkpoints: ArrayLike | None = None,
    sampling: str = "auto",
    batch: int = 1,
    threads: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
) -> Result:
    """The runs that `klbandits.simulate` makes with stream sampling.

    `threads`, `executor` and `progress` cannot change a result, and are ignored.
    """
    if sampling not in ("auto", "stream"):
        raise ValueError(
            f"sampling must be 'auto' or 'stream', not {sampling!r}: "
            "the reference draws every reward by itself"
        )
    if not hasattr(bandit, "_laws"):
        raise TypeError(f"bandit must be a Bandit, not {bandit!r}")
    runs, batch = checks.whole("runs", runs, least=1), checks.whole("batch", batch, least=1)
    seed, rounds = checks.whole("seed", seed, most=2**64 - 1), resolve(checkpoints, horizon)
    means = [law_mean(law) for law in bandit._laws]
    best = max(means)
    gaps = [best - mean for mean in means]
    regret, pulls = np.zeros((runs, len(rounds))), np.zeros((runs, len(gaps)), dtype=np.int64)
    for run in range(runs):
        player = _copy_for(policy, "bandit", len(gaps))
        player.cancel_all()
        player._rekey(seed, run)

        def reward(arm: int, n: int, run: int = run) -> float:
            return stream_reward(bandit._laws[arm], seed, run, arm, n)

        history = np.array(_pulls_at_checkpoints(player, reward, rounds.tolist(), batch))
        for arm, gap in enumerate(gaps):
            regret[run] += gap * history[:, arm]
        pulls[run] = history[-1]
    return Result(rounds, regret, pulls)
