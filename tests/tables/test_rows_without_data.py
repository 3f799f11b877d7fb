"""Totals and blank days are skipped with a note, and arms that only sound like totals stay."""

import io

import pytest

import klbandits as kb
from support.tables import LOG, TOTALS, laws, read, table_of

A_AND_B = {"a": {0: 3, 1: 1}, "b": {0: 3, 1: 2}}


def with_header(rows, columns):
    return table_of(
        f"{'variant,views,clicks' if columns is TOTALS else 'arm,reward'}|{rows}", columns
    )


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("Total,9,3|a,4,1|b,5,2", 2),
        ("a,4,1|b,5,2|TOTAL:,12,1", 4),
        ("a,4,1|b,5,2|Grand total (2 ads),,", 4),
        ("a,4,1|b,5,2|Total,9,33%", 4),
        ("a,4,1|b,5,2|Account total,90,3", 4),
        ("a,4,1|b,5,2|Gesamtergebnis,90,3", 4),
        ("a,4,1|b,5,2|Total: 2 campaigns", 4),
        ("a,3,1|a,1,0|a Total,4,1|b,5,2|b Total,5,2|Grand Total,9,3", 4),
        ("a,4,1|a Total,7,1|b,5,2|b Total,6,2", 3),
        ("a,3,1|b,4,2|Mon total,7,3|a,1,0|b,1,0|Tue total,2,0", 4),
        ("a,4,1|b,5,2|All,9,3", 4),
        ("a,4,1|b,5,2|Average,4.5,1.5", 4),
        ("a,4,1|b,5,2|Avg:,5,2|Total,9,3", 4),
        ("a,3,1|a,1,0|b,5,2|Mean,3,1", 5),
        ("a,4,1|b,5,2|,12,3", 4),
        ("a,4,1|b,5,2|Total for March,7,3", 4),
        (",9,3|a,4,1|b,5,2", 2),
        ("a,4,1|b,5,2| --,70,3", 4),
        ("a,4,1|b,5,2|-,9,3", 4),
        *(
            (f"a,4,1|b,5,2|{word},9,3", 4)
            for word in ("Eindtotaal", "총합계", "總計", "Total geral")
        ),
        (",9,3,Suma total|a,4,1|b,5,2", 2),
        (",19,3,Grand total|a,4,1|b,5,2", 2),
        (",(number),(number)|a,4,1|b,5,2", 2),
    ],
)
def test_totals_among_counts(rows, line):
    table = with_header(rows, TOTALS)
    assert laws(table) == A_AND_B
    (note,) = table.notes
    assert "of totals" in note
    assert f"line {line})" in note


@pytest.mark.parametrize(
    "rows",
    [
        "on,a,4,1|on,b,5,2|Total: all, --,19,3",
        "on,a,4,1|on,b,5,2|Account total,,19,3",
        "on,a,4,1|on,b,5,2|Total: filtered,Search,2,1",
        "on,a,4,1|on,b,5,2|Total,All ads,19,3",
        "on,a,4,1|on,b,5,2|Total,Spring,9,3",
        "1,a,4,1|1,b,5,2|Total,a,4,1|Total,b,6,2",
        "on,a,4,1|on,b,5,2|Total,n/a,19,3",
        "on,a,4,1|on,b,5,2|,,Total,3",
        "x,a,3,1|y,a,1,0|All devices,a,4,1|All,b,5,2",
        "x,a,3,1|y,a,1,0|Campaign X total,a,4,1|x,b,2,1|All,b,3,1",
        "x,a,3,1|y,a,1,0|Average,a,2,0.5|x,b,5,2",
    ],
)
def test_totals_announced_in_another_column(rows):
    table = table_of(f"state,variant,views,clicks|{rows}", TOTALS)
    assert laws(table) == A_AND_B
    assert "of totals" in table.notes[0]


def test_a_log_may_hold_the_words_as_data():
    text = "task,arm,reward|sum,a,1|Sum: 2+2,b,0|sort,a,1|sort,b,1|all,a,1|x,b,1"
    table = table_of(text, LOG)
    assert (laws(table), table.notes) == ({"a": {1: 3}, "b": {0: 1, 1: 2}}, ())


def test_subtotals_that_nothing_names():
    text = "variant,device,views,clicks|a,x,3,1|a,y,1,0|a,,4,1|b,x,2,1|b,y,3,1|b,,5,2|,,9,3"
    with pytest.raises(ValueError, match=r"line 8: .* twice this total"):
        read(text, TOTALS, blank="skip")
    assert read(text, TOTALS, where="device!=") == A_AND_B


def test_a_total_of_rows_that_were_left_out():
    with pytest.raises(ValueError, match="'All' may be a total"):
        read("variant,views,clicks|a,4,1|b,5,2|c,1,0|All,10,3", TOTALS, where="variant!=c")


@pytest.mark.parametrize(
    "rows",
    [
        "a,1|b,0|Total,0.5",
        "Total,1|a,1|b,0",
        "a,0.1|a,0.2|a Total,0.3|b,1",
        "a,1|b,1|Total,2|a,1|b,0|Total,1",
        "a,1|b,1|,2",
        "a,1|b,0|b,0|Average,0.33",
    ],
)
def test_totals_in_a_log_need_not_fit_the_bounds(rows):
    table = table_of(f"arm,reward|{rows}", LOG, bounds=(0, 1))
    assert table.labels == ("a", "b")
    assert "of totals" in table.notes[0]


