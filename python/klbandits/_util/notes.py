"""Warnings that point at the user's code, and the two kinds that are part of an answer."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_COLLECTED: ContextVar[list[str] | None] = ContextVar("collected", default=None)


class Note(UserWarning):
    """Says how a table was read, such as that a row of totals was skipped."""


class Caveat(UserWarning):
    """Says why an answer may mean less than it seems to, and what would help."""


def warn(message: str, category: type[Warning] = Caveat) -> None:
    """Warn at the line of the user's own code."""
    if (texts := _COLLECTED.get()) is not None:
        texts.append(message)
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("klbandits."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def collected() -> Iterator[list[str]]:
    """The texts that `warn` is given meanwhile, for an answer that carries them too."""
    texts: list[str] = []
    token = _COLLECTED.set(texts)
    try:
        yield texts
    finally:
        _COLLECTED.reset(token)
