"""A sheet that comes row by row, and may hold more than the table: text, or a next table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np

from klbandits import _core
from klbandits._tables.blocks import Block, Column, Marks
from klbandits._tables.errors import listed, quote
from klbandits._tables.labels import fold
from klbandits._tables.notation import BLANK, UNCALCULATED, read_number
from klbandits._tables.total_words import is_heading, marks_of, strongest

from .sheets import TOP_ROWS, Sheet, filled_width

PIECE_ROWS = 512  # Few enough to stay in cache and not trigger garbage collection.

Row = list[Any]


class Piece(NamedTuple):
    rows: list[Row]
    positions: Sequence[int]
    may_mention_total: bool = True


class RowSheet(Sheet):
    def __init__(self, pieces: Iterator[Piece]) -> None:
        """Call it once the header is set."""
        super().__init__()
        self._width, self._pieces = len(self.header), self._of_the_table(pieces)
        self._first_pieces: list[Piece] = []
        self._last_rows: list[Row] = []
        self._texts: list[tuple[int, Row]] = []  # Lines of text since the last row.
        self._is_in_gap = self._has_gaps = False

    def _are_regular(self, rows: list[Row]) -> bool:
        """Whether none of them needs a closer look."""
        return _core.are_full(rows, self._width)

    def _is_cut_short(self, row: Row) -> bool:
        return False

    def _fitted(self, position: int, row: Row) -> Row:
        """A row of the table, with a cell for every column."""
        return row

    def top(self, columns: Sequence[int]) -> Block | None:
        self._first_pieces = self._first_pieces or [*islice(self._pieces, TOP_ROWS // PIECE_ROWS)]
        return _joined(iter(self._first_pieces), columns)

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        pieces = chain(self._first_pieces, self._pieces)
        while block := _joined(islice(pieces, -(-size // PIECE_ROWS)), columns):
            yield block

    def _of_the_table(self, pieces: Iterator[Piece]) -> Iterator[Piece]:
        for piece in pieces:
            # A long table with a gap after each row gets no closer look for that alone.
            rest = _without_empty_lines(piece) if self._has_gaps else piece
            is_open = self._texts if self._has_gaps else self._is_in_gap
            if rest.rows and not is_open and self._are_regular(rest.rows):
                self._last_rows = rest.rows
                yield rest
                continue
            rest, has_ended = self._looked_at_closely(piece)
            if rest.rows:
                yield rest
            if has_ended:
                return
        if self._texts:
            position, (text, *_) = self._texts[0]
            place = self.place(position)
            self.notes.append(f"skipped the text below the table: {quote(text)} ({place})")

    def _looked_at_closely(self, piece: Piece) -> tuple[Piece, bool]:
        """The rows of the table, and whether the next one has begun."""
        kept = Piece([], positions := [], piece.may_mention_total)
        for position, row in zip(piece.positions, piece.rows, strict=True):
            if self._is_in_gap and self._is_next_header(row):
                names, place = listed(row[: filled_width(row)], 3), self.place(position)
                self.notes.append(f"stopped at the next table, headed {names} ({place})")
                return kept, True
            for at, data in self._as_data(position, row):
                kept.rows.append(self._fitted(at, data))
                positions.append(at)
                self._last_rows = kept.rows
        return kept, False

    def _as_data(self, position: int, row: Row) -> list[tuple[int, Row]]:
        """A line of text is held back. If a row follows, it was a row too."""
        filled = filled_width(row)
        is_text = filled == 1 and self._is_text(row)
        if is_text or not filled:
            if is_text:
                self._texts.append((position, row))
            self._is_in_gap = bool(self._last_rows)
            return []
        self._has_gaps |= self._is_in_gap
        earlier, self._texts, self._is_in_gap = self._texts, [], False
        return [*earlier, (position, row)]

    def _is_text(self, row: Row) -> bool:
        if self._width == 1 or not self._last_rows or is_heading(row[0]):
            return False
        is_apart = self._is_in_gap and not self._has_gaps
        return self._is_cut_short(row) or (is_apart and self._is_new_name(0, row[0]))

    def _is_next_header(self, row: Row) -> bool:
        """It has only new names, and some stand where the table has numbers."""
        names = row[: filled_width(row)]
        if len(names) < 2 or is_heading(row[0]):
            return False
        if not all(self._is_new_name(at, name) for at, name in enumerate(names) if at or name):
            return False
        if self._texts and self._is_cut_short(self._texts[0][1]):  # That can only be a title.
            return True
        above = (read_number(cell) for cell in self._last_rows[-1][: len(names)])
        over_numbers = sum(number not in (None, BLANK) for number in above)
        is_ours = list(map(fold, names)) == list(map(fold, self.header))
        # Where rows have gaps between them anyway, one name may well be a bad cell.
        fewest = 2 if self._has_gaps and not self._texts else 1
        return (bool(self._texts) or not is_ours) and over_numbers >= fewest

    def _is_new_name(self, column: int, cell: Any) -> bool:
        is_known = column < self._width and any(row[column] == cell for row in self._last_rows)
        return not is_known and cell != UNCALCULATED and read_number(cell) is None


def _without_empty_lines(piece: Piece) -> Piece:
    positions = list(compress(piece.positions, piece.rows))
    return piece._replace(rows=list(filter(None, piece.rows)), positions=positions)


def _joined(pieces: Iterator[Piece], columns: Sequence[int]) -> Block | None:
    coders, joiner = [(_core.CellCodes(), at) for at in columns], Joiner()
    for rows, positions, may_mention_total in pieces:
        for coder, at in coders:
            coder.add_column(rows, at)
        joiner.add(positions, enumerate(zip_longest(*rows)) if may_mention_total else ())
    return joiner.block([Column(*coder.column()) for coder, _ in coders])


class Joiner:
    """Joins the positions and the marks of pieces."""

    def __init__(self) -> None:
        self._positions: list[Sequence[int]] = []
        self._marks: dict[int, Marks] = {}  # By first row.
        self._rows = 0

    def add(self, positions: Sequence[int], texts: Iterable[tuple[int, Sequence[Any]]]) -> None:
        """`texts` are the columns that may mention a total, each with its number."""
        marks = strongest([marks_of(cells, is_first=at == 0) for at, cells in texts])
        if marks is not None:
            self._marks[self._rows] = marks
        self._positions.append(positions)
        self._rows += len(positions)

    def block(self, columns: Sequence[Column]) -> Block | None:
        if not self._rows:
            return None
        marks = np.zeros(self._rows, dtype=np.int8)
        for first, some in self._marks.items():
            marks[first : first + len(some)] = some
        positions: Any = range(self._positions[0][0], self._positions[-1][-1] + 1)
        if len(positions) != self._rows:
            positions = np.fromiter(chain.from_iterable(self._positions), np.int64, self._rows)
        return Block(columns, positions, marks if self._marks else None)
