"""A DataFrame of pandas or polars, read through its own columns."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from klbandits._tables.blocks import Block, Column, Marks
from klbandits._tables.total_words import joined_texts, marks_of_rows, may_mention_total, strongest

from .arrow import column_of, is_text
from .sheets import Sheet


class FrameSheet(Sheet):
    header_place = "the DataFrame"
    _length: int
    _texts: Sequence[int]  # The columns that may hold text.

    def _column(self, at: int, rows: slice) -> Column:
        raise NotImplementedError

    def _texts_in(self, at: int, rows: slice) -> Sequence[Any]:
        """Its cells, in any order, joined or not."""
        raise NotImplementedError

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        for start in range(0, self._length, size):
            rows = slice(start, min(start + size, self._length))
            coded = {at: self._column(at, rows) for at in columns}
            marks = strongest(self._marks(at, rows, coded.get(at)) for at in self._texts)
            yield Block([coded[at] for at in columns], range(start, rows.stop), marks)

    def _marks(self, at: int, rows: slice, column: Column | None) -> Marks | None:
        if column is None and not may_mention_total(joined_texts(self._texts_in(at, rows))):
            return None
        return marks_of_rows(column or self._column(at, rows), is_first=at == 0)


class PandasSheet(FrameSheet):
    """A named index counts as a column."""

    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._index, self._length = frame.index, len(frame)
        names = list(enumerate(frame.index.names))
        named = [at for at, name in names if name is not None and name not in frame]
        self.header = [*(names[at][1] for at in named), *frame.columns]
        self.index_columns = range(len(named))
        levels = {at: frame.index.get_level_values(at) for at, _ in names}
        # `frame.loc["Total"] = frame.sum()` leaves the word in the index alone.
        others = [level for at, level in levels.items() if at not in named and _may_be_text(level)]
        columns = [*(levels[at] for at in named), *(column for _, column in frame.items()), *others]
        self._arrays = [column.array for column in columns]
        self._texts = [at for at, array in enumerate(self._arrays) if _may_be_text(array)]

    def place(self, position: int) -> str:
        return f"the DataFrame, row {self._index[position]}"

    def _texts_in(self, at: int, rows: slice) -> Sequence[Any]:
        if _is_arrow(self._arrays[at]):
            return self._column(at, rows).listed()
        return list(np.asarray(self._arrays[at][rows], dtype=object).tolist())

    def _column(self, at: int, rows: slice) -> Column:
        array = self._arrays[at][rows]
        if _is_arrow(array):
            return column_of(array.__arrow_array__().combine_chunks())
        if array.dtype.kind in "biuf" and not array.isna().any():
            return Column.of_array(np.ascontiguousarray(array))
        try:
            codes, distinct = array.factorize()
        except TypeError:  # Lists and dicts have no hash.
            return Column.of_values(list(array)).with_empty(np.asarray(array.isna()))
        if not len(distinct):
            return Column.constant("", len(codes))
        values = np.asarray(distinct.tz_localize(None) if getattr(distinct, "tz", 0) else distinct)
        is_typed = values.dtype.kind in "biufM"
        cells = (
            Column.of_array(values)
            if is_typed
            else Column.of_values(values.tolist() if values.dtype == object else list(distinct))
        )
        return cells.take(codes).with_empty(codes < 0)


def _is_arrow(column: Any) -> bool:
    return hasattr(column.dtype, "pyarrow_dtype")


def _may_be_text(column: Any) -> bool:
    return is_text(column.dtype.pyarrow_dtype) if _is_arrow(column) else column.dtype.kind in "OU"


class PolarsSheet(FrameSheet):
    def __init__(self, frame: Any) -> None:
        super().__init__()
        self._polars = polars = sys.modules["polars"]
        frame = frame.lazy().collect()
        while nested := [name for name, kind in frame.schema.items() if kind == polars.Struct]:
            fields = (
                frame[name].struct.unnest().select(polars.all().name.prefix(f"{name}."))
                for name in nested
            )
            frame = polars.DataFrame(
                [*(each for each in frame if each.name not in nested), *chain(*fields)]
            )
        self._frame = frame
        self.header, self._length = frame.columns, len(frame)
        texts = polars.String, polars.Categorical, polars.Enum
        self._texts = [at for at, kind in enumerate(frame.dtypes) if kind in texts]

    def place(self, position: int) -> str:
        return f"the DataFrame, row {position}"

    def _texts_in(self, at: int, rows: slice) -> Sequence[Any]:
        return list(self._frame.to_series(at)[rows].cast(self._polars.String).str.join("\n"))

    def _column(self, at: int, rows: slice) -> Column:
        polars, series = self._polars, self._frame.to_series(at)[rows]
        kind, is_null = series.dtype, series.is_null().to_numpy()
        if at in self._texts:
            texts = series.cast(polars.String).fill_null("")
            distinct = texts.unique()
            codes = texts.cast(polars.Enum(distinct)).to_physical().to_numpy()
            return Column(distinct.to_list(), codes.astype(np.int32))
        if kind == polars.Datetime:  # As the clocks of its zone show it.
            series = series.dt.replace_time_zone(None)
        if kind.is_float() or kind in (polars.Date, polars.Datetime):
            return Column.of_array(series.to_numpy())
        if kind == polars.Boolean or (kind.is_integer() and "128" not in str(kind)):
            return Column.of_array(series.fill_null(strategy="zero").to_numpy()).with_empty(is_null)
        return Column.of_values(series.to_list())
