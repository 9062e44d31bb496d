"""Sends a bundle and waits for its answer. One listener serves all the requests of a process."""

import itertools
import time
import uuid
from queue import Empty, SimpleQueue

from core.errors import Unavailable
from core.queue.broker import StreamBroker
from core.queue.bundle import Answer, Bundle, unpack_replies
from core.queue.subscription import Subscription

_LOOK_FOR_WORKERS_SECONDS = 1.0


class Caller:
    def __init__(self, broker: StreamBroker, timeout: float) -> None:
        self._broker, self._timeout = broker, timeout
        self._channel = f"ackord:replies:{uuid.uuid4().hex}"
        self._tickets = itertools.count()
        self._waiting: dict[int, SimpleQueue[Answer]] = {}
        self._subscription = Subscription(broker.client, self._channel, self._hand_out, on_lost=self._give_up)

    def call(self, queue_name: str, bundle: Bundle) -> bytes:
        """Returns once the bundle is committed. After `Unavailable` it may or may not be."""
        self._subscription.wait_until_listening()
        bundle.reply_to, bundle.ticket = self._channel, next(self._tickets)
        bundle.lifetime_ms = int(self._timeout * 1000)
        mailbox = self._waiting[bundle.ticket] = SimpleQueue()
        try:
            self._broker.enqueue_bundle(queue_name, bundle)
            answer = self._wait(queue_name, mailbox)
        finally:
            del self._waiting[bundle.ticket]
        if answer is None:
            raise Unavailable("The batch could not be committed.")
        return answer

    def close(self) -> None:
        self._subscription.close()

    def _wait(self, queue_name: str, mailbox: "SimpleQueue[Answer]") -> Answer:
        deadline = time.monotonic() + self._timeout
        while (left := deadline - time.monotonic()) > 0:
            try:
                return mailbox.get(timeout=min(left, _LOOK_FOR_WORKERS_SECONDS))
            except Empty:
                if not self._broker.live_workers(queue_name):
                    raise Unavailable("No worker is running.") from None
        raise Unavailable("The batch was not committed in time.")

    def _hand_out(self, message: bytes) -> None:
        for ticket, answer in unpack_replies(message):
            if (mailbox := self._waiting.get(ticket)) is not None:
                mailbox.put(answer)

    def _give_up(self) -> None:
        for mailbox in list(self._waiting.values()):
            mailbox.put(None)
