"""`advise`: where should the next batch of traffic go?"""

from __future__ import annotations

from datetime import timedelta
from typing import Any

import numpy as np

from klbandits._policies import Policy
from klbandits._policies.options import checked_confidence
from klbandits._tables.options import TableKeywords, TableOptions
from klbandits._tables.table import Table
from klbandits._util.checks import LONGEST_HORIZON, real_number, whole_number
from klbandits._util.hints import Unpack
from klbandits._util.spelling import option
from klbandits._util.text import counted
from klbandits.analysis import _allocation, _catalogue, _caveats
from klbandits.analysis._advise_report import Advice, ArmAdvice
from klbandits.analysis._report import finite, plain_count
from klbandits.analysis._sources import load_table
from klbandits.analysis._wording import metric_of


def advise(
    source: Any,
    *,
    next: int = 1000,
    policy: str = "empirical-klucb",
    confidence: float = 0.95,
    min_share: float = 0.0,
    minimize: bool = False,
    half_life: str | timedelta | float | None = None,
    seed: int = 0,
    **table: Unpack[TableKeywords],
) -> Advice:
    """Give each arm's mean and confidence interval, and its share of the next batch of traffic.

    - `source`, `minimize`, `**table`: as for `verdict`, and with the same warnings and errors.
    - `next`: the size of the batch.
    - `policy`: a policy's name in lower case with hyphens. On clicks the default is the same as
      "klucb". "top-two" aims at an early verdict in place of reward. A policy that needs a horizon
      gets the rewards so far plus `next`.
    - `confidence`: of each arm's interval. For all K arms at once, ask for 1 - 0.05/K.
    - `min_share`: every arm gets at least this share, which is at most 1/K. The others give up
      pulls in proportion to what they have above it.
    - `half_life`: a row's weight halves for each such span before the table's last `time`. It is
      "12h", "7d", "2w" or a timedelta, or a number if the times are numbers. Counts are then sums
      of weights, and the intervals only a guide.
    - `seed`: of a policy that draws at random.

    >>> import io
    >>> ads = io.StringIO("ad,views,clicks\\nA,2000,61\\nB,1900,48\\nC,150,2")
    >>> [row.next for row in advise(ads, arm="ad", trials="views", successes="clicks").arms]
    [647, 0, 353]
    """
    size = whole_number(option("next"), next, 1, LONGEST_HORIZON)
    name, confidence = _catalogue.policy_name(policy), checked_confidence(confidence)
    if not (min_share := real_number("min_share", min_share)) >= 0:
        raise ValueError(f"{option('min_share')} must be 0 or more, not {min_share:g}")
    seed = whole_number("seed", seed, 0, 2**64 - 1)
    options = TableOptions.of(table, half_life=half_life, is_for_analysis=True)
    data = load_table(source, options, minimize)
    labels, metric = data.labels, metric_of(data)
    if min_share * len(labels) > 1 + 1e-12:
        raise ValueError(
            f"{option('min_share')} must be at most 1/{len(labels):,} with "
            f"{counted(len(labels), 'arm')}, not {min_share:g}"
        )
    horizon = int(data.counts.sum()) + size
    learner = _catalogue.make_policy(name, labels, data.bounds, horizon, seed, minimize)
    _record(learner, data)
    batch = _allocation.next_batch(learner, data, size, min_share, minimize).tolist()
    columns = labels, data.counts, learner.means, *learner.intervals(confidence), batch
    arms = tuple(
        ArmAdvice(arm, plain_count(count), finite(mean), finite(low), finite(high), n, n / size)
        for arm, count, mean, low, high, n in zip(*columns, strict=True)
    )
    _caveats.warn_if_bounds_decide(data, minimize)
    _caveats.warn_if_seed_decides(name, data)
    return Advice(
        arms=arms,
        policy=name,
        next=size,
        confidence=confidence,
        min_share=min_share,
        is_weighted=half_life is not None,
        metric=metric,
        bounds=data.bounds,
        minimize=bool(minimize),
    )


def _record(policy: Policy, table: Table) -> None:
    """A weight that is not whole goes in as a whole count of slightly lighter rewards."""
    arms = np.repeat(np.array(table.labels, dtype=object), list(map(len, table.values)))
    rewards, weights = np.concatenate(table.values), np.concatenate(table.weights)
    policy.update_many(arms, rewards, np.ceil(weights), weight=weights / np.ceil(weights))
