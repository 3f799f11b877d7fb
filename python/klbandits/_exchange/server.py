"""A group's data in Redis or Valkey: one hash, so that it is kept or lost as a whole.

Its fields are `settings`, `tag`, `part:<name>`, `batch:<name>` and `batches`, which lists those.
A group from the first release also has `version:<writer>` and `state:<writer>` for each entry.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .connection import Connection
from .store import Entry, ReadResult, WriteRequest, check_settings
from .total import TotalUpdate

# ARGV is whether to list the entries, the reader's tag, and its ancestors.
_READ = """
local function get(field) return redis.call('HGET', KEYS[1], field) or '' end
local function fields(prefix)
  local found = {}
  for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
    if field:sub(1, #prefix) == prefix then found[field:sub(#prefix + 1)] = true end
  end
  return found
end
local function values(prefix, names)
  local list = {}
  for name in pairs(names) do
    list[#list + 1] = name
    list[#list + 1] = get(prefix .. name)
  end
  return list
end

local tag, kind, names = get('tag'), 'changes', {}
if tag == '' then tag = '0' end
for i = 2, #ARGV do
  if ARGV[i] == tag then kind = 'nothing' end
end
local reached = ARGV[2]
while kind == 'changes' and reached ~= tag do
  local words = get('part:after:' .. reached):gmatch('%S+')
  reached = words()
  for name in words do names[name] = true end
  if not reached then kind, names = 'whole', fields('part:') end
end
local entries = ARGV[1] == '1' and values('version:', fields('version:')) or {}
return {get('settings'), tag, kind, get('batches'), values('part:', names), entries}
"""

# ARGV is the settings, the expected tag, the new tag, whether the update is whole, and the text of
# the settings that may be replaced. Then come the batches, the parts, the obsolete batches and the
# entries, each list after its length. If other settings are stored, it only returns those.
# The first write is one that a full server refuses: after any write it lets a script go on.
_WRITE = """
local key, position = KEYS[1], 5
local function each(width, use)
  local count = tonumber(ARGV[position + 1])
  position = position + 1
  for _ = 1, count do
    use(unpack(ARGV, position + 1, position + width))
    position = position + width
  end
end

local settings = redis.call('HGET', key, 'settings')
if settings and settings ~= ARGV[5] then return settings end
redis.call('HSET', key, 'settings', ARGV[1])

local listed = {}
for name in (redis.call('HGET', key, 'batches') or ''):gmatch('%S+') do listed[name] = true end
each(2, function(name, text)
  listed[name] = true
  redis.call('HSET', key, 'batch:' .. name, text)
end)

local expected = (redis.call('HGET', key, 'tag') or '0') == ARGV[2]
if expected then
  redis.call('HSET', key, 'tag', ARGV[3])
  for _, field in ipairs(ARGV[4] == '1' and redis.call('HKEYS', key) or {}) do
    if field:sub(1, 5) == 'part:' then redis.call('HDEL', key, field) end
  end
  each(2, function(name, text)
    if text == '' then redis.call('HDEL', key, 'part:' .. name)
    else redis.call('HSET', key, 'part:' .. name, text) end
  end)
  each(1, function(name)
    listed[name] = nil
    redis.call('HDEL', key, 'batch:' .. name)
  end)
  each(3, function(writer, version, state)
    if tonumber(version) > (tonumber(redis.call('HGET', key, 'version:' .. writer)) or 0) then
      redis.call('HSET', key, 'version:' .. writer, version, 'state:' .. writer, state)
    end
  end)
end

local names = {}
for name in pairs(listed) do names[#names + 1] = name end
redis.call('HSET', key, 'batches', table.concat(names, ' '))
return expected and 1 or 0
"""


class Server:
    """A `Store` in the hash `key`."""

    def __init__(self, server: Any, key: str, group: str, settings: str, *, entries: bool) -> None:
        self.connection = Connection(server)
        self._key = key.encode(errors="surrogatepass")
        self._where = f"group {group!r}"
        self._settings = settings
        self._has_entries = entries

    def read(self, tag: str, ancestors: Sequence[str]) -> ReadResult:
        *words, parts, entries = self._run(_READ, int(self._has_entries), tag, *ancestors)
        settings, theirs, kind, batches = map(_text, words)
        check_settings(self._where, settings, self._settings)
        changes = {name: text or None for name, text in _pairs(parts)}
        update = None if kind == "nothing" else TotalUpdate(theirs, kind == "whole", changes)
        return ReadResult(theirs, update, batches.split(), {w: int(v) for w, v in _pairs(entries)})

    def batches(self, names: Sequence[str]) -> dict[str, str]:
        texts = self._get([f"batch:{name}" for name in names])
        return {name: text for name, text in zip(names, texts, strict=True) if text}

    def entries(self, writers: Sequence[str]) -> dict[str, Entry]:
        found = self._get([f"{field}:{w}" for w in writers for field in ("version", "state")])
        rows = zip(writers, found[::2], found[1::2], strict=True)
        return {writer: Entry(int(version), state) for writer, version, state in rows if version}

    def write(self, request: WriteRequest) -> bool:
        update = request.update
        header = self._settings, request.expected, update.tag, int(update.whole)
        tables: list[list[tuple[object, ...]]] = [
            list(request.batches.items()),
            [(name, text or "") for name, text in update.parts.items()],
            [(name,) for name in request.obsolete_batches],
            [(writer, *entry) for writer, entry in request.entries.items()],
        ]
        words: list[object] = []
        for rows in tables:
            words += [len(rows), *(word for row in rows for word in row)]
        stored = self._settings
        while not isinstance(answer := self._run(_WRITE, *header, stored, *words), int):
            stored = _text(answer)
            check_settings(self._where, stored, self._settings)
        return bool(answer)

    def _run(self, script: str, *words: object) -> Any:
        return self.connection.call("eval", script, 1, self._key, *words)

    def _get(self, fields: list[str]) -> list[str]:
        values = self.connection.call("hmget", self._key, fields) if fields else []
        return [_text(value or "") for value in values]


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()


def _pairs(words: list[str | bytes]) -> list[tuple[str, str]]:
    return list(zip(map(_text, words[::2]), map(_text, words[1::2]), strict=True))
