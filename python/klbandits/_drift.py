"""The values of `drift=`. They hold only a setting; the core does the work."""

from __future__ import annotations

import dataclasses
import math
import reprlib
from typing import Any

from klbandits._util.checks import LONGEST_HORIZON, real_number, whole_number


@dataclasses.dataclass(frozen=True)
class Drift:
    """The base of the values of `drift=`. Each has one field, a number."""

    @property
    def _native(self) -> tuple[str, float]:
        (parameter,) = dataclasses.astuple(self)
        return type(self).__name__, parameter

    def _describe(self) -> dict[str, Any]:
        return {"name": type(self).__name__, **dataclasses.asdict(self)}


@dataclasses.dataclass(frozen=True)
class Discount(Drift):
    """For `drift=`: a reward's weight halves with every `half_life` later rewards, of any arm.

    Before recording a block of n rewards, the policy applies `forget(2 ** (-n / half_life))`
    (Kocsis and Szepesvári, 2006; Garivier and Moulines, 2011). Raises `ValueError` unless
    `half_life` is positive and finite.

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


@dataclasses.dataclass(frozen=True)
class Window(Drift):
    """For `drift=`: only the last `size` rewards count, over all arms.

    A block that straddles the edge counts in proportion, and an arm with no reward left is tried
    again (Garivier and Moulines, 2011). Raises `ValueError` unless `size` is a whole number from 1
    to 2**53.

    >>> import klbandits as kb
    >>> policy = kb.KLUCB(2, drift=kb.Window(size=100))
    >>> policy.update_many([0, 1], [1.0, 0.0], counts=[60, 20])
    >>> policy.update(1, 0.0, count=60)
    >>> policy.counts.tolist(), policy.t
    ([30.0, 70.0], 100.0)
    """

    size: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", whole_number("size", self.size, 1, LONGEST_HORIZON))


@dataclasses.dataclass(frozen=True)
class Restart(Drift):
    """For `drift=`: when an arm's mean changes, its earlier rewards are dropped.

    The test is a likelihood ratio over all split points (Besson, Kaufmann, Maillard and Seznec,
    2022). Losing arms are retried occasionally, and `policy.changes` lists the latest alarms.
    `false_alarm`, strictly between 0 and 1 (else `ValueError`), is the intended probability that
    any arm ever restarts when nothing changes. That rate is measured, not proved.

    >>> import klbandits as kb
    >>> policy = kb.KLUCB(["ad"], drift=kb.Restart())
    >>> for clicks in (61, 55, 64, 300):
    ...     policy.update_many(["ad", "ad"], [1, 0], counts=[clicks, 2000 - clicks])
    >>> policy.changes, policy.means.tolist()
    ([('ad', 8000.0)], [0.15])
    """

    false_alarm: float = 0.05

    def __post_init__(self) -> None:
        false_alarm = real_number("false_alarm", self.false_alarm)
        if not 0 < false_alarm < 1:
            raise ValueError(
                f"false_alarm must be strictly between 0 and 1, not {self.false_alarm!r}"
            )
        object.__setattr__(self, "false_alarm", false_alarm)


DRIFTS = (Discount, Window, Restart)


def checked_drift(drift: Any) -> Drift | None:
    if drift is None or type(drift) in DRIFTS:
        return drift  # type: ignore[no-any-return]
    raise TypeError(
        f"drift must be one such as Discount(1000), Window(1000) or Restart(), or None, "
        f"not {reprlib.repr(drift)}"
    )
