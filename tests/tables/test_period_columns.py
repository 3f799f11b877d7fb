"""Which column gives the periods, and running totals over them."""

import io
import re

import pandas as pd
import pytest

from klbandits._tables import blocks, summing
from klbandits._tables.sums import periods, running_totals
from support.tables import LOG, TOTALS, laws, read, read_table, table_of


def dated(header, *rows, **options):
    """Two arms for each of the rows of other cells."""
    lines = "|".join(f"{row},{arm},1" for row in rows for arm in "ab")
    return table_of(f"{header},arm,reward|{lines}", LOG, is_for_analysis=True, **options)


@pytest.mark.parametrize(
    ("header", "rows", "time"),
    [
        ("Seen", ["2026-03-01 09:00", "2026-03-01 23:59", "2 Mar 2026"], "Seen"),
        ("pickup_date", ["2026-03-01", "2026-03-02"], "pickup_date"),
        ("Date", ["46095", "46096.5"], "Date"),
        ("Week", ["9", "10"], "Week"),
        ("event_date", ["20260301", "20260302"], "event_date"),
        ("createdAt", ["1772323200", "1772409600"], "createdAt"),
        ("week,date", ["9,2026-03-01", "9,2026-03-02"], "date"),
        ("exported,day", ["2026-04-01,1", "2026-04-01,2"], "day"),
        ("sign-up,date", ["2020-01-01,2026-03-01", "2020-01-01,2026-03-02"], "date"),
        ("date", ["03/01/2026", "03/02/2026"], "date"),
    ],
)
def test_a_default_column(header, rows, time):
    table = dated(header, *rows)
    assert (table.time, len(table.periods.starts)) == (time, 2)
    assert table.notes == (f"read 2 periods from the column {time!r}; time='none' turns that off",)
    assert dated(header, *rows, time="none").periods is None


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("day", ["Monday", "Tuesday"]),
        ("month", ["March", "April"]),
        ("time", ["09:00", "10:00"]),
        ("response_time", ["1772323200", "1772409600"]),
        ("batch", ["1", "2"]),
        ("date", ["1", "2"]),
        ("order", ["1772323200", "20260302"]),
    ],
)
def test_a_column_that_is_never_taken(header, rows):
    table = dated(header, *rows)
    assert (table.periods, table.notes) == (None, ())


@pytest.mark.parametrize("name", ["DOB", "lastSeen", "Sign up date", "updated_at"])
def test_a_visitors_date_gives_no_periods_but_may_show_running_totals(name):
    table = dated(name, "2026-03-01", "2026-03-02")
    assert table.periods is None
    assert table.notes[0].startswith(f"read no periods: {name!r} may date a visitor")
    running = re.sub(r"\|(\d),", r"|2026-03-0\1,", RUNNING).replace("day", name)
    with pytest.raises(ValueError, match=f"add cumulative=True and time={name!r}"):
        read(running, TOTALS)
    assert table_of(running, TOTALS, cumulative=False, is_for_analysis=True).periods is None


def test_a_few_rows_with_no_date_are_a_question(any_blocks):
    with pytest.raises(ValueError, match=r"line 8, column 'date': 'soon' .* or give time='none'"):
        dated("date", *["2026-03-01"] * 3, "soon")
    assert dated("date,shipped", *["2026-03-01,2026-03-05"] * 3, "2026-03-02,").time == "date"


def test_a_column_with_few_dates_gives_no_periods():
    table = dated("bought_on", "", "2026-03-02")
    assert (table.periods, table.counts.tolist()) == (None, [2, 2])
    assert table.notes[0].startswith("read no periods: the table, line 2, column 'bought_on': ''")
    with pytest.raises(ValueError, match=r"period needs time=COL \(the table, line 4"):
        dated("date", "2026-03-01", "", period="1w")


