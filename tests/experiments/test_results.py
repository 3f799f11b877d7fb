"""Summaries, frames and pictures of results."""

import dataclasses
import io
import math
import pickle
import statistics
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import klbandits as kb
from klbandits._experiments.plots.axes import plain_text
from support.handwritten import RoundRobin

COINS = kb.Bandit.bernoulli([0.4, 0.6, 0.2], labels=["$5 or $10", "_b", r"$\nonsense{$"])
ODD_NAMES = ["_first", r"$\frac$ off"]


@pytest.fixture(scope="module")
def results():
    policies = dict(zip(ODD_NAMES, [kb.UCB(3), kb.KLUCB(3, exploration="plus")], strict=True))
    return kb.compare(policies, COINS, 2000, runs=41)


@pytest.fixture
def ax():
    return Figure().subplots()


def legend_of(ax):
    ax.figure.savefig(io.BytesIO())  # Drawing is what fails on a label taken for a formula.
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_summary(results):
    result = results["_first"]
    values = sorted(result.regret[:, result.checkpoints.tolist().index(100)])
    summary = result.summary(at=100, quantiles=[0, 0.5, 0.95])
    assert summary.mean == pytest.approx(statistics.mean(values))
    assert summary.stderr == pytest.approx(statistics.stdev(values) / math.sqrt(41))
    assert summary.quantiles == pytest.approx({0: values[0], 0.5: values[20], 0.95: values[38]})
    assert results.summary()["_first"][:2] == pytest.approx((result.mean[-1], result.stderr[-1]))
    with pytest.raises(ValueError, match=r"got 101; the nearest: \[100, 120\]"):
        result.summary(at=101)
    with pytest.raises(ValueError, match=r"quantiles\[0\] must be from 0 to 1"):
        result.summary(quantiles=[95])


def test_differences_are_paired(results):
    first, second = results.values()
    difference = results.difference(*ODD_NAMES)
    assert difference.mean == pytest.approx(first.mean[-1] - second.mean[-1])
    assert 0 < difference.stderr < math.hypot(first.stderr[-1], second.stderr[-1])
    assert results.difference("_first", "_first")[:2] == (0, 0)
    with pytest.raises(KeyError, match=r"_first.*'third'"):
        results.difference("_first", "third")


def test_only_like_results_make_a_comparison(results):
    first, second = results.values()
    assert list(kb.Comparison([second, first])) == ODD_NAMES[::-1]
    with pytest.raises(ValueError, match="same bandit"):
        kb.Comparison([first, dataclasses.replace(second, seed=1)])
    with pytest.raises(ValueError, match="distinct names"):
        kb.Comparison([first, first])


def test_a_mapping_names_the_results_anew(results):
    first, second = results.values()
    renamed = kb.Comparison({"old": first, "new": second})
    assert [result.name for result in renamed.values()] == list(renamed) == ["old", "new"]
    assert renamed.difference("old", "new") == results.difference(*ODD_NAMES)
    assert list(kb.Comparison(results)) == [first.name, second.name] == ODD_NAMES
    for wrong in ({"a": 1}, {None: first}, first):
        with pytest.raises(TypeError, match="must be"):
            kb.Comparison(wrong)


def test_repr(results):
    title, header, best, worst = repr(results).splitlines()
    assert title == "Comparison: 3 arms, 2,000 rounds, seed 0, 41 runs, stream sampling"
    assert header.split()[:6] == ["policy", "regret", "stderr", "5%", "50%", "95%"]
    assert best.startswith(ODD_NAMES[1])
    assert float(worst.split()[1]) == pytest.approx(results["_first"].mean[-1], abs=0.05)
    assert "+/-" in repr(results["_first"])


# matplotlib 3.6 calls pyparsing by names that it has since deprecated.
def test_a_single_run_has_no_standard_error(ax):
    results = kb.compare({"a": RoundRobin(3), "b": kb.UCB(3)}, COINS, 3, runs=1)
    assert math.isnan(results["a"].summary().stderr)
    assert repr(results["a"]).endswith("regret 0.6 (1 run)")
    assert "nan" not in repr(results)
    assert not results.plot(ax).collections
    assert legend_of(results.plot_pulls(Figure().subplots())) == ["a", "b"]


def test_frames_and_pickles(results):
    frame = pickle.loads(pickle.dumps(results)).to_frame()
    assert frame.columns.tolist() == ["policy", "run", "t", "regret"]
    for name, result in results.items():
        wide = frame[frame.policy == name].pivot(index="run", columns="t", values="regret")
        assert_array_equal(wide, result.regret)
        assert_array_equal(wide.columns, result.checkpoints)


def test_the_regret_plot(results, ax):
    assert results.plot(ax) is ax
    assert legend_of(ax) == [*map(plain_text, ODD_NAMES), "lower bound (asymptotic)"]
    assert (ax.get_xscale(), len(ax.collections)) == ("log", 2)
    curve, _, bound = ax.get_lines()
    assert_array_equal(curve.get_ydata(), results["_first"].mean)
    assert bound.get_ydata()[-1] == pytest.approx(kb.theory.lower_bound(COINS) * math.log(2000))


