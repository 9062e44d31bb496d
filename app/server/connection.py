"""One client's HTTP/1.1 connection, between Gunicorn's parser and the WSGI application.

A body is read only when the application asks for it, so a request that is refused at once costs next to nothing.
"""

import socket
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from email.utils import formatdate
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

import gevent
from gunicorn_h1c import H1CProtocol

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_GAME_BATCH_BYTES
from app.errors import error_answer
from app.server.crowd import IDLE_SECONDS, Crowd
from core.errors import Refused

Headers = list[tuple[str, str]]
Application = Callable[[dict[str, Any], Any], Iterable[bytes]]

_READ_BYTES = 64 * 1024
# For a client to take any more of its answer.
_READER_SECONDS = 60
_MAX_HEAD_BYTES = 64 * 1024
# Many clients look at the answer only once they have sent everything, so an unwanted body is read and dropped.
_MAX_DROPPED_BYTES = 4 * MAX_GAME_BATCH_BYTES
_NOT_HTTP = Refused(RequestCode.MALFORMED_REQUEST, "The request is not valid HTTP/1.1, or its headers are too long.")


class NotHttp(OSError):
    pass


class Connection:
    """It is also each request's `wsgi.input`."""

    def __init__(self, client: socket.socket, crowd: Crowd) -> None:
        self._socket, self._crowd = client, crowd
        self._hub = gevent.get_hub()
        self._readable = self._hub.loop.io(client.fileno(), 1)
        self._body = bytearray()
        self._parser = H1CProtocol(
            on_headers_complete=self._end_head, on_body=self._body.extend, limit_remaining=_READ_BYTES
        )
        self._pipelined = b""
        self._has_head = self._owes_continue = self._dismissed = self._writing = self._taken_over = False
        self.since, self.patience, self.uploaded = 0.0, 0.0, 0
        crowd.admit()

    def serve(self, application: Application, constants: dict[str, Any]) -> None:
        with suppress(OSError):
            try:
                while self._read_head() and self._answer(application, constants):
                    self._drop_body()
            except NotHttp:
                if not self._has_head:
                    self._write(*error_answer(_NOT_HTTP), keep_alive=False)

    def read(self, size: int = -1) -> bytes:
        """Raises `OSError` if the body is cut off, is late, or has had to make room for others."""
        body, parser = self._body, self._parser
        try:
            if self._owes_continue and not parser.is_complete:
                self._owes_continue = False
                self._socket.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
            while not (parser.is_complete or 0 <= size <= len(body)):
                self._hold(len(body))
                self._feed(self._receive(at_once=not parser.is_chunked))
        finally:
            if self.uploaded:
                self._hold(0)
        data = bytes(body[:size] if 0 <= size < len(body) else body)
        del body[: len(data)]
        return data

    def take_over(self) -> socket.socket:
        """For a WebSocket. Whatever the application then answers is not sent."""
        self._taken_over = True
        return self._socket

    def dismiss(self) -> None:
        """Ends the wait for the client. An upload can still be told to try again."""
        self._dismissed = True
        self._hold(0)
        self._body.clear()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR if self._writing else socket.SHUT_RD)

    def close(self) -> None:
        self._crowd.connections -= 1
        del self._parser, self._body  # the parser refers back to us, and the collector seldom runs
        self._readable.close()
        self._socket.close()

    def _end_head(self) -> None:
        self._has_head = True

    def _read_head(self) -> bool:
        self._has_head, size = False, 0
        self._parser.reset()
        self.since, self.patience = time.monotonic(), IDLE_SECONDS
        while not self._has_head:
            if size > _MAX_HEAD_BYTES:
                raise NotHttp
            if data := self._pipelined:
                self._pipelined = b""
                gevent.sleep()  # or a client that never pauses would have the process to itself
            else:
                data = self._receive(at_once=False)
            size += len(data)
            self._feed(data)
        self.since, self.patience = time.monotonic(), self._crowd.body_timeout
        return True

    def _answer(self, application: Application, constants: dict[str, Any]) -> bool:
        """Returns whether another request may follow."""
        parser, environ = self._parser, constants.copy()
        target = parser.path.decode("latin-1")
        path, _, environ["QUERY_STRING"] = target.partition("?")
        environ["PATH_INFO"] = unquote(path if path.startswith("/") else _path_of(path), "latin-1")
        environ["REQUEST_METHOD"], environ["wsgi.input"] = parser.method.decode(), self
        for name, value in parser.headers:
            if key := _environ_key(name):
                text = value.decode("latin-1")
                environ[key] = f"{environ[key]},{text}" if key in environ else text
        self._owes_continue = "HTTP_EXPECT" in environ
        if environ.get("HTTP_X_FORWARDED_PROTO") == "https":  # a client that lies affects only its own redirects
            environ["wsgi.url_scheme"] = "https"

        started: list[Any] = []
        chunks = application(environ, lambda status, headers, *_: started.extend((status, headers)))
        try:
            body = b"".join(chunks)
        finally:
            if hasattr(chunks, "close"):
                chunks.close()
        if self._taken_over:
            return False
        # A client that still waits for leave to send its body may or may not send it now.
        in_doubt = self._dismissed or (self._owes_continue and not parser.is_complete)
        keep_alive = bool(parser.should_keep_alive) and not (in_doubt or self._crowd.leaving)
        self._write(started[-2], started[-1], body, keep_alive=keep_alive)
        if not (keep_alive or in_doubt):
            self._drop_body()
        return keep_alive

    def _write(self, status: str, headers: Headers, body: bytes, *, keep_alive: bool) -> None:
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers])
        if body and "Content-Length" not in lines:
            lines += f"Content-Length: {len(body)}\r\n"
        connection = "keep-alive" if keep_alive else "close"
        head = f"HTTP/1.1 {status}\r\nDate: {_date(int(time.time()))}\r\nConnection: {connection}\r\n{lines}\r\n"
        self._writing, self.patience, unsent = True, _READER_SECONDS, memoryview(head.encode("latin-1") + body)
        self._crowd.awaited.add(self)
        try:
            while unsent:
                self.since = time.monotonic()
                unsent = unsent[self._socket.send(unsent) :]
        finally:
            self._writing, self.patience = False, self._crowd.body_timeout
            self._crowd.awaited.discard(self)

    def _drop_body(self) -> None:
        dropped = 0
        while not self._parser.is_complete:
            self._body.clear()
            if (dropped := dropped + len(data := self._receive(at_once=False))) > _MAX_DROPPED_BYTES:
                raise ConnectionAbortedError
            self._feed(data)
        self._body.clear()
        self._pipelined = self._parser.remaining()

    def _feed(self, data: bytes) -> None:
        try:
            self._parser.feed(data)
        except ValueError:  # the parser's errors have no other base in common
            self._dismissed = True
            raise NotHttp from None

    def _receive(self, *, at_once: bool) -> bytes:
        """Unless `at_once`, other connections have their turn first."""
        self._crowd.awaited.add(self)
        try:
            if not (at_once or self._dismissed):
                self._hub.wait(self._readable)
            data = b"" if self._dismissed else self._socket.recv(_READ_BYTES)
        finally:
            self._crowd.awaited.discard(self)
        if self._dismissed or not data:
            self._dismissed = True
            raise ConnectionAbortedError
        return data

    def _hold(self, size: int) -> None:
        change, self.uploaded = size - self.uploaded, size
        self._crowd.hold(change)


@lru_cache(maxsize=256)
def _environ_key(header: bytes) -> str | None:
    """None for a name with an underscore, which could pass for one that a proxy has set."""
    name = header.decode("latin-1").upper()
    if "_" in name:
        return None
    return ("" if name in ("CONTENT-TYPE", "CONTENT-LENGTH") else "HTTP_") + name.replace("-", "_")


def _path_of(absolute_url: str) -> str:
    try:
        return urlsplit(absolute_url).path
    except ValueError:
        return "*"


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)
