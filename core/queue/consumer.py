"""Turns stream entries into Dramatiq messages.

One read goes: a message for each item; one message for all their results; the replies; the stream's ack. A worker
that dies at any point leaves its entries pending, and another takes them over.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from typing import Any

import dramatiq
import redis

from core.keys import Keyring, Unreadable
from core.queue.bundle import Answer, Bundle, Settled, pack, unpack_bundle

log = logging.getLogger("ackord.queue")

GROUP = "workers"
# Entries are taken over by age, not by owner, so all workers share a name and none is ever left to clean up.
_CONSUMER = "worker"
# Taking over from a worker that is only slow does no harm: whichever commits second repeats the first's answer.
_TAKE_OVER_AFTER_MS = 2000
_EACH_ATTEMPT = (1, 2, 3)
_MAX_ENTRIES = 64
# Tells Dramatiq that the actor's result has somewhere to go.
_OPTIONS = {"pipe_target": "bundle"}

Entry = tuple[bytes, dict[bytes, bytes]]


class Delivery(dramatiq.MessageProxy):
    """A message as a worker sees it. It prints without its arguments, since Dramatiq logs failed messages."""

    failed = False
    result: Any = None
    options = _OPTIONS
    kwargs: dict[str, Any] = {}  # noqa: RUF012 - never written to
    _exception = None

    def __init__(self, queue_name: str, actor_name: str, message_id: str, args: tuple[Any, ...]) -> None:
        self.queue_name = queue_name
        self.actor_name = actor_name
        self.message_id = message_id
        self.args = args

    @property
    def _message(self) -> dramatiq.Message[Any]:  # type: ignore[override]
        # Built only if a middleware asks for more: it would cost as much as validating the event.
        return dramatiq.Message(self.queue_name, self.actor_name, self.args, {}, _OPTIONS, self.message_id)

    def __str__(self) -> str:
        return f"{self.actor_name}({self.message_id})"

    __repr__ = __str__


class RunAgain(dramatiq.Retry):
    """Raised by a bundle's second actor to have all its messages run again."""


class KeepResult(dramatiq.Middleware):
    """Leaves an actor's outcome on its message, where the consumer collects it."""

    @property
    def actor_options(self) -> set[str]:
        return {"throws"}

    def after_process_message(
        self, broker: dramatiq.Broker, message: Any, *, result: Any = None, exception: BaseException | None = None
    ) -> None:
        if exception is None:
            message.result = result
        elif isinstance(exception, RunAgain):
            message.result = RunAgain
        else:
            message.fail()


