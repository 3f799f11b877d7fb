"""Sharing out the next batch: the policy's `allocate`, adapted to a batch planned from a table.

`allocate` passes over an arm with N rewards once it has more than N^2 pulls and an even share, and
breaks ties by the arms' order. That suits pulls in flight, but would hand half of a large batch to
a clearly worse arm, and all of one to the first of two equal arms.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._families.kinf import kinf_lower, kinf_upper
from klbandits._policies import Policy
from klbandits._policies.verdicts import EmpiricalTopTwo, RoundRobin, TopTwo
from klbandits._tables.table import Table
from klbandits._util.spelling import option

Pulls = NDArray[np.int64]

_TWO_STANDARD_ERRORS = 2.0  # N K_inf is about z^2 / 2.


def next_batch(policy: Policy, table: Table, size: int, min_share: float, minimize: bool) -> Pulls:
    try:
        if isinstance(
            policy, RoundRobin | TopTwo | EmpiricalTopTwo
        ):  # They pull losers on purpose.
            batch, perfect = policy.allocate(size), None
        else:
            batch = _share_out(policy, table, size, minimize)
            perfect = table.bounds[0 if minimize else 1]
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{option('next')} is too large at {size:,}: {error}") from None
    return _evened(with_floor(batch, min_share), table, perfect)


def _share_out(policy: Policy, table: Table, size: int, minimize: bool) -> Pulls:
    """An arm that is clearly worse gets what the policy gives it while the leader has room."""
    leader, is_worse = None, np.zeros(len(table.labels), dtype=bool)
    if (table.counts**2 < size).any():
        leader, is_worse = _clear_leader(table, -1 if minimize else 1)
    if leader is None or (room := int(table.counts[leader] ** 2)) >= size:
        return np.asarray(policy.allocate(size))
    batch: Pulls = policy.allocate(room) * is_worse
    others = [label for label, worse in zip(table.labels, is_worse, strict=True) if not worse]
    return np.asarray(batch + policy.allocate(size - int(batch.sum()), among=others))


def _clear_leader(table: Table, sign: int) -> tuple[int | None, NDArray[np.bool_]]:
    """The arm with the best lower limit, and the arms whose upper limit is below that.

    The lower limit takes the arm's best reward for the worst possible, so that one lucky reward
    never makes a leader.
    """
    laws = {
        arm: ((sign * values)[::sign], weights[::sign])
        for arm, (values, weights) in enumerate(zip(table.values, table.weights, strict=True))
        if weights.sum() >= 1
    }
    low, high = sorted(sign * end for end in table.bounds)
    if low == -math.inf:
        low = min((values[0] for values, _ in laws.values()), default=high)
    is_worse = np.zeros(len(table.labels), dtype=bool)
    leader, limit = None, low
    for arm, (values, weights) in laws.items():
        if values @ weights > limit * weights.sum() and low < high:
            unlucky = np.diff(np.minimum(weights.cumsum(), weights.sum() - 1), prepend=0)
            level = _TWO_STANDARD_ERRORS / weights.sum()
            own = kinf_lower([low, *values], level, weights=[1, *unlucky], bounds=(low, high))
            if own > limit:
                leader, limit = arm, own
    for arm, (values, weights) in laws.items():
        if values @ weights < limit * weights.sum():
            level = _TWO_STANDARD_ERRORS / weights.sum()
            is_worse[arm] = kinf_upper(values, level, weights=weights, bounds=(low, high)) < limit
    return leader if is_worse.any() else None, is_worse


def with_floor(batch: Pulls, share: float) -> Pulls:
    """Raise each arm to `share` of the batch. The others pay in proportion to their excess."""
    size, arms = int(batch.sum()), len(batch)
    floor = min(math.ceil(round(share * size, 6)), size // arms)
    if batch.min() >= floor:
        return batch
    return np.asarray(floor + in_proportion(size - floor * arms, np.maximum(batch - floor, 0)))


def in_proportion(size: int, weights: NDArray[Any]) -> Pulls:
    """Whole numbers that add up to `size`. The largest remainders are rounded up."""
    parts = (weights if weights.dtype.kind == "i" else weights * 2**52 / weights.sum()).tolist()
    whole = sum(parts := list(map(round, parts)))  # Python's integers do not overflow.
    kept, remainders = np.array([divmod(each * size, whole) for each in parts]).T
    kept[np.argsort(-remainders, kind="stable")[: size - kept.sum()]] += 1
    return np.asarray(kept)


def evenly(size: int, table: Table, among: Sequence[int]) -> Pulls:
    """Arms with the fewest rewards get what is left over."""
    arms = sorted(among, key=table.counts.__getitem__)
    batch = np.zeros(len(table.labels), dtype=np.int64)
    batch[arms] = in_proportion(size, np.ones(len(arms), dtype=np.int64))
    return batch


def _evened(batch: Pulls, table: Table, perfect: float | None) -> Pulls:
    """Arms with equal records pool their pulls, and so do arms that have only ever paid `perfect`.

    No index tells those apart. One with too few rewards to take the whole batch stays out.
    """
    size = batch.sum()
    groups: dict[object, list[int]] = {}
    for arm, (values, weights) in enumerate(zip(table.values, table.weights, strict=True)):
        is_perfect = len(values) == 1 and values[0] == perfect and weights[0] ** 2 >= size
        # Faded weights differ in their last bits with the order of the rows.
        record = (values + 0.0).tobytes(), weights.round(6).tobytes()
        groups.setdefault(is_perfect or record, []).append(arm)
    even = batch.copy()
    for arms in (group for group in groups.values() if len(group) > 1):
        each, left = divmod(batch[arms].sum(), len(arms))
        even[arms] = each + (np.arange(len(arms)) < left)
    return even
