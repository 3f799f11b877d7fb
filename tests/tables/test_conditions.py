"""`where` picks the rows."""

import pandas as pd
import pytest

from support.tables import LOG, read, read_table, table_of

TEXT = "test,land,arm,reward|1,DE,a,1|1,de,b,0|01,FR,c,1|2,FR,a=b,oops|1,,d,1"


@pytest.mark.parametrize(
    ("where", "arms"),
    [
        ("test=1", "abd"),
        (" Test = 01 ", "c"),
        (["land=DE", "land=FR", "arm!=a=b"], "ac"),
        (["test=1", "land!=DE", "land!="], "b"),
        ({"test": 1, "land": ["de", None]}, "bd"),
    ],
)
def test_rows_are_picked(where, arms, any_blocks):
    assert "".join(read(TEXT, LOG, where=where)) == arms


def test_typed_cells_match_their_spellings():
    days = pd.to_datetime(["2026-03-01", "2026-03-02"])
    frame = pd.DataFrame(
        {"x": [1.0, 2.5], "on": [True, False], "day": days, "arm": ["a", "b"], "reward": 1}
    )
    for where in ("x=1", "x!=2.50", "on=true", "on!=0", "day=2026-03-01", {"day": days[0]}):
        assert read_table(frame, **LOG, where=where).labels == ("a",)


def test_truth_values_in_any_letter_case():
    assert list(read("on,arm,reward|true,a,1|TRUE,b,1|false,c,1", LOG, where={"on": True})) == [
        "a",
        "b",
    ]


def test_a_wide_table_takes_no_arm_from_the_column():
    assert read("test,a,b|1,1,0|2,0,0", {"wide": True}, where="test=1") == {
        "a": {1: 1},
        "b": {0: 1},
    }


def test_a_value_that_no_row_has():
    table = table_of(TEXT, LOG, where=["test=1", "arm!=A"])
    assert table.notes[0].startswith("where='arm!=A' matches no row, as 'arm' holds 'a', 'b', 'c'")
    with pytest.raises(ValueError, match=r"no arms: where='test=3' matches no row, .* '1', '01'"):
        read(TEXT, LOG, where="test=3")
    with pytest.raises(ValueError, match="no row meets every condition"):
        read(TEXT, LOG, where=["test=2", "land=DE"])


@pytest.mark.parametrize(
    ("where", "error", "message"),
    [
        ("test>1", ValueError, "must be COL=VALUE"),
        ("!=1", ValueError, "must be COL=VALUE"),
        ("t.*=1", ValueError, "has no column"),
        ({"test": []}, ValueError, "no value for 'test'"),
        (5, TypeError, "where must be text"),
    ],
)
def test_faults_are_named(where, error, message):
    with pytest.raises(error, match=message):
        read(TEXT, LOG, where=where)
