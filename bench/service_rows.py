"""What a Decider costs, with a Redis server that each group starts for itself on loopback."""

from __future__ import annotations

import contextlib
import logging
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import klbandits as kb
from klbandits.service import Decider

from . import peers
from .measure import Row, Settings, Unavailable, cost_ratio, figure, seconds, verdict
from .memory_rows import alone
from .workloads import TEN_MEANS, uniform_draws

TOOLS = Path(__file__).parents[1] / "build/tools/bin"


class Redis(NamedTuple):
    url: str
    client: Any
    process: subprocess.Popen[bytes]


@contextlib.contextmanager
def _redis() -> Iterator[Redis]:
    program = shutil.which("redis-server", path=os.pathsep.join([str(TOOLS), *os.get_exec_path()]))
    try:
        import redis
    except ImportError as error:
        raise Unavailable(f"{error}; run: pip install redis") from error
    if not program:
        raise Unavailable("there is no redis-server; run: make build/tools")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"redis://127.0.0.1:{port}"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process,
    ):
        try:
            if not any(b"Ready to accept" in line for line in process.stdout):
                raise Unavailable("redis-server did not start")
            yield Redis(url, redis.Redis.from_url(url), process)
        finally:
            process.kill()


def _decider(server: Redis, **options: Any) -> Decider:
    return Decider("bench", kb.KLUCB(len(TEN_MEANS)), timeout=3600, server=server.url, **options)


def _rounds(decider: Decider, rounds: int) -> np.ndarray:
    """The time of each round, one reading of the clock included."""
    draws = uniform_draws(rounds)
    stamps = [time.perf_counter()]
    for draw in draws:
        decision = decider.decide()
        decider.reward(decision.id, 1.0 if draw < TEN_MEANS[decision.arm] else 0.0)
        stamps.append(time.perf_counter())
    return np.diff(stamps)


def decider(settings: Settings) -> Iterator[Row]:
    rounds = settings.size(300_000)
    with _redis() as server:

        def whole_cost() -> float:
            with _decider(server) as banner:
                return seconds(lambda: (_rounds(banner, rounds), banner.sync())) / rounds

        def slow_round(hangs: bool) -> float:
            with _decider(server, interval=0.1) as banner:
                if hangs:
                    server.process.send_signal(signal.SIGSTOP)
                    time.sleep(0.2)
                times = _rounds(banner, rounds)
                server.process.send_signal(signal.SIGCONT)
            return float(np.quantile(times, 0.999))

        logging.getLogger("klbandits.service").setLevel(logging.ERROR)
        ours, pymab, hung, healthy = settings.best(
            whole_cost,
            peers.pymab(TEN_MEANS, settings.size(10_000)),
            lambda: slow_round(hangs=True),
            lambda: slow_round(hangs=False),
            repeats=3,
        )
    work = "`decide` + `reward` with a server, ten arms, exchanges included"
    yield cost_ratio(work, ours, "a pymab round", pymab, 0.5)
    # Two percentiles count as the same within 10%.
    yield cost_ratio("Its 99.9th percentile, server hung", hung, "server well", healthy, 1.1)


def _fill(banner: Decider, segments: int, decisions: int) -> None:
    """Give each segment a reward, and leave `decisions` open."""
    names = [f"segment {number}" for number in range(segments)]
    for name in names:
        banner.reward(banner.decide(segment=name).id, 1.0)
    for number in range(decisions):
        banner.decide(segment=names[number % segments])
        if number % 10_000 == 0:
            banner.sync()
    banner.sync()


def _small_exchange(server: Redis, banner: Decider) -> tuple[float, float]:
    """The seconds and the bytes of an exchange that carries ten decisions and their rewards."""

    def traffic() -> int:
        stats = server.client.info("stats")
        return stats["total_net_input_bytes"] + stats["total_net_output_bytes"]

    costs = []
    for _ in range(60):
        for number in range(10):
            banner.reward(banner.decide(segment=f"segment {number}").id, 1.0)
        before = traffic()
        costs.append((seconds(banner.sync), traffic() - before))
    return tuple(np.median(costs[40:], axis=0))


def _hold(decisions: int) -> None:
    with _redis() as server, _decider(server, interval=None) as banner:
        _fill(banner, 1_000, decisions)


def decider_scale(settings: Settings) -> Iterator[Row]:
    decisions, threads = settings.size(10**6), threading.active_count()
    with _redis() as server, _decider(server, interval=3600) as banner:
        _fill(banner, 10, 1_000)
        small = _small_exchange(server, banner)
    with _redis() as server, _decider(server, interval=3600) as banner:
        empty = server.client.info("memory")["used_memory"]
        _fill(banner, 1_000, decisions)
        large = _small_exchange(server, banner)
        stored = (server.client.info("memory")["used_memory"] - empty) / decisions
        used = threading.active_count() - threads, len(server.client.client_list()) - 1
    held = (alone(_hold, decisions)[1] - alone(_hold, 0)[1]) / decisions

    work = "1,000 segments and 10^6 open decisions"
    text = f"threads: {used[0]}; connections: {used[1]}"
    yield Row(work, text, "", "", "one of each", verdict(used == (1, 1)))
    for place, size in (("a worker, at its peak", held), ("the server", stored)):
        goal = "at most 300 bytes", verdict(size <= 300)
        yield Row(f"Memory for each of them in {place}", f"{figure(size)} bytes", "", "", *goal)
    base = "with 10 segments and 1,000 open"
    yield cost_ratio("An exchange of ten more decisions", large[0], base, small[0], 2)
    yield cost_ratio("Its traffic", large[1], base, small[1], 2, lambda n: f"{figure(n / 1e3)} kB")
