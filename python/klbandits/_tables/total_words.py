"""The words by which exports announce a row of totals."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import repeat
from typing import Any

import numpy as np

from .blocks import Column, Marks

# A cell with a mark holds a stem or a short word, so a text with neither needs no closer look.
_STEMS = (
    "tota",
    "gesamt",
    "итог",
    "всего",
    "合計",
    "合计",
    "总计",
    "総計",
    "總計",
    "합계",
    "overall",
    "average",
)
_SHORT = {
    "sum": re.compile(r"sum(?:me)?(?![a-z])"),
    "all": re.compile(r"all(?![a-z])(?<![a-z]all)"),
}
_WORD = (
    r"(?:grand |sub-?)?(?:totals?|totale|totales|(?:eind)?totaal|totalt|totaux|sum|summe"
    r"|(?:ins)?gesamt(?:summe|ergebnis)?|итого?|всего|合計|合计|总计|総計|總計|총?합계)"
)
_GENERIC = (
    r"(?:\d+|all|of|for|the|overall|generale?|général|geral|complessivo|suma|общий"
    r"|account|report|period|page|results?|rows?"
    r"|campaigns?|ads?|groups?|sets?|variants?|variations?|items?|keywords?)"
)
_ANYWHERE = re.compile(rf"(?<![^\W_]){_WORD}(?![^\W_])", re.I)
_HEADING = re.compile(
    rf"{_WORD}(?:\s*[:\uff1a(].*| (?:[-\u2013\u2014]|for|across) .*|(?: {_GENERIC})*\.?)", re.I
)
_HINT = re.compile(r"\(?all(?: \w+)?\)?|overall|average:?", re.I)
_WITH_COLON = re.compile(rf"(?!sum\b){_WORD}\s*[:\uff1a]", re.I)
_ONLY_GENERIC = re.compile(rf"{_GENERIC}(?: {_GENERIC})*", re.I)
_AVERAGE = re.compile(rf"(?:overall |grand )?(?:average|avg\.?|mean)(?: {_GENERIC})*:?", re.I)
_LONGEST_HEADING = 200
_DASHES = "-\u2013\u2014"
_ALL = re.compile(r"(?<![^\W_])(?:all|overall)(?![^\W_])", re.I)


class Mark(IntEnum):
    """How strongly some cell of a row says that the row is a total."""

    NONE = 0
    HINT = 1  # "All", "All devices", "Average"
    MENTION = 2  # "Campaign Total", "Total Recall"
    HEADING = 3  # "Total", "Grand total (3 ads)"
    CERTAIN = 4  # "Total: ..." in the first column


def has_stem(text: str) -> bool:
    """As `may_mention_total`, for cells that are joined with nothing between them."""
    return _holds_any(text.lower(), (*_STEMS, *_SHORT))


def may_mention_total(text: str) -> bool:
    text = text.lower()
    words = (word for letters, word in _SHORT.items() if _holds_any(text, [letters]))
    return _holds_any(text, _STEMS) or any(word.search(text) for word in words)


def _holds_any(text: str, words: Sequence[str]) -> bool:
    """The search for one letter is many times quicker, and often settles it."""
    return any(all(map(text.__contains__, word)) and word in text for word in words)


@functools.lru_cache(maxsize=4096)
def _mark_of(text: str, is_first: bool) -> Mark:
    if not says_total(text):
        return Mark.HINT if _HINT.fullmatch(text.strip()) else Mark.NONE
    if is_first and _WITH_COLON.match(text.strip()):
        return Mark.CERTAIN
    return Mark.HEADING if _HEADING.fullmatch(text.strip()) else Mark.MENTION


def is_heading(cell: object) -> bool:
    return isinstance(cell, str) and _HEADING.fullmatch(cell.strip()) is not None


def joined_texts(cells: Sequence[Any]) -> str:
    try:
        return "\n".join(cells)
    except TypeError:
        return "\n".join([cell for cell in cells if isinstance(cell, str)])


def marks_of(cells: Sequence[Any], *, is_first: bool) -> Marks | None:
    """Of one column's cells, or None if none has a mark."""
    if not may_mention_total(joined_texts(cells)):
        return None
    cells = [cell if isinstance(cell, str) else "" for cell in cells]
    texts = (text for text in set(cells) if len(text) <= _LONGEST_HEADING)
    found = {text: int(_mark_of(text, is_first)) for text in texts}
    return np.fromiter(map(found.get, cells, repeat(0)), np.int8, len(cells))


def marks_of_rows(column: Column, *, is_first: bool) -> Marks | None:
    marks = marks_of(column.listed(), is_first=is_first)
    return None if marks is None else marks[column.codes]


def strongest(columns: Iterable[Marks | None]) -> Marks | None:
    marked = [marks for marks in columns if marks is not None and marks.any()]
    return np.max(marked, axis=0) if marked else None


def says_total(text: str) -> bool:
    return _ANYWHERE.search(text) is not None


def is_nameless(label: str) -> bool:
    return not label.strip(_DASHES)


def says_all_or_total(label: str) -> bool:
    return says_total(label) or _ALL.search(label) is not None


def may_be_total(label: str) -> bool:
    return is_nameless(label) or says_all_or_total(label) or names_an_average(label)


def names_an_average(label: str) -> bool:
    return _AVERAGE.fullmatch(label) is not None


def is_generic(label: str) -> bool:
    """Whether a label names no arm in particular, as "All ads" and "3 campaigns" do not."""
    return not label.isdigit() and _ONLY_GENERIC.fullmatch(label) is not None


def names_only_a_total(label: str) -> bool:
    """True of "Total" and "Account total", but not of "Total Recall"."""
    return _HEADING.fullmatch(label) is not None or (
        says_total(label) and is_generic(subject_of(label))
    )


def subject_of(label: str) -> str:
    """The arm that a subtotal names: A for "A Total"."""
    return _ANYWHERE.sub("", label).strip(" :-_()")
