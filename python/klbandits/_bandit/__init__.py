"""Arms as plain data: their laws, named scenarios and tables. Pickles name `Bandit` here."""

from klbandits._bandit.bandit import Bandit

__all__ = ["Bandit"]