def test_a_total_needs_no_date():
    text = "date,variant,views,clicks|,All,9,3|2026-03-01,a,4,1|2026-03-01,b,5,2"
    assert table_of(text, TOTALS, is_for_analysis=True).time == "date"
    with pytest.raises(ValueError, match=r"line 2, .* time='none' reads no times"):
        table_of(text.replace("All,9", "All,7"), TOTALS, is_for_analysis=True)


def test_every_file_needs_the_column():
    files = [io.StringIO("day,arm,reward\n1,a,1\n1,b,0"), io.StringIO("arm,reward\na,1")]
    table = read_table(files, **LOG, is_for_analysis=True)
    assert (table.periods, table.notes) == (
        None,
        ("read no periods: the table, line 1 has no column 'day'",),
    )


@pytest.mark.parametrize(
    ("header", "rows", "message"),
    [
        ("week,month", ["9,2", "9,3", "10,3"], "'week' and 'month' both hold times.*time=COL"),
        ("date", ["03/11/2026", "04/01/2026"], "line 2, .* the day or the month first"),
    ],
)
def test_a_question(header, rows, message, any_blocks):
    with pytest.raises(ValueError, match=message):
        dated(header, *rows)


def test_lengths_of_periods():
    times = "2026-03-01 23:10", "2026-03-02 00:10", "2026-03-02 00:50", "2026-03-08 10:00"
    for period, counts in (("1h", [1, 2, 1]), ("1w", [1, 3])):
        assert dated("at", *times, period=period).periods.counts[::2].tolist() == counts
    assert dated("day", 1, 2, 3, period=2).periods.starts.tolist() == [0, 2]
    assert dated("day", 46095.2, 46095.7, 0.5).periods.starts.tolist() == [0.5, 46095]


def test_periods_that_no_two_arms_share_are_none():
    table = table_of("day,arm,reward|1,a,1|2,b,0", LOG, is_for_analysis=True)
    assert table.periods is None
    assert "none in 'day' holds two arms" in table.notes[0]


def test_a_wide_table_keeps_an_arm_called_day():
    assert table_of("day,night|1,0|0,1", {"wide": True}, is_for_analysis=True).periods is None
    assert table_of("on,a,b|2026-03-01,1,0", {"wide": True}, is_for_analysis=True).time == "on"


def test_rewards_far_from_zero_keep_their_variance():
    text = f"day,arm,reward|1,a,{10**9 + 1}|1,a,{10**9 + 2}|1,b,{10**9}"
    table = table_of(text, LOG, time="day", bounds=(10**9, 10**9 + 5))
    assert table.periods.variances.tolist() == [0.25, 0]


RUNNING = "day,variant,views,clicks|3,a,30,4|1,a,10,1|2,a,20,1|1,b,10,2|2,b,15,5|3,b,21,9"


def test_running_totals_are_a_question(any_blocks):
    with pytest.raises(ValueError, match="add cumulative=True; if not, cumulative=False"):
        read(RUNNING, TOTALS)
    assert read(RUNNING, TOTALS, cumulative=False)["a"] == {0: 54, 1: 6}
    table = table_of(f"{RUNNING}|,Total,1,1", TOTALS, cumulative=True)
    assert laws(table) == {"a": {0: 26, 1: 4}, "b": {0: 12, 1: 9}}
    assert table.periods.sums.tolist() == [1, 2, 0, 3, 3, 4]


@pytest.mark.parametrize(
    "text",
    [
        RUNNING.replace("b,21,9", "b,20,9").replace("a,30,4", "a,20,4"),
        RUNNING.replace("a,30,4", "a,30,0"),
        RUNNING.replace("a,10,1", "a,25,1"),
    ],
)
def test_growth_that_is_no_running_total(text):
    assert len(read(text, TOTALS)) == 2


def snapshots(hours, change=lambda step, arm, views: views):
    rows = (
        f"2026-03-{1 + step * hours // 24:02} {step * hours % 24:02}:00,{arm},"
        f"{(views := change(step, arm, 100 * step + 100))},{views // 10}"
        for step in range(14)
        for arm in "abc"
    )
    return "at,variant,views,clicks|" + "|".join(rows)


