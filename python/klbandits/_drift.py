"""The values of `drift=`: ways to follow arms whose rewards change. They hold only a setting."""

from __future__ import annotations

import dataclasses
import math
import reprlib
from typing import Any

from klbandits._util.checks import real_number


@dataclasses.dataclass(frozen=True)
class Drift:
    """The base of the values of `drift=`. Each has one field, a number."""

    @property
    def _native(self) -> tuple[str, float]:
        return type(self).__name__, *dataclasses.astuple(self)

    def _describe(self) -> dict[str, Any]:
        return {"name": type(self).__name__, **dataclasses.asdict(self)}


@dataclasses.dataclass(frozen=True)
class Discount(Drift):
    """A reward's weight halves with every `half_life` later rewards, of any arm.

    Before a block of n rewards is recorded, the policy does `forget(2 ** (-n / half_life))`
    (Kocsis and Szepesvári, 2006; Garivier and Moulines, 2011).

    >>> import klbandits as kb
    >>> policy = kb.KLUCB(2, drift=kb.Discount(half_life=100))
    >>> policy.update(0, 1.0, count=40)
    >>> policy.update(1, 0.0, count=100)
    >>> policy.counts.tolist()
    [20.0, 100.0]
    """

    half_life: float

    def __post_init__(self) -> None:
        half_life = real_number("half_life", self.half_life)
        if not 0 < half_life < math.inf:
            raise ValueError(f"half_life must be positive and finite, not {self.half_life!r}")
        object.__setattr__(self, "half_life", half_life)


_KINDS = (Discount,)


def checked_drift(drift: Any) -> Drift | None:
    if drift is None or type(drift) in _KINDS:
        return drift  # type: ignore[no-any-return]
    raise TypeError(f"drift must be one such as Discount(1000), or None, not {reprlib.repr(drift)}")


def drift_from_description(description: Any) -> Drift:
    """The inverse of `_describe`. Wrong parameters raise TypeError or ValueError."""
    for kind in _KINDS:
        if isinstance(description, dict) and description.get("name") == kind.__name__:
            return kind(**{key: x for key, x in description.items() if key != "name"})
    names = ", ".join(kind.__name__ for kind in _KINDS)
    raise ValueError(f"drift must be named one of {names}, not {reprlib.repr(description)}")
