"""Saved state, the core's or a twin's, loaded as a reference policy."""

from __future__ import annotations

import os

from klbandits._state import saving
from klbandits._state.kinds import TWINS

from .policy import Policy


def from_json(text: str | bytes) -> Policy:
    """The twin of the policy that `to_json` described."""
    policy: Policy = saving.parse(text, TWINS)
    return policy


def load(path: str | os.PathLike[str]) -> Policy:
    """The twin of the policy that `save` wrote."""
    policy: Policy = saving.read(path, TWINS)
    return policy
