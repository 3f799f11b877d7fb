"""Public paths for classes and functions that are defined in private modules."""

from collections.abc import Iterable


def publish(package: str, things: Iterable[object]) -> None:
    """Make pickles and `help` name each thing as a member of `package`, so its file can move."""
    for thing in filter(callable, things):
        if thing.__module__ != "klbandits":  # A subpackage may export one of the root's.
            thing.__module__ = package
