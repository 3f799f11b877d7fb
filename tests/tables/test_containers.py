"""Compressed files, workbooks, Parquet, several files and DataFrames read like plain CSV."""

import gzip
import io
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import klbandits as kb
from klbandits import reference
from klbandits._tables import expansion, parquet
from support.tables import LOG, TOTALS, laws, read_table

FRAME = pd.DataFrame(
    {
        "state": ["on", "on", "on", "summer", "on", "Total: all"],
        "variant": ["Café", "007", "Café", "Café", "007", None],
        "views": [10, 5, 10, 3, None, 99],
        "clicks": [1, 5, 1, 0, None, 7],
    }
)
EXPECTED = {"Café": {0: 21, 1: 2}, "007": {1: 5}}
WRITERS = {
    "t.CSV.GZ": lambda frame, path: frame.to_csv(path, index=False, compression="gzip"),
    "t.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "t.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=4),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, name):
    if name is None:
        return frame
    WRITERS[name](frame, name)
    return name


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("name", [*WRITERS, None])
def test_every_container_gives_one_answer(name):
    table = read_table(saved(FRAME, name), **TOTALS)
    assert list(laws(table).items()) == list(EXPECTED.items())
    assert [note.split(" (")[0] for note in table.notes] == [
        "skipped 1 row of totals, or with no arm",
        "skipped 1 row with blank counts",
    ]
    wide = pd.DataFrame(
        {"day": [date(2026, 3, n) for n in (1, 2, 3)], "a": [1, 0, 1], "b": [1, 1, None]}
    )
    assert laws(read_table(saved(wide, name), wide=True)) == {"a": {0: 1, 1: 2}, "b": {1: 2}}


@pytest.mark.parametrize(
    ("name", "place"),
    [("t.CSV.GZ", "line 4"), ("t.xlsx", "'Sheet1', row 4"), ("t.parquet", "row 3")],
)
def test_a_fault_has_its_place(name, place):
    frame = pd.DataFrame({"arm": ["a"] * 4, "reward": [1, 1, 7, 7]})
    with pytest.raises(ValueError, match=f"{place}, column 'reward'"):
        read_table(saved(frame, name), **LOG, bounds=(0, 1))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("damage", [lambda data: data[:-12], lambda data: b"arm,reward\na,1\n"])
def test_a_damaged_file_is_named(name, damage):
    path = Path(saved(FRAME, name))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(ValueError, match=f"{name} cannot be read as"):
        read_table(path, **TOTALS)


@pytest.mark.parametrize("name", WRITERS)
def test_expansion_is_limited(monkeypatch, name):
    saved(pd.DataFrame({"arm": [f"{'a' * 5000}{n}" for n in range(100)], "reward": 1}), name)
    monkeypatch.setattr(expansion, "LARGEST_RATIO", 5)
    assert len(read_table(name, **LOG).labels) == 100
    monkeypatch.setattr(expansion, "ANY_RATIO_BYTES", 100_000)
    with pytest.raises(ValueError, match="expands past the limit"):
        read_table(name, **LOG)


def test_an_endless_line_and_endless_rows(monkeypatch):
    Path("t.gz").write_bytes(gzip.compress(b"arm,reward\n" + b"," * 2**21, 1))
    with pytest.raises(ValueError, match="limit of 1 MiB for a line"):
        read_table("t.gz", **LOG)
    monkeypatch.setattr(parquet, "MOST_ROWS", 5)
    with pytest.raises(ValueError, match="limit of 5 rows"):
        read_table(saved(FRAME, "t.parquet"), **TOTALS)


def test_a_compressed_file_has_an_encoding():
    Path("t.gz").write_bytes(gzip.compress("arm,reward\nCafé,1\n".encode("cp1252")))
    assert read_table("t.gz", **LOG, encoding="cp1252").labels == ("Café",)
    with pytest.raises(ValueError, match="encoding=NAME"):
        read_table("t.gz", **LOG)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("t.xlsx", "openpyxl", "excel"), ("t.parquet", "pyarrow", "parquet")],
)
def test_a_missing_extra_is_named(monkeypatch, name, module, extra):
    Path(name).touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"klbandits\[{extra}\]"):
        read_table(name, **LOG)


