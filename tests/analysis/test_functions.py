"""Each of the commands verdict, advise and plan is a function that returns a report."""

import inspect
import json
import math
import pickle
import re
import warnings
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import klbandits as kb
from klbandits import analysis
from klbandits._tables.options import TableKeywords
from klbandits.cli import main
from klbandits.cli._main import build_parser

PAGES = pd.DataFrame(
    {"page": ["old", "new", "idle"], "views": [900, 900, 0], "clicks": [90, 270, 0]}
)
TRIED = PAGES[:2]
SHAPE = {"arm": "page", "trials": "views", "successes": "clicks"}
SPENT = pd.DataFrame({"page": ["a", "b"], "spent": [5, 80]})
DAYS = pd.DataFrame(
    {
        "day": pd.to_datetime(["2026-03-01", "2026-03-01", "2026-03-03", "2026-03-03"]),
        "page": ["a", "b"] * 2,
        "views": [101] * 4,
        "clicks": [10, 20, 13, 21],
    }
)
CALLS = {
    "verdict": (PAGES, {"control": "new", "confidence": 0.9, "minimize": True}),
    "advise": (PAGES, {"next": 70, "policy": "thompson", "min_share": 0.1, "seed": 4}),
    "plan": (TRIED, {"runs": 5, "batch": 10, "tolerance": 0.01, "seed": 2}),
}
every_function = pytest.mark.parametrize("name", CALLS)


def report_of(name):
    frame, keywords = CALLS[name]
    return getattr(analysis, name)(frame, **SHAPE, **keywords)