@pytest.mark.parametrize(
    "text",
    [
        snapshots(1),
        RUNNING.replace("day", "time_since_start"),
        snapshots(24, lambda step, arm, views: min(views, 200) if arm == "c" else views),
        snapshots(24, lambda step, arm, views: views * (1 + (step == 6))),
    ],
    ids=["hours", "bare numbers", "a paused arm", "a repeated day"],
)
def test_a_blemish_hides_no_running_total(text):
    with pytest.raises(ValueError, match="as running totals do"):
        read(text, TOTALS)


def test_a_ramp_up_is_no_running_total():
    ramp = snapshots(24, lambda step, arm, _: 3000 if step > 6 else 8000 if arm == "a" else 500)
    assert len(read(ramp, TOTALS)) == 3


@pytest.mark.parametrize(
    ("rows", "counts", "lumped"),
    [
        ("1,a,10,1|1,b,10,1|2,a,20,5|3,a,30,6|3,b,30,6", [10, 10, 10, 10], 20),
        ("1,a,9000,0|1,b,1000,0|2,a,9500,0|2,b,1500,0", [500, 500], "10,000"),
        ("1,a,5000,0|1,b,5000,0|2,a,5500,0|2,b,5500,0", [5000, 5000, 500, 500], None),
    ],
)
def test_a_step_over_several_periods_is_in_none(rows, counts, lumped):
    table = table_of(f"day,variant,views,clicks|{rows}", TOTALS, cumulative=True)
    assert table.periods.counts.tolist() == counts
    assert table.counts[1] == int(rows.split(",")[-2])
    assert f"compared {lumped} trials within no" in table.notes[0] if lumped else not table.notes


def test_running_summaries_and_counts():
    text = "day,arm,n,m,v|1,a,2,1,1|2,a,4,3,5|1,b,2,1,0"
    shape = {"arm": "arm", "trials": "n", "mean": "m", "variance": "v", "bounds": (0, 9)}
    found = table_of(text, shape, cumulative=True).periods
    assert [*found.means, *found.variances] == pytest.approx([1, 1, 5, 1, 0, 1])
    text = "day,arm,reward,n|1,a,5,2|1,a,0,7|2,a,5,3|2,a,1,1"
    assert read(text, LOG, weight="n", cumulative=True) == {"a": {0: 7, 1: 1, 5: 3}}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (RUNNING.replace("a,30", "a,19"), TOTALS, "the count of 'a' falls at 3"),
        (RUNNING.replace("a,30,4", "a,30,31"), TOTALS, "31 successes are more than the 30 trials"),
        ("variant,views,clicks|a,1,1", TOTALS, "cumulative needs time=COL"),
        ("", TOTALS | {"time": "none"}, "cumulative does not go with time='none'"),
        ("", LOG, "cumulative does not go with reward"),
        ("", TOTALS | {"unit": "id"}, "unit does not go with cumulative"),
        ("", TOTALS | {"period": "1d", "half_life": 3}, "must both have a unit"),
    ],
)
def test_faults_are_named(text, options, message):
    with pytest.raises(ValueError, match=message):
        read(text, options, cumulative=True)


@pytest.mark.parametrize(("module", "cumulative"), [(periods, False), (running_totals, True)])
def test_limits(monkeypatch, module, cumulative):
    monkeypatch.setattr(module, "MOST_ENTRIES", 5)
    with pytest.raises(ValueError, match="at most 5"):
        read(RUNNING, TOTALS, cumulative=cumulative)


def test_a_column_that_gives_no_periods_meets_no_limit_on_them(monkeypatch):
    monkeypatch.setattr(summing, "_MOST_TIMES", 1)
    monkeypatch.setattr(periods, "MOST_ENTRIES", 3)
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 1)
    frame = pd.DataFrame({"time_on_page": range(9), "variant": "a", "views": 2, "clicks": 1})
    assert read_table(frame, **TOTALS).counts == 18
