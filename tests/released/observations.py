"""What a user's program sees of the library. record.py stores it, and the tests look again.

This stands for programs that users have written: add to it, and change nothing that is here.
"""

import copy
import dataclasses
import inspect
import json
import random
import re
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np

import klbandits as kb

HERE = Path(__file__).parent
#: Each is a commit, and a folder beside this file.
RELEASES = ["4148160", "bd71ec5"]

LABELS = ["north", 12, "süd", "12"]
_draws = random.Random(2011)  # Python keeps the stream of `random()`.
TAPES = [[round(_draws.random() ** power, 2) for _ in range(200)] for power in (1, 0.8, 1.5, 1.1)]


def plain(value):
    """`value` in the types of JSON. A named tuple keeps its length, since programs unpack it."""
    if hasattr(value, "_asdict"):
        return plain({**value._asdict(), "len": len(value)})
    if dataclasses.is_dataclass(value):
        return {f.name: plain(getattr(value, f.name)) for f in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


# Names and signatures


def public_names():
    """By dotted path: every exported name, and the public members of the classes among them."""
    for module in (kb, kb.theory, kb.reference, kb.replicas, kb.service):
        for name in module.__all__:
            thing = getattr(module, name)
            yield f"{module.__name__}.{name}", thing
            if inspect.isclass(thing):
                for member, value in inspect.getmembers(thing):
                    if not member.startswith("_"):
                        yield f"{module.__name__}.{name}.{member}", value


def signature_of(thing):
    """With neither annotations nor the defaults' values, or None if it has no signature."""
    try:
        found = inspect.signature(thing)
    except (TypeError, ValueError):
        return None
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else 0)
        for p in found.parameters.values()
    ]
    return inspect.Signature(bare)


# Objects that users pickle


def trained(library, name):
    kind = getattr(library, name)
    horizon = {"horizon": 700} if name in ("ImprovedUCB", "KLUCBSwitch") else {}
    policy = kind(LABELS, ties="random", seed=41, **horizon)
    go_on(policy, range(40))
    policy.reserve()
    return policy


def go_on(policy, rounds):
    path = ""
    for round_ in rounds:
        arm = LABELS.index(policy.select())
        policy.update(LABELS[arm], TAPES[arm][round_])
        path += str(arm)
    return path


def of_policy(policy):
    held = plain({name: getattr(policy, name) for name in ("arms", "t", "counts", "pending")})
    return {**held, "means": plain(policy.means), "next": go_on(policy, range(40, 70))}


def of_family(family):
    return [family.divergence(0.3, 0.6), family.upper(0.3, 0.1), family.variance_at(0.3)]


class Listener:
    """Pulls the arms in turn. Every copy writes its rewards in the one list."""

    heard: ClassVar = []

    def __init__(self, arms):
        self.arms, self.round = range(arms), 0

    def select(self):
        return self.round % len(self.arms)

    def update(self, arm, reward):
        self.round += 1
        self.heard.append(float(reward))


def of_bandit(bandit):
    """With the first rewards that stream sampling draws from it."""
    Listener.heard.clear()
    kb.simulate(Listener(len(bandit)), bandit, 12, runs=2, seed=9, sampling="stream", threads=1)
    held = plain({name: getattr(bandit, name) for name in ("labels", "means", "bounds")})
    return {**held, "draws": list(Listener.heard)}


def of_result(result):
    names = "checkpoints regret pulls mean stderr name arms horizon runs seed batch sampling"
    held = plain({name: getattr(result, name) for name in names.split()})
    again = plain(result.rerun().regret)
    return {**held, "summary": plain(result.summary()), "again": again, "of": len(result.bandit)}


def of_comparison(comparison):
    difference = plain(comparison.difference("kl", "sampler"))
    return {"difference": difference, **{name: of_result(comparison[name]) for name in comparison}}


def of_report(report):
    return {"ok": report.ok, "fields": plain(report)}


def comparison(batch=1):
    policies = {"kl": kb.EmpiricalKLUCB(LABELS, bins=8), "sampler": kb.Thompson(LABELS, seed=3)}
    bandit = kb.Bandit.from_samples([tape[:9] for tape in TAPES], labels=LABELS)
    return kb.compare(policies, bandit, 400, runs=3, seed=6, checkpoints=[50, 400], batch=batch)


def family(library, name, arguments):
    return getattr(library, name)(*arguments)


POLICIES = """DMED EmpiricalDMED EmpiricalIMED EmpiricalKLUCB IMED ImprovedUCB KLMS KLUCB
    KLUCBSwitch MED MOSS NPTS Thompson UCB UCB1 UCBV"""