class StreamConsumer(dramatiq.Consumer):
    """Each message must be processed before the next is asked for. None marks the end of a read."""

    def __init__(
        self, client: redis.Redis, keys: Keyring, queue_name: str, stream: str, prefetch: int, timeout: int
    ) -> None:
        self._client, self._keys, self._queue_name, self._stream = client, keys, queue_name, stream
        self._prefetch, self._timeout = prefetch, timeout
        self._entries_per_read = 1
        self._next_take_over = 0.0
        self._deliveries = self._deliver()

    def __next__(self) -> Delivery | None:
        return next(self._deliveries)

    def ack(self, message: dramatiq.MessageProxy) -> None:
        """Nothing yet: the entry is acknowledged once its last message has run."""

    nack = ack

    def _deliver(self) -> Iterator[Delivery | None]:
        while True:
            entries, now_ms = self._read()
            groups: dict[str, dict[bytes, Bundle]] = defaultdict(dict)
            for entry_id, fields in entries:
                if bundle := self._open(entry_id, fields, now_ms):
                    groups[bundle.then][entry_id] = bundle
            replies: dict[str, list[tuple[int, Answer]]] = defaultdict(list)
            for then, bundles in groups.items():
                answers = yield from self._run(then, bundles, now_ms)
                for bundle, answer in zip(bundles.values(), answers or [None] * len(bundles), strict=True):
                    if bundle.reply_to:
                        replies[bundle.reply_to].append((bundle.ticket, answer))
            if sizes := [len(bundle.items) for bundles in groups.values() for bundle in bundles.values()]:
                # About `prefetch` messages a read, be the bundles large or small: a worker that took all there is
                # would leave the others, and PostgreSQL, idle meanwhile.
                self._entries_per_read = min(max(1, self._prefetch * len(sizes) // max(1, sum(sizes))), _MAX_ENTRIES)
            if entries:
                self._finish([entry_id for entry_id, _ in entries], replies)
            yield None

    def _run(
        self, then: str, bundles: dict[bytes, Bundle], now_ms: int
    ) -> Generator[Delivery, None, list[Answer] | None]:
        for _ in _EACH_ATTEMPT:
            settled = []
            for entry_id, bundle in bundles.items():
                results = yield from self._run_items(entry_id.decode(), bundle)
                settled.append(Settled(bundle.header, bundle.items, results, now_ms))
            last = Delivery(self._queue_name, then, next(iter(bundles)).decode(), (settled,))
            yield last
            if last.result is not RunAgain:
                return None if last.failed else last.result
        return None

    def _run_items(self, entry_id: str, bundle: Bundle) -> Generator[Delivery, None, list[Any]]:
        queue_name, actor_name, header = self._queue_name, bundle.each, bundle.header
        results = []
        for index, item in enumerate(bundle.items):
            for _ in _EACH_ATTEMPT:
                delivery = Delivery(queue_name, actor_name, f"{entry_id}.{index}", (header, item))
                yield delivery
                if not delivery.failed:
                    break
            results.append(delivery.result)
        return results

    def _read(self) -> tuple[list[Entry], int]:
        pipeline, count = self._client.pipeline(transaction=False), self._entries_per_read
        taking_over = time.monotonic() >= self._next_take_over
        if taking_over:
            pipeline.xautoclaim(self._stream, GROUP, _CONSUMER, _TAKE_OVER_AFTER_MS, count=count)
        else:
            pipeline.xreadgroup(GROUP, _CONSUMER, {self._stream: ">"}, count, self._timeout)
        pipeline.time()  # deadlines run on Redis's clock, so the hosts' clocks need not agree
        try:
            found, (seconds, microseconds) = pipeline.execute()
        except redis.ResponseError as error:
            if not any(sign in str(error) for sign in ("NOGROUP", "UNBLOCKED")):
                raise
            pipeline.xgroup_create(self._stream, GROUP, "0", mkstream=True)
            pipeline.execute(raise_on_error=False)  # another worker may have been first
            return [], 0
        entries = found[1] if taking_over else found[0][1] if found else []
        if taking_over and len(entries) < count:
            self._next_take_over = time.monotonic() + 0.5
        return [entry for entry in entries if entry[1]], seconds * 1000 + microseconds // 1000

    def _open(self, entry_id: bytes, fields: dict[bytes, bytes], now_ms: int) -> Bundle | None:
        try:
            bundle = unpack_bundle(self._keys.unseal(fields.get(b"v1", b"")))
        except Unreadable:
            log.error("Dropped a batch that no key in ACKORD_QUEUE_KEYS opens. Its sender will retry.")
            return None
        age_ms = now_ms - int(entry_id.partition(b"-")[0])
        return None if bundle.lifetime_ms is not None and age_ms > bundle.lifetime_ms else bundle

    def _finish(self, entry_ids: list[bytes], replies: dict[str, list[tuple[int, Answer]]]) -> None:
        pipeline = self._client.pipeline(transaction=False)
        for channel, answers in replies.items():
            pipeline.publish(channel, pack(answers))
        # Deleted first: a death in between leaves nothing in the stream that no one would ever read again.
        pipeline.xdel(self._stream, *entry_ids)
        pipeline.xack(self._stream, GROUP, *entry_ids)
        pipeline.execute()
