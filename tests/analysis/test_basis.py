"""A verdict has a basis, or says why it is withheld."""

import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

from klbandits import analysis
from klbandits.reference.periods import PeriodEvidence
from support.days import SHAPE, ask, days, texts_of, totals

RAMP = days([(9500, 500), (8000, 2000), (5000, 5000)], [(760, 41), (800, 203), (600, 604)])


def test_a_ramp_up_is_judged_by_period_in_any_order():
    report = ask("verdict", RAMP[::-1], control="a")
    assert (report.basis, report.decided, report.withheld) == ("periods", False, None)
    rows = RAMP.index // 2, RAMP.index % 2, RAMP.views, RAMP.clicks / RAMP.views, [np.nan] * 6
    expected = PeriodEvidence(2, *map(list, rows), (0, 1), False).difference(1, 0, 0.95)
    new = report.arms[0]
    assert (new.difference, new.lower, new.upper) == pytest.approx(expected)
    assert (new.count, new.mean) == (7500, 848 / 7500)
    assert "dated by its visit" in report.sentence
    assert pickle.loads(saved := pickle.dumps(report)) == report
    assert b"klbandits._" not in saved
    assert ask("verdict", RAMP, time="none", steady=True).decided


@pytest.mark.parametrize(
    ("counts", "options", "basis"),
    [
        ((10_000, 10_200), {}, "split"),
        ((330_000, 340_000, 330_000), {}, "split"),
        ((10_000, 0, 10_000), {}, "split"),
        ((60_000, 40_000), {}, None),
        ((90_000, 10_000), {"split": [90, 10]}, "split"),
        ((90_000, 10_000), {"split": {"B": 0.1, "a": 0.9}}, "split"),
        ((90_000, 10_000), {"split": [80, 20]}, None),
        ((10_000, 10_000), {"split": [80, 20]}, None),
        ((90_000, 10_000), {"split": [80, 20], "steady": True}, "steady"),
    ],
)
def test_totals(counts, options, basis):
    assert ask("verdict", totals(counts), **options).basis == basis


def test_a_winner_faces_a_sharper_look_at_the_split():
    """The counts are 3.6 standard errors apart, which is too few for the alarm at any time."""
    assert ask("verdict", totals((5180, 4820), (500, 500))).basis == "split"
    assert ask("verdict", totals((5180, 4820), (500, 700))).basis is None
    assert ask("verdict", totals((5160, 4840), (500, 700))).decided


def test_a_withheld_verdict():
    found = ask("verdict", totals((90_000, 10_000), (9000, 1300))).to_dict()
    assert (found["decided"], found["best"], found["reached"]) == (False, None, 0)
    assert {(arm["lower"], arm["upper"], arm["status"]) for arm in found["arms"]} == {
        (None, None, "not judged")
    }
    assert found["sentence"] == f"No verdict: {found['withheld']}."
    for words in ("90% ('a') and 10% ('b')", "time=COL", "split=SHARES", "steady=True"):
        assert words in found["withheld"]


@pytest.mark.parametrize(
    ("daily", "length", "options", "basis"),
    [
        ((5000, 4500), 10, {}, None),
        ((5000, 4500), 10, {"split": [10, 9]}, "periods"),
        ((5000, 4500), 10, {"steady": True}, "periods"),
        ((5500, 4500), 10, {}, "periods"),
        ((5500, 4500), 10, {"split": [1, 1]}, None),
        ((5500, 4500), 1, {}, None),
        ((5000, 5000), 1, {}, "split"),
    ],
)
def test_steady_shares(daily, length, options, basis):
    assert ask("verdict", days([daily] * length), **options).basis == basis


def test_shares_far_from_even_are_unchecked():
    report = ask("verdict", days([(8700, 1300)] * 3))
    assert report.basis == "periods"
    assert "unchecked" in report.notes[-1]
    assert "dated by its visit" not in report.sentence


def test_stray_visits_do_not_stop_the_check():
    assert "losing visitors" in ask("verdict", days([(60, 0), *[(50_000, 46_500)] * 2])).withheld
    assert "planned as 55% ('a') and 45%" in ask("verdict", days([(5500, 4500)] * 3)).notes[-1]


def test_arms_that_took_turns():
    turns = days([(1000, 0), (0, 1000)] * 2, [(140, 0), (0, 90)] * 2).query("views > 0")
    assert "never ran on the same day" in ask("verdict", turns).withheld
    assert ask("verdict", turns, steady=True).decided
    assert ask("verdict", turns[:2]).basis == "split"
    assert "not checked" in ask("verdict", turns, steady=True, split=[1, 9]).notes[-1]


def test_totals_that_mislead():
    paradox = days([(60_000, 1000), (20_000, 20_000)], [(4200, 80), (800, 1040)])
    assert "'b' has won: it has the highest rate within periods" in ask("verdict", paradox).sentence
    for name in ("verdict", "advise"):
        assert "'a' has the best total, but 'b' leads" in " ".join(ask(name, paradox).notes)
    assert ask("plan", RAMP, horizon=2, runs=1).estimate > 10**6


def test_sound_splits_pass():
    """Both checks err once in 1,000, so two errors in 300 tables would be a surprise."""
    draw = np.random.default_rng(1)
    reports = [ask("verdict", days(draw.multinomial(3000, [1 / 3] * 3, 5))) for _ in range(300)]
    assert sum(each.basis is None or "shares move" in each.sentence for each in reports) <= 1


