"""Request limits, counted in Redis so that they hold across web processes.

A process reports a principal's requests a fiftieth of the limit at a time. So ordinary clients never cost a round
trip, and a flood can pass its limit by that much for each process.
"""

import math
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import redis
from limits import RateLimitItem
from limits.storage import RedisStorage
from limits.strategies import FixedWindowRateLimiter

from ackord.contract.codes import RequestCode
from core.errors import Refused
from core.keys import Keyring
from core.queue.client import reaching_redis

Who = tuple[str, str]

_REPORTS_PER_LIMIT = 50
_MAX_REMEMBERED = 200_000


class RateLimiter:
    def __init__(self, client: redis.Redis, limit: RateLimitItem, keys: Keyring) -> None:
        self._limit, self._keys, self._step = limit, keys, max(1, limit.amount // _REPORTS_PER_LIMIT)
        storage = RedisStorage("redis://", connection_pool=client.connection_pool, key_prefix="ackord:rate")
        self._limiter = FixedWindowRateLimiter(storage)
        self._reporters = ThreadPoolExecutor(8)
        # By the hash of who it is, since an id may be long.
        self._unreported: dict[int, int] = {}
        self._refused_until: dict[int, float] = {}
        self._forget_at = 0.0

    def count_request(self, kind: str, name: str) -> None:
        if seconds := self.wait_for([(kind, name)]):
            raise Refused(RequestCode.RATE_LIMITED, f"Requests are limited to {self._limit}.", retry_after=seconds)

    def wait_for(self, principals: Iterable[Who]) -> int:
        """Counts a request for each. Returns 0, or the seconds until all of them have room for one."""
        now, until, due = time.monotonic(), 0.0, []
        if now > self._forget_at or len(self._unreported) > _MAX_REMEMBERED:
            self._unreported, self._refused_until, self._forget_at = {}, {}, now + self._limit.get_expiry()
        for who in principals:
            if (refused_until := self._refused_until.get(key := hash(who), 0)) > now:
                until = max(until, refused_until)
            elif (count := self._unreported.get(key, 0) + 1) < self._step:
                self._unreported[key] = count
            else:
                self._unreported[key] = 0
                due.append(who)
        if due:
            until = max(until, *(self._reporters.map if len(due) > 1 else map)(self._report, due))
        return math.ceil(until - now) if until else 0

    def _report(self, who: Who) -> float:
        """Returns 0, or until when the principal is refused."""
        key = self._keys.hashes(*who)[0].hex()  # Redis learns nobody's id
        with reaching_redis():
            if self._limiter.hit(self._limit, key, cost=self._step):
                return 0
            seconds = max(0.001, self._limiter.get_window_stats(self._limit, key).reset_time - time.time())
        until = self._refused_until[hash(who)] = time.monotonic() + seconds
        return until
