"""Every method is atomic across threads, and a fork finds the policy between two calls."""

import contextlib
import math
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import klbandits as kb
from klbandits._state.kinds import policy_classes
from support.lives import make


def yielding_log(t):
    time.sleep(0)  # Lets go of the GIL in the middle of a decision.
    return math.log(t)


@pytest.fixture(autouse=True)
def frequent_switches():
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(before)


def build(case):
    return kb.KLUCB(4, exploration=yielding_log) if case == "callable" else make(case, arms=4)


@contextlib.contextmanager
def meanwhile(work, threads):
    """Call `work` over and over in other threads, and pass on what it raises."""
    stop = threading.Event()

    def repeat():
        while not stop.is_set():
            work()

    with ThreadPoolExecutor(threads) as pool:
        running = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            stop.set()
    for each in running:
        each.result()


@pytest.mark.parametrize("case", [*policy_classes(), "callable"])
def test_threads_lose_nothing(case):
    policy = build(case)

    def serve(reward):
        arms = [policy.reserve() for _ in range(100)]
        for arm in arms:
            policy.update(arm, reward)
        return np.bincount(arms, minlength=4)

    rewards = [0.0, 1.0] * 4
    with ThreadPoolExecutor(4) as pool:
        pulls = np.array(list(pool.map(serve, rewards)))
    assert (policy.t, policy.pending.sum()) == (800, 0)
    assert list(policy.counts) == list(pulls.sum(axis=0))
    assert np.nan_to_num(policy.counts * policy.means) == pytest.approx(rewards @ pulls)


@pytest.mark.parametrize("case", ["KLUCB", "EmpiricalKLUCB"])
def test_a_save_sees_whole_calls_only(case):
    policy = build(case)

    def change():
        policy.update_many([0, 1, 2, 3], [0.25, 0.5, 0.75, 1.0])
        label = threading.get_ident()
        policy.add_arm(label)
        policy.remove_arm(label)

    with meanwhile(change, threads=2):
        while policy.t < 4000:
            seen = kb.from_json(policy.to_json())
            assert list(seen.counts[:4]) == [seen.t / 4] * 4


def test_two_policies_can_merge_each_other_at_once():
    left, right = build("callable"), build("callable")
    with meanwhile(lambda: left.merge(right), threads=1):
        for _ in range(2000):
            right.merge(left)
    assert (left.t, right.t) == (0, 0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("case", ["KLUCB", "EmpiricalKLUCB", "callable"])
def test_a_fork_among_busy_threads_gives_a_whole_policy(case):
    policy = build(case)

    def serve():
        policy.select()
        policy.update_many([0, 1, 2, 3], [0.0, 0.25, 0.5, 1.0])

    with meanwhile(serve, threads=2):
        for _ in range(8):
            if (child := os.fork()) == 0:
                status = 1
                try:
                    signal.signal(signal.SIGALRM, signal.SIG_DFL)
                    signal.alarm(30)  # Ends a child that has inherited a held lock.
                    serve()
                    status = int(list(policy.counts) != [policy.t / 4] * 4)
                finally:
                    os._exit(status)
            assert os.waitpid(child, 0)[1] == 0
