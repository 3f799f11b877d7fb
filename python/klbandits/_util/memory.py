"""Refusing, before any work, a request whose result cannot be held."""

from __future__ import annotations

import contextlib
import functools
import os
import sys

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@functools.cache
def memory_limit() -> int:
    """Return the bytes that a result may take: half the memory of the machine or container.

    Unix grants an allocation that it cannot back, and kills the process when the pages are used.
    Windows refuses the allocation itself, so there the limit only catches the absurd.
    """
    sizes = [2**41]
    if sys.platform != "win32":
        sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            sizes.append(int(file.read()))
    return min(sizes) // 2


def require_room(numbers: int, request: str) -> None:
    """Raise a ValueError that quotes `request` if so many 8-byte numbers are too many."""
    if 8 * numbers > memory_limit():
        raise ValueError(
            f"{request} would need {8 * numbers / 2**30:,.1f} GiB of memory; the limit is "
            f"{memory_limit() / 2**30:,.1f} GiB, half of what this machine has"
        )
