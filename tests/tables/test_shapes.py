"""Wide tables, weights, sums, blank rewards and caps."""

import io

import pytest

import klbandits as kb
from support.tables import LOG, TOTALS, laws, read, table_of

WIDE = {"wide": True}
SUMS = {"arm": "arm", "trials": "n", "total": "sum"}
RATES = {"arm": "arm", "trials": "n", "rate": "p"}
SUMMARY = {"arm": "arm", "trials": "n", "mean": "m", "sd": "sd", "bounds": (0, 10)}
RED_BLUE = {"red": {0: 1, 0.5: 1, 1: 2}, "blue": {0: 3, 1: 1}}


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("red,blue|1,0|0.5,0|0,1|1,0", None),
        ("red;blue|1;0|0,5;0||0;1|;|1;0", None),
        ("Results, March||red\tblue|1\t0|0.5\t0|0\t1|1\t0", None),
        ("Results,||red,blue|1,0|0.5,0|0,1|1,0", None),
        (",red,blue|0,1,0|1,0.5,0|2,0,1|3,1,0", None),
        ("day,red,blue|1,1,0|2,0.5,0|3,0,1|4,1,0", "no arm from 'day'"),
        ("red,who,blue|1,x,0|0.5,y,0|0,z,1|1,x,0|2.5,Total,1", "of totals"),
        ("red,who,blue|1,x,0|0.5,y,0|0,z,1|1,x,0|0.625,Average,0.25", "of totals"),
        ("red,blue,Total|1,0,1|0.5,0,0.5|0,1,1|1,0,1", "no arm from 'Total'"),
    ],
)
def test_a_column_for_each_arm(text, note):
    table = table_of(text, WIDE)
    assert laws(table) == RED_BLUE
    assert note in " ".join(table.notes) if note else not table.notes


def test_the_columns_may_be_named():
    assert read("Title|id,Blue,red|7,0,1|9,1,1", {"wide": ["red", "blue"]}) == {
        "red": {1: 2},
        "Blue": {0: 1, 1: 1},
    }


def test_a_short_column_ends_and_a_gap_is_a_question(any_blocks):
    table = table_of("a,b|1,1|0,|1", WIDE)
    assert laws(table) == {"a": {0: 1, 1: 2}, "b": {1: 1}}
    assert "end of 'b'" in table.notes[0]
    with pytest.raises(ValueError, match=r"line 3, column 'b': .*blank='zero'"):
        read("a,b|1,1|0,|1,1", WIDE)
    assert read("a,b|1,1|0,|1,1", WIDE, blank="zero")["b"] == {0: 1, 1: 2}
    assert read("a,b|1,1|0,|1,1", WIDE, blank="skip")["b"] == {1: 2}


def test_weights():
    text = 'arm,reward,n|a,yes,30|a,no,"1,970"|b,0.125,2|b,7,0|b,1,|Total,,2002'
    assert read(text, LOG, weight="n") == {"a": {0: 1970, 1: 30}, "b": {0.125: 2}}


@pytest.mark.parametrize(
    "text",
    [
        "arm,x,n|a,10%,4000|a,12%,4000|b,0%,4000",
        "arm,x,n|a,0.1,4000|b,0.103,4000|c,0,70",
        "day,arm,x,n|1,a,0.1,40|1,b,0.2,40|2,a,0.3,40|2,b,0.2,40",
        "land,arm,Conv. rate,n|x,a,0.1,40|y,a,0.2,40",
        "land,arm,x,n|x,a,0.1,40|y,a,0.11,40|x,b,0.103,40|y,b,0.113,40",
        "at,arm,x,n|2026-03-01 09:00,a,0,40|2026-03-01 10:00,a,0.2,40",
    ],
)
def test_a_rate_is_no_weighted_reward(text):
    column = text.split("|")[0].split(",")[-2]
    with pytest.raises(ValueError, match=f"trials='n' and rate='{column}'"):
        read(text, {"arm": "arm", "reward": column, "weight": "n"})


def test_a_mean_is_no_weighted_reward():
    with pytest.raises(ValueError, match="trials='n' and mean='reward'"):
        read("arm,reward,n|a,2.5,4000", LOG, weight="n", bounds=(0, 500))


def test_coarse_rates_get_a_note():
    assert "rounded to steps of 0.01" in table_of("arm,n,p|a,200000,2%|b,200000,3%", RATES).notes[0]
    assert not table_of("arm,n,p|a,200000,2.49%|b,200000,2.5%", RATES).notes


@pytest.mark.parametrize(
    "rows",
    [
        "a,0.5,90|a,0.25,90|b,0.5,90|b,0.25,90",
        "a,0.5,9|a,1,9|b,0.5,9",
        "a,1,9|b,0,9",
        "a,0.5,1|b,0.2,1",
    ],
)
def test_weighted_rewards_that_are_no_rates(rows):
    assert list(read(f"arm,reward,n|{rows}", LOG, weight="n")) == ["a", "b"]


def test_rates_are_read_as_successes():
    text = "arm,n,p|a,4000,10.30%|a,0,#DIV/0!|b,1000,0.07|b,0,|All,5000,9.6%"
    assert read(text, RATES) == {"a": {0: 3588, 1: 412}, "b": {0: 930, 1: 70}}
    assert read("arm,n,p|a,200,10.5", RATES, bounds=(0, 100)) == {"a": {0: 179, 100: 21}}


