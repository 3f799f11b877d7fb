"""A group's data on this machine's disk: one SQLite file, which its processes share."""

from __future__ import annotations

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .forking import no_fork
from .store import Entry, ReadResult, WriteRequest, check_settings
from .total import EMPTY, TotalUpdate, changed_between

_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, text TEXT);
CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, text TEXT);
CREATE TABLE IF NOT EXISTS batches (name TEXT PRIMARY KEY, text TEXT);
PRAGMA user_version = 1;
COMMIT;
"""
_BUSY_SECONDS = 30.0


def file_stem(name: str) -> str:
    """A file name for a group, whose own name may be any text."""
    return hashlib.sha256(name.encode(errors="surrogatepass")).hexdigest()[:16]


class Directory:
    """A `Store` whose writes are on the disk when they return. It keeps no entries."""

    def __init__(self, path: str | os.PathLike[str], key: str, settings: str) -> None:
        self.path = Path(path).absolute()
        self.path.mkdir(parents=True, exist_ok=True)
        self._file = self.path / f"{file_stem(key)}.sqlite"
        self._settings = settings

    def read(self, tag: str, ancestors: Sequence[str]) -> ReadResult:
        with self._transaction() as database:
            theirs = self._tag(database)
            batches = [name for (name,) in database.execute("SELECT name FROM batches")]
            if theirs == tag or theirs in ancestors:
                return ReadResult(theirs, None, batches, {})
            records = database.execute("SELECT * FROM parts WHERE name GLOB 'after:*'")
            names = changed_between(tag, theirs, dict(records))
            if names is None:
                parts = dict(database.execute("SELECT * FROM parts"))
            else:
                parts = dict.fromkeys(names) | _select(database, "parts", names)
            return ReadResult(theirs, TotalUpdate(theirs, names is None, parts), batches, {})

    def batches(self, names: Sequence[str]) -> dict[str, str]:
        with self._transaction() as database:
            return _select(database, "batches", names)

    def entries(self, writers: Sequence[str]) -> dict[str, Entry]:
        return {}

    def write(self, request: WriteRequest) -> bool:
        with self._transaction("IMMEDIATE") as database:
            is_expected = self._tag(database) == request.expected
            _put(database, "facts", [("settings", self._settings)])
            _put(database, "batches", request.batches.items())
            if is_expected:
                if request.update.whole:
                    database.execute("DELETE FROM parts")
                _put(database, "facts", [("tag", request.update.tag)])
                _put(database, "parts", request.update.parts.items())
                _put(database, "batches", dict.fromkeys(request.obsolete_batches).items())
            return is_expected

    def _tag(self, database: sqlite3.Connection) -> str:
        facts: dict[str, str] = dict(database.execute("SELECT * FROM facts"))
        check_settings(str(self._file), facts.get("settings"), self._settings)
        return facts.get("tag", EMPTY)

    @contextlib.contextmanager
    def _transaction(self, kind: str = "") -> Iterator[sqlite3.Connection]:
        try:
            with no_fork, contextlib.closing(self._connect()) as database:
                if not database.execute("PRAGMA user_version").fetchone()[0]:
                    database.executescript(_SCHEMA)
                database.execute(f"BEGIN {kind}")
                yield database
                database.execute("COMMIT")
        except sqlite3.Error as error:
            raise OSError(f"cannot use {self._file}: {error}") from error

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self._file, timeout=_BUSY_SECONDS, isolation_level=None)


def _select(database: sqlite3.Connection, table: str, names: Iterable[str]) -> dict[str, str]:
    query = f"SELECT * FROM {table} WHERE name = ?"
    return dict(row for name in names for row in database.execute(query, (name,)))


def _put(database: sqlite3.Connection, table: str, rows: Iterable[tuple[str, str | None]]) -> None:
    for name, text in rows:
        if text is None:
            database.execute(f"DELETE FROM {table} WHERE name = ?", (name,))
        else:
            database.execute(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", (name, text))
