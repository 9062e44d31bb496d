"""Request limits, counted in Redis so that they hold across web processes."""

import math
import time

import redis
from limits import RateLimitItem
from limits.storage import RedisStorage
from limits.strategies import FixedWindowRateLimiter

from ackord.contract.codes import RequestCode
from core.errors import Refused
from core.keys import Keyring
from core.queue.client import reaching_redis


class RateLimiter:
    def __init__(self, client: redis.Redis, limit: RateLimitItem, keys: Keyring) -> None:
        self._limit, self._keys = limit, keys
        storage = RedisStorage("redis://", connection_pool=client.connection_pool, key_prefix="ackord:rate")
        storage.storage = client  # in place of the client it made, so that counting shares our pipelines
        storage.initialize_storage("redis://")
        self._limiter = FixedWindowRateLimiter(storage)

    def count_request(self, *who: str) -> None:
        if seconds := self.wait_for(*who):
            raise Refused(RequestCode.RATE_LIMITED, f"Requests are limited to {self._limit}.", retry_after=seconds)

    def wait_for(self, *who: str) -> int:
        """Counts a request. Returns 0, or the seconds until there is room for one."""
        key = self._keys.hashes(*who)[0].hex()  # Redis learns nobody's id
        with reaching_redis():
            if self._limiter.hit(self._limit, key):
                return 0
            return max(1, math.ceil(self._limiter.get_window_stats(self._limit, key).reset_time - time.time()))
