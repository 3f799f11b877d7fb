"""The warning that a batch is too large for the rewards of a clearly better arm."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._bandit.tables.sheets import quote

_NOTABLE_SHARE = 0.05


def warn_if_held_back(
    policy: Any, batch: NDArray[np.int64], lower: NDArray[np.float64], upper: NDArray[np.float64]
) -> None:
    """Warn if the cap on pending pulls sends a notable share of the batch to worse arms."""
    counts, means, size = policy.counts, policy.means, int(batch.sum())
    capped = np.flatnonzero((counts > 0) & (batch > counts**2) & (batch >= size // len(batch)))
    if not len(capped):
        return
    # The arm with the best evidence. Rewards with no lower bound give no lower ends to go by.
    open_below = np.isinf(lower).all()
    arm = capped[np.argmax((means if open_below else lower)[capped])]
    worse = upper < means[arm] if open_below else (means < lower[arm])
    lost = int(batch[worse].sum())
    if lost < _NOTABLE_SHARE * size:
        return
    # The cap cannot bind in this smaller batch, which so shows what the index alone would do.
    uncapped = int(counts[arm]) ** 2
    if lost / size - policy.allocate(uncapped)[worse].sum() / uncapped >= _NOTABLE_SHARE:
        warnings.warn(
            f"{quote(policy.arms[arm])} is held to {batch[arm]:,} of the {size:,}, and {lost:,} go "
            f"to arms that look clearly worse: with N rewards (here {counts[arm]:,.0f}) an arm "
            "gets at most about N^2 or an even share, whichever is more. "
            f"Use --next {uncapped} or less, and ask again with the new rewards",
            stacklevel=2,
        )
