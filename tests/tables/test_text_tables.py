"""Tables are read rightly, or refused by cause, however their text is laid out."""

import io
import tracemalloc

import pytest

from klbandits._tables import blocks, records, summing
from klbandits._tables.sources import text as text_files
from support.tables import LOG, TOTALS, laws, read, read_table, table_of

COUNTS = {"arm": "arm", "counts": {"good": 1, "bad": 0, "so so": 0.5}}
SAMPLES = {
    "totals": (
        "variant,views,clicks\nCafé,2000,61\n7,10,10\n007,0,0\nCafé,5,1\n",
        TOTALS,
        {"Café": {0: 1943, 1: 62}, "7": {1: 10}, "007": {}},
    ),
    "log": (
        "day,arm,reward\n1,Café,0.5\n1,007,-3.25\n2,7,1e2\n2,Café,0.25\n3,Café,0.50\n",
        LOG,
        {"Café": {0.25: 1, 0.5: 2}, "007": {-3.25: 1}, "7": {100: 1}},
    ),
    "counts": (
        "arm,bad,so so,good\nCafé,3,0,1\n007,1,2,3\n007,1,2,3\n",
        COUNTS,
        {"Café": {0: 3, 1: 1}, "007": {0: 2, 0.5: 4, 1: 6}},
    ),
}


def in_header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


VARIANTS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "windows": lambda text: text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "quoted": lambda text: '\ufeff"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "upper-case header": in_header(str.upper),
    "padded header": in_header(lambda line: line.replace(" ", "\u00a0 ") + " "),
    "title": lambda text: '"Results; by arm, March\n\nsep=,\n' + text,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n \n,,,\n"),
    "trailing delimiters": lambda text: text.replace("\n", ",\n"),
    "trailing delimiter in the header": in_header(lambda line: line + ",,"),
    "footer": lambda text: text + "\nExported on 3 March\nAll rights reserved\n",
    "header again": lambda text: text + text.partition("\n")[0],
    "decomposed accents": lambda text: text.replace("é", "e\u0301", 1),
    "double spacing": lambda text: text.replace("\n", "\r\r\n"),
    "two joined exports": lambda text: text + "\n\ufeff" + text.partition("\n")[0],
    "next table": lambda text: text + "\n# Lands\nland,users,new\nFR,600,550\n",
    "next table with no title": lambda text: text + ",,\nland,users\nFR,600\n",
    "padded footer": lambda text: text + ",,,\nExported today,,,\n",
    "leading column": lambda text: "," + text.replace("\n", "\n,"),
}


@pytest.mark.parametrize("shape", SAMPLES)
@pytest.mark.parametrize("variant", VARIANTS)
def test_ordinary_variants(tmp_path, shape, variant, any_blocks):
    text, columns, expected = SAMPLES[shape]
    (tmp_path / "table.csv").write_bytes(VARIANTS[variant](text).encode())
    found = laws(read_table(tmp_path / "table.csv", **columns))
    assert list(found.items()) == list(expected.items())


@pytest.mark.parametrize("shape", SAMPLES)
def test_a_data_frame_reads_like_its_file(shape):
    pandas = pytest.importorskip("pandas")
    text, columns, expected = SAMPLES[shape]
    frame = pandas.read_csv(io.StringIO(text + ",,\n"), dtype={columns["arm"]: str})
    assert laws(read_table(frame, **columns)) == expected
    assert laws(read_table(frame.set_index(columns["arm"]), **columns)) == expected


