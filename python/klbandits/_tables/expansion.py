"""Refusing a packed file that is damaged, or that expands beyond reason."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

ANY_RATIO_BYTES = 256 * 2**20
LARGEST_RATIO = 100
_PIECE_BYTES = 2**20


def check_expansion(name: str, expanded: int, packed: int) -> None:
    if expanded > max(ANY_RATIO_BYTES, LARGEST_RATIO * packed):
        raise ValueError(
            f"{name} expands past the limit: to more than {ANY_RATIO_BYTES // 2**20} MiB and more "
            f"than {LARGEST_RATIO} times its size. If you trust it, save it as plain CSV"
        )


@contextmanager
def unreadable(name: str, kind: str) -> Iterator[None]:
    """Around a library's call. A damaged file fails with errors of no common base."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(
            f"{name} cannot be read as {kind} ({error}). It may be damaged or cut short; if it is "
            "plain text, end its name in .csv"
        ) from error


def check_gzip(file: IO[bytes], name: str) -> None:
    """Only unpacking shows the size, and that is many times quicker than reading the rows."""
    stream, expanded = gzip.GzipFile(fileobj=file), 0
    while True:
        with unreadable(name, "a gzip file"):
            piece = stream.read(_PIECE_BYTES)
        if not piece:
            break
        expanded += len(piece)
        check_expansion(name, expanded, file.tell())
        if len(piece) == _PIECE_BYTES and b"\n" not in piece and b"\r" not in piece:
            raise ValueError(f"{name} expands past the limit of 1 MiB for a line")
    file.seek(0)
