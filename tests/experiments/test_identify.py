"""Runs that end at a verdict."""

import dataclasses
import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import klbandits as kb
from klbandits import Bandit, reference
from support.handwritten import Stepped, Uniform

EASY, OTHER = Bandit.bernoulli([0.1, 0.9, 0.2]), Bandit.bernoulli([0.95, 0.1, 0.3])
CLOSE = Bandit.bernoulli([0.5, 0.7, 0.4])
OUTCOME = ("rounds", "decided", "best", "regret", "pulls")


class SteppedToAVerdict(Stepped):
    def verdict(self, confidence, tolerance, steady):
        return self.policy.verdict(confidence, tolerance=tolerance, steady=steady)


def assert_same(found, expected):
    for name in OUTCOME:
        ours, theirs = np.asarray(getattr(found, name)), np.asarray(getattr(expected, name))
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("name", "direction", "options"),
    [
        ("RoundRobin", "maximize", {"confidence": 0.6, "tolerance": 1.0}),
        ("RoundRobin", "maximize", {"batch": 32}),
        ("TopTwo", "maximize", {"batch": 25, "delay": [0, 4, math.inf]}),
        ("KLUCB", "minimize", {"batch": 35, "tolerance": 0.5}),
    ],
)
def test_the_core_python_steps_and_the_reference_agree(name, direction, options):
    policy, twin = (getattr(lib, name)(3, direction=direction) for lib in (kb, reference))
    job, options = ([EASY, OTHER], 70), {"seed": 2, **options}
    core = kb.identify(policy, *job, **options)
    assert core.decided.any()
    assert_same(kb.identify(SteppedToAVerdict(policy), *job, **options), core)
    assert_same(reference.identify(twin, *job, **options), core)


@pytest.mark.parametrize("options", [{}, {"delay": 10}])
def test_a_run_ends_at_the_first_look_that_is_decided(options):
    found = kb.identify(kb.TopTwo(3), CLOSE, 10**5, runs=2, **options)
    stepped = kb.identify(SteppedToAVerdict(kb.TopTwo(3)), CLOSE, 10**5, runs=2, **options)
    assert_same(found, stepped)
    simulated = kb.simulate(kb.TopTwo(3), CLOSE, found.rounds[1], runs=2, **options)
    assert_array_equal(simulated.pulls[1], found.pulls[1])
    assert simulated.regret[1, -1] == found.regret[1]


def test_the_horizon_ends_the_last_batch():
    sure = Bandit.bernoulli([0, 1])
    found = kb.identify(kb.RoundRobin(2), sure, 50, runs=1, batch=1000)
    assert (found.rounds[0], found.decided[0], found.best[0]) == (50, True, 1)
    found = kb.identify(kb.RoundRobin(2), sure, 3, runs=1, batch=2)
    assert (found.rounds[0], found.decided[0], found.best[0]) == (3, False, 1)
    assert kb.identify(kb.RoundRobin(2), sure, 9, runs=1, delay=math.inf).best[0] == -1


def test_a_policy_that_has_decided_plays_no_round():
    policy = kb.KLUCB(3)
    policy.update_many([0, 1, 2] * 50, [1, 0, 0] * 50)
    found = kb.identify(policy, EASY, 100, runs=1)
    assert (found.rounds[0], found.best[0], found.wrong[0]) == (0, 0, True)


def test_an_overridden_verdict_is_obeyed():
    class Hasty(kb.RoundRobin):
        def verdict(self, confidence, tolerance, steady):
            return SimpleNamespace(decided=self.t >= 5, best=2)

    found = kb.identify(Hasty(3), EASY, 100, runs=1)
    assert (found.rounds[0], found.best[0]) == (5, 2)


def test_totals_give_the_law_of_the_stream():
    """Within four standard errors."""
    stream, totals = (
        kb.identify(kb.RoundRobin(3), CLOSE, 10**5, runs=200, batch=60, sampling=each)
        for each in ("stream", "aggregate")
    )
    assert (stream.sampling, totals.sampling) == ("stream", "aggregate")
    first, second = stream.summary(), totals.summary()
    assert 0 < abs(first.mean - second.mean) < 4 * math.hypot(first.stderr, second.stderr)
    assert kb.identify(kb.RoundRobin(3), EASY, 10**9, runs=1).sampling == "stream"


