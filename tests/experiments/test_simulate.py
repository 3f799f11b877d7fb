"""play, simulate and compare: their arguments, and policies written in Python."""

import io
import random
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import klbandits as kb
from klbandits import reference
from klbandits._util import progress as progress_bar
from support.handwritten import RoundRobin, Stepped, Uniform

COINS = kb.Bandit.bernoulli([0.5, 0.4, 0.45])
NAMED = kb.Bandit.bernoulli([0.5, 0.4, 0.45], labels=["a", "b", "c"])


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize(
    ("policy", "bandit"),
    [
        (kb.KLUCB(["a", "b", "c"], ties="random"), NAMED),
        (kb.Thompson(3), COINS),
        (kb.EmpiricalKLUCB(5), kb.Bandit.scenario("five-betas")),
        (kb.UCB(12), kb.Bandit.bernoulli(np.linspace(0.1, 0.9, 12))),
    ],
)
def test_stepping_from_python_gives_the_same_bits(policy, bandit, batch):
    options = {"runs": 3, "seed": 5, "batch": batch}
    native = kb.simulate(policy, bandit, 1500, **options)
    stepped = kb.simulate(Stepped(policy), bandit, 1500, **options)
    assert_array_equal(stepped.regret, native.regret)
    assert_array_equal(stepped.pulls, native.pulls)
    assert policy.t == 0


def test_a_reference_twin_can_be_compared_with_its_core():
    policies = {"core": kb.KLMS(3), "twin": reference.KLMS(3)}
    results = kb.compare(policies, COINS, 100, runs=2)
    assert_array_equal(results["core"].regret, results["twin"].regret)


def test_a_policy_needs_only_select_and_update():
    result = kb.simulate(RoundRobin(3), COINS, 30, runs=2, checkpoints=[2])
    assert result.pulls.tolist() == [[10, 10, 10]] * 2
    assert result.mean == pytest.approx([0.1, 1.5])
    # Without reserve it hears nothing during a batch, and so repeats itself.
    assert kb.simulate(RoundRobin(3), COINS, 9, runs=1, batch=4).pulls.tolist() == [[4, 4, 1]]
    assert kb.play(RoundRobin(2), [[0, 0], [1]], 3).tolist() == [0, 1, 0]


def spawn(generator):
    """Before NumPy 1.25, a generator spawns only through its seed sequence."""
    source = generator if hasattr(generator, "spawn") else generator.bit_generator._seed_seq
    return source.spawn(1)[0]


class Drawing:
    """Makes a generator for each draw, from what `derive` takes of its source."""

    def __init__(self, source, derive):
        self.source, self.derive = source, derive

    def random(self):
        return np.random.default_rng(self.derive(self.source)).random()


@pytest.mark.parametrize(
    "make",
    [
        np.random.default_rng,
        np.random.RandomState,
        random.Random,
        lambda seed: np.random.RandomState(np.random.PCG64(seed)),
        lambda seed: Drawing(np.random.default_rng(seed), lambda source: source.bit_generator),
        lambda seed: Drawing(np.random.default_rng(seed), spawn),
        lambda seed: Drawing(np.random.Philox(seed), lambda source: source),
        lambda seed: Drawing(np.random.SeedSequence(seed), lambda source: source.spawn(1)[0]),
    ],
)
def test_each_run_has_random_draws_of_its_own(make):
    policy = Uniform(3, make(0))
    first, again, other = (kb.simulate(policy, COINS, 200, runs=5, seed=s) for s in (1, 1, 2))
    assert len(np.unique(np.vstack([first.regret, other.regret]), axis=0)) == 10
    assert_array_equal(first.regret, again.regret)
    assert policy.generator.random() == make(0).random()


@pytest.mark.parametrize(
    ("make", "pulls"),
    [(np.random.default_rng, [71, 69, 60]), (np.random.RandomState, [68, 67, 65])],
)
def test_the_draws_of_a_users_generator_stay_as_released(make, pulls):
    assert kb.simulate(Uniform(3, make(0)), COINS, 200, runs=2).pulls[1].tolist() == pulls


def test_the_result_keeps_the_policy_as_it_was():
    policy = kb.KLUCB(3)
    policy.update(1, 1.0, 40)
    result = kb.simulate(policy, COINS, 1e2, runs=4)
    policy.update(0, 1.0, 500)
    assert (result.policy.t, result.horizon) == (40, 100)
    assert_array_equal(result.rerun().regret, result.regret)


@pytest.mark.parametrize(
    ("policy", "bandit", "horizon", "asked", "used"),
    [
        (kb.KLUCB(3), COINS, 10**7, "auto", "stream"),
        (kb.KLUCB(3), COINS, 10**7 + 1, "auto", "aggregate"),
        (kb.KLUCB(3), COINS, 10**7 + 1, "stream", "stream"),
        (kb.KLUCB(3), COINS, 100, "aggregate", "aggregate"),
        (kb.KLUCB(2), kb.Bandit.beta([1, 2], 3), 100, "aggregate", "stream"),
        (RoundRobin(3), COINS, 100, "aggregate", "stream"),
    ],
)
def test_the_sampling_that_was_used_is_recorded(policy, bandit, horizon, asked, used):
    assert kb.simulate(policy, bandit, horizon, runs=1, sampling=asked).sampling == used


