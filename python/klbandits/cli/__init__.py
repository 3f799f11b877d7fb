"""The `klbandits` command."""

from klbandits._util.public import publish as _publish
from klbandits.cli._main import main

__all__ = ["main"]
_publish(__name__, map(globals().get, __all__))
