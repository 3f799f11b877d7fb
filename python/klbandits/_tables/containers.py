"""Opening a table. The end of a file's name says what holds it; nothing is detected."""

from __future__ import annotations

import gzip
import io
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

from klbandits._util.spelling import NAME, option

from .csv_sheet import CsvSheet
from .expansion import check_gzip
from .frames import FrameSheet, is_frame
from .options import TableOptions
from .parquet import ParquetSheet
from .sheets import Sheet
from .workbook import open_workbook

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
PARQUET_SUFFIXES = (".parquet", ".pq")
_OTHER_BINARY = re.compile(r"\.(xls[xmb]?|ods|numbers|parquet|zip|tar|bz2|xz|zst|7z)(\.gz)?$", re.I)


def sources_of(source: Any) -> list[Any]:
    """One table or several, as a list. A file given twice would count twice."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    if not sources:
        raise ValueError("the list of tables is empty")
    seen: set[str] = set()
    for path in (each for each in sources if isinstance(each, str | os.PathLike)):
        if (real := os.path.realpath(path)) in seen:
            raise ValueError(f"{os.fsdecode(path)} is given twice")
        seen.add(real)
    return sources


@contextmanager
def open_sheet(source: Any, options: TableOptions) -> Iterator[Sheet]:
    """`source` is a path, a file open as text, or a DataFrame."""
    wanted, is_wide = options.wanted(), bool(options.wide)
    name = os.fsdecode(source) if isinstance(source, str | os.PathLike) else None
    is_workbook = name is not None and name.lower().endswith(WORKBOOK_SUFFIXES)
    if options.sheet is not None and not is_workbook:
        raise ValueError(
            f"{option('sheet')} needs an .xlsx workbook, and {name or 'the table'} is not one"
        )
    if name is not None:
        with open(source, "rb") as file:
            if is_workbook:
                with open_workbook(file, name, wanted, options.sheet) as sheet:
                    yield sheet
            elif name.lower().endswith(PARQUET_SUFFIXES):
                yield ParquetSheet(file, name, keeps_order=is_wide)
            else:
                with _open_text(file, name, wanted, options) as sheet:
                    yield sheet
    elif is_frame(source):
        yield FrameSheet(source, reads_index=bool(wanted))
    elif hasattr(source, "readline") and isinstance(source.read(0), str):
        yield CsvSheet(source, str(getattr(source, "name", "the table")), wanted, is_ragged=is_wide)
    else:
        raise TypeError(
            "the table must be a path, a file open as text or a pandas DataFrame, or a list of "
            f"those, not {type(source).__name__}"
        )


@contextmanager
def _open_text(
    file: IO[bytes], name: str, wanted: Sequence[str], options: TableOptions
) -> Iterator[Sheet]:
    encoding = options.encoding
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(
            f"{option('encoding')} must name a text encoding, such as cp1252 or utf-16, "
            f"not {encoding!r}"
        ) from None
    stream: Any = file
    if name.lower().endswith(".gz"):
        check_gzip(file, name)
        stream = gzip.GzipFile(fileobj=file)
    try:
        with io.TextIOWrapper(stream, encoding=encoding, newline="") as text:
            yield CsvSheet(text, name, wanted, is_ragged=bool(options.wide))
    except UnicodeError as error:
        # Only now, since some sites export plain text under the name .xls.
        if suffix := _OTHER_BINARY.search(name):
            raise ValueError(
                f"{name} is a {suffix[0]} file, not a text table; unpack it, or save it as .xlsx "
                "or CSV UTF-8"
            ) from None
        raise ValueError(
            f"{name} is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
            f"encoding with {option('encoding', NAME)}, such as cp1252 or utf-16, or "
            "save it as CSV UTF-8"
        ) from None