def test_cells_of_a_data_frame():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"arm": [7, 8], "reward": [1.234, 2.5]}, index=[10, 20])
    assert laws(read_table(frame, **LOG)) == {"7": {1.234: 1}, "8": {2.5: 1}}
    assert laws(read_table(frame.assign(reward=[True, False]), **LOG))["7"] == {1: 1}
    with pytest.raises(ValueError, match="row 20, column 'reward': the empty cell"):
        read_table(frame.assign(reward=[1, None]), **LOG)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0,125"], [0.125]),
        (["1,234", "0,5"], [0.5, 1.234]),
        (["1,234", "0.5"], [0.5, 1234]),
        (["1.234", "0,5"], [0.5, 1234]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1,234.5", "1\u202f000", "2'000"], [1000, 1234.5, 2000]),
        (["\u22121,5E-1", "+2", ",5"], [-0.15, 0.5, 2]),
        (["1.200E+03"], [1200]),
        (["TRUE", "no"], [0, 1]),
        (["0.7%", "12 %", "-1%", "0.5"], [-0.01, 0.007, 0.12, 0.5]),
        (["12,5\u00a0%", "%7", "1,250%"], [0.0125, 0.07, 0.125]),
        (["$5", "-$6", "$-7", "($8.50)", "$ (9)", "$ -", "3 USD"], [-9, -8.5, -7, -6, 0, 3, 5]),
        (["1.234,50 €", "€ 2,5", "3EUR", "€ 4,-", "1.000 €"], [2.5, 3, 4, 1000, 1234.5]),
        (["$1,205"], [1205]),
        (["R$ 1.205,00", "R$3"], [3, 1205]),
        (["1 200 kr", "15,50 kr"], [15.5, 1200]),
        (["CHF 1'200.50"], [1200.5]),
        (["\u20b91,00,000"], [100000]),
        (["\uff11\uff12\uff0e\uff15"], [12.5]),
    ],
)
def test_numbers(cells, expected):
    assert (
        list(read("arm;reward\n" + "".join(f"a;{cell}\n" for cell in cells), LOG)["a"]) == expected
    )


@pytest.mark.parametrize(
    ("text", "columns", "expected"),
    [
        ("arm\treward\na\t1.250\n", {**LOG, "bounds": (0, 5)}, {1.25: 1}),
        ("arm,reward\na,1.250\n", {**LOG, "decimal": "comma"}, {1250: 1}),
        ("arm\treward\na\t1.250\n", {**LOG, "bounds": (9, 2000)}, {1250: 1}),
        ("arm;reward\na;1,250\na;3,500\n", {**LOG, "bounds": (0, 2000)}, {1.25: 1, 3.5: 1}),
        ('variant,views,clicks\na,"1,234",0\n', TOTALS, {0: 1234}),
        ('variant,views,clicks\na,"2,000",61\n', TOTALS, {0: 1939, 1: 61}),
        ("variant;views;clicks\na;2.000;1\na;1.001;0\n", TOTALS, {0: 3000, 1: 1}),
    ],
)
def test_the_only_valid_reading_shows_the_mark(text, columns, expected):
    assert read(text, columns) == {"a": expected}


