"""Each visitor counts once."""

import io
from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest

from klbandits._tables import blocks
from klbandits._tables.sums import visitors
from support.tables import LOG, TOTALS, laws, read, read_table, table_of


def random_log(seed, rows=1500):
    draw = np.random.default_rng(seed)
    ids = draw.integers(300, size=rows)
    arms = np.where(draw.random(rows) < 0.03, draw.integers(3, size=rows), ids % 3)
    times = np.datetime64("2026-03-01") + draw.integers(96, size=rows).astype("m8[h]")
    rewards = draw.integers(4, size=rows) / 4
    return pd.DataFrame(
        {"at": times, "id": ids, "arm": np.array(list("abc"))[arms], "reward": rewards}
    )


def saved(frame, kind):
    writers = {
        "t.csv": lambda: frame.to_csv(kind, index=False),
        "us.csv": lambda: frame.to_csv(kind, index=False, date_format="%b %d, %Y %I:%M %p"),
        "t.jsonl": lambda: frame.to_json(kind, orient="records", lines=True, date_format="iso"),
        "t.parquet": lambda: frame.to_parquet(kind, row_group_size=700),
        "t.xlsx": lambda: frame.to_excel(kind, index=False),
        "polars": lambda: pl.from_pandas(frame),
        "pandas": lambda: frame,
    }
    return kind if (found := writers[kind]()) is None else found


@pytest.mark.parametrize("per_unit", ["mean", "sum", "max"])
@pytest.mark.parametrize(
    "kind", ["t.csv", "us.csv", "t.jsonl", "t.parquet", "t.xlsx", "polars", "pandas"]
)
def test_every_source_agrees_with_a_plain_grouping(monkeypatch, kind, per_unit):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 400)
    frame = random_log(len(kind))
    each = frame.sort_values("at", kind="stable").groupby("id")
    each = each.agg(at=("at", "first"), arm=("arm", "first"), reward=("reward", per_unit))
    table = read_table(saved(frame, kind), **LOG, time="at", unit="id", per_unit=per_unit)
    assert laws(table) == {arm: Counter(own.reward) for arm, own in each.groupby("arm")}
    found, numbers = table.periods, each.arm.map(table.labels.index)
    expected = each.groupby([each["at"].dt.day, numbers]).reward
    assert found.counts.tolist() == expected.size().tolist()
    assert found.means == pytest.approx(expected.mean().to_numpy())
    assert found.variances == pytest.approx(expected.var(ddof=0).to_numpy())


@pytest.mark.parametrize("header", ["x,id,arm,reward", "day,id,arm,reward"])
def test_without_periods_a_visitor_of_two_arms_is_left_out(header):
    table = table_of(
        f"{header}|1,u,a,1|2,u,b,1|1,v,a,0|2,w,b,0|2, w,b,1", LOG, unit="id", is_for_analysis=True
    )
    assert laws(table) == {"a": {0: 1}, "b": {0.5: 1}}
    assert table.notes[0] == "1 visitor of 'id' saw two arms or more: left out"


def test_a_row_with_no_id_is_a_visitor_of_its_own(any_blocks):
    table = table_of("id,arm,reward|,a,1|,a,1|NULL,b,0|NULL,a,0|u,a,0", LOG, unit="id")
    assert laws(table) == {"a": {0: 2, 1: 2}, "b": {0: 1}}
    assert table.notes[0].startswith("4 rows with a blank 'id'")


def test_totals_by_visitor():
    text = "id,variant,views,clicks|u,a,3,1|u,a,1,2|v,a,0,0|w,a,1,2|x,a,9,0"
    assert read(text, TOTALS, unit="id") == {"a": {0: 1, 0.75: 1, 1: 1}}
    assert read(text, TOTALS, unit="id", per_unit="max") == {"a": {0: 1, 1: 2}}
    table = table_of(text, TOTALS, unit="id", per_unit="sum", cap=2)
    assert (laws(table), table.notes[-1]) == (
        {"a": {0: 1, 2: 2}},
        "the cap lowered the sum of 1 visitor",
    )


def visits(name, count, mixed=0):
    rows = [f"{n},a,1|{n},{'b' if n < mixed else 'a'},0" for n in range(count)]
    return f"{name},arm,reward|{'|'.join(rows)}"


@pytest.mark.parametrize(
    "name", ["user_id", "Visitor", "clientId", "Device ID", "user.id", "a.account_id"]
)
def test_a_default_column(name):
    table = table_of(visits(name, 100, 49), LOG, is_for_analysis=True)
    assert (table.unit, table.counts.tolist()) == (name, [51, 0])
    assert f"each of the 100 visitors in {name!r} once" in table.notes[0]
    assert table_of(visits(name, 100), LOG, is_for_analysis=True, unit="none").unit is None
    assert table_of(visits(name, 100), LOG).unit is None


@pytest.mark.parametrize(
    "log", [visits("user", 99), visits("user", 100, 50), visits("user_age", 100)]
)
def test_a_column_that_is_no_visitor(log):
    table = table_of(log, LOG, is_for_analysis=True)
    assert (table.unit, table.notes) == (None, ())


def test_the_next_candidate_is_tried():
    text = visits("device", 100).replace("|", "|member,").replace("device", "user,device")
    assert table_of(text, LOG, is_for_analysis=True).unit == "device"


def test_the_id_that_most_rows_have_is_used():
    rows = (f"{n if n < 150 else ''},{n},a,1" for n in range(400))
    assert (
        table_of("|".join(["user_id,visitor_id,arm,reward", *rows]), LOG, is_for_analysis=True).unit
        == "visitor_id"
    )


def test_an_id_is_the_same_as_a_float():
    frame = pd.DataFrame({"id": [1, 2], "arm": "a", "reward": 1})
    assert read_table([frame, frame.astype({"id": float})], **LOG, unit="id").counts == 2


def test_sorting_by_arm_does_not_make_an_arm_the_first():
    ids = [*range(400), *range(20)]
    frame = pd.DataFrame(
        {"day": 1, "id": ids, "arm": ["a", "b"] * 200 + ["b", "a"] * 10, "reward": 1}
    )
    assert read_table(frame, **LOG, unit="id", time="day").counts.tolist() == [200, 200]
    table = read_table(frame.sort_values("arm"), **LOG, unit="id", time="day")
    assert table.counts.tolist() == [190, 190]
    assert table.notes[1].startswith("left out 20 of those")


def test_every_file_needs_the_column():
    texts = visits("user", 100).replace("|", "\n"), "arm,reward\na,1"
    with pytest.raises(ValueError, match=r"no column 'user', which tells .* unit='none'"):
        read_table(list(map(io.StringIO, texts)), **LOG, is_for_analysis=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (LOG | {"per_unit": "sum"}, "per_unit needs unit=COL"),
        (LOG | {"unit": "id", "per_unit": "last"}, "must be 'mean' or 'sum' or 'max'"),
        (LOG | {"unit": "arm"}, "two purposes"),
        (LOG | {"unit": "id", "per_unit": "sum", "bounds": (0, 1)}, "the sum 2 is outside"),
        ({"wide": True, "unit": "id"}, "unit does not go with wide"),
        ({"arm": "arm", "trials": "n", "rate": "p", "per_unit": "max"}, "needs single rewards"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        read("id,arm,reward|u,a,1|u,a,1", options)


def test_the_limit(monkeypatch):
    monkeypatch.setattr(visitors, "MOST_VISITORS", 5)
    assert read(visits("id", 5), LOG, unit="id") == {"a": {0.5: 5}}
    with pytest.raises(ValueError, match="at most 5 visitors"):
        read(visits("id", 6), LOG, unit="id")
