"""Arms as plain data: their distributions, and named scenarios."""

from klbandits._bandit.bandit import Bandit
from klbandits._util.public import publish

__all__ = ["Bandit"]
publish("klbandits", [Bandit])