@pytest.mark.parametrize(
    ("rows", "columns"),
    [
        ("Total,9,3", TOTALS),
        ("-,80,9|a,4,1|b,5,2", TOTALS),
        ("a,5,1|b,5,1|All users,10,3", TOTALS),
        ("Shop,10,1|Shop all,10,1", TOTALS),
        ("None,10,1|All,10,1", TOTALS),
        ("Alien,10,1|Total Recall,10,1", TOTALS),
        ("Alien,10,1|Heat,10,1|Total Recall,19,7", TOTALS),
        ("Colgate,10,1|Colgate Total,12,1|Crest,5,0", TOTALS),
        ("a,4,1|b,5,2|Summer,9,3", TOTALS),
        ("a,0,0|b,0,0|All,0,0", TOTALS),
        ("++,4,1|+-,4,1|-+,4,1|--,4,1", TOTALS),
        ("Small,10,1|Average,10,4|Large,10,2", TOTALS),
        ("a,1|b,0|Mean,1", LOG),
        ("a,1|b,0|All,1", LOG),
        ("a,1|b,0|Total Recall,1", LOG),
        ("a,1|a,0|Total,1|Total,0", LOG),
    ],
)
def test_an_arm_may_be_named_like_a_total(rows, columns):
    table = with_header(rows, columns)
    assert set(table.labels) == {row.split(",")[0] for row in rows.split("|")}
    assert table.notes == ()


@pytest.mark.parametrize("budget", ["Campaign Total", "Total", "Total: 500"])
def test_the_word_in_another_column_may_be_data(budget):
    table = table_of(f"variant,budget,views,clicks|a,{budget},4,1|b,Daily,5,2", TOTALS)
    assert (laws(table), table.notes) == (A_AND_B, ())


def test_a_doubtful_total_is_a_question():
    text = "variant,views,clicks|a,4,1|b,5,2|Total Recall,90,7"
    with pytest.raises(ValueError, match=r"line 4, .* does not add up.*'variant!=Total Recall'"):
        read(text, TOTALS)
    assert read(text, TOTALS, where="variant!=Total Recall") == A_AND_B
    assert len(read(text, TOTALS, where={"variant": ["a", "b", "Total Recall"]})) == 3
    named = read("variant,views,clicks|a,4,1|Total,4,1", TOTALS, where={"variant": ["a", "Total"]})
    assert list(named) == ["a", "Total"]


def test_a_product_called_total_stays_in_a_log():
    table = table_of("arm,brand,reward|a,Total,1|a,Crest,0|a,Total,1|a,Total,0", LOG)
    assert (laws(table), table.notes) == ({"a": {0: 2, 1: 2}}, ())


def test_a_fault_in_an_arm_named_like_a_total_is_not_lost():
    with pytest.raises(ValueError, match="line 4, column 'clicks'"):
        with_header("a,4,1|Total Recall,5,1|Total Recall,5,x", TOTALS)


@pytest.mark.parametrize("day", ["a,,", "a,--,--", "a,NA,NA", "a,,1", "c,,"])
def test_a_day_with_blank_counts(day):
    table = with_header(f"a,4,1|{day}|b,5,2", TOTALS)
    assert laws(table) == A_AND_B
    assert "skipped 1 row with" in table.notes[0]
    assert ("'c'" in table.notes[-1]) == (day == "c,,")


def test_blank_successes_are_a_question():
    text = "variant,views,clicks|a,4,1|a,6,"
    with pytest.raises(ValueError, match=r"line 3, column 'clicks': .*blank='zero'.*blank='skip'"):
        read(text, TOTALS)
    assert read(text, TOTALS, blank="zero") == {"a": {0: 9, 1: 1}}
    assert read(text, TOTALS, blank="skip") == {"a": {0: 3, 1: 1}}


def test_late_clicks_count_if_the_arm_is_sound():
    table = with_header("a,0,1|a,4,0|b,1,2|b,4,0", TOTALS)
    assert laws(table) == A_AND_B
    assert "kept 2 rows" in table.notes[0]
    with pytest.raises(ValueError, match=r"line 3, .*5 successes .* 4 trials .* of 'a'"):
        with_header("a,3,0|a,1,5", TOTALS)


def test_rows_with_no_arm_may_be_skipped():
    assert read("arm,reward|a,1|,1|,0", LOG, blank="skip") == {"a": {1: 1}}


@pytest.mark.parametrize(
    "twin", ["Red one", "\uff52ed one", "red\u00a0one", "red  one", "red one."]
)
def test_look_alikes_stay_apart(twin):
    table = with_header(f"red one,4,1|{twin},5,2", TOTALS)
    assert table.labels == ("red one", twin)
    assert repr(twin) in table.notes[0]


def test_read_csv_warns_its_caller():
    text = io.StringIO("variant,views,clicks\na,4,1\nTotal,4,1\n")
    with pytest.warns(UserWarning, match="skipped 1 row of totals") as caught:
        assert kb.Bandit.read_csv(text, **TOTALS).labels == ("a",)
    assert caught[0].filename == __file__
