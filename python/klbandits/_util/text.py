"""Text for people to read."""

from __future__ import annotations

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows of text: names to the left, numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]).rstrip()
        for name, *numbers in rows
    )


def one_line(label: object) -> str:
    """Return a user's label without line breaks or control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in str(label))


def counted(number: int, noun: str) -> str:
    """Return "1 round" or "1,000 rounds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
