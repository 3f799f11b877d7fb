"""Workbooks as spreadsheets and libraries save them."""

import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from klbandits._tables.sources import workbook as reader
from support.tables import LOG, laws, read_table

HEADER = ["arm", "reward"]


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save("t.xlsx")
    return "t.xlsx"


def rewritten(old, new):
    with zipfile.ZipFile("t.xlsx") as source, zipfile.ZipFile("u.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return "u.xlsx"


def test_the_sheet_with_the_columns_is_read():
    march = [["Title"], [], [None, "Arm", "Reward"], [None, 7, 1.234], [None, 7, "0,5"]]
    name = workbook(Notes=[["See the arm"]], March=march, April=[HEADER, ["b", True]])
    table = read_table(name, **LOG)
    assert laws(table) == {"7": {0.5: 1, 1.234: 1}}
    assert "not 'April'" in table.notes[0]
    assert laws(read_table(name, **LOG, sheet="april")) == {"b": {1: 1}}
    with pytest.raises(ValueError, match="no sheet 'May'; it has 'Notes', 'March', 'April'"):
        read_table(name, **LOG, sheet="May")
    with pytest.raises(ValueError, match=r"no column 'gain'; its columns are .*'Reward'"):
        read_table(name, arm="arm", reward="gain")


def test_each_sheet_is_an_arm():
    def hide(book):
        book["Old"].sheet_state = "hidden"

    sheets = {"Red": [["reward"], [1]], "Notes": [["x"]], "Old": [["reward"], [0]]}
    table = read_table(workbook(hide, **sheets, Blue=[["T"], ["reward"], [0]]), reward="reward")
    assert laws(table) == {"Red": {1: 1}, "Blue": {0: 1}}
    assert "and not 'Notes', 'Old'" in table.notes[0]
    Path("b.csv").write_text("reward\n1\n")
    with pytest.raises(ValueError, match="could be the files or the sheets"):
        read_table(["t.xlsx", "b.csv"], reward="reward")
    assert read_table([workbook(S=[["reward"], [1]]), "b.csv"], reward="reward").labels == (
        "t",
        "b",
    )


def test_an_error_cell_is_not_blank():
    with pytest.raises(ValueError, match="'#DIV/0!'"):
        read_table(workbook(Data=[HEADER, ["a", "#DIV/0!"]]), **LOG, blank="zero")


def test_merged_cells_stand_in_each_row(any_blocks):
    frame = pd.DataFrame(
        {"test": 1, "arm": list("aabbb"), "n": range(5), "reward": [1, 0, 1, 1, 0]}
    )
    frame.groupby(["test", "arm", "n"]).sum().to_excel("t.xlsx")
    assert laws(read_table("t.xlsx", **LOG, where="test=1")) == {
        "a": {0: 1, 1: 1},
        "b": {0: 1, 1: 2},
    }


def test_a_merged_number_gets_a_note():
    name = workbook(lambda book: book["S"].merge_cells("B2:B3"), S=[HEADER, ["a", 1], ["a"]])
    assert "each merged cell of 'reward' once for each" in read_table(name, **LOG).notes[0]


def test_a_header_of_two_rows_and_a_merge_that_ends():
    def merge(book):
        for cells in ("A1:A2", "B1:C1", "A3:A4"):
            book["S"].merge_cells(cells)

    rows = [["arm", "Results"], [None, "reward", "n"], ["a", 1], [None, 0], [None, 1]]
    assert laws(read_table(workbook(merge, S=rows), **LOG, blank="skip")) == {"a": {0: 1, 1: 1}}


@pytest.mark.parametrize(
    ("rows", "options", "place"),
    [
        ([HEADER, ["a", 1], ["a", "=1-1"]], LOG, "row 3, column 'reward'"),
        ([HEADER, ["a", 1], [], ["b", "=B2"], ["c", 1]], LOG, "row 4, column 'reward'"),
        ([["a", "=A1"], [1, 1]], {"wide": True}, "row 1, column 2"),
        ([HEADER, ['="a"', 1]], LOG, "row 2, column 'arm'"),
        ([["a", "b"], [1, "=A2"]], {"wide": True}, "row 2, column 'b'"),
    ],
)
def test_a_formula_with_no_result(rows, options, place):
    with pytest.raises(ValueError, match=f"{place}: the formula was never calculated. Open"):
        read_table(workbook(S=rows), **options, blank="zero")


def test_formulas_that_are_not_read_may_lack_results():
    rows = [[*HEADER, "twice"], ["a", 1, "=2*B2"], ["b", "=B2"], [None, "=SUM(B2:B3)"]]
    assert laws(read_table(workbook(S=rows), **LOG, where="arm!=b")) == {"a": {1: 1}}


@pytest.mark.parametrize(
    ("mode", "setting"), [("auto", b'fullCalcOnLoad="1"'), ("manual", b'calcOnSave="0"')]
)
def test_a_stored_zero_counts_only_once_it_is_calculated(mode, setting):
    with xlsxwriter.Workbook("t.xlsx") as book:
        book.set_calc_mode(mode)
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["arm", "a", "a"])
        sheet.write_column(0, 1, ["reward", "=1-1"])
        sheet.write_formula(2, 1, "=2-1", None, 1)
    with pytest.raises(ValueError, match=r"row 2, .*never calculated"):
        read_table("t.xlsx", **LOG)
    assert laws(read_table(rewritten(setting, b""), **LOG)) == {"a": {0: 1, 1: 1}}


def test_a_formula_may_give_an_empty_text():
    workbook(S=[HEADER, ["a", '=""']])
    assert laws(read_table(rewritten(b'r="B2"', b'r="B2" t="str"'), **LOG, blank="zero")) == {
        "a": {0: 1}
    }


def test_hidden_rows_count_with_a_note():
    def hide(book):
        book["S"].row_dimensions.group(3, 4, hidden=True)

    table = read_table(workbook(hide, S=[HEADER, *[["a_x000D_\nb", 1]] * 3]), **LOG)
    assert laws(table) == {"a\r\nb": {1: 3}}
    assert table.notes[0].startswith("read 2 hidden rows like any other (t.xlsx, sheet 'S', row 3)")


def test_reading_stops_at_the_next_table():
    table = read_table(
        workbook(S=[HEADER, ["a", 1], [], ["Lands"], ["land", "n"], ["FR", 1]]), **LOG
    )
    assert table.labels == ("a",)
    assert "next table" in table.notes[0]


def test_a_strict_workbook_is_named():
    workbook(S=[HEADER, ["a", 1]])
    usual = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with pytest.raises(ValueError, match="Strict Open XML"):
        read_table(
            rewritten(usual, b"http://purl.oclc.org/ooxml/officeDocument/relationships"), **LOG
        )


def test_too_many_rows(monkeypatch):
    monkeypatch.setattr(reader, "MOST_ROWS", 2)
    with pytest.raises(ValueError, match="more than a worksheet's 2 rows"):
        read_table(workbook(S=[HEADER, ["a", 1], ["a", 1]]), **LOG)