FAMILIES = {
    "Bernoulli": (),
    "Binomial": (4,),
    "Exponential": (),
    "Gamma": (1.5,),
    "Gaussian": (0.3,),
    "NegativeBinomial": (2,),
    "Poisson": (),
    "TiltedFamily": ([0, 0.4, 2], [3, 1, 1]),
}
BANDITS = {
    "bernoulli": lambda: kb.Bandit.bernoulli([0.3, 0.7], labels=["a", 5]),
    "beta": lambda: kb.Bandit.beta([0.4, 6], [2, 3]),
    "discrete": lambda: kb.Bandit.discrete([0, 2, 5], [[1, 1, 2], [3, 0, 1]], bounds=(0, 6)),
    "exponential": lambda: kb.Bandit.exponential([0.5, 4]),
    "gaussian": lambda: kb.Bandit.gaussian([-1, 2], 0.5),
    "poisson": lambda: kb.Bandit.poisson([2, 300]),
    "samples": lambda: kb.Bandit.from_samples({"x": TAPES[0][:7], "y": TAPES[1][:4]}),
    "scenario": lambda: kb.Bandit.scenario("ten-arms"),
    "table": lambda: kb.Bandit.read_csv(HERE / "shops.csv", arm="shop", reward="stars"),
}
_coins = [0.6, 0.4]

#: By name: how to make it, and what to observe of it.
OBJECTS = {
    **{
        prefix + name: (partial(trained, library, name), of_policy)
        for prefix, library in [("", kb), ("twin-", kb.reference)]
        for name in POLICIES.split()
    },
    **{
        prefix + name: (partial(family, library, name, arguments), of_family)
        for prefix, library in [("", kb), ("twin-", kb.reference)]
        for name, arguments in FAMILIES.items()
    },
    **{f"bandit-{name}": (make, of_bandit) for name, make in BANDITS.items()},
    "comparison": (comparison, of_comparison),
    "result": (lambda: comparison(batch=7)["kl"], of_result),
    "summary": (lambda: comparison()["kl"].summary(), plain),
    "crosscheck": (lambda: kb.crosscheck(kb.IMED(4), TAPES, 25), of_report),
    "replay": (lambda: kb.replay(kb.UCB(2), [0, 1, 0, 0, 1], [1, 0, 0.5, 1, 1]), plain),
    "kinf-solution": (lambda: kb.kinf_solution(TAPES[0][:5], 0.9), plain),
    "i-projection": (lambda: kb.i_projection([0, 0.5, 1], 0.7), plain),
    "lower-bound": (lambda: kb.theory.lower_bound_terms(kb.Bandit.bernoulli(_coins)), plain),
    "regret-bound": (lambda: kb.theory.bernoulli_regret_terms(_coins, 1000), plain),
}
#: Those that also have `save` and `load`.
ARCHIVES = {"comparison": kb.Comparison, "result": kb.Result}


# Objects that bd71ec5 added


def steady(arm, round_):
    """Positive, and with less spread than any of the families below allows."""
    return 1 + TAPES[arm][round_]


def wild(arm, round_):
    """With more spread than they allow."""
    return 0.1 + 40 * TAPES[arm][round_] ** 6


def turning(arm, round_):
    """In [0, 1]. Every arm changes in round 100, enough for a `Restart` to notice."""
    return (TAPES[arm][round_] + 9 * ((round_ < 100) == (arm == 0))) / 10


def feed(policy, pay, rounds):
    path = ""
    for round_ in rounds:
        arm = LABELS.index(policy.select())
        policy.update(LABELS[arm], pay(arm, round_))
        path += str(arm)
    return path


def in_use(library, name, pay, options):
    """With one pull pending."""
    options = {"seed": 41, **options}
    if "family" in options:
        options["family"] = family(library, options["family"], FAMILIES[options["family"]])
    policy = getattr(library, name)(LABELS, **options)
    feed(policy, pay, range(140 if pay is turning else 40))
    policy.reserve()
    return policy


def of_policy_in_use(pay, options, policy):
    names = ("arms", "t", "counts", "means", "pending", "changes")
    held = plain({name: getattr(policy, name) for name in names})
    held["options"] = json.loads(policy.to_json())["options"]
    held["intervals"] = plain(policy.intervals())
    if "drift" not in options:
        held["verdict"] = plain(policy.verdict(steady=True))
        held["difference"] = plain(policy.difference("north", 12, steady=True))
    policy.cancel_all()
    return {**held, "next": feed(policy, pay, range(140, 170)), "then": plain(policy.means)}


def changing():
    halves = [kb.Bandit.bernoulli(_coins), kb.Bandit.bernoulli(_coins[::-1])]
    return kb.Bandit.piecewise(halves, [0, 6])


def of_piecewise(bandit):
    Listener.heard.clear()
    kb.simulate(Listener(len(bandit)), bandit, 12, runs=2, seed=9, sampling="stream", threads=1)
    means = [segment.means for segment in bandit.segments]
    return plain({"starts": bandit.starts, "means": means, "draws": list(Listener.heard)})


def late_costs():
    policies = {
        "kl": kb.KLUCB(2, direction="minimize", drift=kb.Window(30)),
        "sampler": kb.Thompson(2, direction="minimize", min_share=0.1, seed=3),
    }
    bandits = [changing(), kb.Bandit.bernoulli(_coins)]
    return kb.compare(policies, bandits, 200, runs=3, checkpoints=[50, 200], delay=[1, 1])


