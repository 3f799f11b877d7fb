"""What a subclass or its user has put on a policy, in the form that pickle and copy expect."""

from __future__ import annotations

import copyreg
from typing import Any


def get_attributes(policy: object) -> Any:
    """As `object.__getstate__`, without the options, which belong to the policy's own state."""
    attributes = {name: value for name, value in vars(policy).items() if name != "_options"}
    names = copyreg._slotnames(type(policy))  # type: ignore[attr-defined]
    slots = {name: getattr(policy, name) for name in names if hasattr(policy, name)}
    return (attributes or None, slots) if slots else attributes or None


def set_attributes(policy: object, state: Any) -> None:
    """Take back what `__getstate__` gave, as unpickling does."""
    if state is None:
        return
    if hasattr(policy, "__setstate__"):
        policy.__setstate__(state)
        return
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    vars(policy).update(attributes or {})
    for name, value in slots.items():
        setattr(policy, name, value)
