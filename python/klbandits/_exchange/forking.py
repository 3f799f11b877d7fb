"""A lock that stops a fork in the middle of an exchange."""

import os
import threading

#: Held while a total changes and while a database is open, never while the network is awaited.
#: A child would inherit half of the change, or SQLite's record of a lock that nobody will release.
no_fork = threading.RLock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=no_fork.acquire,
        after_in_parent=no_fork.release,
        after_in_child=no_fork._at_fork_reinit,  # type: ignore[attr-defined]
    )
