"""How a message names an option: as a keyword, unless a front end spells it another way."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar


class Placeholder(str):
    """Stands for a value that the user is to choose, as X does in cap=X."""

    def __repr__(self) -> str:
        return str(self)


COL, NAME, X = map(Placeholder, ("COL", "NAME", "X"))
LOW_HIGH = Placeholder("LOW"), Placeholder("HIGH")


def _as_keyword(name: str, value: object) -> str:
    return name if value is None else f"{name}={value!r}"


SPELLING: ContextVar[Callable[[str, object], str]] = ContextVar("spelling", default=_as_keyword)


def option(name: str, value: object = None) -> str:
    """The keyword `name`, perhaps with a value, as the user would type it."""
    return SPELLING.get()(name, value)
