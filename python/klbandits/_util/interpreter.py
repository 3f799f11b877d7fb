"""Importing this refuses a subinterpreter, where the core would wait for the GIL for ever."""

import ctypes


def _address(getter: str) -> int:
    return int(ctypes.PYFUNCTYPE(ctypes.c_void_p)((getter, ctypes.pythonapi))())


if _address("PyInterpreterState_Get") != _address("PyInterpreterState_Main"):
    raise ImportError(
        "klbandits works only in Python's main interpreter, and this is a subinterpreter. Under "
        "mod_wsgi, add the line `WSGIApplicationGroup %{GLOBAL}` to Apache's configuration; under "
        "uWSGI, set `single-interpreter = true`."
    )
