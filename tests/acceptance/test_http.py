"""HTTP/1.1 as clients and proxies speak it, byte for byte."""

import http.client
import socket
import time
from urllib.parse import urlsplit

import pytest

from ackord.contract.routes import GAME_RPC, MOBILE_EVENTS
from tests.support.events import GAME, batch, call, dump, new_id, user_event

PATH = MOBILE_EVENTS["user"]


class Wire:
    def __init__(self, connection, reader):
        self.send, self.reader = connection.sendall, reader

    def answer(self, *, has_body=True):
        status, headers = int(self.reader.readline().split()[1]), http.client.parse_headers(self.reader)
        return status, headers, self.reader.read(int(headers.get("Content-Length", 0)) * has_body)

    def is_closed(self):
        return self.reader.read(1) == b""


@pytest.fixture
def wire(ackord):
    address = ("127.0.0.1", ackord.stack.port)
    with socket.create_connection(address, timeout=20) as connection, connection.makefile("rb") as reader:
        yield Wire(connection, reader)


@pytest.fixture
def post(ackord):
    def head_and_body(*headers, token=None, target=PATH, version="1.1"):
        user = new_id()
        body = dump(batch([user_event(user)]))
        lines = [f"POST {target} HTTP/{version}", f"Authorization: Bearer {token or ackord.token('user', user)}"]
        return "\r\n".join([*lines, f"Content-Length: {len(body)}", *headers, "", ""]).encode(), body

    return head_and_body


def test_pipelined_requests_are_answered_in_order_and_a_refused_body_is_skipped(wire, post):
    wire.send(b"".join([*post(), *post(token="bad"), *post(), b"GET /nowhere HTTP/1.1\r\n\r\n"]))
    assert [wire.answer()[0] for _ in range(4)] == [200, 401, 200, 404]


def test_a_request_may_come_a_byte_at_a_time(wire, post):
    for byte in b"".join(post()):
        wire.send(bytes([byte]))
    assert wire.answer()[0] == 200


def test_leave_to_send_a_body_comes_only_after_authentication(wire, post):
    head, body = post("Expect: 100-continue")
    wire.send(head)
    assert wire.answer()[0] == 100
    wire.send(body)
    assert wire.answer()[0] == 200
    wire.send(post("Expect: 100-continue", token="bad")[0])
    assert wire.answer()[0] == 401
    assert wire.is_closed()


@pytest.mark.parametrize(
    ("headers", "options", "closes"),
    [
        (["Connection: close"], {}, True),
        ([], {"version": "1.0"}, True),
        (["Connection: keep-alive"], {"version": "1.0"}, False),
        (["Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AA"], {}, False),
        ([], {"target": f"http://ackord.example{PATH}?x=%"}, False),
        (["Content_Encoding: gzip"], {}, False),
    ],
    ids=["close", "HTTP/1.0", "HTTP/1.0 kept alive", "Java's offer of HTTP/2", "a proxy's URL", "an underscore"],
)
def test_ways_of_asking(wire, post, headers, options, closes):
    wire.send(b"".join(post(*headers, **options)))
    status, answered, _ = wire.answer()
    assert (status, answered["Connection"]) == (200, "close" if closes else "keep-alive")
    assert not closes or wire.is_closed()


def test_head_has_no_body(wire):
    wire.send(b"HEAD /healthz HTTP/1.1\r\n\r\nGET /healthz HTTP/1.1\r\n\r\n")
    assert (wire.answer(has_body=False)[0], wire.answer()[2]) == (200, b'{"status":"alive"}\n')


@pytest.mark.parametrize(
    "header",
    ["Transfer-Encoding: chunked", "Content-Length: 1", "No colon", "A: b\r\n folded", "A: " + "b" * 9000],
    ids=len,
)
def test_a_request_that_two_parsers_could_read_differently_ends_the_connection(wire, post, header):
    wire.send(post(header)[0])
    status, _, body = wire.answer()
    assert (status, b"malformed_request" in body, wire.is_closed()) == (400, True, True)


def test_a_broken_chunk_keeps_the_clients_events_and_ends_the_connection(ackord, wire):
    head = f"POST {PATH} HTTP/1.1\r\nAuthorization: Bearer {ackord.token('user', new_id())}\r\nExpect: 100-continue\r\n"
    wire.send(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode())
    wire.answer()
    wire.send(b"2\r\n{}\r\nzz\r\n")
    assert (wire.answer()[0], wire.is_closed()) == (503, True)


def test_a_redirect_keeps_the_scheme_that_the_proxy_names(wire):
    wire.send(b"GET /console HTTP/1.1\r\nHost: ackord.example\r\nX-Forwarded-Proto: https\r\n\r\n")
    assert wire.answer()[1]["Location"] == "https://ackord.example/console/"


def test_a_slow_reader_gets_all_of_an_answer_for_as_long_as_it_reads(ackord):
    url, id_ = ackord.start_web(ACKORD_BODY_TIMEOUT="1"), "x" * 7 * 2**20
    body = dump(call(new_id(), call_id=id_))
    head = f"POST {GAME_RPC} HTTP/1.1\r\nAuthorization: Bearer {ackord.issue('game', GAME)}\r\nConnection: close\r\n"
    with socket.socket() as connection:
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
        connection.connect(("127.0.0.1", urlsplit(url).port))
        connection.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        received = 0
        while piece := connection.recv(2**16):
            received += len(piece)
            time.sleep(len(piece) / 2e6)
    assert received > len(id_)
