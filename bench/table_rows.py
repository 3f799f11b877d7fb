"""Reading tables: time beside csv and pandas, memory, and files that expand too far."""

from __future__ import annotations

import csv
import gzip
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import klbandits as kb

from .measure import Row, Settings, cost_ratio, duration, seconds, verdict
from .memory_rows import alone, flat
from .peers import module

MEBIBYTE = 2**20
IN_PROPORTION = 12  # The most that ten times the rows may cost.
read_log = partial(kb.Bandit.read_csv, arm="item", reward="click")


def _bare_pass(path: Path) -> None:
    with open(path, newline="", encoding="utf-8") as file:
        for _ in csv.reader(file):
            pass


def _write(frames: Iterator[Any], stem: Path, *suffixes: str) -> None:
    """A million rows at a time, so that a long file needs little memory."""
    arrow, writers = module("pyarrow"), {}
    options = module("pyarrow.csv").WriteOptions(quoting_style="none")
    kinds = {
        ".csv": partial(module("pyarrow.csv").CSVWriter, write_options=options),
        ".parquet": module("pyarrow.parquet").ParquetWriter,
    }
    with ExitStack() as stack:
        for table in map(arrow.table, frames):
            for suffix in suffixes:
                if suffix not in writers:
                    writer = kinds[suffix](str(stem.with_suffix(suffix)), table.schema)
                    writers[suffix] = stack.enter_context(writer)
                writers[suffix].write_table(table)


def _parts(rows: int) -> Iterator[np.ndarray]:
    return (np.arange(start, min(start + 10**6, rows)) for start in range(0, rows, 10**6))


def _clicks(rows: int) -> Iterator[dict[str, Any]]:
    generator = np.random.default_rng(6)
    items = np.array([f"item-{number}" for number in range(50)], dtype=object)
    for part in _parts(rows):
        size = len(part)
        yield {"item": generator.choice(items, size), "click": generator.binomial(1, 0.02, size)}


def _visits(rows: int) -> Iterator[dict[str, Any]]:
    """Over 28 days. A visitor has three rows, far apart."""
    generator, pages = np.random.default_rng(8), np.array(["old", "new"], dtype=object)
    for part in _parts(rows):
        visitors = part * 7_368_787 % (rows // 3) * 2_654_435_761 % 2**48
        yield {
            "time": np.datetime64("2026-03-02") + (part * 28 * 86_400 // rows).astype("m8[s]"),
            "user_id": [f"u{number:012x}" for number in visitors.tolist()],
            "page": pages[visitors % 2],
            "click": generator.binomial(1, 0.1, len(part)),
        }


def click_log(settings: Settings) -> Iterator[Row]:
    peers = {
        "CSV": ("a bare pass of `csv.reader`", _bare_pass),
        "Parquet": ("`pandas.read_parquet`", module("pandas").read_parquet),
    }
    with tempfile.TemporaryDirectory() as folder:
        for stem, rows in (("short", 10**7), ("long", 10**8)):
            _write(_clicks(settings.size(rows)), Path(folder, stem), ".csv", ".parquet")
        for name, (peer, their_read) in peers.items():
            short, long = (Path(folder, f"{stem}.{name.lower()}") for stem in ("short", "long"))
            trials = (partial(seconds, partial(read, short)) for read in (read_log, their_read))
            ours, theirs = settings.best(*trials, repeats=3)
            yield cost_ratio(f"Reading a click log of 10^7 rows, as {name}", ours, peer, theirs, 2)
            (quick, small), (slow, large) = (alone(read_log, path) for path in (short, long))
            yield cost_ratio("The same with 10^8 rows", slow, "10^7", quick, IN_PROPORTION)
            yield flat("reading those", large, "10^7", small)


def visitor_log(settings: Settings) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        short, long = Path(folder, "short.csv"), Path(folder, "long.csv")
        _write(_visits(settings.size(3 * 10**6)), short, ".csv")
        _write(_visits(settings.size(3 * 10**7)), long, ".csv")
        trials = (partial(seconds, partial(read, short)) for read in (_judge_visits, _bare_pass))
        ours, theirs = settings.best(*trials, repeats=3)
        work = "A verdict on 3 x 10^6 rows of CSV, by 10^6 visitors and by day"
        yield cost_ratio(work, ours, "a bare pass of `csv.reader`", theirs, 4)
        (quick, small), (slow, large) = (alone(_judge_visits, path) for path in (short, long))
        yield Row(
            "Its peak memory",
            f"{small / 1e6:.0f} MB",
            "",
            "",
            "at most 300 MB",
            verdict(small <= 300e6),
        )
        work = f"The same with ten times the rows and visitors, in {large / 1e6:.0f} MB"
        yield cost_ratio(work, slow, "3 x 10^6 rows", quick, IN_PROPORTION)


def _judge_visits(path: Path) -> None:
    kb.analysis.verdict(path, arm="page", reward="click", time="time", unit="user_id")


def frame_verdict(settings: Settings) -> Iterator[Row]:
    pandas, generator = module("pandas"), np.random.default_rng(7)
    rows = settings.size(10**6)
    pages = generator.choice(np.array(["old", "new"], dtype=object), rows)
    log = pandas.DataFrame({"page": pages, "click": generator.binomial(1, 0.1, rows)})
    judge = partial(kb.analysis.verdict, log, arm="page", reward="click")
    ours, theirs = settings.best(partial(seconds, judge), partial(seconds, log.value_counts))
    yield cost_ratio(
        "`analysis.verdict` on a DataFrame of 10^6 rows", ours, "`value_counts`", theirs
    )


def _refuse(path: Path) -> None:
    try:
        read_log(path)
    except ValueError as error:
        if "expands past the limit" in str(error):
            return
        raise
    raise AssertionError(f"{path.name} was read")


def bombs(settings: Settings) -> Iterator[Row]:
    module("openpyxl")
    piece, pieces = b"a,1\n" * (MEBIBYTE // 4), 300 if settings.quick else 2048
    with tempfile.TemporaryDirectory() as folder:
        packed, workbook = Path(folder, "log.csv.gz"), Path(folder, "log.xlsx")
        packed.write_bytes(gzip.compress(b"item,click\n") + gzip.compress(piece) * pieces)
        with (
            zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
        ):
            for _ in range(pieces):
                sheet.write(piece)
        for path in (packed, workbook):
            cost = seconds(partial(_refuse, path))
            work = f"Refusing a `{path.suffix}` file that expands to 2 GiB"
            yield Row(work, duration(cost), "", "", "in 2 s", verdict(cost < 2))
