"""Dates in their usual spellings, and rows weighed by their age."""

from datetime import datetime, timezone

import numpy as np
import pytest

from klbandits._tables import summing, timeline
from klbandits._tables.dates import HalfLife
from support.tables import LOG, laws, table_of

DAY = 24 * 3600
MARCH_14 = datetime(2026, 3, 14, tzinfo=timezone.utc).timestamp()


def timed(cells, **options):
    rows = "|".join(f"{cell};a;{number % 2}" for number, cell in enumerate(cells))
    return table_of(f"when;arm;reward|{rows}", LOG, time="when", **options)


def days_after_march_14(cells, **options):
    return ((timed(cells, **options).over_time.periods[0][:, 0] - MARCH_14) / DAY).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14", "2026/3/14", "20260314", "2026年3月14日", "14/03/2026", "3/14/26"),
        *("14.03.2026", "14 Mar 2026", "14-MAR-26", "March 14th, 2026", "Sat, Mar 14, 2026"),
        *("2026-03-14T00:00:00Z", "2026-03-14 02:00:00.000000000+02:00", "2026-03-14 00:00:00 UTC"),
        *("3/14/2026 12:00 AM", "Sat, 14 Mar 2026 00:00:00 GMT", "13 March 2026 at 19:00 -0500"),
        *(f"{MARCH_14:.0f}", f"{MARCH_14 * 1000:.0f}"),
    ],
)
def test_spellings(cell):
    assert days_after_march_14([cell]) == [0]


def test_the_column_settles_day_and_month_however_late(monkeypatch):
    monkeypatch.setattr(summing, "BLOCK_ROWS", 1)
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
            "line 3, column 'when': '04/03/2026' may .*dates='day-first'",
        ),
        (["14/03/2026", "03/14/2026"], None, "line 3, .* not a date in a day-first column"),
        (["2026-02-30"], None, "is not a time"),
        ([""], None, "'' is not a time"),
        (["nan"], None, "is not a time"),
        (["2026-03-14", "7"], None, "the rows above hold dates"),
        (["46095"], HalfLife(DAY, True), "half_life is then a plain number"),
        (["2026-03-14"], HalfLife(7, False), "half_life then needs a unit"),
    ],
)
def test_faults_are_named(cells, half_life, message):
    with pytest.raises(ValueError, match=message):
        timed(cells, half_life=half_life)


@pytest.mark.parametrize("half_life", [0.3, 40, 1e9])
def test_weights_halve_with_age_in_any_order(half_life):
    times = np.random.default_rng(1).permutation(1000)
    weights = 0.5 ** ((999 - times) / half_life)
    found = laws(timed(times, half_life=HalfLife(half_life, False)))["a"]
    assert found == pytest.approx({0: weights[::2].sum(), 1: weights[1::2].sum()}, rel=1e-9)


def test_age_is_from_the_last_row_of_any_arm():
    text = "when,arm,reward|1,a,1|3,b,1|9,Total,2|Total,b,1"
    table = table_of(text, LOG, time="when", half_life=HalfLife(1, False))
    assert laws(table) == {"a": {1: 0.25}, "b": {1: 1}}


def test_periods_are_few_and_lose_nothing():
    (periods,) = timed(range(3000)).over_time.periods
    assert timeline.MOST_PERIODS / 8 < len(periods) <= timeline.MOST_PERIODS
    assert periods[:, 1:3].sum(axis=0).tolist() == [3000, 1500]
