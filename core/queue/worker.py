"""A Dramatiq worker whose threads read for themselves.

The stock worker hands each message from a consumer thread to a worker thread, which costs more than validating
an event.
"""

import logging
import time
from contextlib import closing
from typing import Any

import dramatiq
import redis
from dramatiq.worker import WorkerThread

from core.queue.broker import StreamBroker
from core.queue.delivery import Delivery

log = logging.getLogger("ackord.queue")

_READ_TIMEOUT_MS = 500
_RECONNECT_SECONDS = 0.25
_HELD_UP_SECONDS = 1
# While one worker keeps up, the others stand by between reads. Taking turns would halve each group, and a commit
# costs as much as twenty events do. As soon as work has piled up, their reads are no longer light.
_LIGHT_SECONDS = 0.008
_STAND_BY_SECONDS = 0.05


class _NoHandover:
    """Stands for the work queue and the consumer thread, which a worker thread reports to after each message."""

    def task_done(self) -> None: ...

    def post_process_message(self, message: Delivery) -> None: ...


class ReadingThread(WorkerThread):
    broker: StreamBroker

    def __init__(self, broker: StreamBroker, queue_name: str, prefetch: int) -> None:
        nobody: Any = _NoHandover()
        super().__init__(
            broker=broker, consumers={queue_name: nobody}, work_queue=nobody, worker_timeout=_READ_TIMEOUT_MS
        )
        self.queue_name, self.prefetch, self.running = queue_name, prefetch, True
        self.last_read_ended, self.is_spare = time.monotonic(), False

    def run(self) -> None:
        self.broker.emit_after("worker_thread_boot", self)
        with closing(self.broker.consume(self.queue_name, self.prefetch, _READ_TIMEOUT_MS)) as consumer:
            while self.running:
                try:
                    if 0 < consumer.deliver(self.process_item, self.process_message) < _LIGHT_SECONDS and self.is_spare:
                        time.sleep(_STAND_BY_SECONDS)
                except Exception as error:
                    # The heartbeat reports a Redis that is lost or full.
                    if not isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.OutOfMemoryError):
                        log.exception("A read failed.")
                    time.sleep(_RECONNECT_SECONDS)
                self.last_read_ended = time.monotonic()
        self.broker.emit_before("worker_thread_shutdown", self)

    def process_item(self, message: Delivery) -> None:
        """Dramatiq's own steps are for middleware and for failures. With neither, they cost a third of an event."""
        if not self.broker.middleware:
            try:
                message.result = self.broker.actors[message.actor_name].fn(*message.args)
                return
            except Exception:
                pass  # an item's actor has no effects, so it can fail again where that is reported
        self.process_message(message)


class Worker(dramatiq.Worker):
    """`stop` lets each thread finish the read that it is in."""

    broker: StreamBroker

    def __init__(self, broker: StreamBroker, queue_name: str, *, threads: int, prefetch: int) -> None:
        super().__init__(broker, queues={queue_name}, worker_threads=threads)
        self._readers = [ReadingThread(broker, queue_name, prefetch) for _ in range(threads)]
        self.workers += self._readers

    @property
    def is_held_up(self) -> bool:
        return any(time.monotonic() - reader.last_read_ended > _HELD_UP_SECONDS for reader in self._readers)

    def beat(self, queue_name: str) -> None:
        is_first = self.broker.beat(queue_name)
        for reader in self._readers:
            reader.is_spare = not is_first

    def start(self) -> None:
        self.broker.emit_before("worker_boot", self)
        for thread in self.workers:
            thread.start()
        self.broker.emit_after("worker_boot", self)
