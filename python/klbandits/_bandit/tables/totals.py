"""Rows of totals, which a spreadsheet puts among the arms."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping

Tally = Mapping[float, float]  # The count of each reward.

_TOTAL_WORD = re.compile(r"(?<![^\W_])((grand |sub-?)?totals?|sum|all)(?![^\W_])", re.IGNORECASE)


def may_be_total(label: str) -> bool:
    return _TOTAL_WORD.search(label) is not None


def total_among_counts(arms: Mapping[str, Tally]) -> str | None:
    """The first arm that is named like a total, and whose every count adds up other arms."""
    suspects = {label: tally for label, tally in arms.items() if tally and may_be_total(label)}
    plain = [tally for label, tally in arms.items() if label not in suspects]
    of_plain, of_suspects, of_all = map(_added, (plain, suspects.values(), arms.values()))
    for label, own in suspects.items():
        rest, says_total = _rest(label), "total" in label.casefold()
        # A real "Show all" or "Total Recall" may tie with a single other arm by chance.
        if (
            (says_total and own == arms.get(rest))
            or (len(plain) > 1 and (own == of_plain or (says_total and of_suspects == of_plain)))
            or ((len(arms) > 2 or _is_bare(label)) and _added([own, own]) == of_all)
        ):
            return label
    return None


def total_in_log(arms: Mapping[str, Tally]) -> str | None:
    """The first arm that is named like a total, and whose rewards add up those of other arms."""
    plain = _added(tally for label, tally in arms.items() if not may_be_total(label))
    *_, last = arms
    if plain and _is_bare(last) and sum(arms[last].values()) == 1:
        return last  # This row may hold any summary, such as the mean.
    of_plain, largest = _sum(plain), max(plain, default=math.inf)
    for label in filter(may_be_total, arms):
        own, rest = arms[label], _rest(label)
        # Clicks often add up by chance, so an arm must also look like no real one.
        lone_row = sum(own.values()) == 1 and "total" in label.casefold()
        if (lone_row and rest in arms and math.isclose(_sum(own), _sum(arms[rest]))) or (
            (max(own) > largest or (lone_row and not rest)) and math.isclose(_sum(own), of_plain)
        ):
            return label
    return None


def _rest(label: str) -> str:
    """The arm that a subtotal names: A for "A Total"."""
    return _TOTAL_WORD.sub("", label).strip(" :-_()")


def _is_bare(label: str) -> bool:
    return not _rest(label) and label.casefold() != "all" and may_be_total(label)


def _added(tallies: Iterable[Tally]) -> Tally:
    total: Counter[float] = Counter()
    for tally in tallies:
        total.update(tally)
    return dict(total)


def _sum(tally: Tally) -> float:
    return sum(value * count for value, count in tally.items())
