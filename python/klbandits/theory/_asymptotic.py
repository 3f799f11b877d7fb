"""The constants in front of log T: lower bounds, and what the index policies reach."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from klbandits import _core
from klbandits._bandit import Bandit
from klbandits._bandit.laws import Law
from klbandits._families import Bernoulli, Exponential, Family, Poisson
from klbandits._families.kinf import kinf
from klbandits.theory._arms import FINITE_KINDS, atoms_of, check_bandit, gaps_of
from klbandits.theory._breakdown import Breakdown, Floats, from_worse_arms


def lower_bound(bandit: Bandit, family: Family | Literal["arms"] | None = None) -> float:
    """The constant C in regret >= (C + o(1)) log T, for any policy that is good on a whole model.

    C is the sum of gap / divergence over the arms worse than the best. The bound is asymptotic:
    good policies lie below C log T at everyday horizons.

    Parameters
    ----------
    bandit : Bandit
    family : Family, "arms" or None
        The model, which sets the divergence of an arm.

        - None: every law within the bandit's bounds, so K_inf(law, best mean). Gaussian, Poisson
          and exponential arms have no upper bound, and are taken within their own family.
        - A family: ``family.divergence(mean, best mean)``. Only the means are read. As in the
          policies, ``Bernoulli()`` rescales them by the bandit's bounds.
        - ``"arms"``: the bandit's own laws, so KL(law, best law), with the nearest if several are
          best. Not for Beta arms.

    Raises
    ------
    ValueError
        If the rewards have no known upper bound and no family, or a mean is outside the family.

    Examples
    --------
    >>> import klbandits as kb
    >>> round(kb.theory.lower_bound(kb.Bandit.bernoulli([0.9, 0.8])), 4)
    2.2521

    References
    ----------
    Lai and Robbins (1985) and Burnetas and Katehakis (1996), as stated in section 1 of Maillard,
    Munos and Stoltz (2011).
    """
    return lower_bound_terms(bandit, family).total


def lower_bound_terms(bandit: Bandit, family: Family | Literal["arms"] | None = None) -> Breakdown:
    """`lower_bound` arm by arm, with the same parameters and errors.

    ``pulls`` is 1 / divergence and ``regret`` is gap / divergence, both per unit of log T.

    Examples
    --------
    >>> import klbandits as kb
    >>> kb.theory.lower_bound_terms(kb.Bandit.bernoulli([0.1, 0.05, 0.02])).pulls.round(1).tolist()
    [0.0, 59.9, 19.5]
    """
    check_bandit(bandit)
    gaps = gaps_of(bandit)
    if isinstance(family, Family):
        divergences = _within_family(bandit, family)[gaps > 0]
    elif family is not None and not (isinstance(family, str) and family == "arms"):
        error = ValueError if isinstance(family, str) else TypeError
        raise error(f'family must be a family such as Bernoulli(), "arms" or None, got {family!r}')
    elif bandit._laws[0][0] not in ("beta", "discrete"):
        divergences = _within_own_family(bandit)[gaps > 0]
    elif family is None:
        divergences = _within_bounds(bandit, gaps)
    else:
        divergences = _between_arms(bandit, gaps)
    with np.errstate(divide="ignore", over="ignore"):
        pulls = 1 / divergences
    return from_worse_arms(
        bandit.labels, gaps, {"per_log_horizon": pulls}, {"divergence": divergences}
    )


def leading_constants(bandit: Bandit) -> dict[str, float]:
    """The constant C in regret <= (C + o(1)) log T, for three policies on bounded rewards.

    C is the sum of gap / divergence. With rewards rescaled to [0, 1], the divergence is 2 gap^2
    for ``"ucb"``, kl(mean, best mean) for ``"klucb"`` and K_inf(law, best mean) for
    ``"empirical-klucb"``, whose constant is the lower bound. Each is at most the one before.

    Raises
    ------
    ValueError
        If the bandit's bounds are not finite.

    Examples
    --------
    >>> import klbandits as kb
    >>> bandit = kb.Bandit.discrete([0, 0.5, 1], [[0.2, 0.7, 0.1], [0.1, 0.5, 0.4]])
    >>> {name: round(value, 2) for name, value in kb.theory.leading_constants(bandit).items()}
    {'ucb': 2.5, 'klucb': 2.41, 'empirical-klucb': 0.87}

    References
    ----------
    Cappé, Garivier, Maillard, Munos and Stoltz (2013), as presented in Bartlett's lecture.
    """
    check_bandit(bandit)
    low, high = _finite_bounds(bandit, "the regret bounds of UCB and kl-UCB")
    gaps = gaps_of(bandit)
    return {
        "ucb": float(np.sum((high - low) / gaps[gaps > 0]) * (high - low) / 2),
        "klucb": lower_bound(bandit, Bernoulli()),
        "empirical-klucb": lower_bound(bandit),
    }


def _finite_bounds(bandit: Bandit, subject: str) -> tuple[float, float]:
    low, high = bandit.bounds
    if math.isinf(high - low):
        raise ValueError(
            f"{subject} assume bounded rewards, but the bandit's bounds are {bandit.bounds}"
        )
    return low, high


def _within_family(bandit: Bandit, family: Family) -> Floats:
    means = bandit.means
    if isinstance(family, Bernoulli):
        low, high = _finite_bounds(bandit, "bounds in the Bernoulli family")
        means = (means - low) / (high - low)
    try:
        return np.asarray(family.divergence(means, means.max()))
    except ValueError as error:
        raise ValueError(
            f"the Lai-Robbins bound assumes that every mean is one of {family!r}: {error}"
        ) from None


def _within_own_family(bandit: Bandit) -> Floats:
    kind = bandit._laws[0][0]
    if kind == "gaussian":
        variances = np.array([law[2] for law in bandit._laws])
        return np.asarray((bandit.means.max() - bandit.means) ** 2 / (2 * variances))
    families = {"bernoulli": Bernoulli, "poisson": Poisson, "exponential": Exponential}
    return _within_family(bandit, families[kind]())


def _within_bounds(bandit: Bandit, gaps: Floats) -> Floats:
    if math.isinf(bandit.bounds[1]):
        raise ValueError(
            "the Burnetas-Katehakis bound assumes a known upper bound on the rewards, but the "
            f"bandit's bounds are {bandit.bounds}: give the bandit bounds=, or name a family"
        )
    best = float(bandit.means.max())
    laws = (atoms_of(bandit._laws[arm]) for arm in np.flatnonzero(gaps))
    if bandit._laws[0][0] == "discrete":  # These atoms are already sorted, merged and checked.
        return np.array([_core.kinf(*atoms, best, bandit.bounds[1])[0] for atoms in laws])
    return np.array(
        [kinf(values, best, weights=weights, bounds=bandit.bounds) for values, weights in laws]
    )


def _between_arms(bandit: Bandit, gaps: Floats) -> Floats:
    if bandit._laws[0][0] not in FINITE_KINDS:
        raise ValueError(
            'family="arms" assumes finite supports or one family, but the arms are Beta'
        )
    best_laws = [bandit._laws[arm] for arm in np.flatnonzero(gaps == 0)]
    worse_laws = [bandit._laws[arm] for arm in np.flatnonzero(gaps)]
    return np.array([min(_relative_entropy(law, best) for best in best_laws) for law in worse_laws])


def _relative_entropy(law: Law, other: Law) -> float:
    values, weights = atoms_of(law)
    other_values, other_weights = atoms_of(other)
    shared = np.isin(other_values, values)
    if shared.sum() < len(values):
        return math.inf
    # Poisson divergences add up to KL, and none is negative, so nothing cancels between near laws.
    termwise = Poisson().divergence(weights, other_weights[shared])
    return float(np.sum(termwise) + other_weights[~shared].sum())
