"""The words by which exports announce a row of totals."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import repeat
from typing import Any

# Every total word holds a stem or is a sum, so a text with neither needs no closer look.
_STEMS = ("tota", "gesamt", "итог", "всего", "合計", "合计", "总计", "総計", "합계")
_SUM = re.compile(r"sum(?:me)?(?![a-z])")
_WORD = (
    r"(?:grand |sub-?)?(?:totals?|totale|totales|totaal|totalt|totaux|sum|summe"
    r"|(?:ins)?gesamt(?:summe|ergebnis)?|итого?|всего|合計|合计|总计|総計|합계)"
)
_GENERIC = (
    r"(?:\d+|all|of|for|the|overall|general|général|account|report|period|page|results?|rows?"
    r"|campaigns?|ads?|groups?|sets?|variants?|variations?|items?|keywords?)"
)
_ANYWHERE = re.compile(rf"(?<![^\W_]){_WORD}(?![^\W_])", re.I)
_HEADING = re.compile(
    rf"{_WORD}(?:\s*[:\uff1a(].*| (?:[-\u2013\u2014]|for|across) .*|(?: {_GENERIC})*\.?)", re.I
)
_WITH_COLON = re.compile(rf"{_WORD}\s*[:\uff1a]", re.I)
_ONLY_GENERIC = re.compile(rf"{_GENERIC}(?: {_GENERIC})*", re.I)
_AVERAGE = re.compile(rf"(?:overall |grand )?(?:average|avg\.?|mean)(?: {_GENERIC})*:?", re.I)
_DASHES = "-\u2013\u2014"
_ALL = re.compile(r"(?<![^\W_])(?:all|overall)(?![^\W_])", re.I)


class Mark(IntEnum):
    """How strongly some cell of a row says that the row is a total."""

    NONE = 0
    MENTION = 1  # "Campaign Total", "Total Recall"
    HEADING = 2  # "Total", "Grand total (3 ads)"
    CERTAIN = 3  # "Total: ..." in the first column


def has_stem(text: str) -> bool:
    """As `may_mention_total`, for cells that are joined with nothing between them."""
    lowered = text.lower()
    return any(stem in lowered for stem in (*_STEMS, "sum"))


def may_mention_total(text: str) -> bool:
    lowered = text.lower()
    return any(stem in lowered for stem in _STEMS) or _SUM.search(lowered) is not None


def mark_of(cell: object, *, is_first: bool) -> Mark:
    if not isinstance(cell, str) or not says_total(cell):
        return Mark.NONE
    if is_first and _WITH_COLON.match(cell.strip()):
        return Mark.CERTAIN
    return Mark.HEADING if _HEADING.fullmatch(cell.strip()) else Mark.MENTION


def marks_of(columns: Iterable[Sequence[Any]], rows: int) -> list[int]:
    """Each row's strongest mark."""
    marks = [0] * rows
    for number, column in enumerate(columns):
        texts = [cell for cell in set(column) if isinstance(cell, str)]
        if may_mention_total("\n".join(texts)):
            found = {text: mark_of(text, is_first=number == 0) for text in texts}
            marks = list(map(max, marks, map(found.get, column, repeat(0))))
    return marks


def says_total(text: str) -> bool:
    return _ANYWHERE.search(text) is not None


def is_nameless(label: str) -> bool:
    return not label.strip(_DASHES)


def may_be_total(label: str) -> bool:
    says_all = _ALL.search(label) is not None
    return is_nameless(label) or says_total(label) or says_all or names_an_average(label)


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
