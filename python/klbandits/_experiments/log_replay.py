"""Estimating a policy's reward from a log of uniformly random choices."""

from __future__ import annotations

import math
import reprlib
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klbandits._experiments.running.overrides import PolicyLike, overridden
from klbandits._experiments.running.python_policy import (
    check_policy,
    declared_arms,
    private_copy,
)
from klbandits._families import Bernoulli
from klbandits._util.checks import require_all, require_same_index, vector
from klbandits._util.notes import warn

_FEWEST_ROWS = 100
_FEWEST_ROWS_PER_ARM = 20
_FEWEST_EVENTS = 10
_FALSE_ALARM = 1e-9


class Replay(NamedTuple):
    """What `replay` returns: the policy's mean reward, over the number of rows it could use."""

    mean: float
    used: int


def replay(policy: PolicyLike, arms: Iterable[str | int], rewards: ArrayLike) -> Replay:
    """Estimate the mean reward of a policy from a log collected under uniform random choice.

    A copy of the policy goes through the log in order. A row is used, and its reward recorded, only
    if the policy chooses the logged arm. With K arms about one row in K is used, and these rows are
    distributed as a live run of that length (Li, Chu, Langford and Wang 2011).

    `arms` and `rewards` have an entry per row; `arms` holds the policy's labels. An unknown arm
    raises `KeyError`, a reward that the policy cannot take `ValueError`. The mean is NaN if no row
    is used. A `UserWarning` says when the rows used are too few, or the log is clearly not random.

    >>> import klbandits as kb
    >>> kb.replay(kb.KLUCB(["a", "b"]), ["a", "b"] * 500, [0, 1] * 500)
    Replay(mean=0.998003992015968, used=501)
    """
    check_policy(policy)
    if overridden(policy, ("select", "reserve")) == {"reserve"}:
        raise TypeError(
            f"this {type(policy).__name__} overrides reserve, but replay decides with select, "
            "since most of its choices get no reward; override select too"
        )
    player = private_copy(policy)
    require_same_index(arms=arms, rewards=rewards)
    values = vector("rewards", rewards)
    logged = _logged_arms(arms, len(values))
    rows_of = _rows_per_arm(logged, declared_arms(player))
    if hasattr(player, "_reward_range"):
        low, high = player._reward_range
        require_all("rewards", values, (values >= low) & (values <= high), f"from {low} to {high}")
    earned = []
    for arm, reward in zip(logged, values.tolist(), strict=True):
        choice = player.select()
        if choice == arm:
            player.update(choice, reward)
            earned.append(reward)
    not_random = _not_uniform(rows_of) or _not_shuffled(logged, len(rows_of))
    for doubt in (_too_few(len(earned), values, len(rows_of)), not_random):
        if doubt:
            warn(doubt, UserWarning)
    return Replay(math.fsum(earned) / len(earned) if earned else math.nan, len(earned))


def _logged_arms(arms: Any, rows: int) -> list[Any]:
    if isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
        raise TypeError(f"arms must be a sequence with a label per row, got {reprlib.repr(arms)}")
    logged: list[Any] = arms.tolist() if hasattr(arms, "tolist") else list(arms)
    if len(logged) != rows:
        raise ValueError(
            f"arms and rewards must have the same length, got {len(logged):,} and {rows:,}"
        )
    return logged


def _rows_per_arm(logged: list[Any], labels: tuple[Any, ...] | None) -> dict[Any, int]:
    counts = Counter(logged)
    if labels is None:
        return counts
    rows_of = {label: counts.pop(label, 0) for label in labels}
    for unknown in counts:
        raise KeyError(
            f"arms[{logged.index(unknown)}] must be one of the policy's arms "
            f"{reprlib.repr(labels)}, got {unknown!r}"
        )
    return rows_of


def _too_few(used: int, rewards: NDArray[np.float64], arms: int) -> str | None:
    """Rows are too few if the policy has barely tried its arms, or if clicks are too rare."""
    needed = max(_FEWEST_ROWS, _FEWEST_ROWS_PER_ARM * arms)
    unusual = len(rewards) - int(np.unique(rewards, return_counts=True)[1].max())
    if unusual:
        needed = max(needed, math.ceil(_FEWEST_EVENTS * len(rewards) / unusual))
    if used >= needed:
        return None
    rows_per_use = max(arms, len(rewards) / max(used, 1))
    return (
        f"replay could use only {used:,} of {len(rewards):,} rows, too few to trust its estimate: "
        f"{arms:,} arms with these rewards need {needed:,}, from a log of about "
        f"{math.ceil(needed * rows_per_use):,}"
    )


def _not_uniform(rows_of: dict[Any, int]) -> str | None:
    """Chernoff's bound: P(an arm's share is this far out) <= 2 K exp(-rows kl(share, 1/K))."""
    rows, arms = sum(rows_of.values()), len(rows_of)
    evidence = rows * Bernoulli().divergence(np.array(list(rows_of.values())) / rows, 1 / arms)
    if evidence.max() <= math.log(2 * arms / _FALSE_ALARM):
        return None
    label = list(rows_of)[int(evidence.argmax())]
    return (
        f"the log does not look uniformly random, so replay's estimate may be biased: arm "
        f"{label!r} has {rows_of[label]:,} of {rows:,} rows, not about {rows / arms:,.0f}"
    )


def _not_shuffled(logged: list[Any], arms: int) -> str | None:
    """Under uniform choice each row repeats the arm above with probability 1/K, independently."""
    pairs, repeats = len(logged) - 1, sum(above == arm for above, arm in pairwise(logged))
    if repeats * arms <= pairs:
        return None
    if pairs * Bernoulli().divergence(repeats / pairs, 1 / arms) <= -math.log(_FALSE_ALARM):
        return None
    found = (
        f"so replay's estimate may be biased: {repeats:,} rows repeat the arm above, not about "
        f"{pairs / arms:,.0f}"
    )
    need = "replay needs a log in which each row's arm was drawn afresh"
    # Sorting would make most rows repeat. A smaller excess comes from how the arms were chosen.
    if repeats < (pairs + pairs / arms) / 2:
        return f"the log's choices do not look independent, {found}; {need}"
    return (
        f"the log is grouped by arm, {found}; if it was sorted by arm, restore the order in which "
        f"it was logged, and otherwise {need}"
    )