def test_three_decimals_are_plain_in_a_comma_separated_log():
    assert read("arm,reward\na,1.234\n", LOG) == {"a": {1.234: 1}}


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ('arm,reward\na,1\nb,"1,234"\n', LOG, "line 3, column 'reward': '1,234' is ambiguous"),
        ("arm;reward\na;1.234\n", LOG, "line 2, column 'reward': '1.234' is ambiguous"),
        ("arm\treward\na\t1.250\n", LOG, "line 2, column 'reward': '1.250' is ambiguous"),
        ("arm,reward\na,1.250\n", {**LOG, "bounds": (9, 2000)}, "1.25 is outside"),
        ("arm;reward\na;0,5\na;1.250\n", {**LOG, "bounds": (0, 5)}, "1250 is outside"),
        ("arm;reward\na;0.5\na;0,5\na;1,234\n", LOG, "line 4, .* is ambiguous"),
        ("variant,views,clicks\na,2.000,1\n", TOTALS, "column 'views': '2.000' is ambiguous"),
        ('Title\n\narm,reward\n"two\nlines",1\n\nb,n/a\n', LOG, "line 7, column 'reward': 'n/a'"),
        ("arm,reward\na,nan\n", LOG, "'nan' is not a number.* blank='zero'"),
        ("arm,reward\na,$5\nb,5 €\n", LOG, "line 3, .*two currencies"),
        ("arm,reward\na,$5\nb,CA$5\n", LOG, "two currencies"),
        ("arm,reward\na,$5\nb,5%\n", LOG, "two units"),
        ("arm,reward\na,1.205 €\n", LOG, "is ambiguous.*decimal='point'"),
        ("arm,reward\na,ABC 12\n", LOG, "not a finite number"),
        ("arm,reward\na,#DIV/0!\n", {**LOG, "blank": "zero"}, "not a finite number"),
        ("arm;reward\na;0.5\n", {**LOG, "decimal": "comma"}, "number with decimal='comma'"),
        ("variant,views,clicks\na,40,100%\n", TOTALS, "a percentage, not a count"),
        ("arm,reward\na,1\nb\nc,1\n", LOG, "line 3 has 1 cell"),
        ("arm,reward\na,1\n\na,oops\n", LOG, "line 4, .*'oops' is not"),
        ("arm,reward\na,1\n\nb,0\n\nc,oops\n", LOG, "line 6, .*'oops' is not"),
        ("arm,reward\na,1\n\nb,\nc,1\n", LOG, "line 4, .*the empty cell"),
        ("arm,reward\na,1\n\na,\n", LOG, "line 4, .*the empty cell"),
        ("arm,reward\na,1,\na,1,\nb,0,5\n", LOG, "line 4 has 3 cells"),
        ("arm,reward\na,1e999\n", LOG, "'1e999' is not a finite number"),
        ("arm,reward\na,1_0\n", LOG, "'1_0' is not a finite number"),
        ("arm,reward\na,\n", LOG, "line 2, column 'reward': the empty cell"),
        ("arm,reward\n,1\n", LOG, "line 2, column 'arm': the arm is missing"),
        ("arm,reward\na,0,5\n", LOG, "line 2 has 3 cells where the header has 2"),
        ("arm,reward,\na,0,5\n", LOG, "line 2 has 3 cells where the header has 2"),
        ("arm,reward,note\na,0,5,\nb,1,\n", LOG, "line 2 has 4 cells where the header has 3"),
        ("arm,reward,note\nb,1,,\na,0,5,,\n", LOG, "line 3 has 5 cells"),
        ("variant,views,clicks,note\nb,9,1,\na,2,000,61,\n", TOTALS, "line 3 has 5 cells"),
        ("arm,reward,day\na,1\n", LOG, "line 2 has 2 cells where the header has 3"),
        ('arm,reward,note\na,1,"open\nb,0,x\n', LOG, "line 2 is not valid CSV"),
        ("Title\narm;score\na;1\n", LOG, "no column 'reward'; its columns are 'arm', 'score'"),
        ("name,score\na,1\n", LOG, "no column 'arm'; its columns are 'name', 'score'"),
        ("arm,reward,Reward\na,1,1\n", LOG, r"repeats the column 'reward' \(columns 2 and 3\)"),
        ("arm,reward\na,1\n", {"arm": "arm", "reward": "ARM"}, "two purposes"),
        ("", LOG, "no header"),
        ("arm,reward\n,\n", LOG, "no arms"),
        ("variant,views,clicks\na,40,48\n", TOTALS, "line 2, .*48 successes .* 40 trials"),
        ("variant,views,clicks\na,4.5,1\n", TOTALS, "column 'views': a count .* not 4.5"),
        ("variant,views,clicks\na,4,-1\n", TOTALS, "column 'clicks': a count .* not -1"),
        ("variant,views,clicks\na,9e15,0\na,9e15,0\n", TOTALS, r"more than 2\^53"),
        ("arm,reward\na,1\nb,0\nb,7\n", {**LOG, "bounds": (0, 5)}, "line 4, .* 7 is outside"),
        ("arm,reward\n", {"arm": "arm", "trials": "reward"}, "one of these ways.*got trials"),
        ("arm,reward\n", {**LOG, **COUNTS}, "got reward and counts"),
        ("arm,x\n", {"arm": "arm", "counts": {"x": float("nan")}}, "finite reward"),
    ],
)
def test_faults_are_named(text, columns, message):
    with pytest.raises(ValueError, match=message):
        read(text, columns)


@pytest.mark.parametrize(
    "text",
    [
        "arm,reward,day\na,0,5,\n,,\nb,1,6,\n",
        "arm,reward,note\na,0,new,,\nb,1,\n",
        "arm,reward\na,0,,\nb,1\n",
        "arm;reward;day\na;0;5;;\nb;1;\n",
        "arm\treward\tday\na\t0\t5\t\nb\t1\t6\n",
    ],
)
def test_padding_that_hides_no_shift(text):
    assert read(text, LOG) == {"a": {0: 1}, "b": {1: 1}}


def test_a_later_block_cannot_change_the_decimal_mark(tiny_blocks):
    with pytest.raises(ValueError, match=r"line 3, .*'1\.234' ambiguous"):
        read('arm,reward\na,1.234\na,"0,5"\n', LOG)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
