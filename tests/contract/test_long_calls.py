"""A call that lasts lets other threads run, answers Ctrl-C, and leaves the policy as it was."""

import functools
import signal
import threading

import numpy as np
import pytest

import klbandits as kb
from klbandits._core import Evidence, PeriodEvidence, identify_by_period
from support.discovery import state_of

pytestmark = [
    pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers"),
    # These tests use the alarm signal, which would cancel the usual time limit.
    pytest.mark.timeout(method="thread"),
]


class StopError(Exception):
    pass


@functools.cache
def large_family():
    return kb.TiltedFamily(np.linspace(0, 1, 50_000), np.ones(50_000))


def fed(policy, rewards_an_arm):
    arms = len(policy.arms)
    rewards = np.random.default_rng(0).random(arms * rewards_an_arm)
    policy.update_many(np.arange(len(rewards)) % arms, rewards)
    return policy


def tilted_policy():
    return fed(kb.KLUCB(3000, family=large_family()), 1)


def dmed_with_a_clear_leader():
    """Each reward of the leader has it draw up a list, by a pass over the arms under a discount."""
    policy = kb.DMED(100_000, drift=kb.Discount(10**9))
    policy.update_many(policy.arms, [0.9] + [0.1] * 99_999, [1000] * 100_000)
    return policy


# Each would take more than a minute.
POLICY_CALLS = {
    "probabilities": (lambda: fed(kb.NPTS(4), 200_000), ()),
    "reserve_with_probability": (lambda: fed(kb.NPTS(4), 200_000), ()),
    "allocate": (lambda: fed(kb.Thompson(4), 1), (2 * 10**8,)),
    "select": (tilted_policy, ()),
    "reserve": (tilted_policy, ()),
    "indices": (tilted_policy, ()),
    "intervals": (tilted_policy, ()),
    "top": (tilted_policy, (3,)),
    "update_many": (dmed_with_a_clear_leader, ([0] * 10**5, [1.0] * 10**5)),
}


def interrupt(call, look=lambda: None):
    """Stops `call` by a signal, once another thread has had turns during it.

    Python also runs a handler just after a call that ignored the signal. So the one that stops it
    must be the third to find the caller at the same instruction, still inside the same call.
    """
    turns, over, places = [], threading.Event(), []

    def take_turns():
        while not over.wait(0.001):
            turns.append(None)

    def handle(number, frame):
        places.append((frame, frame.f_lasti))
        if len(turns) >= 5 and places[-3:] == [places[-1]] * 3:
            signal.setitimer(signal.ITIMER_REAL, 0)
            look()
            raise StopError

    other = threading.Thread(target=take_turns)
    previous = signal.signal(signal.SIGALRM, handle)
    other.start()
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.03, 0.01)
        with pytest.raises(StopError):
            call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
        over.set()
        other.join()


def test_a_call_that_ignores_signals_is_not_taken_for_stopped():
    numbers = np.random.default_rng(0).random(3_000_000)
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        interrupt(lambda: np.sort(numbers, kind="stable"))


@pytest.mark.parametrize("method", POLICY_CALLS)
def test_a_policy_can_be_stopped_and_saved_meanwhile(method):
    maker, arguments = POLICY_CALLS[method]
    policy, seen = maker(), []
    before = policy._snapshot()
    interrupt(lambda: getattr(policy, method)(*arguments), lambda: seen.append(policy._snapshot()))
    np.testing.assert_equal(policy._snapshot(), before)
    np.testing.assert_equal(seen[0]["sums"], before["sums"])


@pytest.mark.parametrize("method", ["upper", "lower", "divergence"])
def test_a_large_family_can_be_stopped(method):
    interrupt(lambda: getattr(large_family(), method)(np.linspace(0.1, 0.9, 3000), 0.2))


@pytest.mark.parametrize("method", ["verdict", "rewards_to_verdict"])
def test_evidence_can_be_stopped(method):
    means = np.linspace(0.4, 0.5, 100_000)[:, None]
    evidence = Evidence(means, np.full_like(means, 1e4), (0, 1), False, False)
    interrupt(lambda: getattr(evidence, method)(0.95, 0))


@pytest.mark.parametrize("method", ["verdict", "unbeaten", "periods_to_verdict"])
def test_evidence_by_period_can_be_stopped(method):
    periods, arms = np.divmod(np.arange(2_000_000), 1000)
    ones = np.ones(len(arms))
    evidence = PeriodEvidence(1000, periods, arms, ones, ones, 0 * ones, (0, 1), False)
    interrupt(lambda: getattr(evidence, method)(0.95, 0))


def test_a_simulation_by_period_can_be_stopped():
    options = {"minimize": False, "race": False, "batch": 10**12, "horizon": 10**12, "runs": 1}
    options |= {"seed": 0, "confidence": 0.95, "tolerance": 0, "threads": 1}
    interrupt(lambda: identify_by_period([("beta", 2, 2)] * 2, (0, 1), **options))


def test_a_stopped_decision_is_made_rightly_afterwards():
    family = kb.TiltedFamily(np.linspace(0, 1, 1000), np.ones(1000))
    policy = fed(kb.KLUCB(300, family=family), 1)
    before = state_of(policy)
    interrupt(policy.select)
    assert state_of(policy) == before
    assert policy.select() == np.argmax(policy.means)


@pytest.mark.parametrize("drift", [None, kb.Window(1000)], ids=repr)
def test_many_rewards_are_all_recorded_or_none(drift):
    policy = kb.EmpiricalKLUCB(2, bins=10**6, drift=drift)
    rewards = np.random.default_rng(0).random(3_000_000)
    interrupt(functools.partial(policy._update_many, [0] * len(rewards), rewards, [], None))
    assert policy.t == 0
    policy.update_many([0] * 200_000, rewards[:200_000])
    assert policy.t == (1000 if drift else 200_000)


def test_other_threads_wait_for_a_long_call():
    policy = fed(kb.NPTS(2, seed=1), 300)
    expected, found = policy.probabilities(), []
    reader = threading.Thread(target=lambda: found.append(policy.probabilities()))
    reader.start()
    policy.update(0, 1.0, 10**6)
    reader.join()
    assert found[0].tolist() in (expected.tolist(), policy.probabilities().tolist())
