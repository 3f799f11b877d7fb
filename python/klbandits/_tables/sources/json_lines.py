"""JSON Lines: an object on each line. A nested field has a dotted name."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any, NamedTuple

from klbandits._tables.blocks import Block, Column
from klbandits._tables.errors import listed, quote
from klbandits._tables.labels import fold

from .row_sheet import PIECE_ROWS, Joiner
from .sheets import TOP_ROWS, Sheet
from .text import Lines

FIELD_SEARCH_LINES = 100_000

Path = tuple[str, ...]


class Objects(NamedTuple):
    objects: list[dict[str, Any]]
    lines: Sequence[int]
    may_mention_total: bool


class JsonLinesSheet(Sheet):
    """Its columns are the fields of the first lines, or of as many as show the wanted ones."""

    def __init__(self, text: Lines, wanted: Sequence[str]) -> None:
        super().__init__()
        self.header_place, self._pieces = text.name, self._parsed(text)
        self._first_pieces: list[Objects] = []
        has_text: dict[Path, bool] = {}
        for piece in self._pieces:
            self._first_pieces.append(piece)
            for path, value in chain.from_iterable(map(_fields, piece.objects)):
                has_text[path] = has_text.get(path) or isinstance(value, str)
            is_complete = set(map(fold, wanted)) <= {fold(".".join(path)) for path in has_text}
            if piece.lines[-1] >= (TOP_ROWS if is_complete else FIELD_SEARCH_LINES):
                break
        if not has_text:
            raise ValueError(f"{text.name} holds no JSON object with a field")
        self._paths = list(has_text)
        self._outer_names = {
            name for piece in self._first_pieces for each in piece.objects for name in each
        }
        self._late_fields: dict[str, str] = {}  # With the place of each.
        # No field counts as the first column, where a report would write "Total: ...".
        self._texts = [(at, path) for at, path in enumerate(has_text, 1) if has_text[path]]
        self.header = [".".join(path) for path in self._paths]

    def place(self, position: int) -> str:
        return f"{self.header_place}, line {position}"

    def top(self, columns: Sequence[int]) -> Block | None:
        return self._joined(iter(self._first_pieces[: TOP_ROWS // PIECE_ROWS]), columns)

    def _blocks(self, columns: Sequence[int], size: int) -> Iterator[Block]:
        pieces = chain(self._first_pieces, self._pieces)
        while block := self._joined(islice(pieces, -(-size // PIECE_ROWS)), columns):
            yield block

    def _joined(self, pieces: Iterator[Objects], columns: Sequence[int]) -> Block | None:
        values: list[list[Any]] = [[] for _ in columns]
        joiner = Joiner()
        for objects, lines, may_mention_total in pieces:
            for column, at in zip(values, columns, strict=True):
                column += _values(objects, self._paths[at])
            self._check_fields(objects, lines)
            texts = self._texts if may_mention_total else []
            joiner.add(lines, ((at, _values(objects, path)) for at, path in texts))
        return joiner.block(list(map(Column.of_values, values)))

    def _check_fields(self, objects: list[dict[str, Any]], lines: Sequence[int]) -> None:
        """One that first comes too late to be a column must not pass in silence."""
        for name in sorted(set[str]().union(*objects) - self._outer_names):
            self._outer_names.add(name)
            place = self.place(
                next(n for n, each in zip(lines, objects, strict=True) if name in each)
            )
            if fold(name) in map(fold, self.header):
                raise ValueError(f"{place} spells the field {quote(name)} unlike the lines above")
            self._late_fields[name] = place

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        yield from super().blocks(columns)
        if late := self._late_fields:
            place = next(iter(late.values()))
            self.notes.append(
                f"did not look at {listed(list(late), 5)}, which the first lines lack ({place})"
            )

    def _parsed(self, text: Lines) -> Iterator[Objects]:
        lines, first = iter(text), 1
        while piece := list(islice(lines, PIECE_ROWS)):
            numbers: Sequence[int] = range(first, first := first + len(piece))
            objects = _loaded(f"[{','.join(piece)}]")  # One call takes a third as long.
            is_sound = isinstance(objects, list) and len(objects) == len(piece)
            if not is_sound or set(map(type, objects)) != {dict}:
                filled = {n: line for n, line in zip(numbers, piece, strict=True) if line.strip()}
                objects, numbers = [self._object(*each) for each in filled.items()], list(filled)
            if objects:
                yield Objects(objects, numbers, text.may_mention_total())

    def _object(self, number: int, line: str) -> dict[str, Any]:
        if isinstance(found := _loaded(line), dict):
            return found
        problem = f"is not valid JSON ({found})" if isinstance(found, Exception) else "is no object"
        raise ValueError(
            f"{self.place(number)} {problem}: {quote(line.strip())}. JSON Lines has a whole "
            "object on each line, as pandas writes with orient='records' and lines=True"
        )


def _loaded(text: str) -> Any:
    """The value, or else the error."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return ValueError(getattr(error, "msg", error))


def _fields(found: dict[str, Any]) -> Iterator[tuple[Path, Any]]:
    pending: list[tuple[Path, Any]] = [((), found)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            pending += [((*path, name), inner) for name, inner in reversed(value.items())]
        else:
            yield path, value


def _values(objects: list[Any], path: Path) -> list[Any]:
    """None where the field is missing. What stands in place of its parent is given as text."""
    objects = list(map(dict.get, objects, repeat(path[0])))
    for name in path[1:]:
        objects = [
            each.get(name) if type(each) is dict else each if each is None else repr([each])
            for each in objects
        ]
    return objects