@pytest.mark.parametrize("family", [kb.Gaussian(1), kb.Poisson(), "arms"], ids=str)
def test_the_lower_bound_of_a_family(results, family):
    for drawn in (results, results["_first"]):
        bound = drawn.plot(Figure().subplots(), lower_bound=family).get_lines()[-1].get_ydata()
        assert bound[-1] == pytest.approx(kb.theory.lower_bound(COINS, family) * math.log(2000))


@pytest.mark.parametrize(
    ("bandit", "wanted", "error", "message"),
    [
        (COINS, kb.Gaussian, TypeError, "lower_bound must be"),
        (COINS, 17.5, TypeError, "lower_bound must be"),
        (COINS, "no", ValueError, "lower_bound must be"),
        ([COINS, COINS], kb.Poisson(), ValueError, "needs one bandit"),
        (kb.Bandit.piecewise([COINS, COINS], [0, 5]), kb.Poisson(), ValueError, "piecewise"),
        (COINS, kb.TiltedFamily([2, 3], [1, 1]), ValueError, "mean"),
    ],
)
def test_a_lower_bound_that_cannot_be_drawn(ax, bandit, wanted, error, message):
    result = kb.simulate(kb.KLUCB(len(COINS)), bandit, 10, runs=2)
    with pytest.raises(error, match=message):
        result.plot(ax, lower_bound=wanted)
    assert not ax.get_lines()


def test_results_share_axes_and_one_lower_bound(results, ax):
    for result in results.values():
        result.plot(ax=ax, band=1)
    assert len(legend_of(ax)) == 3
    assert ax.collections[0].get_paths()[0].vertices[:, 1].max() == results["_first"].regret.max()
    with pytest.raises(ValueError, match="band must be"):
        results.plot(ax, band=90)


@pytest.mark.parametrize("samples", [[[1, 5], [2, 3]], [[1], [0, 1]], [[0, 1], [1, 0]]])
def test_no_line_where_the_bound_is_undefined_or_zero(samples, ax):
    result = kb.simulate(RoundRobin(2), kb.Bandit.from_samples(samples), 10, runs=2)
    assert legend_of(result.plot(ax)) == ["RoundRobin"]


def test_a_distant_lower_bound_does_not_flatten_the_curves(ax):
    result = kb.simulate(kb.KLUCB(3), kb.Bandit.bernoulli([0.5, 0.49999, 0.2]), 1000, runs=5)
    assert result.mean[-1] < result.plot(ax).get_ylim()[1] < 3 * result.mean[-1]


def test_two_horizons_share_one_distant_lower_bound(ax):
    bandit = kb.Bandit.bernoulli([0.5, 0.49999, 0.2])
    for horizon in (1000, 5000, 100):
        kb.simulate(kb.KLUCB(3), bandit, horizon, runs=5).plot(ax)
    assert legend_of(ax) == ["KLUCB"] * 3 + ["lower bound (asymptotic)"]
    *_, longest, _, bound = ax.get_lines()
    assert bound.get_xdata()[-1] == 5000
    assert longest.get_ydata()[-1] < ax.get_ylim()[1] < 3 * longest.get_ydata()[-1]


@pytest.mark.parametrize("method", ["plot", "plot_pulls"])
def test_a_long_legend_is_ranked_beside_the_axes(method):
    policies = {str(n): kb.UCB(3, bounds=(0, 1 + n % 5 + n / 30)) for n in range(22)}
    results = kb.compare(policies, COINS, 300, runs=2)
    ax = getattr(results, method)(Figure((9, 6), layout="constrained").subplots())
    regrets = [results[name].mean[-1] for name in legend_of(ax)[:22]]
    assert regrets == sorted(regrets, reverse=True)
    ax.figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert ax.bbox.x1 <= box.x0 < box.x1 <= ax.figure.bbox.x1


def test_pulls_of_named_arms(results, ax):
    assert legend_of(results.plot_pulls(ax)) == list(map(plain_text, ODD_NAMES))
    assert ax.get_yticklabels()[1].get_text() == r"\$5 or \$10 (0.4)"
    drawn = ax.containers[0].lines[0].get_xdata()
    assert_array_equal(drawn, results["_first"].pulls.mean(axis=0)[[1, 0, 2]])


def test_pulls_of_thousands_of_arms(ax):
    result = kb.simulate(
        RoundRobin(5000), kb.Bandit.bernoulli(np.linspace(0, 1, 5000)), 1e4, runs=1
    )
    (line,) = result.plot_pulls(ax).get_lines()
    assert 50 < len(line.get_ydata()) <= 200
    assert set(line.get_ydata()) == {2}


@pytest.mark.parametrize(
    ("module", "method", "extra"),
    [("matplotlib.pyplot", "plot", "plot"), ("pandas", "to_frame", "pandas")],
)
def test_a_missing_extra_is_named(results, monkeypatch, module, method, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pip install .klbandits\[{extra}\]"):
        getattr(results, method)()
