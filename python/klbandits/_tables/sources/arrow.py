"""Arrow data, from a table in memory or from a Parquet file. A nested field has a dotted name."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._tables.blocks import Block, Column, Marks, plain_cell
from klbandits._tables.total_words import has_stem, marks_of_rows, strongest
from klbandits._util.hints import Bools
from klbandits._util.optional import require

from .sheets import Sheet

_TEXTS = ("string", "large_string", "string_view")


def pyarrow(part: str = "") -> Any:
    return require(f"pyarrow{part}", extra="parquet")


class ArrowSheet(Sheet):
    def __init__(self, schema: Any, name: str) -> None:
        super().__init__()
        self.header_place = name
        fields = _flattened(pyarrow().Table.from_batches([], schema)).schema
        self._names: list[str] = fields.names
        self._texts = [field.name for field in fields if is_text(field.type)]
        self.nested_columns = [at for at, kind in enumerate(fields.types) if kind.num_fields]
        # pandas stores an index with no name under a name of this kind.
        self.header = ["" if name.startswith("__index_level_") else name for name in self._names]
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        self.index_columns = [at for at, name in enumerate(self._names) if name in index]

    def place(self, position: int) -> str:
        return f"{self.header_place}, row {position + 1}"

    def _batches(self, names: list[str], size: int) -> Iterator[Any]:
        """Record batches with at least these columns, and all that hold text."""
        raise NotImplementedError

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        names, first = [self._names[at] for at in columns], 0
        for batch in filter(len, self._batches(names, size)):
            rows = _flattened(pyarrow().Table.from_batches([batch]))
            fields = zip(rows.schema, rows.columns, strict=True)
            arrays = [(field, column.chunk(0)) for field, column in fields]
            coded = {
                field.name: column_of(array, field)
                for field, array in arrays
                if field.name in names
            }
            marks = strongest(
                _marks(array, is_first=field.name == self._names[0])
                for field, array in arrays
                if is_text(field.type)
            )
            yield Block([coded[name] for name in names], range(first, first + len(rows)), marks)
            first += len(rows)


class ArrowStreamSheet(ArrowSheet):
    """Anything that exports Arrow's stream of batches, which may be there for only one pass."""

    def __init__(self, source: Any) -> None:
        readers = pyarrow().RecordBatchReader
        is_reader = isinstance(source, readers)
        reader = source if is_reader else pyarrow().table(source).to_reader()
        super().__init__(reader.schema, "the Arrow table")
        self._rest = filter(len, reader)
        self._first = list(islice(self._rest, 1))

    def _batches(self, names: list[str], size: int) -> Iterator[Any]:
        for batch in chain(self._first, self._rest):
            yield from (batch.slice(start, size) for start in range(0, len(batch), size))


def _flattened(table: Any) -> Any:
    while any(map(pyarrow().types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def is_text(kind: Any) -> bool:
    return str(getattr(kind, "value_type", kind) if hasattr(kind, "index_type") else kind) in _TEXTS


def column_of(array: Any, field: Any = None) -> Column:
    types, kind = pyarrow().types, array.type
    if types.is_dictionary(kind):
        if not 0 < len(array.dictionary) <= len(array):  # Most of it is for other rows.
            return column_of(array.dictionary_decode())
        cells, places = column_of(array.dictionary)
        cells = [cells[at] for at in places.tolist()] if isinstance(cells, list) else cells[places]
        column = Column(cells, _numbers(array.indices).astype(np.int32, copy=False))
    elif frequency := _frequency(kind, field):
        ordinals = Column.of_array(_numbers(getattr(array, "storage", array)))
        periods = require("pandas", extra="pandas").PeriodIndex.from_ordinals
        column = ordinals._replace(cells=list(map(str, periods(ordinals.cells, freq=frequency))))
    elif types.is_timestamp(kind):
        column = Column.of_array(_numbers(_local(array)).view(f"M8[{kind.unit}]"))
    elif types.is_date32(kind):
        column = Column.of_array(_numbers(array).astype("M8[D]"))
    elif types.is_integer(kind) or types.is_floating(kind):
        column = Column.of_array(_numbers(array))
    elif types.is_boolean(kind):
        column = Column.of_array(_bits(array, buffer=1))
    elif types.is_time(kind) or types.is_duration(kind):  # Python's own hold no nanoseconds.
        return _other_column(array.cast("string"))
    else:
        return _other_column(array)
    return column.with_empty(~_bits(array, buffer=0)) if array.null_count else column


def _local(times: Any) -> Any:
    """As the clocks of their zone show them. They stay in UTC if this machine does not know it."""
    with contextlib.suppress(pyarrow().ArrowInvalid):
        if times.type.tz not in (None, "UTC"):
            return pyarrow(".compute").local_timestamp(times)
    return times


def _other_column(array: Any) -> Column:
    try:
        coded = array.dictionary_encode(null_encoding="encode")
    except pyarrow().ArrowNotImplementedError:  # Such as UUIDs and lists.
        return Column.of_values(array.to_pylist())
    cells = coded.dictionary.to_pylist()
    are_plain = is_text(array.type) and not array.null_count
    return Column(
        cells if are_plain else list(map(plain_cell, cells)),
        _numbers(coded.indices),
    )


def _numbers(array: Any) -> NDArray[Any]:
    """A view of its buffer. `to_numpy` would import pandas, which takes longer than most reads."""
    types, size = pyarrow().types, array.type.bit_width // 8
    letter = "u" if types.is_unsigned_integer(array.type) else "i"
    letter = "f" if types.is_floating(array.type) else letter
    return np.frombuffer(array.buffers()[1], f"{letter}{size}", len(array), array.offset * size)


def _bits(array: Any, *, buffer: int) -> Bools:
    skipped, start = array.offset % 8, array.offset // 8
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=start)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _frequency(kind: Any, field: Any) -> str | None:
    """Of a column of pandas' periods, whether or not pandas has made its type known to pyarrow."""
    if getattr(kind, "extension_name", None) == "pandas.period":
        return str(kind.freq)
    about = getattr(field, "metadata", None) or {}
    if about.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(about[b"ARROW:extension:metadata"])["freq"])
    return None


def _marks(array: Any, *, is_first: bool) -> Marks | None:
    texts = getattr(array, "dictionary", array)
    if str(texts.type) == "string_view":
        texts = texts.cast(pyarrow().large_string())
    if not len(texts):
        return None
    # The texts lie end to end in one buffer, which a slice shares with the whole.
    _, offsets, letters = texts.buffers()
    ends = np.frombuffer(offsets, np.int32 if str(texts.type) == "string" else np.int64)
    start, end = ends[texts.offset], ends[texts.offset + len(texts)]
    if start == end or not has_stem(str(letters[start:end], "utf-8", "ignore")):
        return None
    return marks_of_rows(column_of(array), is_first=is_first)
