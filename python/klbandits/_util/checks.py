"""Checks of the arguments that the library's functions share."""

from __future__ import annotations

import datetime
import numbers
import reprlib
from collections.abc import Mapping, MappingView, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from klbandits._util.spelling import option

#: Counts are floats in a policy, and floats hold whole numbers exactly up to here.
LONGEST_HORIZON = 2**53
_PLAIN_REALS = (float, int, np.bool_, np.floating)
FLOAT = np.dtype(np.float64)


def unwrapped(name: str, value: Any) -> Any:
    """The number in an array of shape (), or else `value`. A duration is refused."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, np.timedelta64 | datetime.timedelta):  # NumPy calls the first an integer
        raise _duration(name, value)
    return value


def _duration(name: str, value: Any) -> TypeError:
    kind = getattr(value, "dtype", "timedelta")
    return TypeError(
        f"{name} must be given in plain numbers, not as a {kind}: choose the unit, "
        "as in duration / np.timedelta64(1, 'ms')"
    )


def _is_real(value: Any) -> bool:
    # A Decimal is a Number and no Complex. Importing its module would slow our own import.
    return isinstance(value, numbers.Real) or (
        isinstance(value, numbers.Number) and not isinstance(value, numbers.Complex)
    )


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """Return `value` as an int. An integral float such as 1e5 is accepted."""
    if type(value) is int and least <= value <= most:
        return value
    value = unwrapped(name, value)
    if isinstance(value, bool) or not _is_real(value):
        raise TypeError(f"{name} must be a whole number, got {reprlib.repr(value)}")
    given: Any = value.item() if isinstance(value, np.generic) else value
    if given != given or not least <= given <= most or given != int(given):
        raise ValueError(
            f"{name} must be a whole number from {least} to {most:,}, got {reprlib.repr(given)}"
        )
    return int(given)


def real(name: str, value: Any) -> float:
    """Return `value` as a float. A bool counts as 0 or 1."""
    if not isinstance(value, _PLAIN_REALS):
        value = unwrapped(name, value)
        if not (_is_real(value) or isinstance(value, np.bool_)):
            raise TypeError(f"{name} must be a real number, got {reprlib.repr(value)}")
    try:
        return float(value) + 0.0  # the sum turns -0.0 into 0.0
    except OverflowError:
        raise ValueError(f"{name} must fit in a float, got {reprlib.repr(value)}") from None


def plain_label(label: Any) -> str | int:
    """Return a label as the core keeps it. str() would give the name of an enum's member."""
    return str.__str__(label) if isinstance(label, str) else int(label)


def require_entries(name: str, values: Any) -> None:
    """Refuse what NumPy or a loop would misread: a set, a mapping, or masked entries."""
    if isinstance(values, np.ndarray):
        if hasattr(values, "mask") and np.any(values.mask):
            raise ValueError(f"{name} must have no masked entries: drop or fill them first")
    # The keys of a dict are a set too, but have the order of its values.
    elif isinstance(values, Set | Mapping) and not isinstance(values, MappingView):
        raise TypeError(
            f"{name} must be a sequence, not a set or a mapping, got {reprlib.repr(values)}"
        )


def require_same_index(**columns: Any) -> None:
    """Refuse pandas objects, to be paired by position, whose indexes differ."""
    indexed = [name for name, column in columns.items() if hasattr(column, "iloc")]
    for other in indexed[1:]:
        if not columns[indexed[0]].index.equals(columns[other].index):
            raise ValueError(
                f"{indexed[0]} and {other} must have the same index: align them, or pass arrays"
            )


def real_array(name: str, values: Any) -> NDArray[np.float64]:
    """Return `values` as an array of floats, which may share their memory. Text is refused."""
    if type(values) is np.ndarray and values.dtype is FLOAT:
        return values
    require_entries(name, values)
    array = _floats(name, values)
    if array.ndim > 1 and isinstance(values, list | tuple):
        for position, row in enumerate(values):
            require_entries(f"{name}[{position}]", row)
    return array


def _floats(name: str, values: Any) -> NDArray[np.float64]:
    try:
        array = np.asarray(values)
    except TypeError:
        raise TypeError(f"{name} must be numbers, got {reprlib.repr(values)}") from None
    except ValueError:
        raise ValueError(
            f"{name} must be numbers, in rows of one length, got {reprlib.repr(values)}"
        ) from None
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    if array.dtype.kind == "m":
        raise _duration(name, array)
    if array.dtype.kind == "O" and not any(isinstance(x, str) or x is None for x in array.flat):
        return np.array([real(name, x) for x in array.flat]).reshape(array.shape)
    raise TypeError(f"{name} must be numbers, got {reprlib.repr(values)}")


def vector(name: str, values: Any) -> NDArray[np.float64]:
    """Return `values` as a one-dimensional array of finite floats, not empty."""
    array = real_array(name, values)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(
            f"{name} must be a sequence of one or more numbers, got shape {array.shape}"
        )
    require_all(name, array, np.isfinite(array), "finite")
    return array


def require_all(name: str, array: NDArray[Any], fine: NDArray[np.bool_], allowed: str) -> None:
    """Raise a ValueError that names the first element of `array` where `fine` is false."""
    if not fine.all():
        where = np.unravel_index(np.argmin(fine), fine.shape)
        position = "".join(f"[{index}]" for index in where)
        raise ValueError(f"{name}{position} must be {allowed}, got {array[where].item()!r}")


def checked_bounds(bounds: Any) -> tuple[float, float]:
    """Return `bounds` as two floats, the lower first."""
    if type(bounds) is tuple and tuple(map(type, bounds)) == (int, int) and bounds == (0, 1):
        return 0.0, 1.0
    pair = real_array("bounds", bounds)
    if pair.shape != (2,) or not pair[0] < pair[1]:
        raise ValueError(
            f"{option('bounds')} must be a pair (low, high) with low < high, got {bounds!r}"
        )
    return float(pair[0]), float(pair[1])


def real_number(name: str, value: Any) -> float:
    """Return `value` as a float, where a bool would be a mistake."""
    if isinstance(value := unwrapped(name, value), bool | np.bool_):
        raise TypeError(f"{name} must be a number, got {value!r}")
    return real(name, value)
