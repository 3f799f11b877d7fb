"""Refusing a packed file that is damaged, or that expands beyond reason."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

ANY_RATIO_BYTES = 256 * 2**20
LARGEST_RATIO = 100


class ExpansionError(ValueError):
    pass


def check_expansion(name: str, expanded: int, packed: int) -> None:
    if expanded > max(ANY_RATIO_BYTES, LARGEST_RATIO * packed):
        raise ExpansionError(
            f"{name} expands past the limit: to more than {ANY_RATIO_BYTES // 2**20} MiB and more "
            f"than {LARGEST_RATIO} times its size. If you trust it, save it as plain CSV"
        )


@contextmanager
def unreadable(name: str, kind: str) -> Iterator[None]:
    """Around a library's call. A damaged file fails with errors of no common base."""
    try:
        yield
    except (MemoryError, ImportError, ExpansionError):
        raise
    except Exception as error:
        raise ValueError(
            f"{name} cannot be read as {kind} ({error}). It may be damaged or cut short; if it is "
            "plain text, end its name in .csv"
        ) from error
