"""A copy of a Python policy whose random draws are those of one run."""

from __future__ import annotations

import copy
import random
from typing import Any

import numpy as np

from klbandits._experiments.running.overrides import PolicyLike


def copy_for_run(policy: PolicyLike, seed: int, run: int) -> Any:
    """Copy the policy, and give each source of randomness in the copy a seed of this run's own.

    Plain copies would make the same draws in every run, and the standard errors would be wrong.
    """
    copies: dict[int, Any] = {}
    player = copy.deepcopy(policy, copies)
    seeds = np.random.SeedSequence(seed, spawn_key=(run,))
    policy_seed = seed
    seeded = set()
    for part in copies.values():
        if isinstance(part, np.random.Generator):
            _start_again(part.bit_generator, seeds.spawn(1)[0])
            seeded.add(id(part.bit_generator))
        elif isinstance(part, np.random.RandomState):
            _seed_random_state(part, seeds.spawn(1)[0])
            seeded.add(id(part._bit_generator))
        elif isinstance(part, random.Random):
            part.seed(str(seeds.spawn(1)[0].generate_state(4).tolist()))
        elif hasattr(type(part), "_rekey"):
            # The first of our own policies gets the key that the C++ loop would give it.
            part._rekey(policy_seed, run)
            part.cancel_all()
            policy_seed = int(seeds.spawn(1)[0].generate_state(1, np.uint64)[0])
    # These come last, since a generator's seed must not depend on the parts that NumPy copies.
    for part in copies.values():
        if isinstance(part, np.random.BitGenerator) and id(part) not in seeded:
            _start_again(part, seeds.spawn(1)[0])
        elif isinstance(part, np.random.SeedSequence):
            _start_again(part, seeds.spawn(1)[0].generate_state(4))
    return player


def _start_again(source: Any, seed: Any) -> None:
    """Seed it in place. Setting a bit generator's `state` would leave the seed that spawns."""
    source.__init__(seed)


def _seed_random_state(legacy: np.random.RandomState, seed: np.random.SeedSequence) -> None:
    bits = legacy._bit_generator
    _start_again(bits, seed)
    if isinstance(bits, np.random.MT19937):
        legacy.seed(seed.generate_state(4))
    else:  # `seed` refuses other bit generators. This too drops a normal draw that was kept.
        legacy.set_state(np.random.RandomState(bits).get_state(legacy=False))
