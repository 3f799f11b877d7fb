"""JSON Lines as logs and evaluation harnesses write them."""

from pathlib import Path

import pytest

from klbandits._tables.sources import json_lines
from support.tables import laws, read_table

SCORES = {"arm": "model", "reward": "score.right"}
LINES = (
    '{"Model": "é\u2028s", "score": {"right": true, "why": ["x"]}}\n'
    '{"score": {"right": "0.5"}, "Model": 12345678901234567890, "total_tokens": 9}\n'
    '{"Model": "\\u00e9\\u2028s", "score": {"right": 0}}\n'
)


def read(text, name="t.jsonl", encoding="utf-8", **options):
    Path(name).write_bytes(text.encode(encoding))
    return laws(read_table(name, **SCORES | options))


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LINES, {"name": "t.NDJSON"}),
        (LINES.rstrip(), {"name": "t.json"}),
        ("\ufeff\n" + LINES.replace("\n", " \r\n\r\n"), {}),
        (LINES, {"encoding": "utf-16"}),
    ],
)
def test_ways_to_save_it(text, options, any_blocks):
    assert read(text, **options) == {"é\u2028s": {0: 1, 1: 1}, "12345678901234567890": {0.5: 1}}


def test_an_open_file_goes_by_its_name():
    Path("t.jsonl").write_text('{"model": "a", "score.right": 1}')
    with open("t.jsonl") as file:
        assert read_table(file, **SCORES).labels == ("a",)


def test_a_rare_field_is_blank_where_it_is_missing(monkeypatch):
    blanks = '{"model": "a"}\n{"model": "a", "score": null}\n' * 1000
    text = blanks + '{"model": "a", "score": {"right": 1}}\n{"model": "a", "score": {"right": NaN}}'
    assert read(text, blank="zero") == {"a": {0: 2001, 1: 1}}
    monkeypatch.setattr(json_lines, "FIELD_SEARCH_LINES", 1100)
    with pytest.raises(
        ValueError, match=r"no column 'score\.right'; its columns are 'model', 'score'"
    ):
        read(text, blank="zero")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"Model": "a", "score": {"ri', "line 5 is not valid JSON"),
        ('{"Model": "a"}, {"Model": "b"}', "line 5 is not valid JSON"),
        ('[{"Model": "a"}]', "line 5 is no object.*lines=True"),
        ("[" * 100_000, "line 5 is not valid JSON"),
        ('{"Model": "a", "score": 1}', r"line 5, column 'score.right': '\[1\]' is not a finite"),
        ('{"Model": "a", "score": {"right": [1]}}', "is not a finite number"),
        ('{"Model": "a", "score": {"right": 1%s}}' % ("0" * 400), "is not a finite number"),
        ('{"score": {"right": 1}}', "line 5, column 'model': the arm is missing"),
    ],
    ids=lambda value: value[:24],
)
@pytest.mark.parametrize("between", ["\n", LINES.splitlines(True)[-1]], ids=["gap", "no gap"])
def test_faults_are_named(line, message, between):
    with pytest.raises(ValueError, match=message):
        read(LINES + between + line)


def test_a_field_that_comes_late():
    early = '{"model": "a", "score": {"right": 1}}\n' * 2000
    with pytest.raises(ValueError, match=r"line 2001 spells the field 'score\.right' unlike"):
        read(early + '{"model": "a", "score.right": 1}', blank="zero")
    read(early + '{"model": "a", "score": {"right": 1}, "user": 1}')
    assert read_table("t.jsonl", **SCORES).notes[0].startswith("did not look at 'user'")


def test_no_field_heads_a_total():
    line = '{"answer": "Total: 42", "model": "a", "score": {"right": 1}}\n'
    assert read(line + 2 * line.replace("Total", "No")) == {"a": {1: 3}}


def test_an_empty_file():
    with pytest.raises(ValueError, match="holds no JSON object"):
        read("\n")
