"""A Dramatiq broker on Redis Streams.

Redis is only a road. Devices keep each event until it is acknowledged, so Redis may lose everything at any time.
"""

import os
import socket
import threading
import time
from typing import Any

import dramatiq
import redis

from core.errors import Unavailable
from core.keys import Keyring
from core.queue.bundle import Bundle, pack
from core.queue.client import Line, reaching_redis
from core.queue.consumer import StreamConsumer

# A worker that has not been heard from for this long counts as gone.
_SILENCE_MS = 3000
_TRUST_ROOM_SECONDS = 0.25
# Nobody waits this long for an answer. Workers drop expired entries themselves, but not if they are all stuck.
_LONGEST_LIFE_MS = 30_000

_NOW = "local time = redis.call('TIME'); local now = time[1] * 1000 + math.floor(time[2] / 1000)\n"
_BEAT = f"""{_NOW}
    redis.call('ZADD', KEYS[1], now, ARGV[1])
    redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - {_SILENCE_MS})
    return redis.call('ZRANGE', KEYS[1], 0, -1)"""
_LIVE_WORKERS = f"{_NOW} return redis.call('ZRANGEBYSCORE', KEYS[1], now - {_SILENCE_MS}, '+inf')"
_TRIM = f"""{_NOW}
    redis.call('XTRIM', KEYS[1], 'MINID', string.format('%d', now - {_LONGEST_LIFE_MS}))
    return redis.call('XLEN', KEYS[1])"""


class StreamBroker(dramatiq.Broker):
    def __init__(self, client: redis.Redis, keys: Keyring, *, max_backlog: int) -> None:
        # No retries and no dead letters: the device is what retries, and a dead letter would keep a rejected value.
        super().__init__(middleware=[])
        self.actor_options.add("throws")
        self.client, self.keys, self.max_backlog = client, keys, max_backlog
        self._line, self._enqueuing = Line(client), threading.Lock()
        self._room: dict[str, tuple[int, float]] = {}
        self._trim = client.register_script(_TRIM)
        self._beat = client.register_script(_BEAT)
        self._live_workers = client.register_script(_LIVE_WORKERS)

    def declare_queue(self, queue_name: str) -> None:
        if queue_name not in self.queues:
            self.emit_before("declare_queue", queue_name)
            self.queues[queue_name] = stream_key(queue_name)
            self.emit_after("declare_queue", queue_name)

    def enqueue(self, message: dramatiq.Message[Any], *, delay: int | None = None) -> dramatiq.Message[Any]:
        """For `actor.send()`: a bundle without items, that nobody waits for."""
        if delay is not None or message.args or message.kwargs:
            raise ValueError("Only bundles carry arguments, and nothing is delayed.")
        self.enqueue_bundles(message.queue_name, [Bundle("", message.actor_name, None, [])])
        return message

    @property
    def is_enqueuing(self) -> bool:
        return self._enqueuing.locked()

    def enqueue_bundles(self, queue_name: str, bundles: list[Bundle]) -> None:
        """All at once, so that one worker gets them as a group."""
        stream = stream_key(queue_name)
        additions = [("XADD", stream, "*", "v1", self.keys.seal(pack(bundle))) for bundle in bundles]
        with reaching_redis(), self._enqueuing:
            room, valid_until = self._room.get(queue_name, (0, 0.0))
            if room <= 0 or time.monotonic() > valid_until:
                room, valid_until = self._measure_room(queue_name), time.monotonic() + _TRUST_ROOM_SECONDS
            self._room[queue_name] = room - len(bundles), valid_until
            self._line.ask(("MULTI",), *additions, ("EXEC",))

    def _measure_room(self, queue_name: str) -> int:
        self.require_workers(queue_name)
        room = self.max_backlog - int(self._trim([stream_key(queue_name)]))
        if room <= 0:
            raise Unavailable("The backlog is full.")
        return room

    def require_workers(self, queue_name: str) -> None:
        if not self.live_workers(queue_name):
            raise Unavailable("No worker is running.")

    def emit_after(self, signal: str, *args: Any, **kwargs: Any) -> None:
        """Leaves an actor's result on its message, where the consumer collects it."""
        if "result" in kwargs:
            args[0].result = kwargs["result"]
        super().emit_after(signal, *args, **kwargs)

    def close(self) -> None:
        self._line.close()

    def backlog(self, queue_name: str) -> tuple[int, float]:
        """How many bundles wait or are being handled, and the age of the oldest in seconds."""
        pipeline = self.client.pipeline(transaction=False)
        pipeline.xlen(stream_key(queue_name))
        pipeline.eval(
            "local e = redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', 1)[1] return e and e[1]",
            1,
            stream_key(queue_name),
        )
        pipeline.time()
        with reaching_redis():
            length, oldest, (seconds, microseconds) = pipeline.execute()
        return length, max(0, seconds + microseconds / 1e6 - int(oldest.partition(b"-")[0]) / 1000) if oldest else 0

    def consume(self, queue_name: str, prefetch: int = 1, timeout: int = 30000) -> StreamConsumer:
        return StreamConsumer(Line(self.client), self.keys, queue_name, stream_key(queue_name), prefetch, timeout)

    def beat(self, queue_name: str) -> bool:
        """Returns whether this process comes first, by name, among those that are live."""
        with reaching_redis():
            return bool(min(self._beat([_workers_key(queue_name)], [_process_name()])).decode() == _process_name())

    def sign_off(self, queue_name: str) -> None:
        with reaching_redis():
            self.client.zrem(_workers_key(queue_name), _process_name())

    def live_workers(self, queue_name: str) -> list[str]:
        with reaching_redis():
            return [name.decode() for name in self._live_workers([_workers_key(queue_name)])]


def stream_key(queue_name: str) -> str:
    return f"ackord:{{{queue_name}}}:stream"


def _workers_key(queue_name: str) -> str:
    return f"ackord:{{{queue_name}}}:workers"


def _process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
