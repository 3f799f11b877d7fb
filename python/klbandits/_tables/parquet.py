"""A Parquet file, streamed by pyarrow, which also counts the equal rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from klbandits._util.optional import require

from .expansion import check_expansion, unreadable
from .sheets import Sheet, SheetRows, plain_cell, rows_of
from .total_words import has_stem, mark_of

MOST_ROWS = 10**10
_BATCH_ROWS = 2**17
_KIND = "a Parquet file"


class ParquetSheet(Sheet):
    """With `keeps_order`, equal rows are given one by one."""

    def __init__(self, file: IO[bytes], name: str, *, keeps_order: bool) -> None:
        super().__init__()
        self._arrow = require("pyarrow", extra="parquet")
        self._parquet = require("pyarrow.parquet", extra="parquet")
        self._file, self._name, self._keeps_order = file, name, keeps_order
        with unreadable(name, _KIND):
            about = self._parquet.read_metadata(file)
            schema = about.schema.to_arrow_schema()
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        check_expansion(name, size, file.seek(0, 2))
        if about.num_rows > MOST_ROWS:
            raise ValueError(f"{name} expands past the limit of {MOST_ROWS:,} rows")
        self._names: list[str] = schema.names
        self._texts = [column.name for column in schema if self._is_text(column.type)]
        # pandas stores an index with no name under a name of this kind.
        self.header = ["" if name.startswith("__index_level_") else name for name in self._names]
        self.header_place = name

    def place(self, position: int) -> str:
        return f"{self._name}, row {position + 1}"

    def batches(self, columns: Sequence[int]) -> Iterator[SheetRows]:
        with unreadable(self._name, _KIND):
            yield from self._batches([self._names[at] for at in columns])

    def _batches(self, wanted: list[str]) -> Iterator[SheetRows]:
        labels = [name for name in wanted if name in self._texts]
        source = self._parquet.ParquetFile(
            self._file, read_dictionary=labels, buffer_size=2**16, pre_buffer=False
        )
        names, first = list(dict.fromkeys(wanted + self._texts)), 0
        for rows in source.iter_batches(_BATCH_ROWS, columns=names, use_threads=False):
            parts = {str(number): rows[name] for number, name in enumerate(wanted)}
            parts["mark"] = self._marks(rows)
            parts["position"] = np.arange(first, first + len(rows))
            first += len(rows)
            table, repeats = self._arrow.table(parts), None
            if not self._keeps_order:
                groups = table.group_by(list(parts)[:-1], use_threads=False)
                table = groups.aggregate([("position", "min"), ("position", "count")])
                table = table.sort_by("position_min")
                repeats = table["position_count"].to_pylist()
            yield SheetRows(
                rows_of(self._cells(table[str(number)]) for number in range(len(wanted))),
                table["mark"].to_pylist(),
                table["position" if repeats is None else "position_min"].to_pylist(),
                repeats,
            )

    def _cells(self, column: Any) -> list[str | float]:
        if self._arrow.types.is_timestamp(column.type):  # Python's times hold no nanoseconds.
            column = column.cast(self._arrow.timestamp("us", column.type.tz), safe=False)
        return list(map(plain_cell, column.to_pylist()))

    def _is_text(self, declared: Any) -> bool:
        types = self._arrow.types
        kind = declared.value_type if types.is_dictionary(declared) else declared
        return bool(types.is_string(kind) or types.is_large_string(kind))

    def _marks(self, rows: Any) -> NDArray[np.int8]:
        marks = np.zeros(len(rows), dtype=np.int8)
        for name in self._texts:
            column = rows[name]
            # The buffer holds the column's texts end to end.
            texts = getattr(column, "dictionary", column).buffers()[-1]
            if texts is not None and has_stem(str(texts, "utf-8", "ignore")):
                coded, is_first = column.dictionary_encode(), name == self._names[0]
                found = [mark_of(text, is_first=is_first) for text in coded.dictionary.to_pylist()]
                by_row = self._arrow.array(found, "int8").take(coded.indices).fill_null(0)
                marks = np.maximum(marks, by_row.to_numpy())
        return marks
