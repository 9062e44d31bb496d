"""paho, made to keep up with a backlog.

The broker sends the bridge all drones' frames down one connection, in order. Only a bridge that reads faster than any
one drone can send gets to let the others go first.
"""

import ssl
from collections.abc import Callable
from contextlib import suppress

from paho.mqtt.client import Client
from paho.mqtt.enums import MQTTErrorCode

_READS_PER_TURN = 500
_PUBLISH_AT_QOS_0 = 0x30


class BufferedSocket(ssl.SSLSocket):
    """paho reads a packet's header a byte at a time, and each call into TLS gives up the GIL."""

    _buffer, _offset = b"", 0

    def recv(self, buflen: int = 1024, flags: int = 0) -> bytes:
        self._fill()
        piece = self._buffer[self._offset : self._offset + buflen]
        self._offset += len(piece)
        return piece

    def pending(self) -> int:
        return len(self._buffer) - self._offset or super().pending()

    def take_message(self) -> tuple[str, bytes] | None:
        """The next packet's topic and payload, if it is all here and is a plain PUBLISH of 128 bytes to 16 KiB."""
        self._fill()
        data, start = self._buffer, self._offset
        if len(data) - start < 128 or data[start] != _PUBLISH_AT_QOS_0 or not data[start + 2] < 128 <= data[start + 1]:
            return None
        end = start + 3 + data[start + 1] - 128 + data[start + 2] * 128
        properties = start + 5 + data[start + 3] * 256 + data[start + 4]
        if not properties < end <= len(data) or data[properties]:
            return None
        self._offset = end
        return data[start + 5 : properties].decode(), data[properties + 1 : end]

    def _fill(self) -> None:
        if self._offset >= len(self._buffer):
            self._buffer, self._offset = self.read(16 * 1024), 0


class DrainingClient(Client):
    """The stock loop calls `select` before each packet, and builds a dozen objects for it."""

    on_plain_message: Callable[[str, bytes], None]

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        connection = self.socket()
        if isinstance(connection, BufferedSocket) and not self._in_packet["command"]:
            with suppress(OSError):  # nothing more has come, or paho will meet the same fault and handle it
                for _ in range(_READS_PER_TURN):
                    if (message := connection.take_message()) is None:
                        break
                    self.on_plain_message(*message)
        return super().loop_read()
