"""A description of the arms that a simulation draws its rewards from."""

from __future__ import annotations

import numbers
import reprlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from klbandits._bandit.laws import (
    Law,
    bounds_of,
    discrete_law,
    joined_atoms,
    mean_of,
    sample_law,
)
from klbandits._bandit.scenarios import SCENARIOS
from klbandits._bandit.tables.makers import TableMakers
from klbandits._util.checks import plain_label, real_array, require_all, vector

Labels = Iterable[str | int] | None
Bounds = tuple[float, float] | None


@final
class Bandit(TableMakers):
    """The reward law of each arm: immutable, picklable data, equal by value.

    Make one with `bernoulli`, `gaussian`, `poisson`, `exponential`, `beta`, `discrete`,
    `from_samples`, `read_csv` or `scenario`. `labels` are distinct `str` or `int`: by default a
    pandas argument's index if it is distinct text, and otherwise 0 to K - 1. A parameter outside
    its range raises `ValueError`, a wrong type `TypeError`.

    >>> bandit = Bandit.bernoulli([0.1, 0.05], labels=["red", "green"])
    >>> len(bandit), bandit.labels, bandit.bounds
    (2, ('red', 'green'), (0.0, 1.0))
    """

    __slots__ = ("_bounds", "_labels", "_laws", "_means")
    _bounds: tuple[float, float]
    _labels: tuple[str | int, ...]
    _laws: tuple[Law, ...]
    _means: NDArray[np.float64]

    def __init__(self, *arguments: object, **options: object) -> None:
        raise TypeError("make a Bandit with one of its makers, such as Bandit.bernoulli(means)")

    @classmethod
    def _from_laws(
        cls, laws: Iterable[Law], labels: Labels = None, bounds: Bounds = None
    ) -> Bandit:
        """Make a bandit of valid laws of one kind. It takes their arrays over."""
        self = object.__new__(cls)
        self._laws = tuple(laws)
        if not self._laws:
            raise ValueError("a bandit needs at least one arm, got none")
        self._labels = _checked_labels(labels, len(self._laws))
        self._bounds = bounds_of(self._laws, self._labels, bounds)
        self._means = np.array([mean_of(law) for law in self._laws])
        self._means.flags.writeable = False
        return self

    @classmethod
    def _from_flat(
        cls,
        sizes: NDArray[np.int64],
        values: NDArray[np.float64],
        weights: NDArray[np.float64],
        means: NDArray[np.float64],
        labels: tuple[str | int, ...],
        bounds: tuple[float, float],
    ) -> Bandit:
        """Unpickle a discrete bandit, from what `joined_atoms` returns."""
        self = object.__new__(cls)
        self._laws = tuple(
            ("discrete", values[start:end], weights[start:end])
            for start, end in pairwise([0, *np.cumsum(sizes).tolist()])
        )
        self._labels, self._bounds, self._means = labels, bounds, means
        self._means.flags.writeable = False
        return self

    @classmethod
    def _from_parameters(cls, kind: str, labels: Labels, *columns: NDArray[np.float64]) -> Bandit:
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return cls._from_laws(((kind, *row) for row in rows), labels)

    @classmethod
    def bernoulli(cls, means: ArrayLike, *, labels: Labels = None) -> Bandit:
        """Arms that pay 1 with probability `means[a]`, and otherwise 0."""
        array = vector("means", means)
        require_all("means", array, (array >= 0) & (array <= 1), "from 0 to 1")
        return cls._from_parameters("bernoulli", _labels_for(labels, means), array)

    @classmethod
    def gaussian(cls, means: ArrayLike, variance: ArrayLike, *, labels: Labels = None) -> Bandit:
        """Normal arms. `variance` is positive: one for all arms, or one per arm."""
        array = vector("means", means)
        variances = _positive_per_arm("variance", variance, len(array))
        return cls._from_parameters(
            "gaussian", _labels_for(labels, means, variance), array, variances
        )

    @classmethod
    def poisson(cls, means: ArrayLike, *, labels: Labels = None) -> Bandit:
        """Poisson arms, with means of 0 or more."""
        array = vector("means", means)
        require_all("means", array, array >= 0, "at least 0")
        return cls._from_parameters("poisson", _labels_for(labels, means), array)

    @classmethod
    def exponential(cls, means: ArrayLike, *, labels: Labels = None) -> Bandit:
        """Exponential arms, with positive means (not rates)."""
        array = vector("means", means)
        require_all("means", array, array > 0, "positive")
        return cls._from_parameters("exponential", _labels_for(labels, means), array)

    @classmethod
    def beta(cls, a: ArrayLike, b: ArrayLike, *, labels: Labels = None) -> Bandit:
        """Beta(a, b) arms, of mean a / (a + b). Either shape may be one number for all arms."""
        first, second = real_array("a", a), real_array("b", b)
        arms = len(vector("a", first) if first.ndim else vector("b", np.atleast_1d(second)))
        shapes = _positive_per_arm("a", first, arms), _positive_per_arm("b", second, arms)
        return cls._from_parameters("beta", _labels_for(labels, a, b), *shapes)

    @classmethod
    def discrete(
        cls, values: ArrayLike, weights: ArrayLike, *, bounds: Bounds = None, labels: Labels = None
    ) -> Bandit:
        """Arms that pay `values[j]` with probability proportional to `weights[a][j]`.

        `bounds` is the range that the rewards are known to lie in. By default it is (0, 1) if
        they fit, and otherwise unknown: (-inf, inf).

        >>> Bandit.discrete([1, 3, 5], [[1, 1, 0], [0, 1, 3]], bounds=(1, 5)).means.tolist()
        [2.0, 4.5]
        """
        atoms, rows = vector("values", values), real_array("weights", weights)
        if rows.ndim != 2 or rows.shape[1] != len(atoms):
            raise ValueError(
                f"weights must have a row per arm and a column for each of the {len(atoms)} "
                f"values, got shape {rows.shape}"
            )
        laws = (discrete_law(atoms, row, f"weights[{arm}]") for arm, row in enumerate(rows))
        return cls._from_laws(laws, _labels_for(labels, weights), bounds)

    @classmethod
    def from_samples(
        cls,
        samples: Iterable[ArrayLike] | Mapping[Any, ArrayLike],
        *,
        bounds: Bounds = None,
        labels: Labels = None,
    ) -> Bandit:
        """Arms that draw from their own samples, uniformly and with replacement.

        `samples` has a sequence of rewards per arm, of any lengths. A mapping, or a DataFrame with
        a column per arm, also gives the labels. `bounds` is as in `discrete`.

        >>> Bandit.from_samples({"old": [0, 1, 0, 0], "new": [1, 0]}).means.tolist()
        [0.25, 0.5]
        """
        if hasattr(samples, "items"):
            named = list(samples.items())
            if labels is not None:
                raise ValueError("labels must not be given when samples has labels of its own")
            labels = [label for label, _ in named]
        elif isinstance(samples, Iterable) and not isinstance(samples, str | bytes):
            named = list(enumerate(samples))
        else:
            raise TypeError(f"samples must hold a sequence per arm, got {reprlib.repr(samples)}")
        laws = (sample_law(rewards, f"samples[{label!r}]") for label, rewards in named)
        return cls._from_laws(laws, labels, bounds)

    @staticmethod
    def scenario(name: str) -> Bandit:
        """One of the papers' standard bandits. `Bandit.scenarios()` lists the names.

        >>> Bandit.scenario("two-arms").means.tolist()
        [0.9, 0.8]
        """
        if not isinstance(name, str):
            raise TypeError(f"name must be a str, got {reprlib.repr(name)}")
        if name not in SCENARIOS:
            raise ValueError(f"scenario must be one of {', '.join(SCENARIOS)}, got {name!r}")
        scenario = SCENARIOS[name]
        return Bandit._from_laws(scenario.laws(), bounds=scenario.bounds)

    @staticmethod
    def scenarios() -> dict[str, str]:
        """The names that `scenario` takes, each with a line that describes it."""
        return {name: scenario.description for name, scenario in SCENARIOS.items()}

    @property
    def labels(self) -> tuple[str | int, ...]:
        """The arms' labels."""
        return self._labels

    @property
    def means(self) -> NDArray[np.float64]:
        """The arms' mean rewards."""
        return self._means.copy()

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of the rewards. An end that is unknown, or does not exist, is infinite."""
        return self._bounds

    def __len__(self) -> int:
        return len(self._laws)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bandit):
            return NotImplemented
        return (self._labels, self._bounds) == (other._labels, other._bounds) and all(
            all(map(np.array_equal, mine, theirs))
            for mine, theirs in zip(self._laws, other._laws, strict=True)
        )

    def __hash__(self) -> int:
        return hash((self._labels, self._bounds, tuple(self._means.tolist())))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._laws[0][0] != "discrete":
            return Bandit._from_laws, (self._laws, self._labels, self._bounds)
        # Three long arrays pickle many times faster than two short ones for each arm.
        flat = joined_atoms(self._laws)
        return Bandit._from_flat, (*flat, self._means, self._labels, self._bounds)

    def __repr__(self) -> str:
        shown = ", ".join(f"{mean:.4g}" for mean in self._means[:10])
        arms = f"{len(self):,} {self._laws[0][0]} arm{'s' if len(self) > 1 else ''}"
        return f"<Bandit: {arms}, means {shown}{', ...' if len(self) > 10 else ''}>"


def _positive_per_arm(name: str, given: ArrayLike, arms: int) -> NDArray[np.float64]:
    array = real_array(name, given)
    if array.shape not in ((), (arms,)):
        raise ValueError(
            f"{name} must be one number, or one for each of {arms} arms, got shape {array.shape}"
        )
    require_all(name, array, np.isfinite(array) & (array > 0), "positive and finite")
    return np.broadcast_to(array, (arms,))


def _labels_for(labels: Labels, *arguments: Any) -> Labels:
    """The given labels, or else the first pandas index that is distinct text."""
    indexes = [list(each.index) for each in arguments if hasattr(each, "iloc")]
    named = [
        index
        for index in indexes
        if all(isinstance(label, str) for label in index) and len(set(index)) == len(index)
    ]
    if labels is not None or not named:
        return labels
    if named[0] != named[-1] and set(named[0]) == set(named[-1]):
        raise ValueError(
            "the arguments are paired by position, so their indexes must be in one order, got "
            f"{reprlib.repr(named[0])} and {reprlib.repr(named[-1])}"
        )
    return named[0]


def _checked_labels(labels: Labels, arms: int) -> tuple[str | int, ...]:
    if labels is None:
        return tuple(range(arms))
    if isinstance(labels, str | bytes | set | frozenset) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must be a sequence of str or int, got {reprlib.repr(labels)}")
    given: Sequence[Any] = list(labels)
    for label in given:
        if isinstance(label, bool) or not isinstance(label, str | numbers.Integral):
            raise TypeError(f"a label must be a str or an int, got {reprlib.repr(label)}")
    if len(given) != arms:
        raise ValueError(f"labels must name each of the {arms} arms, got {len(given)} labels")
    plain = tuple(plain_label(label) for label in given)
    if len(set(plain)) != arms:
        raise ValueError(
            f"labels must be distinct, got {Counter(plain).most_common(1)[0][0]!r} twice"
        )
    return plain
