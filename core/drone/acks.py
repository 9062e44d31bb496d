"""Acks have one way out: actors publish them to Redis, and the bridge and the WebSockets relay them."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

import msgspec
import redis
from cachetools import LRUCache

from ackord.contract.limits import SCHEMA_VERSION
from core.queue.bundle import pack
from core.queue.client import reaching_redis
from core.queue.subscription import Subscription
from core.schemas import Json

EVERY_ASSET = "*"
_CHANNEL = "ackord:acks:2"


class Ack(NamedTuple):
    asset_uuid: str
    session_uuid: str
    sequence: int
    committed_at: str

    def message(self) -> Json:
        return {
            "type": "telemetry_ack",
            "schema_version": SCHEMA_VERSION,
            "session_uuid": self.session_uuid,
            "highest_contiguous_sequence": self.sequence,
            "committed_at": self.committed_at,
        }


_unpack = msgspec.msgpack.Decoder(tuple[int, list[Ack]]).decode


def publish_acks(client: redis.Redis, acks: Iterable[Ack], as_of_ms: int) -> None:
    """`as_of_ms` is by Redis's clock, from before the watermarks were read."""
    if acks := list(acks):
        with reaching_redis():
            client.publish(_CHANNEL, pack((as_of_ms, acks)))


class AckRelay:
    """Two workers can publish in the opposite order to their commits. What leaves here never falls.

    It cannot know what its predecessor sent, so of a session that is new to it, it takes no ack older than itself.
    """

    def __init__(self, client: redis.Redis) -> None:
        self._highest: LRUCache[str, Ack] = LRUCache(100_000)
        self._listeners: dict[str, list[Callable[[Ack], object]]] = defaultdict(list)
        self._lock = threading.Lock()
        self._client, self._began = client, time.monotonic()
        self._subscription = Subscription(client, _CHANNEL, self._relay)

    @contextmanager
    def listening(self, asset_uuid: str, listener: Callable[[Ack], object]) -> Iterator[None]:
        """The listener must not block."""
        with self._lock:
            self._listeners[asset_uuid].append(listener)
        try:
            yield
        finally:
            with self._lock:
                self._listeners[asset_uuid].remove(listener)
                if not self._listeners[asset_uuid]:
                    del self._listeners[asset_uuid]

    def wait_until_listening(self) -> None:
        self._subscription.wait_until_listening()

    def close(self) -> None:
        self._subscription.close()

    @cached_property
    def _began_ms(self) -> int:
        seconds, microseconds = self._client.time()
        return int((seconds - (time.monotonic() - self._began)) * 1000 + microseconds / 1000)

    def _relay(self, message: bytes) -> None:
        as_of_ms, acks = _unpack(message)
        for ack in acks:
            if as_of_ms < self._began_ms and ack.session_uuid not in self._highest:
                continue
            earlier = self._highest.get(ack.session_uuid, ack)
            highest = self._highest[ack.session_uuid] = earlier if earlier.sequence > ack.sequence else ack
            with self._lock:
                listeners = [*self._listeners.get(ack.asset_uuid, ()), *self._listeners.get(EVERY_ASSET, ())]
            for listener in listeners:
                listener(highest)
