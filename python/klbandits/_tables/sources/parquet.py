"""A Parquet file, streamed by pyarrow, and the files of a partitioned folder."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from klbandits._tables.blocks import Block, Column

from .arrow import ArrowSheet, pyarrow
from .expansion import check_expansion, unreadable
from .sheets import ShowProgress

MOST_ROWS = 10**10
_BATCH_BYTES = 2**25
_KIND = "a Parquet file"
_TABLE_FORMATS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


class ParquetSheet(ArrowSheet):
    """`partition` holds the columns that the names of its folders give."""

    def __init__(
        self, file: IO[bytes], name: str, partition: Mapping[str, str], show: ShowProgress
    ) -> None:
        self._parquet, self._file, self._show = pyarrow(".parquet"), file, show
        with unreadable(name, _KIND):
            self._about = about = self._parquet.read_metadata(file)
            super().__init__(about.schema.to_arrow_schema(), name)
            size = sum(about.row_group(n).total_byte_size for n in range(about.num_row_groups))
        check_expansion(name, size, file.seek(0, 2))
        if about.num_rows > MOST_ROWS:
            raise ValueError(f"{name} expands past the limit of {MOST_ROWS:,} rows")
        added = [key for key in partition if key not in self._names]
        self._constants = {at: partition[key] for at, key in enumerate(added, len(self.header))}
        self.header = [*self.header, *added]

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        stored = [at for at in columns if at not in self._constants]
        with unreadable(self.header_place, _KIND):
            for block in super()._blocks(stored, size):
                found, rows = dict(zip(stored, block.columns, strict=True)), len(block.positions)
                found |= {at: Column.constant(cell, rows) for at, cell in self._constants.items()}
                self._show(block.positions[0] / self._about.num_rows)
                yield block._replace(columns=[found[at] for at in columns])

    def _batches(self, names: list[str], size: int) -> Iterator[Any]:
        needed, row_bytes = list(dict.fromkeys(names + self._texts)), self._row_bytes()
        source = self._parquet.ParquetFile(
            self._file,
            metadata=self._about,
            # Texts that take so little room have few values.
            read_dictionary=[name for name in self._texts if 0 < row_bytes[name] < 3],
            buffer_size=2**16,
            pre_buffer=False,
        )
        size = min(size, 1 + int(_BATCH_BYTES / (1 + sum(row_bytes[name] for name in needed))))
        batches = source.iter_batches(size, columns=needed or self._names[:1], use_threads=False)
        for number, batch in enumerate(batches, 1):
            yield batch
            if number % 32 == 0:  # Its allocator would hold on to more and more.
                pyarrow().default_memory_pool().release_unused()

    def _row_bytes(self) -> dict[str, float]:
        """The room that a row takes in each column, unpacked."""
        sizes: dict[str, float] = defaultdict(float)
        for group in map(self._about.row_group, range(self._about.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                sizes[column.path_in_schema] += column.total_uncompressed_size / max(
                    self._about.num_rows, 1
                )
        return sizes


def partitions(folder: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each file, with the KEY=VALUE names of its folders. Values stay text, so 007 is not 7."""

    def fail(error: OSError) -> None:
        raise error

    for path, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        for kind in (_TABLE_FORMATS[name] for name in folders if name in _TABLE_FORMATS):
            raise ValueError(
                f"{path} is a {kind} table, whose files also hold rows that were replaced; load "
                "it with its own library, and pass the frame"
            )
        folders[:] = _of_data(folders)
        pairs = (part.partition("=") for part in Path(path).relative_to(folder).parts)
        keys = {unquote(key): unquote(value) for key, equals, value in pairs if equals}
        keys |= {key: "" for key, value in keys.items() if value == "__HIVE_DEFAULT_PARTITION__"}
        yield from ((os.path.join(path, name), keys) for name in _of_data(files))


def _of_data(names: list[str]) -> list[str]:
    """Writers keep their own notes under names such as _SUCCESS and .part-0.crc."""
    return sorted(name for name in names if name[0] != "." and (name[0] != "_" or "=" in name))