def test_fractional_successes():
    table = table_of('variant,views,clicks|a,90000,30.125|b,5000,"1,234"|b,0,', TOTALS)
    assert laws(table) == {"a": {0: 89969.875, 1: 30.125}, "b": {0: 3766, 1: 1234}}
    assert "fractional successes of 1 row" in table.notes[0]


def test_a_summary_keeps_its_variance():
    table = table_of("arm,n,m,sd|a,10,4,1|a,10,6,1|b,1,2,|c,10,5,5.2", SUMMARY)
    assert laws(table)["a"] == {0: 10, 10: 10}
    assert table.periods.variances.tolist() == pytest.approx([2, 16, 25])


def test_sums_are_the_widest_law_with_their_mean():
    text = "arm,n,sum|a,6,$20|a,4,$5|b,2,$24|b,2,$4|c,3,30"
    assert read(text, SUMS, bounds=(2, 10)) == {
        "a": {2: 9.375, 10: 0.625},
        "b": {2: 1.5, 10: 2.5},
        "c": {10: 3},
    }


@pytest.mark.parametrize("cell", ["", "n/a", " -- "])
def test_blank_rewards(cell):
    text = f"arm,reward|a,{cell}|a,8|a,{cell}"
    assert read(text, LOG, blank="zero") == {"a": {0: 2, 8: 1}}
    table = table_of(text, LOG, blank="skip")
    assert laws(table) == {"a": {8: 1}}
    assert "skipped 2 rows" in table.notes[0]
    with pytest.raises(ValueError, match=r"line 2, .*blank='zero'.*blank='skip'"):
        read(text, LOG)


def test_a_cap_clips_and_bounds():
    text = "arm,reward\na,900\na,900\na,100\nb,101\nb,3\n"
    with pytest.warns(UserWarning, match="lowered the reward of 3 rows"):
        bandit = kb.Bandit.read_csv(io.StringIO(text), **LOG, cap=100)
    assert (bandit.means.tolist(), bandit.bounds) == ([100, 51.5], (0, 100))
    assert table_of(text, LOG, cap=100, bounds=(-5, 500)).bounds == (-5, 100)
    assert read("arm,x,y|a,1,2", {"arm": "arm", "counts": {"x": 1, "y": 9}}, cap=5) == {
        "a": {1: 1, 5: 2}
    }


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("a,a|1,0", WIDE, "repeats the column 'a'"),
        ("a,b|x,y", WIDE, "no column of rewards"),
        ("a,b|1,0|1,x", WIDE, "line 3, column 'b'"),
        ("a,b|1,7", {**WIDE, "bounds": (0, 1)}, "line 2, column 'b': the reward 7"),
        ("a,b|1,0", {**WIDE, "arm": "a"}, "arm does not go with wide"),
        ("arm,reward,n|a,1,0.5", {**LOG, "weight": "n"}, "column 'n': a count"),
        ("arm,n,sum|a,1,1", SUMS, "bounds="),
        ("arm,n,p|a,9,10.3", RATES, r"line 2, .*rate 10.3 is outside .* bounds=\(0, 100\)"),
        ("arm,n,p|a,9,0", RATES | {"bounds": (1, 5)}, "line 2, .*rate 0 is outside"),
        ("arm,n,p|a,9,10%", RATES | {"bounds": (0, 100)}, "not of 100; leave out bounds"),
        ("arm,n,p|a,9,", RATES, "blank='zero'"),
        ("arm,n,CTR (%)|a,9,0.5", RATES | {"rate": "ctr (%)"}, "'0.5' may be in percent"),
        ("variant,views,clicks|a,900,0.03|b,900,0", TOTALS, "only numbers below 1.*rate='clicks'"),
        ("variant,views,clicks|a,900,3%", TOTALS, "not a count; a rate needs rate"),
        ("variant;views;clicks|a;90000;30,125", TOTALS, "'30,125' is ambiguous"),
        ("arm,n,m,sd|a,9,5,-1", SUMMARY, "column 'sd': a spread of -1 is below 0"),
        ("arm,n,m,sd|a,9,5,9", SUMMARY, "cannot vary by 9; check bounds"),
        ("", SUMMARY | {"bounds": None}, "a mean says nothing of single rewards"),
        ("arm,n,sum|a,2,21", {**SUMS, "bounds": (0, 10)}, "line 2, .*2 trials .* cannot pay 21"),
        ("arm,n,sum|a,2,-1", {**SUMS, "bounds": (0, 10)}, "cannot pay -1"),
        ("arm,n,sum|a,2,", {**SUMS, "bounds": (0, 10)}, "blank='zero'"),
        ("arm,x,y|a,2,", {"arm": "arm", "counts": {"x": 0, "y": 1}}, "blank='zero'"),
        ("arm,reward|a,-1", {**LOG, "cap": 5}, "start at 0 unless you give bounds="),
        ("", {**LOG, "cap": 0}, "cap must be"),
        ("", {**TOTALS, "cap": 1}, "cap does not go with trials"),
        ("", {**LOG, "blank": "drop"}, "blank must be 'zero' or 'skip'"),
        ("", {**TOTALS, "weight": "n"}, "got weight and trials"),
    ],
)
def test_faults_are_named(text, columns, message):
    with pytest.raises(ValueError, match=message):
        read(text, columns)
