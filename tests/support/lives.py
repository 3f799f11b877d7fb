"""Every policy in every kind of setting, with a past and a future that repeat exactly."""

import inspect
import math
import random

import klbandits as kb
from klbandits._state.kinds import policy_classes

LABELS = ["red", 7, "7", 'a "ü"\n', -(2**70)]

# Beside each class with its defaults, one case for each kind of option that must be saved.
VARIANTS = {
    "KLUCB-gaussian": lambda lib: {"family": lib.Gaussian(0.25), "exploration": "loglog"},
    "KLUCB-binomial": lambda lib: {"family": lib.Binomial(3), "ties": "random"},
    "KLUCB-tilted": lambda lib: {"family": lib.TiltedFamily([0, 0.5, 1], [1, 2, 1])},
    "KLUCB-plusplus": lambda lib: {"exploration": "plusplus", "horizon": 10**12},
    "EmpiricalKLUCB-bins": lambda lib: {"bins": 7, "bounds": (-1, 2)},
    "EmpiricalKLUCB-unbounded": lambda lib: {"bounds": (-math.inf, 1)},
    "EmpiricalIMED-costs": lambda lib: {"bounds": (0, math.inf), "direction": "minimize"},
    "UCBV-costs": lambda lib: {"bounds": (-1, 2), "direction": "minimize"},
    "KLUCB-floor": lambda lib: {"min_share": 0.05},
    "Thompson-discount": lambda lib: {"drift": lib.Discount(30)},
    "Thompson-window": lambda lib: {"drift": lib.Window(40)},
    "EmpiricalKLUCB-window": lambda lib: {"drift": lib.Window(50), "direction": "minimize"},
    "UCBV-restart": lambda lib: {"drift": lib.Restart()},
    "EmpiricalIMED-restart": lambda lib: {"drift": lib.Restart(0.01)},
    "Thompson-gaussian": lambda lib: {"family": lib.Gaussian(0.25)},
}
CASES = [*policy_classes(), *(c for c in VARIANTS if c.partition("-")[0] in policy_classes())]


def make(case, library=kb, arms=LABELS, seed=2**64 - 3):
    kind = getattr(library, case.partition("-")[0])
    options = VARIANTS[case](library) if case in VARIANTS else {}
    horizon = inspect.signature(kind.__init__).parameters.get("horizon")
    if horizon and horizon.default is horizon.empty:
        options["horizon"] = 5000
    return kind(arms, seed=seed, **options)


def live(policy, rounds, seed, arriving=0.97):
    """The positions chosen in `rounds` rounds. Only `random()` is used: Python keeps its stream."""
    draws, path = random.Random(seed), []
    for _ in range(rounds):
        arm = policy.reserve()
        path.append(policy.arms.index(arm))
        if draws.random() < arriving:  # The other rewards never come.
            policy.update(arm, min(1.0, draws.random() * (1 + path[-1] / 10)))
    return path


def live_on_time(policy, rounds, seed):
    """The same with no pull left pending."""
    policy.cancel_all()
    return live(policy, rounds, seed, arriving=1)


def aged(case, library=kb, rounds=80):
    """A policy with fractional counts where it can have them, pending pulls and an untried arm."""
    policy = make(case, library)
    live(policy, rounds, seed=1)
    if case.endswith("-restart"):  # so that it has an alarm to save
        policy.update_many([7], [0.0], [60])
        policy.update_many([7], [0.75], [60])
    if not case.startswith("ImprovedUCB"):
        policy.forget(0.9)
    policy.reserve()
    policy.add_arm("new")
    return policy
