"""Sends a bundle and waits for its answer. One sender and one listener serve all the requests of a process."""

import itertools
import threading
import time
import uuid
from queue import SimpleQueue
from typing import NamedTuple

from core.errors import Unavailable
from core.queue.admission import Admission
from core.queue.broker import StreamBroker
from core.queue.bundle import Answer, Bundle, unpack_replies
from core.queue.names import INGEST_QUEUE
from core.queue.subscription import Subscription

# A web process gives its sender a turn only after all the requests that are ready. The workers must not idle so long.
_GATHER_SECONDS = 0.004
_WATCH_SECONDS = 0.1
_LOOK_FOR_WORKERS_SECONDS = 1.0


class _Call(NamedTuple):
    began: float
    mailbox: "SimpleQueue[Answer | Exception]"


class Caller:
    def __init__(self, broker: StreamBroker, timeout: float) -> None:
        self._broker, self._timeout = broker, timeout
        self.admission = Admission()
        self._channel = f"ackord:replies:{uuid.uuid4().hex}"
        self._tickets = itertools.count()
        self._calls: dict[int, _Call] = {}  # the oldest first
        self._unsent: list[Bundle] = []
        self._gathering, self._send_by = threading.Lock(), 0.0
        self._wakes: SimpleQueue[bool] = SimpleQueue()
        self._closed = False
        self._subscription = Subscription(broker.client, self._channel, self._hand_out, on_lost=self._give_up)
        for work in (self._keep_sending, self._keep_watch):
            threading.Thread(target=work, daemon=True).start()

    def submit(self, sender: str, bundle: Bundle) -> bytes:
        """Like `call`, if there is room for more from this sender."""
        size, began = sum(map(len, bundle.items)), time.monotonic()
        ahead = self.admission.enter(sender, size)
        try:
            return self.call(bundle)
        finally:
            self.admission.leave(sender, size, ahead, time.monotonic() - began)

    def call(self, bundle: Bundle) -> bytes:
        """Returns once the bundle is committed. After `Unavailable` it may or may not be."""
        self._subscription.wait_until_listening()
        bundle.reply_to, bundle.ticket = self._channel, next(self._tickets)
        bundle.lifetime_ms = int(self._timeout * 1000)
        call = self._calls[bundle.ticket] = _Call(time.monotonic(), SimpleQueue())
        with self._gathering:
            self._unsent.append(bundle)
            if len(self._unsent) == 1:
                self._send_by = call.began + _GATHER_SECONDS
                self._wakes.put(True)
        if call.began > self._send_by and not self._broker.is_enqueuing:  # only the sender may queue for Redis
            self._send()
        answer = call.mailbox.get()
        if isinstance(answer, Unavailable):
            raise Unavailable(str(answer)) from answer.__cause__
        if not isinstance(answer, bytes):
            raise Unavailable("The batch could not be committed.") from answer
        return answer

    def close(self) -> None:
        self._closed = True
        self._wakes.put(False)
        self._subscription.close()

    def _keep_sending(self) -> None:
        while self._wakes.get():
            self._send()

    def _send(self) -> None:
        """What has gathered goes in one round trip. There is no wait for more."""
        with self._gathering:
            bundles, self._unsent = self._unsent, []
        try:
            if bundles := [bundle for bundle in bundles if bundle.ticket in self._calls]:
                self._broker.enqueue_bundles(INGEST_QUEUE, bundles)
        except Exception as error:
            for bundle in bundles:
                self._end(bundle.ticket, error)

    def _keep_watch(self) -> None:
        """One watch costs less than a timer for each call."""
        while not self._closed:
            time.sleep(_WATCH_SECONDS)
            now, calls = time.monotonic(), list(self._calls.items())
            for ticket, call in calls:
                if now - call.began > self._timeout:
                    self._end(ticket, Unavailable("The batch was not committed in time."))
            if calls and now - calls[0][1].began > _LOOK_FOR_WORKERS_SECONDS:
                try:
                    self._broker.require_workers(INGEST_QUEUE)
                except Exception as error:
                    for ticket, _ in calls:
                        self._end(ticket, error)

    def _hand_out(self, message: bytes) -> None:
        for ticket, answer in unpack_replies(message):
            self._end(ticket, answer)

    def _give_up(self) -> None:
        for ticket in list(self._calls):
            self._end(ticket, None)

    def _end(self, ticket: int, answer: Answer | Exception) -> None:
        if call := self._calls.pop(ticket, None):
            call.mailbox.put(answer)
