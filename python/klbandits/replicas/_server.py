"""A group's entries in Redis or Valkey: one hash, so that it is kept or lost as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from klbandits._policies.loading import from_json
from klbandits._util.optional import require

from ._entry import Entry

TIMEOUT_SECONDS = 5.0

# ARGV is the settings, then a writer, a version and a state for each entry on offer.
# The answer is the group's settings, then each writer and its version.
_OFFER = """
redis.call('HSETNX', KEYS[1], 'settings', ARGV[1])
local answer = {redis.call('HGET', KEYS[1], 'settings')}
if answer[1] ~= ARGV[1] then return answer end
for i = 2, #ARGV, 3 do
  local held = tonumber(redis.call('HGET', KEYS[1], 'version:' .. ARGV[i])) or 0
  if tonumber(ARGV[i + 1]) > held then
    redis.call('HSET', KEYS[1], 'version:' .. ARGV[i], ARGV[i + 1],
               'state:' .. ARGV[i], ARGV[i + 2])
  end
end
for _, field in ipairs(redis.call('HKEYS', KEYS[1])) do
  if field:sub(1, 8) == 'version:' then
    answer[#answer + 1] = field:sub(9)
    answer[#answer + 1] = redis.call('HGET', KEYS[1], field)
  end
end
return answer
"""


class Server:
    """The connection of one replica."""

    def __init__(self, server: Any, group: str, settings: str) -> None:
        self._redis = require("redis", extra="redis")
        self._owns_client = isinstance(server, str)
        if self._owns_client:
            server = self._redis.Redis.from_url(
                server, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS
            )
        elif not isinstance(server, (self._redis.Redis, self._redis.RedisCluster)):
            kind = f"{type(server).__module__}.{type(server).__name__}"
            raise TypeError(f"server must be a URL or a redis.Redis client, not {kind}")
        self._client = server
        self._group = group
        self._key = f"klbandits:{group}"
        self._settings = settings

    def offer(self, entries: Mapping[str, Entry]) -> dict[str, int]:
        """Store those of `entries` that are news, and return the version held for each writer."""
        words: list[str | int] = [self._settings]
        for writer, entry in entries.items():
            words += [writer, entry.version, entry.rewards.to_json()]
        settings, *held = map(_text, self._client.eval(_OFFER, 1, self._key, *words))
        if settings != self._settings:
            raise ValueError(
                f"group {self._group!r} has the settings {settings}, but this policy has "
                f"{self._settings}; use the same settings or another group"
            )
        return dict(zip(held[::2], map(int, held[1::2]), strict=True))

    def fetch(self, writers: Sequence[str]) -> tuple[dict[str, Entry], list[str]]:
        """The entries of `writers`, and what is wrong with each that cannot be read."""
        fields = [f"{part}:{writer}" for writer in writers for part in ("version", "state")]
        values = self._client.hmget(self._key, fields) if fields else []
        entries, faults = {}, []
        for writer, version, state in zip(writers, values[::2], values[1::2], strict=True):
            if version is None:  # The server has lost its data since `offer`.
                continue
            try:
                entries[writer] = Entry(int(version), from_json(state or ""))
            except ValueError as error:
                faults.append(f"entry {writer} of group {self._group!r}: {error}")
        return entries, faults

    def is_outage(self, error: Exception) -> bool:
        """Whether waiting may cure `error`. A wrong password is a ConnectionError too."""
        passing = (self._redis.ConnectionError, self._redis.TimeoutError)
        return isinstance(error, passing) and not isinstance(error, self._redis.AuthenticationError)

    def close(self) -> None:
        if self._owns_client:
            self._client.close()


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode()
