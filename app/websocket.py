"""A WebSocket on a request's own socket, once the view has authenticated it.

Nothing is read ahead, so a sender that is faster than the workers is held back by TCP, and costs no memory.
"""

import socket
import time
from contextlib import suppress

from flask import Request
from gevent.lock import Semaphore
from websockets import http11
from websockets.datastructures import Headers
from websockets.frames import DATA_OPCODES, CloseCode, Frame
from websockets.protocol import Protocol, Side, State
from websockets.server import ServerProtocol

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_FRAME_BYTES
from core.errors import Refused

_HANDSHAKE_HEADERS = ("Connection", "Upgrade", "Sec-WebSocket-Key", "Sec-WebSocket-Version")
_READ_BYTES = 256 * 1024
# This holds a thousand frames at most, however small they are.
_PARSE_BYTES = 6 * 1024
_MAX_FRAGMENTS = 4096
_PING_SECONDS = 20
_CLOSE_SECONDS = 2


class WebSocket:
    """There is no compression, so the size limit counts bytes as they arrive. `OSError` means that it has ended."""

    def __init__(self, request: Request) -> None:
        headers = Headers({name: request.headers[name] for name in _HANDSHAKE_HEADERS if name in request.headers})
        response = ServerProtocol().accept(http11.Request(request.path, headers))
        if response.status_code != 101:
            raise Refused(RequestCode.INVALID_REQUEST, "This is not a valid WebSocket handshake.")
        self._socket: socket.socket = request.environ["wsgi.input"].take_over()
        self._protocol = Protocol(Side.SERVER, state=State.OPEN, max_size=4 * MAX_FRAME_BYTES)
        self._protocol.writes.append(response.serialize())
        self._unparsed = memoryview(b"")
        self._fragments: list[bytes] = []
        self._heard_at = self._pinged_at = time.monotonic()
        self._writing = Semaphore()

    def receive(self, most: int, timeout: float) -> list[bytes]:
        """The messages that have arrived, stopping soon after `most` frames. Empty if none came in time."""
        self._flush()
        if self._protocol.state is not State.OPEN:
            raise ConnectionAbortedError
        if not self._unparsed:
            self._unparsed = memoryview(self._read(timeout))
        messages: list[bytes] = []
        while self._unparsed and most > 0:
            self._protocol.receive_data(self._unparsed[:_PARSE_BYTES].tobytes())
            self._unparsed = self._unparsed[_PARSE_BYTES:]
            for frame in self._protocol.events_received():
                most -= 1
                if isinstance(frame, Frame) and frame.opcode in DATA_OPCODES:
                    self._fragments.append(bytes(frame.data))
                    if len(self._fragments) > _MAX_FRAGMENTS:  # the library limits only their bytes
                        self._protocol.fail(CloseCode.PROTOCOL_ERROR, f"over {_MAX_FRAGMENTS} fragments")
                        return messages
                    if frame.fin:
                        messages.append(b"".join(self._fragments))
                        self._fragments.clear()
        return messages

    def send(self, text: bytes) -> None:
        if self._protocol.state is State.OPEN:
            self._protocol.send_text(text)
        self._flush()

    def close(self, code: CloseCode = CloseCode.NORMAL_CLOSURE, reason: str = "") -> None:
        """Reads on for a moment, since closing with unread input would reset the connection and lose the code."""
        if self._protocol.state is State.OPEN:
            self._protocol.send_close(code, reason)
        deadline = time.monotonic() + _CLOSE_SECONDS
        with suppress(OSError):
            self._flush()
            self._socket.shutdown(socket.SHUT_WR)
            while time.monotonic() < deadline:
                self._read(_CLOSE_SECONDS)

    def _read(self, timeout: float) -> bytes:
        self._socket.settimeout(timeout)
        try:
            if not (data := self._socket.recv(_READ_BYTES)):
                raise ConnectionAbortedError
        except TimeoutError:
            now = time.monotonic()
            if now - self._heard_at > 2 * _PING_SECONDS:
                raise
            if now - max(self._heard_at, self._pinged_at) > _PING_SECONDS and self._protocol.state is State.OPEN:
                self._pinged_at = now
                self._protocol.send_ping(b"")
            return b""
        self._heard_at = time.monotonic()
        return data

    def _flush(self) -> None:
        with self._writing:
            if data := b"".join(self._protocol.data_to_send()):
                try:
                    self._socket.settimeout(_PING_SECONDS)
                    self._socket.sendall(data)
                except OSError:
                    self._socket.shutdown(socket.SHUT_RDWR)  # half a frame has gone, and the reader must end too
                    raise
