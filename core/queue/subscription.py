"""A thread that listens to one Redis channel, and comes back after any fault."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

import redis

from core.errors import Unavailable
from core.queue.client import Line

log = logging.getLogger("ackord.queue")

_SILENT_PINGS = 1
_RECONNECT_SECONDS = 0.2


class Subscription:
    def __init__(
        self,
        client: redis.Redis,
        channel: str,
        on_message: Callable[[bytes], None],
        *,
        on_lost: Callable[[], None] = lambda: None,
    ) -> None:
        self._client, self._channel, self._on_message, self._on_lost = client, channel, on_message, on_lost
        self._listening = threading.Event()
        self._closed = False
        threading.Thread(target=self._run, name=channel, daemon=True).start()

    def wait_until_listening(self) -> None:
        if not (self._listening.is_set() or self._listening.wait(1)):
            raise Unavailable("Redis is not available.")

    def close(self) -> None:
        self._closed = True

    def _run(self) -> None:
        while not self._closed:
            try:
                self._listen()
            except Exception as error:
                if not (self._closed or isinstance(error, redis.RedisError)):
                    log.exception("A listener failed, and starts again.")
            self._listening.clear()
            self._on_lost()
            time.sleep(_RECONNECT_SECONDS)

    def _listen(self) -> None:
        with closing(Line(self._client)) as line:
            line.ask(("SUBSCRIBE", self._channel))
            self._listening.set()
            unanswered = 0
            # A connection can die with no word from the other end, so a quiet one is pinged.
            while not self._closed and unanswered <= _SILENT_PINGS:
                try:
                    kind, *_, content = line.connection.read_response(disconnect_on_error=False)
                except redis.TimeoutError:
                    unanswered += 1
                    line.connection.send_command("PING", check_health=False)
                else:
                    unanswered = 0
                    if kind == b"message":
                        self._on_message(content)
