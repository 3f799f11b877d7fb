"""A worker's own connection to Redis or Valkey, and which of its errors are transient."""

from __future__ import annotations

import contextlib
import copy
import re
from typing import Any

from klbandits._util.optional import require

TIMEOUT_SECONDS = 5.0

# By code, since redis-py 4.2 has no class for most, and Redis 6 wraps a script's errors in ERR.
_TRANSIENT_CODE = re.compile(
    r"(^|: -?)(OOM|BUSY|READONLY|LOADING|MISCONF|NOREPLICAS|MASTERDOWN|CLUSTERDOWN|TRYAGAIN) "
)
_TRANSIENT_CLASSES = (
    *("ConnectionError", "TimeoutError", "ReadOnlyError", "OutOfMemoryError", "TryAgainError"),
    *("ClusterError", "RedisClusterException"),
)
# Options that tie a connection to the pool that it came from, or that multiply its time-out.
_NOT_COPIED = ("connection_pool", "retry", "cache", "maint", "orig_", "oss_cluster", "himport")

# In a forked child, the parent's clients: closing or freeing one could block forever on a lock.
_inherited: list[Any] = []


class Connection:
    """Opened on first use, and again after any error, so that it follows a failover.

    Only the settings of a user's client are copied. Its pool is never used, since that may have no
    time-out, or a lock that was held when the process forked.
    """

    def __init__(self, server: Any) -> None:
        self._redis = redis = require("redis", extra="redis")
        if isinstance(server, str):
            server = redis.Redis.from_url(server)
        elif not isinstance(server, (redis.Redis, redis.RedisCluster)):
            kind = f"{type(server).__module__}.{type(server).__name__}"
            raise TypeError(f"server must be a URL or a redis.Redis client, not {kind}")
        self._given = server
        self._client: Any = None
        self._pools: list[Any] = []

    def call(self, method: str, *words: Any) -> Any:
        try:
            if self._client is None:
                self._client = self._open()
            return getattr(self._client, method)(*words)
        except BaseException:
            self.close()
            raise

    def is_outage(self, error: Exception) -> bool:
        """Whether `error` may go away by itself. A wrong password is a ConnectionError too."""
        errors = self._redis.exceptions
        if any(isinstance(each, errors.AuthenticationError) for each in (error, error.__cause__)):
            return False
        transient = tuple(
            getattr(errors, name) for name in _TRANSIENT_CLASSES if hasattr(errors, name)
        )
        return isinstance(error, transient) or (
            isinstance(error, errors.ResponseError) and bool(_TRANSIENT_CODE.search(str(error)))
        )

    def was_demoted(self, error: Exception) -> bool:
        """Whether `error` came from a server that is now a standby."""
        return isinstance(error, self._redis.ReadOnlyError) or "-READONLY " in str(error)

    def close(self) -> None:
        client, pools, self._client, self._pools = self._client, self._pools, None, []
        with contextlib.suppress(self._redis.RedisError, OSError):
            if isinstance(client, self._redis.RedisCluster):
                client.disconnect_connection_pools()
            for pool in pools:
                pool.disconnect()

    def after_fork(self) -> None:
        _inherited.append((self._client, self._pools))
        self._client, self._pools = None, []

    def _open(self) -> Any:
        if not isinstance(self._given, self._redis.RedisCluster):
            return self._with_own_pool(self._given)
        options = _own_options(self._given.get_connection_kwargs())
        options["redis_connect_func"] = self._given.user_on_connect_func
        manager = self._given.nodes_manager
        known = {**manager.startup_nodes, **manager.nodes_cache}.values()
        if remap := getattr(manager, "address_remap", None):
            options["address_remap"] = remap
        for name in ("host", "port"):
            options.pop(name, None)
        if options.pop("connection_class", None) is self._redis.SSLConnection:
            options["ssl"] = True
        nodes = [self._redis.cluster.ClusterNode(node.host, node.port) for node in known]
        return self._redis.RedisCluster(
            startup_nodes=nodes,
            require_full_coverage=False,
            retry=self._redis.retry.Retry(self._redis.backoff.NoBackoff(), 0),
            **options,
        )

    def _with_own_pool(self, client: Any) -> Any:
        theirs = client.connection_pool
        options = _own_options(theirs.connection_kwargs)
        options["connection_class"] = theirs.connection_class
        if isinstance(theirs, self._redis.SentinelConnectionPool):
            manager = copy.copy(theirs.sentinel_manager)
            manager.sentinels = [self._with_own_pool(each) for each in manager.sentinels]
            pool = self._redis.SentinelConnectionPool(theirs.service_name, manager, **options)
        else:
            pool = self._redis.ConnectionPool(**options)
        self._pools.append(pool)
        # A copy keeps what a subclass adds, such as tracing.
        twin = copy.copy(client)
        self._redis.Redis.__init__(twin, connection_pool=pool)
        return twin


def _own_options(given: dict[str, Any]) -> dict[str, Any]:
    options = {name: value for name, value in given.items() if not name.startswith(_NOT_COPIED)}
    options["socket_timeout"] = options.get("socket_timeout") or TIMEOUT_SECONDS
    # A Unix socket has only the one time-out in redis-py 4.2.
    if "path" not in options and not options.get("socket_connect_timeout"):
        options["socket_connect_timeout"] = options["socket_timeout"]
    return options
