import pytest

from klbandits._tables import blocks
from klbandits._tables.sources import csv_sheet, json_lines, row_sheet, workbook


@pytest.fixture(autouse=True)
def _in_a_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Each row comes in a block of its own."""
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 1)
    for module in (csv_sheet, json_lines, row_sheet, workbook):
        monkeypatch.setattr(module, "PIECE_ROWS", 1)


@pytest.fixture(params=["one block", "tiny blocks"])
def any_blocks(request):
    if request.param == "tiny blocks":
        request.getfixturevalue("tiny_blocks")
