"""Compiled functions of type double(double, double, double), from numba, ctypes or cffi."""

from __future__ import annotations

import ctypes
import importlib
from typing import Any

_SIGNATURE = "double(double, double, double)"
_CtypesFunction: Any = ctypes.CFUNCTYPE(None).__base__


def is_numba_cfunc(function: Any) -> bool:
    return type(function).__module__.startswith("numba") and hasattr(function, "ctypes")


def compiled_address(function: Any) -> int | None:
    """None for a Python function. A compiled one of another type raises TypeError."""
    if is_numba_cfunc(function):
        function = function.ctypes
    if isinstance(function, _CtypesFunction):
        fits = [function.restype, *(function.argtypes or ())] == [ctypes.c_double] * 4
        address = ctypes.cast(function, ctypes.c_void_p).value
    elif type(function).__module__ == "_cffi_backend":
        ffi = importlib.import_module("_cffi_backend").FFI()
        fits = ffi.typeof(function) == ffi.typeof("double(*)(double, double, double)")
        address = int(ffi.cast("uintptr_t", function)) if fits else None
    else:
        return None
    if not (fits and address):
        raise TypeError(f"a compiled index must have the type {_SIGNATURE}, not {function!r}")
    return address


class PickledCfunc:
    """Stands for a numba cfunc in a pickle, which compiles it again where it is loaded."""

    def __init__(self, function: Any) -> None:
        self._source = function.__wrapped__

    def __reduce__(self) -> tuple[Any, ...]:
        # numba pickles a jitted function by its code, though not a cfunc.
        return recompile, (importlib.import_module("numba").njit(self._source),)


def recompile(jitted: Any) -> Any:
    """Pickles refer to this function by name."""
    return importlib.import_module("numba").cfunc(_SIGNATURE)(jitted.py_func)
