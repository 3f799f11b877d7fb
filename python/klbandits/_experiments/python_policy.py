"""Stepping, round by round, any Python object that has `select` and `update`."""

from __future__ import annotations

import copy
import itertools
import numbers
import reprlib
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._util.checks import plain_label

_LARGEST_BLOCK = 1024
_ROUNDS_PER_REPORT = 1024


class PolicyLike(Protocol):
    """What the experiment functions ask of a policy."""

    def select(self) -> Any: ...

    def update(self, arm: Any, reward: float, /) -> object: ...


def check_policy(policy: object) -> None:
    """Raise a TypeError unless `policy` is an object with `select` and `update`."""
    if isinstance(policy, type):
        raise TypeError(f"policy must be an instance, such as {policy.__name__}(3), got the class")
    if not all(callable(getattr(policy, name, None)) for name in ("select", "update")):
        raise TypeError(f"policy must have select and update methods, got {reprlib.repr(policy)}")


def is_native(policy: object) -> bool:
    """Whether the C++ loop may stand in for the policy's methods: not if a user overrides one."""
    if not isinstance(policy, _core.Policy):
        return False
    methods = ("select", "update", "reserve")
    return all(getattr(type(policy), name) is getattr(_core.Policy, name) for name in methods)


def private_copy(policy: Any) -> Any:
    """Return a copy of the policy that shares no state with it."""
    return copy.copy(policy) if is_native(policy) else copy.deepcopy(policy)


def declared_arms(policy: object) -> tuple[Any, ...] | None:
    """Return the policy's labels, if its `arms` attribute is a count or holds distinct labels."""
    arms = getattr(policy, "arms", None)
    if isinstance(policy, _core.Policy):
        return tuple(arms or ())
    if isinstance(arms, numbers.Integral):
        return tuple(range(int(arms)))
    if (
        isinstance(arms, Collection)
        and all(isinstance(label, str | numbers.Integral) for label in arms)
        and len(set(arms)) == len(arms) > 0
    ):
        return tuple(plain_label(label) for label in arms)
    return None


def positions_of(policy: object, labels: Sequence[Any]) -> dict[Any, int]:
    """Map what `select` may return to positions, on arms with these labels."""
    declared = declared_arms(policy)
    if declared is not None:
        return {label: position for position, label in enumerate(declared)}
    texts = {label: position for position, label in enumerate(labels) if isinstance(label, str)}
    return {**texts, **{position: position for position in range(len(labels))}}


def position_of(choice: Any, positions: dict[Any, int]) -> int:
    """Return the position of the arm that a policy chose."""
    try:
        return positions[choice]
    except (KeyError, TypeError):
        raise ValueError(
            f"the policy must choose one of the arms {reprlib.repr(list(positions))}, "
            f"got {reprlib.repr(choice)}"
        ) from None


def play_by_steps(policy: Any, tapes: list[NDArray[np.float64]], horizon: int) -> NDArray[np.int64]:
    """Do what `_core.play` does."""
    player = copy.deepcopy(policy)
    positions = positions_of(policy, range(len(tapes)))
    pulls = [0] * len(tapes)
    path = np.empty(horizon, dtype=np.int64)
    for round_ in range(horizon):
        choice = player.select()
        path[round_] = arm = position_of(choice, positions)
        if pulls[arm] == len(tapes[arm]):
            raise ValueError(
                f"the rewards of arm {choice!r} ran out in round {round_ + 1}: "
                f"rewards[{arm}] has only {pulls[arm]}"
            )
        player.update(choice, float(tapes[arm][pulls[arm]]))
        pulls[arm] += 1
    return path


def run_by_steps(
    policy: Any,
    positions: dict[Any, int],
    laws: list[_core.ArmLaw],
    checkpoints: list[int],
    *,
    seed: int,
    run: int,
    batch: int,
    report: Callable[[float], None],
) -> tuple[list[float], list[int]]:
    """Do one run of `_core.simulate` with stream sampling. Return its regrets and pulls."""
    player = _copy_for_run(policy, seed, run)
    choose = getattr(player, "reserve", player.select) if batch > 1 else player.select
    streams = [_rewards(law, seed, run, arm) for arm, law in enumerate(laws)]
    means = np.array([law.mean for law in laws])
    gaps = means.max() - means
    pulls = [0] * len(laws)
    owed: dict[int, list[Any]] = {}
    regret = []
    for start, checkpoint in itertools.pairwise([0, *checkpoints]):
        for round_ in range(start + 1, checkpoint + 1):
            choice = choose()
            arm = position_of(choice, positions)
            pulls[arm] += 1
            owed.setdefault(arm, [choice, 0])[1] += 1
            if round_ % batch == 0:
                for arm, (label, count) in sorted(owed.items()):
                    for reward in itertools.islice(streams[arm], count):
                        player.update(label, reward)
                owed.clear()
            if round_ % _ROUNDS_PER_REPORT == 0:
                report(round_ / checkpoints[-1])
        # Summed in arm order, as in the core: np.sum adds pairwise, and rounds differently.
        regret.append(float(np.cumsum(gaps * pulls)[-1]))
    return regret, pulls


def _rewards(law: _core.ArmLaw, seed: int, run: int, arm: int) -> Iterator[float]:
    first, block = 0, 4
    while True:
        yield from _core.stream_rewards(law, seed, run, arm, first, block).tolist()
        first, block = first + block, min(2 * block, _LARGEST_BLOCK)


def _copy_for_run(policy: Any, seed: int, run: int) -> Any:
    """Copy the policy, and give each generator in the copy a seed of this run's own.

    Plain copies would make the same draws in every run, and the standard errors would be wrong.
    """
    import random

    copies: dict[int, Any] = {}
    player = copy.deepcopy(policy, copies)
    seeds = np.random.SeedSequence(seed, spawn_key=(run,))
    policy_seed = seed
    for part in copies.values():
        if isinstance(part, np.random.Generator):
            part.bit_generator.state = type(part.bit_generator)(seeds.spawn(1)[0]).state
        elif isinstance(part, np.random.RandomState):
            part.seed(seeds.spawn(1)[0].generate_state(4))
        elif isinstance(part, random.Random):
            part.seed(str(seeds.spawn(1)[0].generate_state(4).tolist()))
        elif hasattr(type(part), "_rekey"):
            # The first of our own policies gets the key that the C++ loop would give it.
            part._rekey(policy_seed, run)
            part.cancel_all()
            policy_seed = int(seeds.spawn(1)[0].generate_state(1, np.uint64)[0])
    return player