def test_the_sheet_with_the_columns_is_read():
    march = [["Title"], [], [None, "Arm", "Reward"], [None, 7, 1.234], [None, 7, "0,5"]]
    name = workbook(Notes=[["See the arm"]], March=march, April=[["arm", "reward"], ["b", True]])
    table = read_table(name, **LOG)
    assert laws(table) == {"7": {0.5: 1, 1.234: 1}}
    assert "not 'April'" in table.notes[0]
    assert laws(read_table(name, **LOG, sheet="april")) == {"b": {1: 1}}
    with pytest.raises(ValueError, match="no sheet 'May'; it has 'Notes', 'March', 'April'"):
        read_table(name, **LOG, sheet="May")
    with pytest.raises(ValueError, match=r"no column 'gain'; its columns are .*'Reward'"):
        read_table(name, arm="arm", reward="gain")


def test_an_error_cell_is_not_blank():
    with pytest.raises(ValueError, match="'#DIV/0!'"):
        read_table(workbook(Data=[["arm", "reward"], ["a", "#DIV/0!"]]), **LOG, blank="zero")


def test_the_types_of_parquet(monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 2)
    columns = {
        "kind": pa.array(["x", None, "x", "Total"]).dictionary_encode(),
        "arm": pa.array([7, 7, 8, None], pa.int8()),
        "reward": [Decimal("1.250"), Decimal("1.250"), None, Decimal("2.5")],
        "tags": [[1], [], None, [2]],
    }
    pq.write_table(pa.table(columns), "t.parquet")
    assert laws(read_table("t.parquet", **LOG, blank="zero")) == {"7": {1.25: 2}, "8": {0: 1}}


def test_several_tables_add_up_each_in_its_own_notation():
    Path("a.csv").write_text("reward;arm\n0,5 €;a\n1.000 €;b\n", encoding="utf-8")
    others = [io.StringIO("arm,reward\na,0.5\n"), pd.DataFrame({"arm": ["c"], "reward": [1]})]
    assert laws(read_table(["a.csv", *others], **LOG)) == {
        "a": {0.5: 2},
        "b": {1000: 1},
        "c": {1: 1},
    }
    with pytest.raises(ValueError, match="given twice"):
        read_table(["a.csv", Path("./a.csv")], **LOG)
    with pytest.raises(ValueError, match="two currencies"):
        read_table(["a.csv", io.StringIO("arm,reward\na,$1\n")], **LOG)


def test_a_total_in_a_frames_index():
    frame = pd.DataFrame({"a": [1, 0, 1], "b": [0, 0, 1]})
    frame.loc["Total"] = frame.sum()
    assert laws(read_table(frame, wide=True)) == {"a": {0: 1, 1: 2}, "b": {0: 2, 1: 1}}


ROWS = [[0, 0, 0], [1, 1, 0, 1, 1, 1]]
COLUMNS = pd.DataFrame({"b": pd.Series(ROWS[1]), "a": pd.Series(ROWS[0], dtype="Int64")})


@pytest.mark.parametrize(
    ("arms", "frame"),
    [
        (["a", "b"], COLUMNS),
        (["a", "b"], COLUMNS.assign(day="Monday")),
        (["a", "b"], COLUMNS.T),
        (2, COLUMNS[["a", "b"]]),
        (2, pd.DataFrame([pd.Series(row) for row in ROWS])),
    ],
)
def test_a_frame_is_a_reward_table(arms, frame):
    expected = kb.play(kb.KLUCB(arms), ROWS, 6).tolist()
    assert kb.play(kb.KLUCB(arms), frame, 6).tolist() == expected
    assert reference.play(reference.KLUCB(arms), frame, 6).tolist() == expected
    assert kb.crosscheck(kb.KLUCB(arms), frame, 6).rounds == 6


def test_a_frame_that_is_no_reward_table():
    with pytest.raises(ValueError, match="'a', 'c', got the columns 'b', 'a'"):
        kb.play(kb.KLUCB(["a", "c"]), COLUMNS, 2)
    with pytest.raises(ValueError, match="'a' must have no missing value"):
        kb.play(kb.KLUCB(2), COLUMNS[::-1], 2)