def of_late_result(result):
    return {**of_result(result), "delay": plain(result.delay), "direction": result.direction}


def identification():
    bandit = kb.Bandit.bernoulli([0.2, 0.6], labels=["a", 5])
    return kb.identify(kb.TopTwo(2, seed=1), bandit, 150, runs=4, batch=10, tolerance=0.01)


def of_identification(found):
    names = """rounds decided best wrong regret pulls confidence tolerance name arms horizon runs
        seed batch delay direction sampling"""
    held = plain({name: getattr(found, name) for name in names.split()})
    return {**held, "summary": plain(found.summary()), "again": plain(found.rerun().rounds)}


def plain_policy():
    return in_use(kb, "RoundRobin", turning, {})


_DRIFTS = {"discount": kb.Discount(25), "window": kb.Window(12), "restart": kb.Restart(0.1)}
_VARIANTS = {
    **{name: {"drift": drift} for name, drift in _DRIFTS.items()},
    "costs": {"direction": "minimize"},
    "floor": {"min_share": 0.1},
}
_KIND_FOR = {"Exponential": "IMED", "Gaussian": "Thompson", "Poisson": "KLUCB"}
#: By name: a class, what its arms pay, and its options.
IN_USE = {
    "RoundRobin": ("RoundRobin", turning, {}),
    "TopTwo": ("TopTwo", turning, {"tolerance": 0.01}),
    "EmpiricalTopTwo": ("EmpiricalTopTwo", turning, {"bins": 8}),
    **{f"KLUCB-{name}": ("KLUCB", turning, options) for name, options in _VARIANTS.items()},
    **{
        f"EmpiricalIMED-{name}": ("EmpiricalIMED", turning, {"bins": 8, **options})
        for name, options in _VARIANTS.items()
    },
    "UCBV-window": ("UCBV", turning, _VARIANTS["window"]),
    **{
        f"{kind}-{law}-{name}": (kind, steady, {"family": law, **options})
        for law, kind in _KIND_FOR.items()
        for name, options in {"plain": {}, **_VARIANTS}.items()
        if name != "floor"
    },
    **{f"{kind}-{law}-wild": (kind, wild, {"family": law}) for law, kind in _KIND_FOR.items()},
    "Thompson-unseeded": ("Thompson", turning, {"seed": None}),
}
#: What was stored keeps its values, but the same calls need not give them again.
ONLY_AS_STORED = ("-wild", "-unseeded")

OBJECTS |= {
    **{
        prefix + name: (
            partial(in_use, library, kind, pay, options),
            partial(of_policy_in_use, pay, options),
        )
        for prefix, library in [("", kb), ("twin-", kb.reference)]
        for name, (kind, pay, options) in IN_USE.items()
    },
    **{name: (partial(copy.copy, drift), repr) for name, drift in _DRIFTS.items()},
    "verdict": (lambda: plain_policy().verdict(), plain),
    "difference": (lambda: plain_policy().difference("north", 12), plain),
    "bandit-piecewise": (changing, of_piecewise),
    "late-comparison": (late_costs, lambda both: {n: of_late_result(both[n]) for n in both}),
    "late-result": (lambda: late_costs()["kl"], of_late_result),
    "identification": (identification, of_identification),
    "decision": (lambda: kb.service.Decision("id", "süd", 0.25), plain),
}
ARCHIVES |= {
    "late-comparison": kb.Comparison,
    "late-result": kb.Result,
    "identification": kb.Identification,
}


def observe(name, thing):
    return {"type": type(thing).__name__, "seen": OBJECTS[name][1](thing)}


# Commands

_STARS = "shops.csv --arm shop --reward stars --bounds 0 5"
COMMANDS = [
    f"compare {_STARS} --horizon 300 --runs 4 --seed 2 --batch 5 --threads 1",
    "compare --scenario two-arms --horizon 1e3 --runs 3 --policies moss,klucb-plus",
    f"advise {_STARS} --next 40",
    "advise shops.csv --arm shop --trials visits --successes sales --policy imed --confidence 0.8",
    "advise shops.csv --arm shop --counts visits=0,sales=1 --encoding utf-8",
    f"crosscheck {_STARS} --horizon 20 --policies empirical-imed,npts",
    f"verdict {_STARS} --tolerance 0.5",
    "verdict weeks.csv --arm ad --trials views --successes clicks --minimize --control new",
    "advise weeks.csv --arm ad --trials views --successes clicks --time week --half-life 3d "
    "--min-share 10%",
    "plan --means 20%,60% --runs 5 --batch 10 --threads 1",
    "compare --scenario changing-one --horizon 500 --runs 2 --threads 1",
]


def printed_by(command):
    words = [sys.executable, "-m", "klbandits", *command.split()]
    return subprocess.run(words, cwd=HERE, stdout=subprocess.PIPE, check=True).stdout.decode()


def json_of(command):
    return json.loads(printed_by(f"{command} --json"))


def flags_of(command):
    return sorted(set(re.findall(r"--[a-z]+(?:-[a-z]+)*", printed_by(f"{command} --help"))))
