"""The two constructors that several policies share."""

from __future__ import annotations

from klbandits._families import Family
from klbandits._policies.base import Policy
from klbandits._policies.options import BERNOULLI, Arms
from klbandits._state.options import CommonOptions
from klbandits._util.hints import Bounds, Unpack


class FamilyPolicy(Policy):
    def __init__(
        self,
        arms: Arms,
        *,
        family: Family = BERNOULLI,
        bounds: Bounds | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, family=family, bounds=bounds, **common)


class EmpiricalPolicy(Policy):
    def __init__(
        self,
        arms: Arms,
        *,
        bounds: Bounds = (0, 1),
        bins: int | None = None,
        **common: Unpack[CommonOptions],
    ) -> None:
        super().__init__(arms, bounds=bounds, bins=bins, **common)
