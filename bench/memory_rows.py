"""What memory grows with. Each job runs in a process of its own, which reports its peak."""

from __future__ import annotations

import functools
import multiprocessing
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import klbandits as kb

from .measure import Row, Settings, Unavailable, cost_ratio, duration, seconds, verdict
from .workloads import TEN_ARMS

#: Peaks of two processes count as the same within 2%, which is under a megabyte here.
SAME = 1.02
BLOCK = 10_000
STATUS = Path("/proc/self/status")


def _observe(job: Callable[[], object]) -> tuple[float, float]:
    elapsed = seconds(job)
    # Not getrusage, whose peak includes that of the parent.
    return elapsed, 1024.0 * int(re.search(r"VmHWM:\s*(\d+)", STATUS.read_text())[1])


def alone(job: Callable, *arguments: object, **options: object) -> tuple[float, float]:
    """The seconds and the peak resident bytes of a job, in a new process."""
    if not STATUS.exists():
        raise Unavailable("peak memory is read from /proc, on Linux")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_observe, functools.partial(job, *arguments, **options)).result()


def flat(work: str, large: float, base: str, small: float) -> Row:
    return cost_ratio(
        f"Peak memory, {work}", large, base, small, SAME, lambda size: f"{size / 1e6:.1f} MB"
    )


def _feed(policy: kb.Policy, updates: int) -> None:
    generator = np.random.default_rng(5)
    arms = generator.integers(len(policy.arms), size=BLOCK)
    for _ in range(updates // BLOCK):
        policy.update_many(arms, generator.random(BLOCK))
        policy.select()


def _keep_policies(count: int) -> list[kb.Policy]:
    return [kb.KLUCB(3) for _ in range(count)]


def policy_size(settings: Settings) -> Iterator[Row]:
    count = settings.size(200_000)
    many, one = (alone(_keep_policies, each)[1] for each in (count, 1))
    size = (many - one) / count
    work = "Memory of a new policy of three arms"
    yield Row(work, f"{size:,.0f} bytes", "", "", "at most 1,000 bytes", verdict(size <= 1_000))


def memory(settings: Settings) -> Iterator[Row]:
    long, short = (
        alone(kb.simulate, kb.KLUCB(10), TEN_ARMS, horizon, runs=1, threads=1, progress=False)[1]
        for horizon in (10**12, 10**4)
    )
    yield flat("a kl-UCB run of 10^12 rounds", long, "10^4 rounds", short)
    long, short = (
        alone(kb.simulate, kb.KLUCB(10), TEN_ARMS, horizon, runs=64, threads=1, progress=False)[1]
        for horizon in (10**7, 10**5)
    )
    yield flat("64 runs of 10^7 rounds", long, "10^5 rounds", short)
    for name, policy in {
        "KLUCB": kb.KLUCB(10),
        "EmpiricalKLUCB(bins=100)": kb.EmpiricalKLUCB(10, bins=100),
    }.items():
        many, few = (alone(_feed, policy, settings.size(count))[1] for count in (10**8, 10**6))
        yield flat(f"`{name}` after 10^8 continuous rewards", many, "10^6", few)


def _refusal(request: Callable[[], object]) -> str:
    try:
        request()
    except ValueError as error:
        return str(error)
    return ""


def refusals(settings: Settings) -> Iterator[Row]:
    simulate = kb.simulate  # Its first use imports it.
    requests = {
        "runs": lambda: simulate(kb.KLUCB(10), TEN_ARMS, 10**6, runs=10**11),
        "arms": lambda: kb.KLUCB(10**11),
    }
    for name, request in requests.items():
        start = time.perf_counter()
        message = _refusal(request)
        cost = time.perf_counter() - start
        met = cost < 0.1 and name in message
        yield Row(
            f"Refusing 10^11 {name}", duration(cost), "", "", "by name, in 0.1 s", verdict(met)
        )
