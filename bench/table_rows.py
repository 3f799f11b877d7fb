"""Reading tables: time beside pandas, memory against the rows, and files that expand too far."""

from __future__ import annotations

import gzip
import importlib
import tempfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import klbandits as kb

from .measure import Row, Settings, Unavailable, cost_ratio, duration, seconds, verdict
from .memory_rows import alone, flat

MEBIBYTE = 2**20
read_log = partial(kb.Bandit.read_csv, arm="item", reward="click")


def _peer(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Unavailable(f"{name} is not installed") from None


def _write_logs(stem: Path, rows: int) -> None:
    generator = np.random.default_rng(6)
    items = np.array([f"item-{number}" for number in range(50)], dtype=object)
    log = _peer("pandas").DataFrame(
        {
            "impression": np.arange(rows),
            "item": generator.choice(items, rows),
            "click": (generator.random(rows) < 0.02).astype(np.int64),
        }
    )
    log.to_csv(stem.with_suffix(".csv"), index=False)
    log.to_parquet(stem.with_suffix(".parquet"))


def click_log(settings: Settings) -> Iterator[Row]:
    pandas, _ = _peer("pandas"), _peer("pyarrow")
    formats = {"CSV": (pandas.read_csv, 13), "Parquet": (pandas.read_parquet, 4)}
    with tempfile.TemporaryDirectory() as folder:
        _write_logs(Path(folder, "long"), settings.size(10**7))
        _write_logs(Path(folder, "short"), settings.size(2 * 10**6))
        for name, (peer, most) in formats.items():
            long, short = (Path(folder, f"{stem}.{name.lower()}") for stem in ("long", "short"))
            trials = (partial(seconds, partial(read, long)) for read in (read_log, peer))
            ours, theirs = settings.best(*trials, repeats=2)
            work = f"Reading a click log of 10^7 rows, as {name}"
            yield cost_ratio(work, ours, f"`pandas.{peer.__name__}`", theirs, most)
            large, small = (alone(read_log, path)[1] for path in (long, short))
            yield flat("reading it", large, "2 x 10^6 rows", small)


def frame_verdict(settings: Settings) -> Iterator[Row]:
    pandas, generator = _peer("pandas"), np.random.default_rng(7)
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
    _peer("openpyxl")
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
