"""One drone's WebSocket: messages in, acks out."""

from collections.abc import Callable
from contextlib import suppress

import gevent
from gevent.event import Event
from websockets.frames import CloseCode

from ackord.contract.limits import MAX_FRAMES_PER_REQUEST
from app.websocket import WebSocket
from core.drone.acks import Ack
from core.drone.ingest import bundle_of
from core.drone.rules import item_for
from core.errors import Refused
from core.queue.admission import Overloaded
from core.queue.bundle import Bundle
from core.services import Services
from core.wire import encode

_RECHECK_SECONDS = 1
_WAIT_FOR_ROOM_SECONDS = 0.1


def converse(websocket: WebSocket, services: Services, authenticate: Callable[[], str], sender: str) -> None:
    """Authenticates again and again, so that a revocation ends a conversation that is under way."""
    unsent: dict[str, Ack] = {}  # only a session's latest, however slowly the client reads
    has_unsent = Event()

    def offer(ack: Ack) -> None:
        unsent[ack.session_uuid] = ack
        has_unsent.set()

    def send_acks() -> None:
        with suppress(OSError):
            while has_unsent.wait():
                has_unsent.clear()
                while unsent:
                    websocket.send(encode(unsent.popitem()[1].message()))

    acknowledger = gevent.spawn(send_acks)
    try:
        with services.ack_relay.listening(authenticate(), offer), suppress(OSError):
            while True:
                messages = websocket.receive(MAX_FRAMES_PER_REQUEST, _RECHECK_SECONDS)
                asset_uuid = authenticate()
                if messages:
                    _submit(services, sender, bundle_of([item_for(asset_uuid, message) for message in messages]))
                else:
                    gevent.sleep()  # a flood of pings must not have the process to itself
        websocket.close()
    except Refused as error:
        websocket.close(CloseCode.TRY_AGAIN_LATER if error.code.retryable else CloseCode.POLICY_VIOLATION, error.code)
    finally:
        acknowledger.kill()


def _submit(services: Services, sender: str, bundle: Bundle) -> None:
    """A socket can simply wait for room, where a request has to be refused."""
    while True:
        with suppress(Overloaded):
            services.caller.submit(sender, bundle)
            return
        gevent.sleep(_WAIT_FOR_ROOM_SECONDS)
