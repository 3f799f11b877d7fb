"""The lines of a text file, which may be compressed."""

from __future__ import annotations

import importlib
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

from klbandits._tables.total_words import may_mention_total
from klbandits._util.spelling import NAME, option

from .expansion import check_expansion, unreadable
from .sheets import ShowProgress

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}  # With the module that unpacks it.
LONGEST_LINE = 2**24
_CHUNK = 2**15
_OTHER_BINARY = re.compile(
    r"\.(xls[xmb]?|ods|numbers|parquet|feather|arrow|orc|avro|pkl|zip|tar|zstd?|7z)(\.gz)?$", re.I
)


class Lines:
    """Reads many at a time, so that one search spares most tables a look at each cell."""

    def __init__(self, text: IO[str], name: str, show: ShowProgress) -> None:
        self.name, self._text, self._show = name, text, show
        self._chunk_mentions = self._mentions = False

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._chunks())

    def may_mention_total(self) -> bool:
        """Of the lines that were taken since the last call."""
        mentions, self._mentions = self._mentions, self._chunk_mentions
        return mentions

    def _chunks(self) -> Iterator[IO[str]]:
        while chunk := self._next_chunk():
            self._chunk_mentions = may_mention_total(chunk)
            self._mentions |= self._chunk_mentions
            self._show(None)
            # Files that were joined end to end have a byte-order mark at each joint.
            yield io.StringIO(chunk.replace("\ufeff", ""), newline="")

    def _next_chunk(self) -> str:
        try:
            start, end = self._text.read(_CHUNK), self._text.readline(LONGEST_LINE)
        except UnicodeError as error:
            raise self._not_text(error) from None
        if len(end) == LONGEST_LINE:
            raise ValueError(f"{self.name} has a line past the limit of {len(end):,} characters")
        return start + end

    def _not_text(self, error: UnicodeError) -> ValueError:
        # Only now, since some sites export plain text under the name .xls.
        if suffix := _OTHER_BINARY.search(self.name):
            return ValueError(
                f"{self.name} is a {suffix[0]} file, not a text table; unpack it, or save it as "
                ".xlsx or CSV UTF-8"
            )
        encoding = getattr(self._text, "encoding", "readable").removesuffix("-sig")
        return ValueError(
            f"{self.name} is not {encoding} text ({getattr(error, 'reason', error)}). Name its "
            f"encoding with {option('encoding', NAME)}, such as cp1252, or save it as CSV UTF-8"
        )


@contextmanager
def open_lines(
    file: io.BufferedReader, name: str, encoding: str | None, show: ShowProgress
) -> Iterator[Lines]:
    size = os.fstat(file.fileno()).st_size  # 0 for a pipe.

    def show_position(_: float | None) -> None:
        show(file.tell() / size if size and file.seekable() else None)

    stream: Any = file
    if (suffix := os.path.splitext(name)[1].lower()) in COMPRESSIONS:
        unpacked = importlib.import_module(COMPRESSIONS[suffix]).open
        # Only unpacking shows the size, and that is quicker than reading the rows.
        with unreadable(name, f"a {suffix} file"), unpacked(file) as trial:
            while trial.read(2**20):
                check_expansion(name, trial.tell(), file.tell())
                show(None)
        file.seek(0)
        stream = unpacked(file)
    encoding = encoding or json.detect_encoding(stream.peek(4)[:4])  # UTF-8, UTF-16 or UTF-32.
    with io.TextIOWrapper(stream, encoding=encoding, newline="") as text:
        yield Lines(text, name, show_position)