@every_function
def test_a_command_prints_what_its_function_returns(name, tmp_path, capsys):
    frame, keywords = CALLS[name]
    frame.to_csv(tmp_path / "t.csv", index=False)
    words = [name, str(tmp_path / "t.csv")]
    for key, value in (SHAPE | keywords).items():
        words += ["--" + key.replace("_", "-"), *([] if value is True else [str(value)])]
    assert (main(words), capsys.readouterr().out) == (0, f"{report_of(name)}\n")
    assert main([*words, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == report_of(name).to_dict()


@every_function
def test_every_flag_is_a_keyword(name):
    flags = vars(build_parser().parse_args([name, "t.csv"])).keys()
    keywords = {
        *inspect.signature(getattr(analysis, name)).parameters,
        *TableKeywords.__annotations__,
    }
    assert flags - {"command", "files", "json", "csv", "plot"} == keywords - {"source", "table"}


def test_frames_hold_numbers():
    frame = report_of("verdict").to_frame()
    assert frame["arm"].tolist() == ["old", "new", "idle"]
    assert np.array_equal(frame["mean"], [0.1, 0.3, math.nan], equal_nan=True)
    assert report_of("advise").to_frame()["next"].sum() == 70
    plan = report_of("plan")
    medians = plan.to_frame().set_index("split")["50%"].to_dict()
    assert medians == {name: each.quantiles[0.5] for name, each in plan.policies.items()}
    untried = analysis.verdict(PAGES.assign(views=0, clicks=0), **SHAPE).to_frame()
    assert untried["mean"].dtype == float


def test_a_report_is_true_only_if_it_is_decided():
    assert analysis.verdict(TRIED, **SHAPE)
    assert not analysis.verdict(PAGES, **SHAPE)


@every_function
def test_a_report_pickles_by_public_paths(name):
    report = report_of(name)
    assert not re.search(rb"klbandits[.a-z]*\._", pickle.dumps(report))
    assert pickle.loads(pickle.dumps(report)) == report


@every_function
def test_changing_the_dict_leaves_the_report(name):
    report = report_of(name)
    changed, text = report.to_dict(), json.dumps(report.to_dict())
    (changed["arms"][0] if "arms" in changed else changed["policies"]["top two"]).clear()
    assert json.dumps(report.to_dict()) == text


@every_function
def test_a_report_draws_on_a_new_figure_or_on_yours(name):
    report = report_of(name)
    axes = report.plot()
    assert axes.figure.number in pyplot.get_fignums()
    assert axes.has_data()
    pyplot.close(axes.figure)
    whole = Figure((12, 9))
    part = whole.subfigures(2)[1]
    assert report.plot(part) in part.axes
    assert whole.get_size_inches().tolist() == [12, 9]
    with pytest.raises(TypeError, match="Figure or a SubFigure, not Axes"):
        report.plot(axes)


def test_a_plan_that_simulates_nothing():
    plan = analysis.plan(means=[0.5, 0.5])
    assert str(plan) == "No end is in sight: the best arms are equal, so give a tolerance."
    assert plan.to_frame().empty
    with pytest.raises(ValueError, match="nothing was simulated"):
        plan.plot(Figure())


def test_a_notebook_shows_labels_as_text():
    frame = TRIED.assign(page=["<b>$1", "$2 & up"]).rename(columns={"views": "<i>"})
    shown = analysis.verdict(frame, **SHAPE | {"trials": "<i>"})._repr_html_()
    assert "<td>&lt;b&gt;$1</td>" in shown
    assert "$2 &amp; up" in shown
    assert "<i>" not in shown
    assert "mathjax_ignore" in shown


@pytest.mark.parametrize(
    "half_life", ["48h", "2d", timedelta(days=2), pd.Timedelta("2D"), np.timedelta64(2, "D")]
)
def test_a_half_life_is_text_or_a_duration(half_life):
    first = analysis.advise(DAYS, **SHAPE, time="day", half_life=half_life).arms[0]
    assert (first.count, first.mean) == pytest.approx((151.5, 18 / 151.5), rel=1e-15)


def test_columns_may_be_a_frames_own():
    report = analysis.advise(TRIED, wide=True, columns=TRIED.columns[1:], cap=900)
    assert [row.arm for row in report.arms] == ["views", "clicks"]


def test_a_control_may_be_a_number():
    assert analysis.verdict(TRIED.assign(page=[1, 2]), **SHAPE, control=2).control == "2"


def test_notes_and_caveats_are_warnings_at_the_callers_line():
    rows = pd.DataFrame({"page": ["a", "b", "Total"], "views": [9, 9, 18], "spent": [5, 6, 11]})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        analysis.verdict(rows, arm="page", trials="views", total="spent", bounds=(0, 9))
    found = [(each.category, each.filename) for each in caught]
    assert found == [(analysis.Note, __file__), (analysis.Caveat, __file__)]


@pytest.mark.parametrize(
    ("name", "source", "keywords", "error", "message"),
    [
        ("verdict", SPENT, {"arm": "page", "reward": "spent"}, ValueError, "bounds=(LOW, HIGH)"),
        ("verdict", PAGES, {"reward": "clicks"}, ValueError, "arm=COL, or give wide=True"),
        ("verdict", PAGES, SHAPE | {"control": "x"}, ValueError, "control 'x' is not an arm"),
        ("verdict", PAGES, SHAPE | {"confidence": 95}, ValueError, "confidence must be"),
        ("verdict", PAGES, SHAPE | {"minimize": "no"}, TypeError, "minimize must be True or"),
        ("verdict", DAYS, SHAPE | {"half_life": "2d"}, TypeError, "argument 'half_life'"),
        ("verdict", PAGES, SHAPE | {"dates": "day-first"}, ValueError, "dates needs time=COL"),
        ("verdict", DAYS, SHAPE | {"time": "day", "dates": "us"}, ValueError, "dates must be"),
        ("verdict", PAGES, {"wide": True, "columns": "views"}, TypeError, "columns must be a list"),
        ("verdict", {"a": [1]}, SHAPE, TypeError, "must be a path"),
        ("advise", PAGES, SHAPE | {"next": 0.5}, ValueError, "next must be a whole number"),
        ("advise", PAGES, SHAPE | {"min_share": 0.5}, ValueError, "min_share must be at most 1/3"),
        ("advise", PAGES, SHAPE | {"min_share": math.nan}, ValueError, "min_share must be 0 or"),
        ("advise", PAGES, SHAPE | {"policy": kb.KLUCB(3)}, TypeError, "policy must be a name"),
        ("advise", PAGES, SHAPE | {"seed": None}, TypeError, "seed must be"),
        ("advise", DAYS, SHAPE | {"time": "day", "half_life": 2}, ValueError, "needs a unit"),
        (
            "advise",
            DAYS,
            SHAPE | {"time": "day", "half_life": timedelta(0)},
            ValueError,
            "half_life must",
        ),
        ("plan", [0.1, 0.2], {}, TypeError, "give rates as means=[0.1, 0.2]"),
        ("plan", None, {}, ValueError, "one of means, a table and scenario"),
        ("plan", None, {"means": [10, 12]}, ValueError, "means must be two or more rates"),
        ("plan", None, {"means": [0.1, 0.2], "cap": 1}, ValueError, "cap describes a table"),
        ("plan", None, {"means": [0.1, 0.2], "runs": 0}, ValueError, "runs must be"),
        ("plan", None, {"means": [0.5, 0.5], "seed": -1}, ValueError, "seed must be"),
        ("plan", None, {"means": [0.5, 0.5], "run": 5}, TypeError, "argument 'run'"),
    ],
)
def test_an_error_names_the_keyword(name, source, keywords, error, message):
    assert main(["verdict", "absent.csv"]) == 2  # A command leaves no flags behind.
    with pytest.raises(error, match=re.escape(message)) as caught:
        getattr(analysis, name)(source, **keywords)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("package", ["_tables", "analysis"])
def test_only_the_command_line_spells_a_flag(package):
    for path in Path(kb.__file__).with_name(package).rglob("*.py"):
        assert not re.search(r"--[a-z]|argparse", path.read_text(encoding="utf-8")), path
