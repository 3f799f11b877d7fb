"""What a policy assumes of its rewards: bounds, and perhaps a family."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from klbandits._util.hints import Bounds

from . import checks, families
from .arm import Arm
from .families import Bernoulli, Family
from .kinf import kinf
from .policy import Offer, Policy
from .tilted import TiltedFamily

BERNOULLI = Bernoulli()


def _own_family(family: Any) -> Family:
    """The family itself or, if it is one of the core's, its twin."""
    if isinstance(family, Family):
        return family
    if isinstance(family, type) or not hasattr(family, "_describe"):
        raise TypeError(f"family must be a family such as Bernoulli(), not {family!r}")
    parameters = family._describe()
    name = parameters.pop("name")
    kind = TiltedFamily if name == "TiltedFamily" else getattr(families, name)
    return kind(**parameters)


def family_options(family: Family, bounds: object) -> tuple[Bounds, dict[str, Any]]:
    """The rewards allowed, and the checked options, of a policy that assumes a family."""
    family = _own_family(family)
    if isinstance(family, Bernoulli):
        given = checks.bounds((0, 1) if bounds is None else bounds)
        return given, {"family": family, "bounds": given}
    if bounds is None:
        return (family._lowest, family._highest), {"family": family, "bounds": None}
    given = checks.bounds(bounds, finite_low=False, finite_high=False)
    low, high = max(given[0], family._lowest), min(given[1], family._highest)
    if not low < high:
        raise ValueError(f"bounds must overlap the rewards of {family!r}, not {bounds!r}")
    return (low, high), {"family": family, "bounds": given}


def law_options(
    bounds: object, bins: object, common: Mapping[str, object]
) -> tuple[Bounds, dict[str, Any]]:
    """The same for a policy that keeps empirical laws. Only a grid needs the bad end finite."""
    if bins is not None:
        bins = checks.whole("bins", checks.no_bool("bins", bins), 1, checks.MOST_BINS)
    minimises, has_grid = common.get("direction") == "minimize", bins is not None
    given = checks.bounds(
        bounds, finite_low=has_grid or minimises, finite_high=has_grid or not minimises
    )
    return given, {"bounds": given, "bins": bins}


class BoundedPolicy(Policy):
    """A policy whose formulas are for rewards in [0, 1].

    Finite bounds are mapped onto that interval, except under a family other than the Bernoulli.
    """

    @property
    def _family(self) -> Family:
        family: Family = self._options.get("family", BERNOULLI)
        return family

    @property
    def _rescales(self) -> bool:
        return isinstance(self._family, Bernoulli) and all(map(math.isfinite, self._reward_range))

    @property
    def _worst_reward(self) -> float:
        low, high = self._reward_range
        return low if self._sign > 0 else high

    @property
    def _origin(self) -> float:
        return self._worst_reward if self._rescales else 0.0

    @property
    def _unit(self) -> float:
        low, high = self._reward_range
        return self._sign * (high - low if self._rescales else 1.0)

    @property
    def _negates_family(self) -> bool:
        """Whether the formulas see minus the family's rewards. Bernoulli's mirror is itself."""
        return self._sign < 0 and not self._rescales

    def _index_size(self, arm: Arm, index: float) -> float:
        """|mean| + |bonus|."""
        return abs(self._unit_mean(arm)) + abs(index - self._unit_mean(arm))


class DivergencePolicy(BoundedPolicy):
    """A policy that asks how far each arm is from being the best."""

    @property
    def _rescales(self) -> bool:
        """K_inf needs no rescaling, which would round every reward."""
        return self._keeps != "law" and super()._rescales

    @property
    def _origin(self) -> float:
        moves_law = self._keeps == "law" and self._is_far_from_zero  # where a difference is exact
        return self._worst_reward if moves_law else super()._origin

    def _divergence(self, arm: Arm, offer: Offer) -> float:
        """d(m, m*), or K_inf(law, m*), where m* is the best mean on offer."""
        mean, best = self._unit_mean(arm), offer.best_mean
        if mean == best:
            return 0.0  # also at the upper bound, where K_inf is infinite
        if self._keeps == "law":
            values = [self._to_unit(value) for value in arm.law]
            return kinf(values, best, weights=arm.weights, bounds=self._unit_range)
        if self._negates_family:
            mean, best = 0 - mean, 0 - best
        return float(self._family.divergence(mean, best))
