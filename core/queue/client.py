"""The Redis client."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from core.errors import Unavailable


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


@contextmanager
def reaching_redis() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        raise Unavailable("Redis is not available.") from error
