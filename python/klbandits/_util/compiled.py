"""Compiled functions of type double(double, double, double), from numba, ctypes or cffi.

A C function cannot raise, so all three wrap their code in one that prints any exception and returns
a number. We call what is inside the wrapper.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import importlib
import sys
import types
from collections.abc import Callable
from typing import Any

_SIGNATURE = "double(double, double, double)"
_CtypesFunction: Any = ctypes.CFUNCTYPE(None).__base__
_Double = ctypes.c_double
# NumbaIndex of make_policy.cpp.
_NumbaBody = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 2, *[_Double] * 3)


def is_numba_cfunc(function: Any) -> bool:
    return type(function).__module__.startswith("numba") and hasattr(function, "ctypes")


def compiled_address(function: Any) -> int | None:
    """None for a Python function. A compiled one of another type raises TypeError."""
    if is_numba_cfunc(function):
        function = function.ctypes
    if isinstance(function, _CtypesFunction):
        fits = [function.restype, *(function.argtypes or ())] == [_Double] * 4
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


def python_behind(pointer: Any) -> Callable[..., Any] | None:
    """The Python function of a ctypes or cffi callback. Only the collector is told of it."""
    if isinstance(pointer, _CtypesFunction):
        kept = (pointer._objects or {}).values()
        thunks = [each for each in kept if type(each).__name__ == "CThunkObject"]
        parts = [each for each in gc.get_referents(*thunks) if not isinstance(each, type)]
    elif type(pointer).__module__ == "_cffi_backend":
        parts = [each[1] for each in gc.get_referents(pointer) if isinstance(each, tuple)]
    else:
        return None
    return next(filter(callable, parts), None)


def entry_point(function: Any) -> tuple[str, int] | None:
    """The calling convention and the address of machine code. None for a Python function."""
    if (address := compiled_address(function)) is None:
        return None
    cfunc = function if is_numba_cfunc(function) else _cfunc_at(address)
    if cfunc is None:
        return "c", address
    return "numba", cfunc._library.get_pointer_to_function(cfunc.native_name.removeprefix("cfunc."))


def _cfunc_at(address: int) -> Any:
    """For a pointer that was taken from a cfunc, as by `cfunc.ctypes`."""
    if (module := sys.modules.get("numba.core.ccallback")) is None:
        return None
    cfuncs = (each for each in gc.get_referrers(module.CFunc) if type(each) is module.CFunc)
    return next((each for each in cfuncs if getattr(each, "address", None) == address), None)


def raising(function: Any) -> Callable[..., Any]:
    """A compiled function as one for Python, which raises if its code does."""
    if (callback := python_behind(function)) is not None:
        return callback
    entry = entry_point(function)
    if entry is None or entry[0] == "c":
        return function  # type: ignore[no-any-return]
    body = _NumbaBody(entry[1])

    def call(mean: float, pulls: float, t: float) -> float:
        index, exception = _Double(), ctypes.c_void_p()
        if body(ctypes.byref(index), ctypes.byref(exception), mean, pulls, t):
            raise RuntimeError(f"an exception, for a mean of {mean} and {pulls} pulls")
        return index.value

    return call


def arm_by_arm(index: Callable[..., Any]) -> Callable[..., list[float]]:
    """The formula of arrays that calls `index` for each arm, and takes what C would take."""
    return lambda means, pulls, t: [
        _Double(index(*arm, t)).value for arm in zip(means.tolist(), pulls.tolist(), strict=True)
    ]


def keep_source(function: Any) -> None:
    """Note what a cfunc was compiled from, before a variable that it reads is set again.

    numba pickles a jitted function, though not a cfunc, and makes one object of all the copies
    that a process loads.
    """
    if is_numba_cfunc(function) and not hasattr(function, "_klbandits_source"):
        source = importlib.import_module("numba").njit(_frozen(function.__wrapped__))
        function._klbandits_source, source._klbandits_cfunc = source, function


def _frozen(function: Any) -> types.FunctionType:
    names = _names_in(function.__code__) | {"__name__", "__builtins__"}
    variables = {name: function.__globals__[name] for name in names & function.__globals__.keys()}
    cells = function.__closure__ or ()
    with contextlib.suppress(ValueError):  # A variable has been deleted: only a pickle needs it.
        cells = tuple(types.CellType(cell.cell_contents) for cell in cells)
    return types.FunctionType(function.__code__, variables, None, function.__defaults__, cells)


def _names_in(code: types.CodeType) -> set[str]:
    inner = (each for each in code.co_consts if isinstance(each, types.CodeType))
    return set(code.co_names).union(*map(_names_in, inner))


class PickledCfunc:
    """Stands for a numba cfunc in a pickle, which compiles it again where it is loaded."""

    def __init__(self, function: Any, loader: Callable[..., Any]) -> None:
        keep_source(function)
        self._function, self._loader = function, loader

    def __reduce__(self) -> tuple[Any, ...]:
        compiler = self._function._compiler
        options = {"locals": dict(compiler.locals), "pipeline_class": compiler.pipeline_class}
        return self._loader, (self._function._klbandits_source, compiler.targetoptions | options)


def recompile(jitted: Any, options: dict[str, Any] | None = None) -> Any:
    """The pickles of 0.1.0 name this function, and give no options."""
    with importlib.import_module("numba.core.compiler_lock").global_compiler_lock:
        if not hasattr(jitted, "_klbandits_cfunc"):
            made = importlib.import_module("numba").cfunc(_SIGNATURE, **options or {})
            function = made(jitted.py_func)
            function._klbandits_source, jitted._klbandits_cfunc = jitted, function
    return jitted._klbandits_cfunc
