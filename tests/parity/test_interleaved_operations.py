"""Every operation, in seeded random order: no cache survives a change that voids it."""

from support.cases import draw_policy, generators, pick
from support.discovery import RANDOMISED, every_policy
from support.lockstep import Lockstep


@every_policy
def test_any_order_of_operations_gives_the_same_answers(name):
    for case, rng in generators(f"interleaved {name}", 3 if name == "NPTS" else 6):
        # From 17 arms an index policy keeps a tree.
        arms = pick(rng, [2, 3, 5, ["a", "b", 3], 2, 3, 4 if name in RANDOMISED else 17])
        pair = Lockstep(draw_policy(name, rng, arms, 300), rng)
        try:
            pair.run(steps=50)
        except AssertionError as error:
            raise AssertionError(f"case {case}, after:\n" + "\n".join(pair.log)) from error
