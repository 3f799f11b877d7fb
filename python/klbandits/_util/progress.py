"""Progress that is shown only for long work, and never in a log."""

from __future__ import annotations

import contextlib
import math
import sys
import time
from typing import Any

from klbandits._util.optional import require
from klbandits._util.text import one_line, width_of

QUIET_SECONDS = 2.0


class Progress:
    """Counts finished runs. `wanted` is True, False, or None for "if someone is watching"."""

    def __init__(self, wanted: bool | None, total: int) -> None:
        if wanted is not None and not isinstance(wanted, bool):
            raise TypeError(f"progress must be True, False or None, got {wanted!r}")
        self._total = total
        self._bar: Any = self._open(0) if wanted else None
        self._waiting = wanted is None and _someone_is_watching()
        self._start = time.monotonic()

    def show(self, done: float) -> None:
        """Report the runs done so far, which may end in a part of a run."""
        if self._waiting and time.monotonic() - self._start >= QUIET_SECONDS:
            self._waiting = False
            with contextlib.suppress(ImportError):  # Nobody asked for the bar.
                self._bar = self._open(done)
        if self._bar is not None:
            self._bar.update(max(min(done, self._total) - self._bar.n, 0))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _open(self, done: float) -> Any:
        return require("tqdm.auto", extra="progress").tqdm(
            total=self._total,
            initial=done,
            miniters=0,
            leave=False,
            bar_format="{l_bar}{bar}| {n:,.0f}/{total:,.0f} runs, {remaining} left",
        )


class StatusLine:
    """A line that is written over, and at last erased. It needs no library."""

    def __init__(self) -> None:
        self._due = time.monotonic() + QUIET_SECONDS / 2 if _someone_is_watching() else math.inf
        self._width = 0

    def show(self, work: str, share: float | None) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + 0.2
            # A line that wraps could not be written over.
            work = one_line(work if len(work) <= 32 else f"{work[:12]}...{work[-17:]}")
            self._write(f"{work}: {share:.0%}" if share is not None else f"{work}...")

    def close(self) -> None:
        if self._width:
            self._write("")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            print(f"\r{' ' * self._width}\r{text}", end="", file=sys.stderr, flush=True)
        self._width = width_of(text)


def _someone_is_watching() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel") or bool(getattr(sys.stderr, "isatty", bool)())
