"""Arms' labels and columns' names: which are the same, and which only look so."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from .errors import listed

_INVISIBLE = dict.fromkeys(map(ord, "\x00\u200b\u200e\u200f\u2060\ufeff\u00ad"))


def label_of(cell: object) -> str:
    """Canonically equal texts give one label."""
    text = format(cell, "f") if isinstance(cell, Decimal) else str(cell)
    return unicodedata.normalize("NFC", text.strip())


def fold(name: object) -> str:
    """Without differences of letter case, width and the kind of space."""
    plain = unicodedata.normalize("NFKC", str(name)).translate(_INVISIBLE)
    return " ".join(plain.casefold().split())


def words_of(name: object) -> list[str]:
    """The folded words of a column's name, such as user_id, userId or "User ID"."""
    return re.findall(r"[^\W_]+|%", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", str(name))))


def note_look_alikes(labels: Iterable[str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for label in labels:
        groups.setdefault(fold(label).rstrip(".\u3002 "), []).append(label)
    alike = [group for group in groups.values() if len(group) > 1]
    if not alike:
        return []
    shown = "; ".join(listed(group, 4) for group in alike[:3])
    more = f"; and {len(alike) - 3:,} more such groups" * (len(alike) > 3)
    return [f"these labels look alike, and are kept as separate arms: {shown}{more}"]
