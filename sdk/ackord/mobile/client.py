import logging
import os
import threading
import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from ackord.contract.codes import Code, Rejection
from ackord.delivery import Backoff, Clock, HttpTransport, Transport
from ackord.delivery.client import UploadingClient, require_text
from ackord.delivery.clock import CorrectedClock
from ackord.delivery.sender import Link
from ackord.delivery.tokens import Token, TokenSource
from ackord.mobile.consent import ConsentGate
from ackord.mobile.factory import EventFactory, check_context, screen
from ackord.mobile.uploader import Uploader
from ackord.queue import KeyStore, Queue, StorageError, Transaction
from ackord.typed import MobileEvent, payload_of

log = logging.getLogger("ackord")

MAX_RETRY_DELAY = 6 * 3600


class Recorded(NamedTuple):
    """True if the event is on the disk. If it is not, `reason` says why, and the loss is counted under it."""

    event_id: str
    reason: str | None = None

    def __bool__(self) -> bool:
        return self.reason is None


class _SignedIn(NamedTuple):
    factory: EventFactory
    gate: ConsentGate
    uploader: Uploader


class Client(UploadingClient):
    """Records events into an encrypted queue, and uploads them in the background. Safe to share between threads."""

    def __init__(
        self,
        url: str,
        application_id: str,
        *,
        queue: str | os.PathLike[str],
        key_store: KeyStore,
        app_version: str,
        platform: str,
        policy_version: str,
        context: Mapping[str, Any] | None = None,
        flush_at: int = 20,
        flush_every: float = 30,
        retry_base: float = 5,
        max_events: int = 100_000,
        max_bytes: int = 128 * 1024 * 1024,
        background: bool = True,
        transport: Transport | None = None,
        clock: Clock | None = None,
    ) -> None:
        require_text(
            application_id=application_id, app_version=app_version, platform=platform, policy_version=policy_version
        )
        self._context = {"app_version": app_version, "platform": platform, **(context or {})}
        check_context(self._context)
        if min(flush_at, flush_every, max_events, max_bytes) <= 0:
            raise ValueError("flush_at, flush_every, max_events and max_bytes must be over 0.")
        backoff, transport = Backoff(retry_base, MAX_RETRY_DELAY), transport or HttpTransport(url)
        link = Link(Queue(queue, key_store), transport, clock or Clock(), backoff)
        super().__init__(link, flush_every, background=background)
        self._application_id, self._policy_version = application_id, policy_version
        self._flush_at, self._bounds = flush_at, (max_events, max_bytes)
        self._time = CorrectedClock(link.clock)
        self._recording = threading.Lock()
        self._signed_in: _SignedIn | None = None
        self._gates: dict[tuple[str, str], ConsentGate] = {}  # an unsaved withdrawal outlives a sign-out
        self._since_upload = 0
        self._pump.start()

    def sign_in(self, actor_id: str, token: Token, *, vendor_id: str | None = None) -> None:
        """Starts an application session for a user or, with `vendor_id`, for a vendor's member.

        If `token` is a function, it is asked again whenever the server refuses the last one.
        """
        require_text(actor_id=actor_id)
        actor = ("user" if vendor_id is None else "vendor_member", actor_id)
        context = self._context | ({} if vendor_id is None else {"vendor_id": vendor_id})
        uploader = Uploader(self._link, self._time, self._application_id, actor, TokenSource(token, actor_id))
        gate = self._gates.setdefault(actor, ConsentGate(self._queue, uploader.lane, self._policy_version))
        factory = EventFactory(self._application_id, *actor, context, self._policy_version)
        self._signed_in = _SignedIn(factory, gate, uploader)
        self._pump.wake()

    def sign_out(self) -> None:
        """What is queued waits until the same actor signs in again."""
        self._signed_in = None

    def set_consent(self, analytics_allowed: bool) -> bool:
        """Remembers the signed-in user's choice. Withdrawing purges their pending analytics.

        False means that the disk would not take it yet. It holds all the same, and is saved as soon as it can be.
        """
        if not isinstance(analytics_allowed, bool):
            raise TypeError("analytics_allowed must be True or False.")
        with self._recording:
            return self._current().gate.choose(analytics_allowed)

    def record(
        self,
        event: MobileEvent | str,
        payload: Mapping[str, Any] | None = None,
        *,
        operational: bool = False,
        **context: Any,
    ) -> Recorded:
        """Returns once the event is committed to the disk.

        `event` is a typed event, or a type's name that goes with `payload`. An `operational` event needs no consent.
        """
        if isinstance(event, MobileEvent):
            if payload is not None:
                raise TypeError("A typed event holds its own payload.")
            event_type, payload, operational = event.TYPE, payload_of(event), not event.NEEDS_CONSENT
        else:
            require_text(event_type=(event_type := event))
        check_context(context)
        if not isinstance(payload, Mapping | None):
            raise TypeError("The payload must be a dict.")
        self._queue.check_open()
        signed_in, event_id = self._current(), str(uuid.uuid4())
        behavioural = signed_in.factory.actor_type == "user" and not operational and event_type != "consent.updated"
        members = screen(dict(payload or {}), {**signed_in.factory.context, **context})
        if isinstance(members, Rejection):
            log.warning("A %s event was not recorded: %s.", event_type, members.message)
            return self._not_queued(event_id, members.code.value)
        try:
            if not self._enqueue(signed_in, event_id, event_type, members, behavioural):
                return self._not_queued(event_id, Code.CONSENT_REQUIRED.value)
        except StorageError as error:
            log.warning("A %s event was not recorded: %s.", event_type, error)
            return self._not_queued(event_id, "storage_error")
        self._since_upload += 1
        if self._since_upload >= self._flush_at or event_type == "game_session.completed":
            self._pump.wake()
        return Recorded(event_id)

    def start_game_session(self, group_session_id: uuid.UUID | str | None = None) -> str:
        """Events carry its id, and the group's, until `end_game_session`."""
        game_session_id = str(uuid.uuid4())
        group = str(uuid.UUID(str(group_session_id))) if group_session_id else None
        self._current().factory.set_game_session(game_session_id, group)
        return game_session_id

    def end_game_session(self) -> None:
        self._current().factory.set_game_session(None, None)
        self._pump.wake()

    def entered_background(self) -> None:
        """Starts an upload and returns at once."""
        self._pump.wake()

    def pending(self) -> list[str]:
        """The ids of the signed-in actor's queued events, oldest first."""
        uploader = self._current().uploader
        with suppress(StorageError):
            records = self._queue.read(lambda transaction: transaction.read(uploader.lane, self._bounds[0]))
            return [uploader.describe(record.body)[0] for record in records if record.body]
        return []

    def _current(self) -> _SignedIn:
        if self._signed_in is None:
            raise RuntimeError("Nobody is signed in. Call sign_in() first.")
        return self._signed_in

    def _enqueue(self, signed_in: _SignedIn, event_id: str, event_type: str, members: bytes, behavioural: bool) -> bool:
        factory, gate, uploader = signed_in

        def add(transaction: Transaction) -> bool:
            allowed = gate.is_open(transaction)
            if behavioural and not allowed:
                return False
            event = factory.build(event_id, event_type, self._time.time(), allowed, members)
            transaction.add(uploader.lane, event, purgeable=behavioural)
            transaction.trim(*self._bounds, "buffer_overflow")
            return True

        with self._recording:
            gate.save()
            added = self._queue.write(add)
            factory.sequence += added
        return added

    def _not_queued(self, event_id: str, reason: str) -> Recorded:
        self._queue.count_unqueued(reason)
        self._queue.save_counts()
        return Recorded(event_id, reason)

    def _save_consents(self) -> bool:
        with self._recording:
            return all(gate.save() for gate in list(self._gates.values()))

    def _before_closing(self) -> None:
        self._save_consents()

    def _deliver(self, eager: bool) -> float | None:
        signed_in, self._since_upload = self._signed_in, 0

        def may_go_on() -> bool:
            return self._pump.may_go_on() and self._signed_in is signed_in and self._save_consents()

        wait = signed_in.uploader.deliver(may_go_on, eager=eager) if signed_in else None
        return wait if self._save_consents() else self._link.backoff.base
