"""K_inf and the I-projection: the closest distributions that have another mean."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from klbandits import _core
from klbandits._families.atoms import checked_atoms
from klbandits._util.checks import checked_bounds, real_number
from klbandits._util.elementwise import broadcast
from klbandits._util.hints import Bounds, Floats


class KinfSolution(NamedTuple):
    """What `kinf_solution` returns."""

    value: float  #: K_inf
    dual: float  #: the lambda that maximises E log(1 - lambda (X - mean))
    values: Floats  #: the support of the optimal distribution, in order
    weights: Floats  #: its probabilities


class IProjection(NamedTuple):
    """What `i_projection` returns."""

    value: float  #: KL(the projection, the given distribution)
    tilt: float  #: the projection's weights are proportional to weight * exp(tilt * value)
    values: Floats  #: the support of the given distribution, in order
    weights: Floats  #: the projection's probabilities


def kinf(
    values: ArrayLike, mean: ArrayLike, *, weights: ArrayLike | None = None, bounds: Bounds = (0, 1)
) -> Any:
    """Return K_inf = inf {KL(nu, nu') : nu' lies within the bounds, and E nu' > mean}.

    It is 0 up to the mean of nu, and infinite from the upper bound on (Honda and Takemura, 2010).

    - `values`, `weights`: the distribution nu, paired by position. Values may be unsorted or
      repeated. Weights are equal by default, may be 0, and need not sum to 1.
    - `mean`: a number or an array. NaN gives NaN.
    - `bounds`: must contain every value of positive weight. Only the upper one must be finite.

    Raises `ValueError` for a value outside the bounds, a negative weight, masked entries or two
    Series with different indexes, and `TypeError` for a set or a mapping.

    >>> round(kinf([0.2, 0.4, 0.9], 0.7), 4)
    0.2258
    """
    points, masses, high = _law_below(values, weights, bounds)
    return _for_each(lambda x: _core.kinf(points, masses, x, high)[0], mean=mean)


def kinf_upper(
    values: ArrayLike,
    level: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    bounds: Bounds = (0, 1),
) -> Any:
    """Return max {E nu' : nu' lies within the bounds, and KL(nu, nu') <= level}.

    This is the index of empirical KL-UCB (Maillard, Munos and Stoltz, 2011). `level` may be an
    array, and a negative one raises `ValueError`. The other arguments are as for `kinf`.

    >>> round(kinf_upper([0, 1], 0.1), 4)
    0.7129
    """
    points, masses, high = _law_below(values, weights, bounds)
    return _for_each(lambda x: _upper(points, masses, x, high), level=level)


def kinf_lower(
    values: ArrayLike,
    level: ArrayLike,
    *,
    weights: ArrayLike | None = None,
    bounds: Bounds = (0, 1),
) -> Any:
    """Return min {E nu' : nu' lies within the bounds, and KL(nu, nu') <= level}.

    It mirrors `kinf_upper`, so only the lower bound must be finite.

    >>> round(kinf_lower([0, 1], 0.1), 4)
    0.2871
    """
    points, masses, (low, _) = _law_within(values, weights, bounds)
    if math.isinf(low):
        raise ValueError(f"bounds must have a finite lower end, got {bounds!r}")
    points, masses = -points[::-1], masses[::-1].copy()
    return _for_each(lambda x: 0.0 - _upper(points, masses, x, -low), level=level)


def kinf_solution(
    values: ArrayLike, mean: float, *, weights: ArrayLike | None = None, bounds: Bounds = (0, 1)
) -> KinfSolution:
    """Return `kinf` as `value`, with its `dual` variable and the optimal `values` and `weights`.

    The dual is the lambda in [0, 1 / (high - mean)] that maximises E log(1 - lambda (X - mean)).
    The optimal distribution divides each probability by 1 - lambda (x - mean), and puts any
    remaining mass at the upper bound (Honda and Takemura, 2010). The arguments are as for `kinf`,
    but `mean` is one number, and raises `ValueError` if it is NaN or above the upper bound.

    >>> solution = kinf_solution([0.0], 0.75)
    >>> solution.dual, solution.values, solution.weights
    (4.0, array([0., 1.]), array([0.25, 0.75]))
    """
    points, masses, high = _law_below(values, weights, bounds)
    mean = real_number("mean", mean)
    if not mean <= high:
        raise ValueError(f"mean must be at most the upper bound {high!r}, got {mean!r}")
    if mean == high:
        return KinfSolution(math.inf, math.inf, np.array([high]), np.ones(1))
    value, dual, offset = _core.kinf(points, masses, mean, high)
    shares = masses / masses.sum()
    if offset == math.inf:
        return KinfSolution(value, dual, points, shares)
    # An offset this small may have been clamped, so get the mass at the bound from the mean.
    touches = offset <= 1e-290 * (high - points[0])
    moved = points < high if touches else slice(None)
    shares[moved] *= (offset + (high - mean)) / (offset + (high - points[moved]))
    if touches and (left := float(np.dot(shares[moved], mean - points[moved])) / (high - mean)) > 0:
        points, shares = np.append(points[moved], high), np.append(shares[moved], left)
    return KinfSolution(value, dual, points, shares)


def i_projection(
    values: ArrayLike, mean: float, *, weights: ArrayLike | None = None
) -> IProjection:
    """Return the distribution P with this mean that minimises KL(P, nu) (Csiszár, 1975).

    nu is given as for `kinf`. The result holds that divergence as `value`, which is Cramér's
    function of nu at the mean; P as `values` and `weights`; and the `tilt` for which P(x) is
    proportional to nu(x) exp(tilt x), infinite at an end of the support. A mean outside the range
    of the values raises `ValueError`.

    >>> i_projection([0, 1, 2], 1.5, weights=[1, 2, 1]).weights.round(4)
    array([0.0625, 0.375 , 0.5625])
    """
    points, masses = checked_atoms(values, weights)
    mean = real_number("mean", mean)
    if not points[0] <= mean <= points[-1]:
        raise ValueError(f"mean must be from {points[0]} to {points[-1]}, got {mean!r}")
    if points.size == 1:
        return IProjection(0.0, 0.0, points, np.ones(1))
    family = _core.Family.tilted(points, masses)
    tilt = family.natural_parameter(mean)
    return IProjection(family.divergence_to_measure(mean), tilt, points, family.probabilities(tilt))


def _law_within(values: Any, weights: Any, bounds: Any) -> tuple[Floats, Floats, Bounds]:
    points, masses = checked_atoms(values, weights)
    low, high = checked_bounds(bounds)
    for value in (points[0], points[-1]):
        if not low <= value <= high:
            raise ValueError(f"values must be within bounds=({low!r}, {high!r}), got {value}")
    return points, masses, (low, high)


def _law_below(values: Any, weights: Any, bounds: Any) -> tuple[Floats, Floats, float]:
    points, masses, (_, high) = _law_within(values, weights, bounds)
    if math.isinf(high):
        raise ValueError(f"bounds must have a finite upper end, got {bounds!r}")
    return points, masses, high


def _upper(points: Floats, masses: Floats, level: float, high: float) -> float:
    if level < 0:
        raise ValueError(f"level must be at least 0, got {level!r}")
    return _core.kinf_upper(points, masses, level, high)


def _for_each(solve: Callable[[float], float], **argument: Any) -> Any:
    """Solve at a number, or at each element of an array. NaN gives NaN."""

    def solve_many(numbers: Floats) -> Floats:
        return np.array([x if math.isnan(x) else solve(x) for x in numbers.tolist()], np.float64)

    return broadcast(solve_many, **argument)
