"""Broadcasting for the functions that take numbers or arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from klbandits._util.checks import FLOAT, real_array
from klbandits._util.hints import Floats


def broadcast(function: Callable[..., Floats], **arguments: Any) -> Any:
    """Apply a function of flat arrays as a ufunc would be applied. Scalars give a float."""
    if plain := _plain_vectors(arguments.values()):
        return function(*plain)
    arrays = {name: real_array(name, _unmasked(value)) for name, value in arguments.items()}
    labelled = {name: x.astype(np.float64) for name, x in arguments.items() if _has_labels(x)}
    if not labelled:
        return _apply(function, arrays)

    # Adding zeros makes pandas, xarray or a masked array align and wrap by its own rules.
    operands = arrays | labelled
    zeros: Any = 0.0
    for operand in operands.values():
        zeros = zeros + np.isnan(operand) * 0.0
    aligned = {name: np.ma.filled(zeros + operand, np.nan) for name, operand in operands.items()}
    return zeros + _apply(function, aligned)


def _plain_vectors(values: Collection[Any]) -> list[Floats] | None:
    """Floats, and flat arrays of floats of one length, as such arrays. They need no other check."""
    size = None
    for value in values:
        if type(value) is np.ndarray and value.dtype is FLOAT and value.ndim == 1:
            if size not in (None, len(value)):
                return None
            size = len(value)
        elif type(value) is not float:
            return None
    if size is None:
        return None
    return [_filled(size, value) if type(value) is float else value for value in values]


def _filled(size: int, value: float) -> Floats:
    """np.full, in a third of its time."""
    array = np.empty(size)
    array.fill(value)
    return array


def _unmasked(value: Any) -> Any:
    """The data of a masked array, whose mask `broadcast` puts on the result."""
    return np.asarray(value) if isinstance(value, np.ndarray) else value


def _has_labels(value: Any) -> bool:
    is_foreign = hasattr(value, "__array_ufunc__") and not isinstance(value, np.ndarray)
    return (is_foreign and hasattr(value, "astype")) or hasattr(value, "filled")


def _apply(function: Callable[..., Floats], arrays: dict[str, Floats]) -> Any:
    try:
        stretched = np.broadcast_arrays(*arrays.values())
    except ValueError:
        shapes = " and ".join(f"{name} of shape {array.shape}" for name, array in arrays.items())
        raise ValueError(f"cannot broadcast {shapes}") from None
    results = function(*(array.ravel() for array in stretched))
    return results.reshape(stretched[0].shape) if stretched[0].ndim else float(results[0])
