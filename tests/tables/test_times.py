"""Dates in their usual spellings, and rows weighed by their age."""

import io
from datetime import datetime, timezone

import numpy as np
import pytest

from klbandits._tables import blocks, dates
from klbandits._tables.blocks import Column
from klbandits._tables.time_column import TimeColumn
from support.tables import LOG, laws, read_table, table_of

DAY = 24 * 3600
MARCH_14 = datetime(2026, 3, 14, tzinfo=timezone.utc).timestamp()


def text_of(cells):
    rows = (f"{cell};{arm};{number % 2}\n" for number, cell in enumerate(cells) for arm in "ab")
    return "when;arm;reward\n" + "".join(rows)


def timed(cells, **options):
    return table_of(text_of(cells), LOG, time="when", **options)


def days_after_march_14(cells, **options):
    return ((timed(cells, **options).periods.starts - MARCH_14) / DAY).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14", "2026/3/14", "20260314", "2026年3月14日", "14/03/2026", "3/14/26"),
        *("14.03.2026", "14 Mar 2026", "14-MAR-26", "March 14th, 2026", "Sat, Mar 14, 2026"),
        *("2026-03-14T00:00:00Z", "2026-03-14 02:00:00.000000000+02:00", "2026-03-14 00:00:00 UTC"),
        *("3/14/2026 12:00 AM", "Sat, 14 Mar 2026 00:00:00 GMT", "13 March 2026 at 19:00 -0500"),
        *("2026-03-14 - 2026-03-20", "2026-03-14/2026-03-20", "20260314T000000Z"),
        *("2026-03-13 23:00:00-01", "3/13/2026 12:30:00.5 PM -11:30"),
        *(f"{MARCH_14:.0f}", f"{MARCH_14 * 1000:.0f}"),
    ],
)
def test_spellings(cell):
    assert days_after_march_14(["2026-03-14", cell], period="0.01h") == [0]


def test_days_end_at_midnight_in_the_zone_of_the_first_row(any_blocks):
    cells = ["2026-03-14T00:30:00-08:00", "2026-03-14T23:30:00-08:00", "2026-03-15T07:30:00Z"]
    assert days_after_march_14(cells) == [0]


def test_digits_of_a_day_and_an_hour():
    assert days_after_march_14(["2026031400", "2026031512"], period="1h") == [0, 1.5]
    assert days_after_march_14(["2026031400", "2026031499"]) == [2923]  # Seconds, in 2034.


def test_weeks_and_quarters():
    assert days_after_march_14(["2026-W11", "2026Q2"]) == [-5, 18]
    assert timed(["Week 10", "week 9"]).periods.starts.tolist() == [9, 10]


@pytest.mark.parametrize(
    "cells",
    [
        ["2026-03-14 09:30:00.25 UTC", "2026-03-14 09:30:01 UTC", "2026-03-15"],
        ["2026-03-14T09:30+01:00", "2026-03-29T09:30+02:00"],
        ["2026-03-14T09:30+01:00", "2026-03-14T09:30"],
        ["2026-03-14T09:30", "2026-03-14T09:30Z"],
        *(["2026-03-14", other] for other in ("now", "today", "2026", "", "NaT", "2026-13-01")),
    ],
)
def test_the_quick_way_reads_what_the_slow_way_does(cells):
    quick, (slow, _) = dates.read_iso(cells), dates.read_dates(cells)
    assert quick is None or np.floor(quick).tolist() == slow.tolist()
    assert dates.read_iso(cells[:1] * 2) // 1 == pytest.approx([slow[0]] * 2, abs=0)


@pytest.mark.parametrize("clock", ["24:00", "13:00 PM", "0:30 AM", "9:60", "9:5x"])
def test_no_time_of_day(clock):
    assert np.isnan(TimeColumn("", None, {}).read(Column.constant(f"3/14/26 {clock}", 1), str))


def test_the_column_settles_day_and_month_however_late(any_blocks):
    assert days_after_march_14(["2026-03-01", "04/03/2026", "14/03/2026"]) == [-13, -10, 0]
    assert days_after_march_14(["2026-03-01", "04/03/2026", "03/14/2026"]) == [-13, 0, 20]
    assert days_after_march_14(["04/03/2026"], dates="month-first") == [20]
    assert days_after_march_14(["03/03/2026"]) == [-11]


@pytest.mark.parametrize(
    ("cells", "half_life", "message"),
    [
        (
            ["03/03/2026", "04/03/2026"],
            None,
            "line 4, column 'when': '04/03/2026' may .*dates='day-first'",
        ),
        (["14/03/2026", "03/14/2026"], None, "line 4, .* not a date in a day-first column"),
        (["2026-02-30"], None, "is not a time"),
        ([""], None, "'' is not a time"),
        (["nan"], None, "is not a time"),
        (["2026-03-14", "7"], None, "the rows above hold dates"),
        (["46095"], "1d", "half_life is then a plain number"),
        (["2026-03-14"], 7, "half_life then needs a unit"),
    ],
)
def test_faults_are_named(cells, half_life, message):
    with pytest.raises(ValueError, match=message):
        timed(cells, half_life=half_life)


@pytest.mark.parametrize("half_life", [0.3, 40, 1e9])
def test_weights_halve_with_age_in_any_order(half_life, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 1)
    times = np.random.default_rng(1).permutation(1000)
    weights = 0.5 ** ((999 - times) / half_life)
    found = laws(timed(times, half_life=half_life))["a"]
    assert found == pytest.approx({0: weights[::2].sum(), 1: weights[1::2].sum()}, rel=1e-9)


def test_age_is_from_the_last_row_of_any_arm():
    text = "when,arm,reward|1,a,1|3,b,1|9,Total,2|Total,b,1"
    table = table_of(text, LOG, time="when", half_life=1)
    assert laws(table) == {"a": {1: 0.25}, "b": {1: 1}}


def test_a_pipe_cannot_be_read_again(tiny_blocks):
    class Pipe(io.StringIO):
        def seekable(self):
            return False

    with pytest.raises(ValueError, match=r"line 4, .*'03/14/2026' has .*dates='month-first'"):
        read_table(Pipe(text_of(["04/03/2026", "03/14/2026"])), **LOG, time="when")
