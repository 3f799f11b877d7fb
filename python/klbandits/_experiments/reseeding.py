"""A copy of a Python policy whose random draws are those of one run."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np


def copy_for_run(policy: Any, seed: int, run: int) -> Any:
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
