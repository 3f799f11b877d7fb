"""Figures for a paper: the size of a column, greyscale, styles, and final regret."""

import functools
import io

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

import klbandits as kb

COLUMN = 3.3, 2.5
COINS = kb.Bandit.bernoulli([0.4, 0.6, 0.2])


@functools.cache
def compared(bandit=COINS):
    policies = {kind.__name__: kind(3) for kind in (kb.KLUCB, kb.IMED, kb.Thompson, kb.UCB)}
    return kb.compare(policies, bandit, 2500, runs=4)


def swept(values):
    policies = {value: kb.UCB(3, bounds=(0, float(value))) for value in values}
    return kb.compare(policies, COINS, 300, runs=4)


@pytest.fixture
def ax():
    return Figure(COLUMN).subplots()


def assert_fits(ax):
    ax.figure.savefig(io.BytesIO(), format="raw")
    assert ax.figure.bbox.count_contains(ax.get_tightbbox().corners()) == 4
    for label in (ax.xaxis.label, ax.yaxis.label):
        if label.get_text():
            assert ax.figure.bbox.count_contains(label.get_window_extent().corners()) == 4
    assert ax.bbox.size.prod() > 0.3 * ax.figure.bbox.size.prod()
    if ax.get_legend() is None:
        return
    legend = ax.get_legend().get_window_extent()
    assert not legend.overlaps(ax.xaxis.label.get_window_extent())
    for line in ax.get_lines():
        if line.get_transform() == ax.transData:
            points = ax.transData.transform(line.get_xydata())
            visible = [point for point in points if ax.bbox.contains(*point)]
            assert not any(legend.contains(*point) for point in visible)


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: compared(kb.Bandit.scenario("changing-one")).plot(ax, band=0.9),
        lambda ax: swept(range(1, 11)).plot(ax),
        lambda ax: kb.compare({"W" * 25: kb.KLUCB(3)}, COINS, 99).plot(ax),
        lambda ax: compared().plot_final(ax),
        lambda ax: kb.identify(kb.TopTwo(3), COINS, 5000, runs=4).plot(ax),
        lambda ax: compared().plot_pulls(ax),
    ],
)
def test_a_plot_fits_a_column(draw, ax):
    assert_fits(draw(ax))


@pytest.mark.parametrize("method", ["plot", "plot_pulls", "plot_final"])
@pytest.mark.parametrize("policies", [2, 8, 30])
def test_a_figure_of_ours_has_room_for_long_names(method, policies):
    names = [f"a policy with a name that goes on and on, $x^{n}$" for n in range(policies)]
    results = kb.compare(dict.fromkeys(names, kb.KLUCB(3)), COINS, 50, runs=2)
    ax = getattr(results, method)()
    pyplot.close(ax.figure)
    assert_fits(ax)


def test_a_users_figure_keeps_its_layout_if_nothing_is_cut_off():
    ax = compared().plot(Figure().subplots(), band=None, lower_bound=False)
    assert ax.figure.get_layout_engine() is None


def test_curves_differ_without_colour_even_if_drawn_apart():
    ax, results = Figure().subplots(), compared()
    kb.Comparison(list(results.values())[1:]).plot(ax, lower_bound=False)
    lines = results["KLUCB"].plot(ax, lower_bound=False).get_lines()
    assert len({line.get_marker() for line in lines}) == 4
    assert len({line.get_linestyle() for line in lines}) == 4


def test_a_style_for_each_policy():
    results, ax = compared(), Figure().subplots()
    results.plot(ax, styles={"IMED": {"c": "black", "ls": "-", "label": "$I$"}})
    line = ax.get_lines()[1]
    assert (line.get_color(), line.get_linestyle(), line.get_label()) == ("black", "-", "$I$")
    assert results["UCB"].plot(ax, style={"marker": "*"}).get_lines()[-2].get_marker() == "*"
    with pytest.raises(ValueError, match=r"among \['KLUCB'.*got 'imed'"):
        results.plot(ax, styles={"imed": {}})
    with pytest.raises(TypeError, match="keywords of matplotlib's plot"):
        results.plot(ax, styles={"IMED": "k--"})


def test_changes_are_marked_once_in_linear_time():
    ax = Figure().subplots()
    for result in list(compared(kb.Bandit.scenario("changing-all")).values())[:2]:
        result.plot(ax)
    marks = [line.get_xdata()[0] for line in ax.get_lines() if len(line.get_xdata()) == 2]
    assert (ax.get_xscale(), marks, len(ax.get_lines())) == ("linear", [1000, 2000], 4)


def test_pulls_on_a_list_of_bandits_go_by_rank_in_each(ax):
    bandits = [kb.Bandit.bernoulli(means) for means in ([1, 0], [0, 1])]
    result = kb.simulate(kb.KLUCB(2), bandits, 100, runs=3)
    assert result.plot_pulls(ax).containers[0].lines[0].get_xdata().tolist() == [99, 1]


def test_final_regret_by_name(ax):
    results = compared()
    points, _, (bars,) = results.plot_final(ax).containers[0].lines
    summaries = [results[label.get_text()].summary() for label in ax.get_yticklabels()]
    assert points.get_xdata() == pytest.approx(sorted(each.mean for each in summaries))
    widths = [np.ptp(bar[:, 0]) for bar in bars.get_segments()]
    assert widths == pytest.approx([4 * each.stderr for each in summaries])


@pytest.mark.parametrize(
    ("names", "scale"), [([3, 1.5, np.int64(1)], "linear"), (["100", "1", "1e1"], "log")]
)
def test_final_regret_against_a_parameter(names, scale, ax, tmp_path):
    swept(names).save(tmp_path / "sweep")
    results = kb.Comparison.load(tmp_path / "sweep")
    assert list(results) == names
    curve = results.plot_final(ax).containers[0].lines[0]
    in_order = sorted(names, key=float)
    assert_array_equal(curve.get_xydata(), [[float(n), results[n].mean[-1]] for n in in_order])
    assert ax.get_xscale() == scale