def test_one_period_is_judged_as_the_first_of_many():
    frame = days([(1000, 1000)], [(100, 150)])
    ends = {ask("verdict", frame, time=time).arms[1].lower for time in ("date", "none")}
    assert len(ends) == 2


def test_late_rewards():
    moving = days([(900, 100), (990, 10)], [(90, 8), (99, 11)])
    assert "period 2026-03-03, 'b' paid more" in ask("verdict", moving, steady=True).withheld
    report = ask(
        "verdict",
        days([(0, 0), (900, 900), (900, 900), (9, 9)], [(1, 0), (90, 200), (90, 200), (10, 2)]),
    )
    assert (report.decided, len(report.timeline["periods"]["starts"])) == (True, 2)
    assert "joined 2 of the periods" in report.notes[-1]


def test_arms_that_no_longer_meet():
    report = ask("verdict", days([(99, 99, 0)] + [(0, 99, 99)] * 8, [(9, 9, 0)] + [(0, 9, 40)] * 8))
    assert "'a' must run in the same periods as 'c'" in report.sentence
    assert (report.arms[2].difference, report.remaining_periods) == (None, None)
    assert "never beside the control" in texts_of(report)
    chain = days([(900, 900, 0), (0, 900, 900)], [(90, 190, 0), (0, 190, 390)])
    assert "'a' must run in the same periods as 'c'" in ask("verdict", chain).sentence


@pytest.mark.parametrize(("share", "decided"), [(0.85, False), (1.15, True)])
def test_the_remaining_periods_bring_the_verdict(share, decided):
    report = ask("verdict", days([(1000, 1000)] * 5, [(100, 108)] * 5))
    assert report.remaining == pytest.approx(2000 * report.remaining_periods, abs=2000)
    assert f"about {report.remaining_periods} more days (" in report.sentence
    length = 5 + round(share * report.remaining_periods)
    assert ask("verdict", days([(1000, 1000)] * length, [(100, 108)] * length)).decided == decided


def test_a_summary_is_judged_by_its_variance():
    frame = totals((3 * 10**6,) * 2).assign(avg=[24.2, 24.9], sd=80)
    shape = {"arm": "page", "trials": "views", "mean": "avg", "bounds": (0, 5000)}
    report = analysis.verdict(frame, **shape, sd="sd")
    assert (report.decided, report.basis, report.remaining_periods) == (True, "split", None)
    with pytest.warns(analysis.Caveat, match="the widest spread is assumed"):
        assert not analysis.verdict(frame, **shape)
    sooner, later = (
        analysis.plan(frame, **shape, **more, horizon=2, runs=1) for more in ({"sd": "sd"}, {})
    )
    assert later.estimate > 5 * sooner.estimate


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"split": [1, 1, 1]}, ValueError, "one share to each of the table's arms.*'a', 'b'"),
        ({"split": {"a": 1}}, ValueError, "one share to each"),
        ({"split": {"a": 1, "A": 1}}, ValueError, "one share to each"),
        ({"split": {"a": 1, "z": 1}}, ValueError, "split 'z' is not an arm"),
        ({"split": [1, 0]}, ValueError, "must be positive shares"),
        ({"steady": "no"}, TypeError, "steady must be True or False"),
        ({"tolerance": 1}, ValueError, "tolerance must be less than the width"),
    ],
)
def test_faults_are_named(options, error, message):
    with pytest.raises(error, match=message):
        analysis.verdict(totals((10, 10)), **SHAPE, **options)


def test_wording():
    frame = totals((10**5,) * 3, (10_000, 12_000, 11_000)).assign(page=["x", "y", "Baseline"])
    assert ask("verdict", frame).control == "Baseline"
    assert "has won" in ask("verdict", frame, tolerance=0.01).sentence
    assert str(ask("verdict", frame, control="x")).count("beats the control") == 1
    assert str(ask("verdict", frame, control="y", minimize=True)).count("beats the control") == 1
    tie = ask("verdict", totals((10**5,) * 2), tolerance=0.01)
    assert tie.sentence.startswith("'a' is no worse than 'b', to within 1 point, with")
    short = totals((100, 100), (10, 14)).rename(columns={"views": "n"})
    assert "more trials" in ask("verdict", short, trials="n").sentence


def test_many_arms_print_few_lines():
    frame = totals((1000,) * 500, range(500)).assign(page=range(500))
    lines = str(ask("verdict", frame)).splitlines()
    assert [line.split()[0] for line in (lines[3], lines[42], lines[43])] == ["499", "460", "0"]
    assert lines[45].startswith("Not shown: 459 arms")
    assert "arms with no share" in str(ask("advise", frame))


def test_the_plot():
    texts = texts_of(report := ask("verdict", RAMP))
    for words in ("+0.11 (-1.40 to +1.66)", "in points", "b, after each period", report.notes[0]):
        assert words in texts
    assert len(report.plot(Figure().subfigures(1, 2)[0]).figure.figure.axes) == 3
    assert report.plot(figure := Figure()).figure is figure  # So it has `savefig`.
    log = totals((1, 1), (900, 0))
    capped = ask("verdict", log, trials=None, successes=None, reward="clicks", cap=500)
    assert "capped at 500" in texts_of(capped)
