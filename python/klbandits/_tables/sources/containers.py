"""Opening a table. The end of a file's name says what holds it; nothing is detected."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable, Generator, Iterator, Mapping
from pathlib import Path
from typing import Any

from klbandits._tables.errors import quote
from klbandits._tables.frames import library_of
from klbandits._tables.options import TableOptions
from klbandits._util.progress import StatusLine
from klbandits._util.spelling import COL, NAME, option

from .arrow import ArrowStreamSheet
from .csv_sheet import CsvSheet
from .data_frames import PandasSheet, PolarsSheet
from .json_lines import JsonLinesSheet
from .parquet import ParquetSheet, partitions
from .sheets import Sheet, ShowProgress
from .text import COMPRESSIONS, Lines, open_lines
from .workbook import Workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq", ".parq", ".parquet.gzip")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_FRAME_SHEETS: dict[str | None, Callable[[Any], Sheet]] = {
    "pandas": PandasSheet,
    "polars": PolarsSheet,
    "arrow": ArrowStreamSheet,
}


class Sources:
    """One table, a list of them, or a dict of them by arm."""

    def __init__(self, source: Any) -> None:
        self._labels = list(source) if isinstance(source, Mapping) else None
        several = source.values() if self._labels is not None else source
        is_several = self._labels is not None or isinstance(source, list | tuple)
        self._sources = list(several) if is_several else [source]
        if not self._sources:
            raise ValueError("the list of tables is empty")
        for each in self._sources:
            if not (_is_path(each) or _is_open_text(each) or library_of(each)):
                raise TypeError(
                    "the table must be a path, a file open as text or a DataFrame, or a list or a "
                    f"dict of those, not {type(each).__name__}"
                )
        self._starts = [_position(each) for each in self._sources]

    def rewind(self) -> bool:
        """Make ready for another pass, if all sources allow one."""
        for each, start in zip(self._sources, self._starts, strict=True):
            if start is not None and _is_open_text(each):
                each.seek(start)
        return None not in self._starts

    def sheets(
        self, options: TableOptions, status: StatusLine
    ) -> Generator[tuple[Sheet, str | None]]:
        """Each sheet while it is open, with the label of its arm if no column names the arms."""
        if self._labels is not None and not options.has_sheet_per_arm:
            other = option("wide" if options.wide else "arm")
            raise ValueError(f"the keys of a dict of tables are the arms, so {other} does not fit")
        seen: set[str] = set()
        labels = self._labels or [None] * len(self._sources)
        stems = [_stem(each) for each in self._sources]
        for source, label, stem in zip(self._sources, labels, stems, strict=True):
            name = os.fsdecode(source) if _is_path(source) else None
            show = functools.partial(status.show, f"reading {name or 'the table'}")
            for sheet in _sheets(source, name, options, seen, show):
                if not options.has_sheet_per_arm or label is not None:
                    yield sheet, label
                elif sheet.arm_title is not None and len(stems) > 1:
                    raise ValueError(
                        f"the arms could be the files or the sheets of {name}; choose one sheet of "
                        f"each file with {option('sheet', NAME)}"
                    )
                else:
                    yield sheet, sheet.arm_title or _as_arm(stem, stems)


def _as_arm(stem: str | None, stems: list[str | None]) -> str:
    way = f"name the column of the arms' labels with {option('arm', COL)}"
    if len(stems) == 1:
        raise ValueError(
            f"{way}, or give {option('wide', True)}, or a file or a sheet for each arm"
        )
    if stem is None:
        raise ValueError(f"a table with no name is no arm: {way}, or give a dict of tables by arm")
    if stems.count(stem) > 1:
        raise ValueError(f"two files would be the arm {quote(stem)}: rename one, or {way}")
    return stem


def _sheets(
    source: Any, name: str | None, options: TableOptions, seen: set[str], show: ShowProgress
) -> Iterator[Sheet]:
    if options.sheet is not None and _suffix(name or "") not in WORKBOOK_SUFFIXES:
        raise ValueError(
            f"{option('sheet')} needs an .xlsx workbook, and {name or 'the table'} is not one"
        )
    if library := library_of(source):
        yield _FRAME_SHEETS[library](source)
    elif name is None:
        yield _text_sheet(Lines(source, str(getattr(source, "name", "the table")), show), options)
    elif os.path.isdir(name):
        if not (files := list(partitions(name))):
            raise ValueError(f"the folder {name} holds no Parquet file")
        # Hive gives its files no suffix.
        others = (path for path, _ in files if not path.lower().endswith(PARQUET_SUFFIXES))
        if other := next(filter(_suffix, others), None):
            raise ValueError(
                f"a folder is read as Parquet, and {other} is no such file; name the files instead"
            )
        for done, (path, keys) in enumerate(files):
            show(done / len(files))
            with _opened(path, seen) as file:
                yield ParquetSheet(file, path, keys, lambda _: None)
    else:
        with _opened(name, seen) as file:
            yield from _sheets_of_file(file, name, options, show)


def _sheets_of_file(
    file: Any, name: str, options: TableOptions, show: ShowProgress
) -> Iterator[Sheet]:
    if name.lower().endswith(WORKBOOK_SUFFIXES):
        with contextlib.closing(Workbook(file, name, show)) as book:
            are_arms = options.has_sheet_per_arm
            yield from book.tables(options.wanted(), options.sheet, are_arms=are_arms)
    elif name.lower().endswith(PARQUET_SUFFIXES):
        yield ParquetSheet(file, name, {}, show)
    else:
        with open_lines(file, name, options.encoding, show) as lines:
            yield _text_sheet(lines, options)


def _text_sheet(lines: Lines, options: TableOptions) -> Sheet:
    if _suffix(lines.name) in JSON_SUFFIXES:
        return JsonLinesSheet(lines, options.wanted())
    return CsvSheet(lines, options.wanted(), is_ragged=bool(options.wide))


def _opened(path: str, seen: set[str]) -> Any:
    if (real := os.path.realpath(path)) in seen:  # It would count twice.
        raise ValueError(f"{path} is given twice")
    seen.add(real)
    return open(path, "rb")


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_open_text(source: Any) -> bool:
    return not library_of(source) and hasattr(source, "readline") and source.read(0) == ""


def _position(source: Any) -> int | None:
    """Where a source starts, or None if it cannot be read twice, as a pipe cannot."""
    if _is_path(source):
        return 0 if os.path.isfile(source) or os.path.isdir(source) else None
    if library_of(source):
        return None if hasattr(source, "read_next_batch") else 0
    with contextlib.suppress(OSError, AttributeError):
        return int(source.tell()) if source.seekable() else None
    return None


def _unpacked(name: str) -> Path:
    path = Path(os.path.abspath(name))
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _suffix(name: str) -> str:
    return _unpacked(name).suffix.lower() if name else ""


def _stem(source: Any) -> str | None:
    name: Any = getattr(source, "name", None) if _is_open_text(source) else source
    if not _is_path(name):
        return None
    path = _unpacked(os.fsdecode(name))
    return path.name if path.is_dir() and path.suffix not in PARQUET_SUFFIXES else path.stem