def test_threads_executors_pickles_and_files_change_nothing(tmp_path):
    job, options = (kb.TopTwo(3), [EASY, CLOSE], 300), {"runs": 9, "tolerance": 0.01, "delay": 2}
    found = kb.identify(*job, threads=1, **options)
    assert 0 < found.decided.sum() < 9
    with ThreadPoolExecutor(2) as pool:
        assert_same(kb.identify(*job, executor=pool, progress=True, **options), found)
    found.save(tmp_path / "found")
    for copy in (kb.Identification.load(tmp_path / "found"), pickle.loads(pickle.dumps(found))):
        assert repr(copy) == repr(found)
        assert_same(copy, found)
        assert_same(copy.rerun(threads=3), found)
    with pytest.raises(ValueError, match=r"use klbandits\.Identification\.load"):
        kb.Result.load(tmp_path / "found")


def test_format_2_still_loads():
    saved = kb.Identification.load(Path(__file__).with_name("identification_format_2.npz"))
    assert (saved.bandit, saved.confidence, saved.tolerance, saved.batch) == (EASY, 0.9, 0.1, 6)
    assert saved.best.tolist() == [1, 1]
    assert_array_equal(saved.pulls[:, 0], saved.rounds / 3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rounds": np.array([1])}, "add up to its rounds"),
        ({"decided": np.array([False])}, "rounds_0 must be the horizon"),
        ({"best": np.array([3])}, "best_0 must be positions"),
        ({"confidence": 2.0}, "confidence"),
    ],
)
def test_an_inconsistent_file_is_refused(change, message, tmp_path):
    dataclasses.replace(kb.identify(kb.TopTwo(3), EASY, 999, runs=1), **change).save(tmp_path / "a")
    with pytest.raises(ValueError, match=f"cannot load an Identification .*{message}"):
        kb.Identification.load(tmp_path / "a")


def test_what_is_wrong_depends_on_the_tolerance_and_the_direction():
    bandits = [Bandit.bernoulli([0.5, 0.5, 0.25]), Bandit.bernoulli([0.5, 0.75, 0.25])]
    found = kb.identify(kb.RoundRobin(3), bandits, 1, runs=4)
    assert not found.wrong.any()

    def wrong(**change):
        claims = {"decided": np.ones(4, bool), "best": np.array([0, 0, 2, 1])}
        return dataclasses.replace(found, **claims, **change).wrong.tolist()

    assert wrong() == [True, True, True, False]
    assert wrong(tolerance=0.25) == [False, True, True, False]
    assert wrong(direction="minimize") == [True, True, False, True]


def test_the_summary_the_frame_and_the_plot():
    found = kb.identify(kb.RoundRobin(3), CLOSE, 600, runs=40, batch=30)
    decided = found.decided.sum()
    assert 20 <= decided < 36
    assert found.summary().mean == found.rounds.mean()
    assert f"{decided} of 40 runs decided at 95% confidence, 0 wrongly; the others" in repr(found)
    frame = found.to_frame()
    assert list(frame) == ["policy", "run", "rounds", "decided", "best", "wrong", "regret"]
    assert_array_equal(frame.rounds, found.rounds)
    ax = found.plot(Figure().subplots(), label="$5")
    assert ax.get_lines()[0].get_xydata()[[0, -1]].tolist() == [[0, 0], [600, 2.5 * decided]]
    assert ax.get_legend().get_texts()[0].get_text() == rf"\$5: half by {sorted(found.rounds)[19]}"


@pytest.mark.parametrize("library", [kb, reference])
def test_what_drifts_is_refused(library):
    with pytest.raises(ValueError, match="piecewise"):
        library.identify(library.KLUCB(3), [EASY, Bandit.scenario("changing-one")], 10)
    with pytest.raises(NotImplementedError, match="drift"):
        library.identify(library.KLUCB(3, drift=library.Discount(9)), EASY, 10)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"confidence": 95}, ValueError, "confidence"),
        ({"tolerance": -0.1}, ValueError, "tolerance"),
        ({"policy": Uniform(3)}, TypeError, "verdict.* Uniform has none"),
        ({"policy": kb.TopTwo(2)}, ValueError, "policy has 2 arms"),
        ({"runs": 10**13}, ValueError, "would need"),
    ],
)
def test_identify_names_bad_input(change, error, message):
    with pytest.raises(error, match=message):
        kb.identify(**{"policy": kb.TopTwo(3), "bandit": EASY, "horizon": 10, **change})
