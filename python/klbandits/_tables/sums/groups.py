"""Figures by key, in memory that grows with the keys and not with the rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits import _core
from klbandits._util.hints import Floats, Integers

_PART_BITS = 32


class Groups:
    """Groups are numbered in order of first appearance. A keyword is a figure, with its start."""

    def __init__(self, **starts: Any) -> None:
        self._keys, self._starts = _core.KeyCodes(), starts
        self._figures = {name: np.full(0, start) for name, start in starts.items()}

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A view, which holds until more groups are added."""
        return self._figures[name][: len(self)]

    def of(self, keys: Integers) -> Integers:
        """The group of each key."""
        groups = self._keys.add(keys).astype(np.int64)
        for name, figures in self._figures.items():
            if len(figures) < len(self):
                self._figures[name] = np.full(len(self) + len(self) // 4, self._starts[name])
                self._figures[name][: len(figures)] = figures
        return groups

    def keys(self) -> Integers:
        return self._keys.keys()


class FloatCodes:
    """Lets a float be a part of a key."""

    def __init__(self) -> None:
        self._known = _core.KeyCodes()

    def keys(self, numbers: Integers, values: Floats) -> Integers:
        """One for each pair of a number below 2^31 and a float."""
        codes = self._known.add((values + 0.0).view(np.int64))  # Adding 0 turns -0 into it.
        return numbers.astype(np.int64) << _PART_BITS | codes

    def pairs(self, keys: Integers) -> tuple[Integers, Floats]:
        return keys >> _PART_BITS, self._known.keys().view(np.float64)[keys % 2**_PART_BITS]


def sorted_sums(
    first: NDArray[Any], second: NDArray[Any], *figures: Floats
) -> tuple[NDArray[Any], ...]:
    """The distinct pairs in order, and each figure summed over the entries with that pair."""
    order = np.lexsort((second, first))
    first, second = first[order], second[order]
    is_new = np.append(True, (first[1:] != first[:-1]) | (second[1:] != second[:-1]))
    starts = np.flatnonzero(is_new[: len(order)])
    return (
        first[starts],
        second[starts],
        *(np.add.reduceat(each[order], starts) for each in figures),
    )
