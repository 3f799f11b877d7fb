"""Finds every exported policy, so that a new one meets the shared tests by being exported."""

import inspect

import pytest

import klbandits as kb
from klbandits import reference

POLICIES = sorted(
    name
    for name in kb.__all__
    if inspect.isclass(kind := getattr(kb, name))
    and issubclass(kind, kb.Policy)
    and kind not in (kb.Policy, kb.CustomIndex)  # which needs a formula, and has its own tests
)


def keywords(name):
    return inspect.signature(getattr(kb, name)).parameters


def make(name, arms, lib=kb, **options):
    """A seeded policy, with a horizon if it needs one."""
    horizon = keywords(name).get("horizon")
    if horizon is not None and horizon.default is inspect.Parameter.empty:
        options.setdefault("horizon", 2000)
    return getattr(lib, name)(arms, **{"seed": 1, **options})


def with_totals(policy, totals):
    """Give the first arms their (pulls, wins)."""
    for position, (pulls, wins) in enumerate(totals):
        for reward, count in {1.0: wins, 0.0: pulls - wins}.items():
            policy.update(policy.arms[position], reward, count)
    return policy


def state_of(policy):
    """The whole state, in a form that `==` compares."""
    state = policy._snapshot()
    state |= {f"history.{name}": column for name, column in state.pop("history", {}).items()}
    atoms = iter(state.pop("atoms").tolist())
    laws = [[next(atoms) for _ in range(size)] for size in state.pop("law_sizes")]
    plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in state.items()}
    return {**plain, "laws": laws}


def taking(keyword):
    return [name for name in POLICIES if keyword in keywords(name)]


# Written out, so that a policy that loses a method fails its tests rather than leave them.
RANDOMISED = ["EmpiricalTopTwo", "KLMS", "MED", "NPTS", "Thompson", "TopTwo"]
SCHEDULED = ["DMED", "EmpiricalDMED", "ImprovedUCB", "RoundRobin"]
#: The policies that always pull a largest index, keeping no schedule besides.
INDEXED = ["EmpiricalIMED", "EmpiricalKLUCB", "IMED", "KLUCB", "KLUCBSwitch", "MOSS"]
INDEXED += ["UCB", "UCB1", "UCBV"]
assert sorted(RANDOMISED + SCHEDULED + INDEXED) == POLICIES, "put each policy in one list"

DETERMINISTIC = sorted(SCHEDULED + INDEXED)
FORGETTING = [name for name in POLICIES if name != "ImprovedUCB"]

every_policy = pytest.mark.parametrize("name", POLICIES)
both_libraries = pytest.mark.parametrize("lib", [kb, reference], ids=["core", "reference"])
