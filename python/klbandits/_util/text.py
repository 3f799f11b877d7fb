"""Text for people to read."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

# They do not print by themselves, but shape an emoji or a word: two joiners, and a flag's tags.
_SHAPING = re.compile("[\u200c\u200d\U000e0020-\U000e007f]")
_JOINED_EMOJI = re.compile("\u200d[\u2600-\u2bff\U0001f000-\U0001faff]|[\U0001f3fb-\U0001f3ff]")


def table(rows: Sequence[Sequence[str]]) -> str:
    """Lay out rows of text: names to the left, numbers to the right."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)]
        numbers = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        lines.append("  ".join([row[0] + gaps[0], *numbers]).rstrip())
    return "\n".join(lines)


def width_of(text: str) -> int:
    """The cells that it takes in a terminal: two for a wide letter, and none for an accent."""
    if text.isascii():
        return len(text)
    shown = _JOINED_EMOJI.sub("", re.sub(".\ufe0f", "\U0001f600", text))  # That makes an emoji.
    letters = (each for each in shown if unicodedata.category(each) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)


def one_line(label: object) -> str:
    """Return a user's label without line breaks or control characters."""
    return "".join(
        letter if letter.isprintable() or _SHAPING.match(letter) else " " for letter in str(label)
    )


def counted(number: int, noun: str) -> str:
    """Return "1 round" or "1,000 rounds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
