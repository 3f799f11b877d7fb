"""What a user's deciders and replicas leave in a directory and on a server.

As with observations.py: add to it, and change nothing that is here.
"""

import klbandits as kb
from klbandits.replicas import Replica
from klbandits.service import Decider
from observations import LABELS, TAPES, plain

START, TIMEOUT = 1.75e9, 300
SEGMENTS = ["shop", 3]
#: By name: the policy, and the decider's options.
DECIDERS = {
    "clicks": (lambda: kb.KLUCB(LABELS, min_share=0.05), {"silence": 0.0}),
    "latency": (
        lambda: kb.IMED(LABELS, family=kb.Exponential(), direction="minimize"),
        {"silence": None, "half_life": 86_400},
    ),
}


def decider(name, clock, **store):
    policy, options = DECIDERS[name]
    return Decider(name, policy(), timeout=TIMEOUT, interval=None, clock=clock, **options, **store)


def replica(server, **store):
    policy = kb.KLUCB(LABELS, family=kb.Poisson())
    return Replica(policy, server, group="orders", interval=None, **store)


def of_policy(policy):
    rows = zip(policy.arms, policy.counts.tolist(), policy.means.tolist(), strict=True)
    return {repr(arm): [count, mean] for arm, count, mean in rows if count}


def of_decider(worker):
    status = worker.status()
    counters = {key: status[key] for key in ("made", "open", "rewarded", "timed_out", "segments")}
    return counters | {repr(segment): of_policy(worker.policy(segment)) for segment in SEGMENTS}


def serve(name, **store):
    """Leaves settled decisions in both segments, a retired arm, and one open decision."""
    now = START
    with decider(name, lambda: now, **store) as worker:
        for turn in range(24):
            decision = worker.decide([LABELS[turn // 2 % 4]], segment=SEGMENTS[turn % 2])
            if turn % 5:
                worker.reward(decision.id, 0.5 + TAPES[0][turn] / 2)
        worker.retire("12")
        now += TIMEOUT + 1
        worker.sync()
        still_open = worker.decide(["süd"], segment=SEGMENTS[0])
        worker.sync()
        return {"id": still_open.id, "seen": of_decider(worker)}


def record(server, directory):
    """Fills `directory`. Returns what the workers saw, and the server's hashes."""
    found = {}
    for name in DECIDERS:
        found[f"{name}-directory"] = serve(name, directory=directory)
        found[f"{name}-server"] = serve(name, server=server.url)
    with replica(server.url, directory=directory) as worker:
        worker.update_many(LABELS * 2, [3, 0, 7, 1, 4, 2, 5, 1])
        worker.retire("12")
        worker.sync()
        found["replica"] = {"arms": plain(worker.arms), "seen": of_policy(worker)}
    hashes = {key: server.client.hgetall(key) for key in sorted(server.client.keys())}
    found["hashes"] = {
        key.decode(): {field.decode(): value.decode() for field, value in fields.items()}
        for key, fields in hashes.items()
    }
    return found
