"""Counts of answers and their times. Each web process adds its own to Redis, so any of them can give the totals."""

import threading
import time
from bisect import bisect_left
from collections import defaultdict
from contextlib import suppress

import redis

from core.queue.client import reaching_redis

BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, float("inf"))
_KEY = "ackord:requests"


class RequestCounts:
    def __init__(self, client: redis.Redis) -> None:
        self._client = client
        self._unsent: dict[tuple[str, str, int], float] = defaultdict(float)
        threading.Thread(target=self._keep_sending, name="metrics", daemon=True).start()

    def add(self, route: str, status: int, seconds: float) -> None:
        self._unsent["status", route, status] += 1
        self._unsent["bucket", route, bisect_left(BUCKETS, seconds)] += 1
        self._unsent["seconds", route, 0] += seconds

    def totals(self) -> dict[tuple[str, str, int], float]:
        with reaching_redis():
            self._send()
            fields = self._client.hgetall(_KEY)
        return {
            (kind, route, int(n)): float(value) for key, value in fields.items() for kind, route, n in [_words(key)]
        }

    def _keep_sending(self) -> None:
        while True:
            time.sleep(1)
            with suppress(redis.RedisError):
                self._send()

    def _send(self) -> None:
        unsent, self._unsent = self._unsent, defaultdict(float)
        pipeline = self._client.pipeline()
        for key, value in unsent.items():
            pipeline.hincrbyfloat(_KEY, " ".join(map(str, key)), value)
        try:
            pipeline.execute()
        except redis.RedisError:
            # The 503s of an outage are the ones that an operator most wants counted.
            for key, value in unsent.items():
                self._unsent[key] += value
            raise


def _words(key: bytes | str) -> list[str]:
    return (key.decode() if isinstance(key, bytes) else key).split()
