"""A policy's whole state as a document, and the JSON text, files and pickles that carry it."""

from __future__ import annotations

from typing import Any

from klbandits._state.document import describe, rebuild
from klbandits._state.kinds import POLICIES, library_class
from klbandits._state.saving import blank


def reduce(policy: Any) -> tuple[Any, ...]:
    """`policy.__reduce__()`. A pickle names our classes by their tag, so that they can move."""
    kind = type(policy)
    subclass = None if library_class(kind) is kind else kind
    attributes = None
    if subclass:
        ours = vars(blank(policy))
        attributes = {name: value for name, value in vars(policy).items() if name not in ours}
    return unpickle, (describe(policy), subclass), attributes or None


def unpickle(document: dict[str, Any], subclass: type | None) -> Any:
    """Every pickle refers to this function by name: it stays here, with this signature."""
    return rebuild(document, POLICIES, subclass)
