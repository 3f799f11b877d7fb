"""What every exponential family can do."""

from __future__ import annotations

import dataclasses
from typing import Any

from numpy.typing import ArrayLike

from klbandits import _core
from klbandits._util.elementwise import broadcast

# The core raises TypeError for an int too large for a float; `broadcast` then names it.
_SCALARS = (float, int)


class Family:
    """A one-parameter exponential family, parametrised by the mean.

    Its laws have the densities exp(natural * x - log_partition(natural)). This is the base of
    `Bernoulli`, `Poisson` and the others, for `isinstance` and annotations. Families are immutable,
    and equal when their parameters are.

    Every method broadcasts its arguments like a ufunc, keeps a pandas index, and returns a `float`
    for scalars. NaN gives NaN. A mean outside the family's range raises `ValueError`.

    >>> import klbandits as kb
    >>> family = kb.Gaussian(variance=4)
    >>> isinstance(family, kb.Family), family.divergence(0, 2), family.upper([0, 1], 2).tolist()
    (True, 0.5, [4.0, 5.0])
    """

    _native: _core.Family

    def __init__(self) -> None:
        raise TypeError("Family is only a base class: use Bernoulli(), Poisson() or another family")

    def divergence(self, p: ArrayLike, q: ArrayLike) -> Any:
        """Return KL(P_p, P_q) for the laws with means p and q, extended to the ends by limits.

        >>> import klbandits as kb
        >>> round(kb.Bernoulli().divergence(0.1, 0.2), 6)
        0.03669
        """
        if isinstance(p, _SCALARS) and isinstance(q, _SCALARS):
            try:
                return self._native.divergence(p, q)
            except TypeError:
                pass
        return broadcast(self._native.divergence_many, p=p, q=q)

    def upper(self, mean: ArrayLike, level: ArrayLike) -> Any:
        """Return the largest q with divergence(mean, q) <= level: the index of KL-UCB.

        A negative level raises `ValueError`. See Garivier and Cappé (2011).

        >>> import klbandits as kb
        >>> kb.Bernoulli().upper(0.5, [0, 0.1]).round(4)
        array([0.5   , 0.7129])
        """
        if isinstance(mean, _SCALARS) and isinstance(level, _SCALARS):
            try:
                return self._native.upper(mean, level)
            except TypeError:
                pass
        return broadcast(self._native.upper_many, mean=mean, level=level)

    def lower(self, mean: ArrayLike, level: ArrayLike) -> Any:
        """Return the smallest q with divergence(mean, q) <= level.

        A negative level raises `ValueError`.

        >>> import klbandits as kb
        >>> round(kb.Poisson().lower(1, 1), 4)
        0.1586
        """
        if isinstance(mean, _SCALARS) and isinstance(level, _SCALARS):
            try:
                return self._native.lower(mean, level)
            except TypeError:
                pass
        return broadcast(self._native.lower_many, mean=mean, level=level)

    def variance_at(self, mean: ArrayLike) -> Any:
        """Return the variance of the law with this mean.

        >>> import klbandits as kb
        >>> kb.Binomial(4).variance_at(1)
        0.75
        """
        return self._evaluate("variance_at", mean=mean)

    def natural_parameter(self, mean: ArrayLike) -> Any:
        """Return the natural parameter of the law with this mean: infinite at an end of the range.

        >>> import klbandits as kb
        >>> kb.Exponential().natural_parameter(4)
        -0.25
        """
        return self._evaluate("natural_parameter", mean=mean)

    def mean(self, natural: ArrayLike) -> Any:
        """Return the mean of the law with this natural parameter: the slope of `log_partition`.

        A positive parameter raises `ValueError` in the exponential, gamma and negative binomial
        families, which have no such law.

        >>> import klbandits as kb
        >>> kb.Bernoulli().mean(0)
        0.5
        """
        return self._evaluate("mean", natural=natural)

    def log_partition(self, natural: ArrayLike) -> Any:
        """Return the logarithm of the integral of exp(natural * x), infinite where it diverges.

        >>> import klbandits as kb
        >>> kb.Gaussian(4).log_partition(3)
        18.0
        """
        return self._evaluate("log_partition", natural=natural)

    def cumulant(self, mean: ArrayLike, tilt: ArrayLike) -> Any:
        """Return log E exp(tilt * X) under the law with this mean, infinite where it diverges.

        An infinite tilt raises `ValueError`.

        >>> import klbandits as kb
        >>> round(kb.Poisson().cumulant(2, 1), 4)
        3.4366
        """
        return self._evaluate("cumulant", mean=mean, tilt=tilt)

    def cramer(self, mean: ArrayLike, x: ArrayLike) -> Any:
        """Return Cramér's function, the supremum over t of t * x - cumulant(mean, t).

        It is divergence(x, mean) for x in the family's range, and infinite elsewhere.

        >>> import klbandits as kb
        >>> kb.Gaussian(1).cramer(0, 3)
        4.5
        """
        return self._evaluate("cramer", mean=mean, x=x)

    def chernoff(self, mean: ArrayLike, x: ArrayLike, samples: ArrayLike) -> Any:
        """Return exp(-samples * cramer(mean, x)), the bound of Chernoff (1952).

        It bounds the chance that the average of that many independent draws is at least x, if
        x >= mean, or at most x, if x <= mean. Negative or infinite `samples` raise `ValueError`.

        >>> import klbandits as kb
        >>> round(kb.Bernoulli().chernoff(0.5, 0.6, 100), 4)
        0.1335
        """
        return self._evaluate("chernoff", mean=mean, x=x, samples=samples)

    def _evaluate(self, name: str, **arguments: Any) -> Any:
        if all(isinstance(value, _SCALARS) for value in arguments.values()):
            try:
                return getattr(self._native, name)(*arguments.values())
            except TypeError:
                pass
        return broadcast(getattr(self._native, f"{name}_many"), **arguments)

    @property
    def _lowest(self) -> float:
        return self._native.lowest

    @property
    def _highest(self) -> float:
        return self._native.highest

    def _settle(self, native: _core.Family, **parameters: Any) -> None:
        """Store the checked parameters of a frozen subclass."""
        vars(self).update(parameters, _native=native)

    def _parameters(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    def _describe(self) -> dict[str, Any]:
        """Return what `from_description` needs, in the types of JSON."""
        plain = {k: list(x) if isinstance(x, tuple) else x for k, x in self._parameters().items()}
        return {"name": type(self).__name__, **plain}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(self._parameters().values())
