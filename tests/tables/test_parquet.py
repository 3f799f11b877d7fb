"""Parquet's types, and folders of its files."""

import subprocess
import sys
import uuid
from datetime import date, time
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.tables import LOG, laws, read_table

LONG = 12345678901234567890


def saved(columns, name="t.parquet"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), name)
    return name


def test_types_of_rewards_and_of_other_columns(any_blocks):
    columns = {
        "kind": pa.array(["x", None, "x", "Total"]).dictionary_encode(),
        "arm": pa.array([7, 7, 8, None], pa.int8()),
        "reward": [Decimal("1.250"), Decimal("1.250"), None, Decimal("2.5")],
        "tags": [[1], [], None, [2]],
        "hour": pa.array([time(9)] * 4, pa.time64("ns")),
        "nothing": [None] * 4,
    }
    table = read_table(saved(columns), **LOG, blank="zero", is_for_analysis=True)
    assert laws(table) == {"7": {1.25: 2}, "8": {0: 1}}


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([Decimal(LONG), Decimal(LONG + 1)], (str(LONG), str(LONG + 1))),
        ([Decimal("0.0000001"), Decimal("0.0000002")], ("0.0000001", "0.0000002")),
        (pa.array([LONG, 1], pa.uint64()), (str(LONG), "1")),
        (["é".encode(), b"\xff"], ("é", "\\xff")),
        ([date(2026, 3, 1), date(2026, 3, 2)], ("2026-03-01", "2026-03-02")),
        (pa.array([0.1, 0.2], pa.float32()), ("0.1", "0.2")),
    ],
)
def test_labels_are_as_written(labels, expected):
    assert read_table(saved({"arm": labels, "reward": [1, 0]}), **LOG).labels == expected


def test_newer_types():
    if not hasattr(pa, "uuid"):
        return  # The oldest pyarrow that we support has neither type.
    ids = [uuid.UUID(int=1), uuid.UUID(int=2), None]
    columns = {
        "state": pa.array(["on", "on", "Total: a text past twelve bytes"], pa.string_view()),
        "arm": pa.array([each and each.bytes for each in ids], pa.uuid()),
        "reward": [1, 0, 1],
    }
    for source in (saved(columns), pa.table(columns)):
        assert read_table(source, **LOG).labels == tuple(map(str, ids[:2]))
        assert read_table(source, arm="state", reward="reward").labels == ("on",)


def test_periods_and_zones_in_a_new_process():
    """There, pandas has not made its types known, and no zone may be looked up."""
    months = pd.period_range("2026-03", periods=2, freq="M")
    table = pa.table(pd.DataFrame({"arm": months, "reward": 1}))
    pq.write_table(
        table.append_column("at", pa.array([0, 1], pa.timestamp("s", "No/Where"))), "t.pq"
    )
    code = "print(kb.Bandit.read_csv('t.pq', arm='arm', reward='reward', time='at').labels)"
    printed = subprocess.check_output([sys.executable, "-c", f"import klbandits as kb; {code}"])
    assert printed.strip() == b"('2026-03', '2026-04')"
    assert read_table("t.pq", **LOG).labels == ("2026-03", "2026-04")


def test_repeated_and_nested_names():
    names = ["x", "x", "arm", "score", "score.*"]
    scores = [{"right": True, "why": "a"}, None]
    pq.write_table(pa.table([["p", "q"], [1, 2], ["a", "b"], scores, [0, 1]], names), "t.parquet")
    found = read_table(
        "t.parquet", arm="arm", reward="score.right", blank="zero", is_for_analysis=True
    )
    assert laws(found) == {"a": {1: 1}, "b": {0: 1}}
    assert laws(read_table("t.parquet", arm="arm", reward="score.*")) == {"a": {0: 1}, "b": {1: 1}}
    with pytest.raises(ValueError, match="repeats the column 'x'"):
        read_table("t.parquet", arm="x", reward="score.*")


def test_a_slice_of_an_arrow_table():
    flags = [True, None, False] * 5
    table = pa.table({"arm": ["Total"] * 10 + ["a"] * 5, "reward": flags}).slice(10)
    assert laws(read_table(table, **LOG, blank="skip")) == {"a": {0: 2, 1: 1}}


def test_a_partitioned_folder():
    saved({"reward": [1, 1]}, "t[1]/day=1/arm=007/part-0.parquet")
    saved({"x": [5], "reward": [0]}, "t[1]/day=2/arm=007/000000_0")
    saved({"reward": [0]}, "t[1]/day=2/arm=a%2Fb/part-0.snappy.parquet")
    saved({"reward": [0]}, "t[1]/day=2/arm=__HIVE_DEFAULT_PARTITION__/p.parquet")
    saved({"reward": [9]}, "t[1]/_temporary/arm=x/p.parquet")
    for name in ("_SUCCESS", ".part.crc"):
        Path("t[1]", name).touch()
    table = read_table("t[1]", **LOG, blank="skip", time="day")
    assert laws(table) == {"007": {0: 1, 1: 2}, "a/b": {0: 1}}
    assert table.periods.starts.tolist() == [1, 2]
    with pytest.raises(ValueError, match="given twice"):
        read_table(["t[1]/day=1", "t[1]/day=1/arm=007/part-0.parquet"], **LOG)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("_SUCCESS", "holds no Parquet"),
        ("a.csv", "a.csv is no such"),
        ("_delta_log/0", "Delta Lake"),
    ],
)
def test_a_folder_of_something_else(other, message):
    Path("t", other).parent.mkdir(parents=True)
    Path("t", other).touch()
    with pytest.raises(ValueError, match=message):
        read_table("t", **LOG)
