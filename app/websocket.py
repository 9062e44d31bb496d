"""Hands a request's socket to the websockets library, once the view has authenticated it."""

from collections.abc import Callable
from typing import Any, NoReturn

from flask import Request, Response
from websockets import http11
from websockets.datastructures import Headers
from websockets.exceptions import ProtocolError
from websockets.frames import CTRL_OPCODES, Frame
from websockets.protocol import Protocol, Side, State
from websockets.server import ServerProtocol
from websockets.sync.connection import Connection

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_FRAME_BYTES
from core.errors import Refused

_HANDSHAKE_HEADERS = ("Connection", "Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version")
_MAX_FRAGMENTS = 4096


class _Protocol(Protocol):
    """The library limits a message's bytes. It would keep empty fragments for as long as they came."""

    _fragments = 0

    def recv_frame(self, frame: Frame) -> None:
        if frame.opcode not in CTRL_OPCODES:
            self._fragments = 0 if frame.fin else self._fragments + 1
            if self._fragments >= _MAX_FRAGMENTS:
                raise ProtocolError(f"a message may have {_MAX_FRAGMENTS} fragments")
        super().recv_frame(frame)


class _AlreadyAnswered(Response):
    def __call__(self, environ: Any, start_response: Any) -> NoReturn:
        raise StopIteration  # Gunicorn's sign to close the connection and write nothing


def upgraded(request: Request, converse: Callable[[Connection], None]) -> Response:
    """There is no compression, so the size limit counts bytes as they arrive. Reading stops while we are busy."""
    headers = Headers({name: request.headers[name] for name in _HANDSHAKE_HEADERS if name in request.headers})
    response = ServerProtocol().accept(http11.Request(request.path, headers))
    if response.status_code != 101:
        raise Refused(RequestCode.INVALID_REQUEST, "This is not a valid WebSocket handshake.")
    socket = request.environ["gunicorn.socket"]
    socket.sendall(response.serialize())
    protocol = _Protocol(Side.SERVER, state=State.OPEN, max_size=4 * MAX_FRAME_BYTES)
    with Connection(socket, protocol, close_timeout=2, max_queue=64) as connection:
        connection.start_keepalive()
        converse(connection)
    return _AlreadyAnswered()
