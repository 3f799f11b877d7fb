"""Policies in many processes, synchronised through Redis or Valkey. Needs the `redis` extra."""

from klbandits._util.public import publish as _publish

from ._replica import Replica

__all__ = ["Replica"]
_publish(__name__, map(globals().get, __all__))
