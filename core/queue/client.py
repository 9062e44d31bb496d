"""Connections to Redis."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from core.errors import Unavailable

Command = tuple[Any, ...]


def connect_redis(url: str) -> redis.Redis:
    pool = redis.BlockingConnectionPool.from_url(
        url,
        max_connections=80,
        timeout=2,
        protocol=2,
        socket_timeout=2,
        socket_connect_timeout=1,
        socket_read_size=256 * 1024,
        # Once, for a pooled connection that a restart has cut. All that we send is safe to repeat.
        retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),
    )
    return redis.Redis.from_pool(pool)


class Line:
    """A connection for one thread's busy loop. A call through the client and its pool costs five times as much."""

    def __init__(self, client: redis.Redis) -> None:
        pool = client.connection_pool
        self.connection: Any = pool.connection_class(**pool.connection_kwargs)

    def ask(self, *commands: Command) -> list[Any]:
        """In one round trip. Raises the first error, once every command has had its answer."""
        try:
            answers = self._ask(commands)
        except redis.ConnectionError:
            answers = self._ask(commands)  # a restart may have cut it since it was last used
        for answer in answers:
            if isinstance(answer, redis.ResponseError):
                raise answer
        return answers

    def close(self) -> None:
        self.connection.disconnect()

    def _ask(self, commands: Sequence[Command]) -> list[Any]:
        self.connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))], check_health=False)
        answers: list[Any] = []
        for _ in commands:
            try:
                answers.append(self.connection.read_response())
            except redis.ResponseError as error:
                answers.append(error)
        return answers


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable("Redis is not available.") from error
