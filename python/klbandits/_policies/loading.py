"""Saved state, loaded as a policy."""

from __future__ import annotations

import os
from typing import cast

from klbandits._policies.base import Policy
from klbandits._state.kinds import POLICIES
from klbandits._state.saving import parse, read


def from_json(text: str | bytes) -> Policy:
    """Return the policy that `policy.to_json()` described. It makes the same decisions.

    Raises ValueError, naming the cause, if the text is truncated, inconsistent, of a newer format
    or longer than 256 MiB. Nothing in the text is run as code.

    >>> import klbandits as kb
    >>> policy = kb.KLUCB(["red", "green"])
    >>> policy.update("red", 1.0)
    >>> kb.from_json(policy.to_json()).select()
    'green'
    """
    return cast("Policy", parse(text, POLICIES))


def load(path: str | os.PathLike[str]) -> Policy:
    """Return the policy that `policy.save(path)` wrote.

    Raises OSError if the file cannot be read, and ValueError as `from_json` does.

    >>> import klbandits as kb, os, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     kb.KLUCB(["red", "green"]).save(os.path.join(folder, "policy.json"))
    ...     kb.load(os.path.join(folder, "policy.json")).arms
    ('red', 'green')
    """
    return cast("Policy", read(path, POLICIES))