def test_unicode_with_a_byte_order_mark(tmp_path, encoding):
    text, columns, expected = SAMPLES["totals"]
    (tmp_path / "table.csv").write_bytes(f"\ufeff{text}".encode(encoding))
    assert laws(read_table(tmp_path / "table.csv", **columns)) == expected


def test_other_encodings_are_named_not_guessed(tmp_path):
    encoding = "cp1252"
    text, columns, expected = SAMPLES["totals"]
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode(encoding))
    assert laws(read_table(path, **columns, encoding=encoding)) == expected
    with pytest.raises(ValueError, match="encoding=NAME"):
        read_table(path, **columns)
    with pytest.raises(ValueError, match="'klingon'"):
        read_table(path, **columns, encoding="klingon")


@pytest.mark.parametrize("name", ["a.XLS", "a.ods", "a.zip"])
def test_a_packed_file_is_no_matter_of_encoding(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(ValueError, match="file, not a text table"):
        read_table(tmp_path / name, **LOG)
    (tmp_path / name).write_text("arm,reward\na,1\n")
    assert read_table(tmp_path / name, **LOG).labels == ("a",)


@pytest.mark.parametrize("source", [3, b"arm,reward", [["a", 1]], io.BytesIO(b"arm,reward")])
def test_other_sources_are_refused(source):
    with pytest.raises(TypeError, match="a path, a file open as text or a DataFrame"):
        read_table(source, **LOG)


@pytest.mark.parametrize(
    ("module", "limit", "row"), [(records, "MAX_ARMS", "{},1\n"), (summing, "MAX_VALUES", "a,{}\n")]
)
def test_limits(monkeypatch, module, limit, row):
    monkeypatch.setattr(module, limit, 5)
    rows = ["arm,reward\n", *map(row.format, range(6))]
    assert sum(map(len, read("".join(rows[:-1]), LOG).values())) == 5
    with pytest.raises(ValueError, match="a table holds at most 5"):
        read("".join(rows), LOG)


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 500)
    peaks = []
    for rows in (20_000, 200_000):
        path = tmp_path / "log.csv"
        path.write_text("id,arm,reward\n" + "".join(f"{n},{n % 5},{n % 2}\n" for n in range(rows)))
        tracemalloc.start()
        table = read_table(path, **LOG)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert sum(weights.sum() for weights in table.weights) == rows
    assert peaks[1] < 1.5 * peaks[0]


def test_the_next_table_is_noted():
    table = table_of("arm,reward|a,1||# Again|arm,reward|a,0", LOG)
    assert laws(table) == {"a": {1: 1}}
    assert table.notes == ("stopped at the next table, headed 'arm', 'reward' (the table, line 5)",)


@pytest.mark.parametrize("row", ["u3,b,", "u3,b,n/a"])
def test_a_row_with_blanks_is_no_next_table(row):
    text = f"user,arm,reward|u1,a,1||{row}|u4,b,1"
    assert read(text, LOG, blank="zero") == {"a": {1: 1}, "b": {0: 1, 1: 1}}


def test_a_next_table_after_other_gaps():
    text = "variant,views,clicks|a,1,1||b,1,1||Total,2,2||device,views,clicks|x,1,1"
    assert list(read(text, TOTALS)) == ["a", "b"]


def test_a_late_fault_has_its_true_line():
    text = 'arm,reward|"two|lines",1|' + "a,1||" * 3000 + "a,1|" * 140_000 + "b,x"
    with pytest.raises(ValueError, match="line 146004, column 'reward': 'x'"):
        read(text, LOG)


def test_a_total_is_found_wherever_the_text_is_cut():
    """Only the lines near a mention get a closer look."""
    for rows in range(text_files._CHUNK // 6 - 520, text_files._CHUNK // 6 + 520, 97):
        text = "k,arm,reward|" + "x,a,1|" * rows + "Total: all,b,1|" + "x,a,1|" * 9000
        assert read(text, LOG) == {"a": {1: rows + 9000}}


def test_cells_that_seldom_repeat_may_still_repeat():
    """Past some thousand such cells, they are no longer looked up."""
    table = table_of("arm,reward|" + "|".join(f"{n % 9000},1" for n in range(18_000)), LOG)
    assert table.counts.tolist() == [2] * 9000
