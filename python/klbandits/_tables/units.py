"""Which column tells a table's visitors apart: the one that is named, or one that plainly does."""

from __future__ import annotations

from collections.abc import Sequence

from klbandits._util.spelling import COL, option
from klbandits._util.text import counted

from .blocks import Column
from .errors import quote
from .labels import fold, words_of
from .options import NONE, TableOptions
from .records import Rows
from .sources.sheets import Sheet
from .sums.rewards import Rewards
from .sums.visitors import Visitors

VISITOR_NAMES = ("user", "visitor", "customer", "client", "device", "account")
FEWEST_VISITORS = 100  # Fewer values are kinds, such as mobile and desktop.


class Units:
    def __init__(self, options: TableOptions) -> None:
        self._options, self.is_named = options, options.unit not in (None, NONE)
        is_wanted = options.is_for_analysis or options.per_unit is not None
        is_possible = not options.given("unit", "wide", "cumulative", "variance", "sd")
        self._is_on = self.is_named or (is_wanted and is_possible)
        self._candidates: list[Visitors] | None = None
        self.remark: str | None = None

    def columns_in(self, sheet: Sheet, free: Sequence[int]) -> list[int]:
        """The columns that `add` needs. The first sheet sets the candidates."""
        if not self._is_on:
            return []
        if self.is_named:
            free = sheet.find_columns([str(self._options.unit)])
        places = {fold(sheet.header[at]): at for at in reversed(free)}
        if self._candidates is None:
            names = [self._options.unit] if self.is_named else _named_as_visitors(sheet, free)
            self._candidates = [Visitors(str(n), self._options.per_unit or "mean") for n in names]
        elif not self._candidates and (names := _named_as_visitors(sheet, free)):
            self.remark = (
                f"counted rows and not visitors: those before {sheet.header_place} have no column "
                f"{quote(names[0])}"
            )
        for each in [each for each in self._candidates if fold(each.column) not in places]:
            self._candidates.remove(each)
            if _are_visitors(each):
                raise ValueError(
                    f"{sheet.header_place} has no column {quote(each.column)}, which tells the "
                    f"visitors of the rows before it; {option('unit', NONE)} counts rows instead"
                )
        return [places[fold(each.column)] for each in self._candidates]

    def add(self, rows: Rows, columns: Sequence[Column], live: Rewards) -> None:
        for visitors, ids in zip(self._candidates or [], columns, strict=True):
            visitors.add(ids.take(rows.is_live), rows.labels[rows.is_live], live)

    def chosen(self) -> Visitors | None:
        """After the last row. A user's id that only members have gives way to a visitor's."""
        fitting = (each for each in self._candidates or [] if self.is_named or _are_visitors(each))
        visitors = min(fitting, key=lambda each: each.anonymous_rows, default=None)
        if visitors is None and self._options.per_unit is not None:
            raise ValueError(f"{option('per_unit')} needs {option('unit', COL)}")
        return visitors

    def notes(self, visitors: Visitors, *, keeps_all: bool) -> list[str]:
        name, notes = quote(visitors.column), []
        if not self.is_named:
            notes.append(
                f"counted each of the {visitors.known():,} visitors in {name} once, with the "
                f"{self._options.per_unit or 'mean'} of its rewards; {option('unit', NONE)} counts "
                "rows instead"
            )
        if mixed := int(visitors.are_in_two_arms().sum()):
            fate = "kept in the arm that came first" if keeps_all else "left out"
            notes.append(f"{counted(mixed, 'visitor')} of {name} saw two arms or more: {fate}")
        if keeps_all and (tied := int(visitors.are_undecidable().sum())):
            notes.append(
                f"left out {tied:,} of those, which saw two arms at one time in a table that is "
                "sorted by arm; finer times would tell which came first"
            )
        if visitors.anonymous_rows:
            rows = counted(visitors.anonymous_rows, "row")
            notes.append(f"{rows} with a blank {name}: each counts as a visitor of its own")
        return notes


def _named_as_visitors(sheet: Sheet, free: Sequence[int]) -> list[str]:
    """In the order of `VISITOR_NAMES`. A nested field goes by its last name, unless that is id."""
    found = []
    for name in (str(sheet.header[at]).strip() for at in free):
        last = "".join(words_of(name.lower().removesuffix(".id").rpartition(".")[2]))
        if (noun := last.removesuffix("id").removeprefix("id")) in VISITOR_NAMES:
            found.append((VISITOR_NAMES.index(noun), name))
    return [name for _, name in sorted(found)]


def _are_visitors(visitors: Visitors) -> bool:
    known = visitors.known()
    return known >= FEWEST_VISITORS and 2 * int(visitors.are_in_two_arms().sum()) < known
