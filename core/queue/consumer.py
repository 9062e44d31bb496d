"""Turns stream entries into Dramatiq messages.

One read goes: a message for each item; one message for all their results; the replies; the stream's ack. A worker
that dies at any point leaves its entries pending, and another takes them over.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import dramatiq
import redis

from core.keys import Keyring, Unreadable
from core.queue.bundle import Answer, Bundle, Settled, pack, unpack_bundle
from core.queue.client import Line
from core.queue.delivery import Delivery, RunAgain

log = logging.getLogger("ackord.queue")

_GROUP = "workers"
# Entries are taken over by age, not by owner, so all workers share a name and none is ever left to clean up.
_CONSUMER = "worker"
# Taking over from a worker that is only slow does no harm: whichever commits second repeats the first's answer.
_TAKE_OVER_AFTER_MS = 2000
_RENEW_SECONDS = _TAKE_OVER_AFTER_MS / 4000
_ATTEMPTS = 3
_MAX_ENTRIES = 128

Process = Callable[[Delivery], None]


class StreamConsumer(dramatiq.Consumer):
    """It pushes its messages, since each must have run before the next can be made."""

    def __init__(self, line: Line, keys: Keyring, queue_name: str, stream: str, prefetch: int, timeout: int) -> None:
        self._line, self._keys, self._queue_name, self._stream = line, keys, queue_name, stream
        self._prefetch, self._timeout = prefetch, timeout
        self._entries_per_read = 1
        self._in_hand: list[bytes] = []
        self._next_take_over = self._renew_at = 0.0

    def deliver(self, process_item: Process, process: Process) -> float:
        """One read, from its first message to its replies. Returns the seconds that took, or 0 if nothing came."""
        entries, now_ms = self._read()
        if not entries:
            return 0
        began = time.monotonic()
        self._in_hand, self._renew_at = list(entries), began + _RENEW_SECONDS
        groups: dict[str, dict[str, Bundle]] = defaultdict(dict)
        for entry_id, sealed in entries.items():
            if bundle := self._open(entry_id, sealed, now_ms):
                groups[bundle.then][entry_id.decode()] = bundle
        replies: dict[str, list[tuple[int, Answer]]] = defaultdict(list)
        for then, bundles in groups.items():
            answers = self._run(process_item, process, then, bundles, now_ms) or [None] * len(bundles)
            for bundle, answer in zip(bundles.values(), answers, strict=True):
                if bundle.reply_to:
                    replies[bundle.reply_to].append((bundle.ticket, answer))
        if sizes := [len(bundle.items) for bundles in groups.values() for bundle in bundles.values()]:
            # About `prefetch` messages a read, be the bundles large or small: a worker that took all there is
            # would leave the others, and PostgreSQL, idle meanwhile.
            self._entries_per_read = min(max(1, self._prefetch * len(sizes) // max(1, sum(sizes))), _MAX_ENTRIES)
        self._line.ask(
            *(("PUBLISH", channel, pack(answers)) for channel, answers in replies.items()),
            # Deleted first: a death in between leaves nothing in the stream that no one would ever read again.
            ("XDEL", self._stream, *entries),
            ("XACK", self._stream, _GROUP, *entries),
        )
        return time.monotonic() - began

    def close(self) -> None:
        self._line.close()

    def _run(
        self, process_item: Process, process: Process, then: str, bundles: dict[str, Bundle], now_ms: int
    ) -> list[Answer] | None:
        for _ in range(_ATTEMPTS):
            settled = [
                Settled(bundle.header, bundle.items, self._run_items(process_item, entry_id, bundle), now_ms)
                for entry_id, bundle in bundles.items()
            ]
            process(last := Delivery(self._queue_name, then, next(iter(bundles)), (settled,)))
            if last.result is not RunAgain:
                answers: list[Answer] | None = last.result
                return answers
        return None

    def _run_items(self, process: Process, entry_id: str, bundle: Bundle) -> list[Any]:
        queue_name, actor_name, header, now = self._queue_name, bundle.each, bundle.header, time.monotonic
        results = []
        for index, item in enumerate(bundle.items):
            process(delivery := Delivery(queue_name, actor_name, f"{entry_id}.{index}", (header, item)))
            results.append(_retried(process, delivery) if delivery.crashed else delivery.result)
            if now() > self._renew_at:
                self._renew()
        return results

    def _renew(self) -> None:
        """A costly batch that is making progress stays ours, or every worker would come to spend its time on it."""
        self._renew_at = time.monotonic() + _RENEW_SECONDS
        with suppress(redis.RedisError):
            self._line.ask(("XCLAIM", self._stream, _GROUP, _CONSUMER, 0, *self._in_hand, "JUSTID"))

    def _read(self) -> tuple[dict[bytes, bytes], int]:
        """Sealed bundles by their entries' ids, and the time. That is Redis's, so the hosts' clocks need not agree."""
        stream, count = self._stream, self._entries_per_read
        command: tuple[object, ...]
        if taking_over := time.monotonic() >= self._next_take_over:
            command = ("XAUTOCLAIM", stream, _GROUP, _CONSUMER, _TAKE_OVER_AFTER_MS, "0-0", "COUNT", count)
        else:
            command = ("XREADGROUP", "GROUP", _GROUP, _CONSUMER, "COUNT", count, "BLOCK", self._timeout)
            command += ("STREAMS", stream, ">")
        try:
            found, (seconds, microseconds) = self._line.ask(command, ("TIME",))
        except redis.ResponseError as error:
            if not any(sign in str(error) for sign in ("NOGROUP", "UNBLOCKED")):
                raise
            self._create_group()
            return {}, 0
        entries = found[1] if taking_over else found[0][1] if found else []
        if taking_over and len(entries) < count:
            self._next_take_over = time.monotonic() + 0.5
        now_ms = int(seconds) * 1000 + int(microseconds) // 1000
        return {entry_id: fields[1] for entry_id, fields in entries if fields}, now_ms

    def _create_group(self) -> None:
        try:
            self._line.ask(("XGROUP", "CREATE", self._stream, _GROUP, "0", "MKSTREAM"))
        except redis.ResponseError as error:
            if "BUSYGROUP" not in str(error):  # another worker may have been first
                raise

    def _open(self, entry_id: bytes, sealed: bytes, now_ms: int) -> Bundle | None:
        try:
            bundle = unpack_bundle(self._keys.unseal(sealed))
        except Unreadable:
            log.error("Dropped a batch that no key in ACKORD_QUEUE_KEYS opens. Its sender will retry.")
            return None
        age_ms = now_ms - int(entry_id.partition(b"-")[0])
        return None if bundle.lifetime_ms is not None and age_ms > bundle.lifetime_ms else bundle


def _retried(process: Process, crashed: Delivery) -> Any:
    for _ in range(_ATTEMPTS - 1):
        process(again := Delivery(crashed.queue_name, crashed.actor_name, crashed.message_id, crashed.args))
        if not again.crashed:
            return again.result
    return None