def test_labels_in_another_order_are_refused():
    for arms in (["b", "a", "c"], ["c", "x", "y"]):
        with pytest.raises(ValueError, match=f"paired by position, but '{arms[0]}'"):
            kb.simulate(kb.KLUCB(arms), NAMED, 10)
    shuffled = kb.Bandit.bernoulli([0.1, 0.2, 0.3], labels=[2, 0, 1])
    informed = kb.KLUCB(3)
    assert kb.simulate(informed, shuffled, 10).arms == (2, 0, 1)
    informed.update(0, 1.0)
    with pytest.raises(ValueError, match="paired by position"):
        kb.simulate(informed, shuffled, 10)
    assert kb.simulate(kb.KLUCB(["x", "y", "z"]), COINS, 10).arms == ("x", "y", "z")


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"policy": kb.KLUCB(2)}, ValueError, "policy has 2 arms and the bandit 3"),
        ({"policy": kb.KLUCB}, TypeError, "instance"),
        ({"policy": "klucb"}, TypeError, "select and update"),
        ({"policy": RoundRobin(4)}, ValueError, r"one of the arms \[0, 1, 2\], got 3"),
        ({"bandit": [0.1, 0.2, 0.3]}, TypeError, "bandit must be a Bandit"),
        ({"bandit": kb.Bandit.poisson([0, 1, 2])}, ValueError, "arm 1 .* 0.0 to inf.* 0.0 to 1.0"),
        ({"horizon": 0}, ValueError, "horizon must be a whole number"),
        ({"horizon": 10.5}, ValueError, "horizon.*10.5"),
        ({"horizon": float("nan")}, ValueError, "horizon.*nan"),
        ({"horizon": 2**53 + 1}, ValueError, "horizon.*9,007,199,254,740,992"),
        ({"horizon": "10"}, TypeError, "horizon"),
        ({"runs": 0}, ValueError, "runs"),
        ({"runs": True}, TypeError, "runs"),
        ({"runs": 10**13}, ValueError, r"runs x \(8 checkpoints \+ 3 arms\) would need.*memory"),
        ({"horizon": 1e14, "checkpoints": range(1, 10**14)}, ValueError, "checkpoints would need"),
        ({"seed": -1}, ValueError, "seed"),
        ({"seed": 2**64}, ValueError, "seed"),
        ({"sampling": "fast"}, ValueError, "sampling must be one of"),
        ({"batch": 0}, ValueError, "batch"),
        ({"threads": 0}, ValueError, "threads"),
        ({"executor": 4}, TypeError, "executor"),
        ({"progress": "yes"}, TypeError, "progress"),
    ],
)
def test_simulate_names_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        kb.simulate(**{"policy": kb.KLUCB(3), "bandit": COINS, "horizon": 10, **change})


def test_compare_checks_every_policy_before_it_runs_one():
    # The first would raise another error if it ran.
    with pytest.raises(ValueError, match="'short': the policy has 2 arms"):
        kb.compare({"wild": RoundRobin(4), "short": kb.UCB(2)}, COINS, 10)
    with pytest.raises(TypeError, match="names to policies"):
        kb.compare([kb.UCB(3)], COINS, 10)
    with pytest.raises(ValueError, match="at least one"):
        kb.compare({}, COINS, 10)


@pytest.mark.parametrize("wrap", [lambda policy: policy, Stepped])
@pytest.mark.parametrize(
    ("rewards", "horizon", "error", "message"),
    [
        ([[0], [1, 1]], 10**6, ValueError, "arm 1"),
        ([[0], []], 2, ValueError, "arm 1"),
        ([[0], [1]], 10**15, ValueError, "horizon=1,000,000,000,000,000 rounds would need"),
        ([[0], [1], [1]], 2, ValueError, "policy's 2 arms, got 3 rows"),
        ([[0], [1, np.nan]], 2, ValueError, r"rewards\[1\]\[1\] must be finite"),
        ([[0], [2.5]], 2, ValueError, "2.5"),
        ([0, 1], 2, ValueError, r"rewards\[0\] must be a row"),
        ({0: [0], 1: [1]}, 2, TypeError, "sequence of rows"),
    ],
)
def test_play_names_bad_input(wrap, rewards, horizon, error, message):
    with pytest.raises(error, match=message):
        kb.play(wrap(kb.KLUCB(2)), rewards, horizon)


@pytest.mark.parametrize(
    ("progress", "terminal", "long", "shown"),
    [
        (None, True, True, True),
        (None, True, False, False),
        (None, False, True, False),
        (False, True, True, False),
        (True, False, False, True),
    ],
)
def test_when_the_bar_is_shown(monkeypatch, progress, terminal, long, shown):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0 if long else 3600)
    kb.compare({"a": RoundRobin(3), "b": kb.UCB(3)}, COINS, 10, runs=3, progress=progress)
    assert "/6 runs" in screen.getvalue() if shown else not screen.getvalue()


def test_a_missing_tqdm_matters_only_if_the_bar_was_asked_for(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    monkeypatch.setattr(progress_bar, "_someone_is_watching", lambda: True)
    monkeypatch.setattr(progress_bar, "QUIET_SECONDS", 0)
    assert kb.simulate(RoundRobin(3), COINS, 10).runs == 100
    with pytest.raises(ImportError, match=r"klbandits\[progress\]"):
        kb.simulate(RoundRobin(3), COINS, 10, progress=True)
