"""Imports of the optional dependencies."""

from __future__ import annotations

import importlib
from typing import Any


def require(module: str, *, extra: str) -> Any:
    """Import `module`, or raise an ImportError that names the extra which provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"this needs {package}, which cannot be imported ({error}); "
            f'install it with: pip install "klbandits[{extra}]"',
            name=package,
        ) from error
