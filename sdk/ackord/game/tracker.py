import atexit
import os
import time
from typing import Any

from ackord.contract.limits import MAX_GAME_CALLS
from ackord.delivery import Backoff, Clock, HttpTransport, Transport
from ackord.delivery.client import UploadingClient
from ackord.delivery.sender import Link
from ackord.delivery.tokens import Token, TokenSource
from ackord.game.control import Control, diagnostics_from
from ackord.game.documents import Document, Dropped, Result, process
from ackord.game.sender import CallSender
from ackord.game.session import Session
from ackord.game.writer import Writer
from ackord.queue import KeyStore, Queue

_MAX_BACKOFF_MULTIPLIER = 256


class Tracker(UploadingClient):
    """Tracks a game's events without ever making its thread wait for the disk or the network."""

    def __init__(
        self,
        url: str,
        app_id: str,
        token: Token,
        *,
        player_id: str,
        queue: str | os.PathLike[str],
        key_store: KeyStore,
        sign_in_source: int = 1,
        max_events: int = 10_000,
        max_bytes: int = 128 * 1024 * 1024,
        batch_size: int = 100,
        base_interval: float = 1,
        sync_every: float = 60,
        background: bool = True,
        transport: Transport | None = None,
        clock: Clock | None = None,
    ) -> None:
        if not 1 <= batch_size <= MAX_GAME_CALLS or min(max_events, max_bytes, sync_every) <= 0:
            raise ValueError(f"batch_size must be 1 to {MAX_GAME_CALLS}, and the other limits over 0.")
        self._capacity = max_events
        self._session = Session(app_id, player_id, sign_in_source)
        tokens, backoff = TokenSource(token), Backoff(base_interval, base_interval * _MAX_BACKOFF_MULTIPLIER)
        transport = transport or HttpTransport(url)
        link = Link(Queue(queue, key_store), transport, clock or Clock(), backoff)
        super().__init__(link, base_interval, background=background)
        self._sender = CallSender(link, app_id, tokens, batch_size)
        self._control = Control(link, tokens, max_events, sync_every)
        self._writer = Writer(link.queue, app_id, max_events, max_bytes)
        atexit.register(self._at_exit, os.getpid())
        self._pump.start()

    @property
    def session_id(self) -> str:
        return self._session.id

    def track(self, event: Document) -> Result:
        """Takes a typed event, or an event document as a dict or as JSON. It reaches the disk within 100 ms."""
        self._queue.check_open()
        session = self._session
        data = process(event, self._control.filters, session.id)
        if isinstance(data, Dropped):
            self._writer.count(data.reason)
            return data.result
        self._writer.add((session, self._link.clock.time(), data))
        return Result.OK

    def start_session(self, player_id: str | None = None, sign_in_source: int | None = None) -> str:
        """Begins a game session, for the same player unless another is given. Queued events keep their own player."""
        last = self._session
        source = last.sign_in_source if sign_in_source is None else sign_in_source
        self._session = Session(last.app_id, last.player_id if player_id is None else player_id, source)
        return self._session.id

    def save(self) -> None:
        """Returns once every tracked event is on the disk. Call it when memory is low and the process may be killed."""
        self._writer.save()

    def entered_background(self, timeout: float = 2) -> bool:
        """Saves, then uploads for at most `timeout` seconds."""
        return self.flush(timeout)

    def entered_foreground(self) -> None:
        """Ends a backoff and asks for the filters again. Returns at once."""
        self._pump.wake(eager=True)

    def flush(self, timeout: float = 10) -> bool:
        deadline = time.monotonic() + timeout
        self.save()
        return super().flush(deadline - time.monotonic())

    def diagnostics(self) -> dict[str, Any]:
        """Counts since the queue was made: tracked = sent + lost + filtered + buffered. It waits for the disk."""
        self.save()
        return diagnostics_from(self._queue.tally(), self._capacity)

    def _before_closing(self) -> None:
        atexit.unregister(self._at_exit)
        self._writer.close()

    def _at_exit(self, pid: int) -> None:
        if pid == os.getpid():
            self.close(timeout=0)

    def _deliver(self, eager: bool) -> float | None:
        self.save()
        wait = self._sender.deliver(self._pump.may_go_on, eager=eager)
        if self._pump.may_go_on() and not self._sender.is_paused:
            self._control.sync(eager=eager)
        return wait
