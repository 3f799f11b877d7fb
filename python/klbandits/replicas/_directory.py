"""The entries written on this machine, on disk: `<group>-<writer>.jsonl` and `.lock`."""

from __future__ import annotations

import hashlib
import json
import os
import sys
from pathlib import Path
from typing import BinaryIO

from klbandits._policies.loading import from_json
from klbandits._util.files import write_atomically

from ._entry import Entry


class Directory:
    """Reads every entry of a group, and writes one, whose lock file it holds."""

    def __init__(self, path: str | os.PathLike[str], group: str) -> None:
        self._path = Path(path).absolute()
        self._path.mkdir(parents=True, exist_ok=True)
        self._group = group
        # A group's name is any text, which a file's name is not.
        self._prefix = hashlib.sha256(group.encode()).hexdigest()[:16] + "-"
        self._lock: BinaryIO | None = None

    def writers(self) -> list[str]:
        files = self._path.glob(f"{self._prefix}*.jsonl")
        return sorted(file.stem.removeprefix(self._prefix) for file in files)

    def read(self, writer: str) -> Entry:
        file = self._file(writer, "jsonl")
        header, _, state = file.read_bytes().partition(b"\n")
        try:
            return Entry(int(json.loads(header)["version"]), from_json(state))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{file} is not a replica's entry: {error}") from None

    def take_over(self) -> str | None:
        """Become the writer of an entry whose process has ended, if there is one."""
        for writer in self.writers():
            if lock := self._acquire(writer):
                # A copy or a backup may be behind the original, or the original still in use.
                if lock.read() == self._fingerprint(writer):
                    self._lock = lock
                    return writer
                lock.close()
        return None

    def write(self, writer: str, entry: Entry) -> None:
        self._lock = self._lock or self._acquire(writer)
        if self._lock is None:
            raise OSError(f"cannot lock {self._file(writer, 'lock')}")
        header = json.dumps({"group": self._group, "version": entry.version})
        lines = f"{header}\n{entry.rewards.to_json()}\n"
        write_atomically(self._file(writer, "jsonl"), lines.encode())
        self._lock.seek(0)
        self._lock.truncate()
        self._lock.write(self._fingerprint(writer))

    def release(self) -> None:
        """Close the lock file. In a forked child that leaves the parent's lock in place."""
        if self._lock is not None:
            self._lock.close()
            self._lock = None

    def _file(self, writer: str, suffix: str) -> Path:
        return self._path / f"{self._prefix}{writer}.{suffix}"

    def _fingerprint(self, writer: str) -> bytes:
        found = self._file(writer, "jsonl").stat()
        return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}".encode()

    def _acquire(self, writer: str) -> BinaryIO | None:
        lock = self._file(writer, "lock").open("a+b", buffering=0)
        lock.seek(0)
        try:
            _lock_until_closed(lock.fileno())
        except OSError:
            lock.close()
            return None
        return lock


if sys.platform == "win32":
    import msvcrt

    def _lock_until_closed(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _lock_until_closed(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
