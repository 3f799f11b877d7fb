"""Decisions with ids, in one process or, through Redis or Valkey, in many."""

from ._decider import Decider
from ._records import Decision, Outcome

__all__ = ["Decider", "Decision", "Outcome"]
