"""Data of the first release still counts, and its workers can share a group with today's."""

import json
import os
import shutil
from pathlib import Path

import pytest

import klbandits as kb
from support.workers import crash, settle, totals

RELEASED = Path(__file__).with_name("released")
HASH = json.loads((RELEASED / "hash.json").read_text())


class ReleasedWorker:
    """The released exchange in short: keep the highest version of each entry, and pass it on."""

    def __init__(self, server):
        self._client, self._entries = server.client, {}
        self._own, self._version = kb.KLUCB(["a", "b"]), 0

    def update(self, arm, reward, count):
        self._own.update(arm, reward, count)
        self._version += 1
        self._entries["old"] = self._version, self._own.to_json()

    def sync(self):
        self._client.hsetnx("klbandits:g", "settings", HASH["settings"])
        held = {field.decode(): v for field, v in self._client.hgetall("klbandits:g").items()}
        assert held["settings"].decode() == HASH["settings"]
        for writer in {field[8:] for field in held if field.startswith("version:")}:
            if (version := int(held[f"version:{writer}"])) > self._entries.get(writer, [0])[0]:
                self._entries[writer] = version, held[f"state:{writer}"]
        for writer, (version, state) in self._entries.items():
            if version > int(held.get(f"version:{writer}", 0)):
                fields = {f"version:{writer}": version, f"state:{writer}": state}
                self._client.hset("klbandits:g", mapping=fields)

    @property
    def t(self):
        return sum(kb.from_json(state).t for _, state in self._entries.values())


def test_released_entries_count_once(server, join):
    server.client.hset("klbandits:g", mapping=HASH)
    replica = join()
    assert (replica.arms, totals(replica)) == (("a", "b", "grün"), {"a": (3, 3), "b": (4, 2)})
    replica.update("grün", 1.0)
    server.client.flushall()
    replica.close()
    assert totals(join()) == {"a": (3, 3), "b": (4, 2), "grün": (1, 1)}


def test_a_released_directory_is_ahead_of_its_server(server, join, tmp_path):
    folder = shutil.copytree(RELEASED / "directory", tmp_path / "state")
    abandoned, in_use = folder / ".klbandits-00.tmp", folder / ".klbandits-11.tmp"
    abandoned.touch(), in_use.touch()
    os.utime(abandoned, (0, 0))
    server.client.hset("klbandits:g", mapping=HASH)
    for _ in range(2):
        join(directory=folder).close()
    assert totals(join()) == {"a": (5, 3), "b": (4, 2)}
    assert (abandoned.exists(), in_use.exists()) == (False, True)


def test_a_damaged_file_is_named(join, tmp_path):
    folder = shutil.copytree(RELEASED / "directory", tmp_path / "state")
    (file,) = folder.glob("*.jsonl")
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(ValueError, match=f"{file.name}.*truncated"):
        join(directory=folder)


def test_old_and_new_workers_share_a_group(server, join):
    old, new = ReleasedWorker(server), join()
    for turn in (1, 2, 3):
        old.update("a", 1.0, 1)
        new.update("b", 1.0, 10)
        settle(old, new)
        assert old.t == new.t == 11 * turn
        server.client.flushall()


@pytest.mark.parametrize("first_returns", [False, True])
def test_an_old_worker_refills_a_server_with_the_total(server, join, first_returns):
    old, first = ReleasedWorker(server), join()
    first.update("a", 1.0, 10)
    settle(first, old)
    server.client.flushall()
    old.sync()
    second = join()
    second.update("b", 1.0)
    if not first_returns:
        crash(first)
    everyone = [old, second, first][: 2 + first_returns]
    settle(*everyone)
    assert {worker.t for worker in [*everyone, join()]} == {11}
