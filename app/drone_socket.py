"""One drone's WebSocket: messages in, acks out."""

from collections.abc import Callable
from contextlib import suppress

import gevent
from gevent.event import Event
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.sync.connection import Connection

from ackord.contract.limits import MAX_BATCH_BYTES, MAX_FRAMES_PER_REQUEST
from core.drone.acks import Ack
from core.drone.ingest import ingest
from core.drone.rules import item_for
from core.errors import Refused
from core.services import Services
from core.wire import encode

_RECHECK_SECONDS = 1


def converse(connection: Connection, services: Services, authenticate: Callable[[], str]) -> None:
    """Authenticates again and again, so that a revocation ends a conversation that is under way."""
    unsent: dict[str, Ack] = {}  # only a session's latest, however slowly the client reads
    has_unsent = Event()

    def offer(ack: Ack) -> None:
        unsent[ack.session_uuid] = ack
        has_unsent.set()

    def send_acks() -> None:
        with suppress(ConnectionClosed):
            while has_unsent.wait():
                has_unsent.clear()
                while unsent:
                    connection.send(encode(unsent.popitem()[1].message()), text=True)

    sender = gevent.spawn(send_acks)
    try:
        with services.ack_relay.listening(authenticate(), offer), suppress(ConnectionClosed):
            while True:
                messages = _arrived(connection)
                asset_uuid = authenticate()
                if messages:
                    ingest(services, [item_for(asset_uuid, message) for message in messages])
    except Refused as error:
        connection.close(CloseCode.TRY_AGAIN_LATER if error.code.retryable else CloseCode.POLICY_VIOLATION, error.code)
    finally:
        sender.kill()


def _arrived(connection: Connection) -> list[bytes]:
    """Waits for one message, and takes with it whatever else is already here."""
    messages: list[bytes] = []
    size = 0
    try:
        while len(messages) < MAX_FRAMES_PER_REQUEST and size < MAX_BATCH_BYTES:
            messages.append(connection.recv(0.001 if messages else _RECHECK_SECONDS, decode=False))
            size += len(messages[-1])
    except TimeoutError:
        pass
    except ConnectionClosed:
        if not messages:
            raise
    return messages
