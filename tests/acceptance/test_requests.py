"""Requests as real clients send them, well and badly."""

import gzip
import socket
from urllib.parse import urlsplit

import pytest

from ackord.contract.routes import MOBILE_EVENTS
from tests.support.deployment import outcomes, refusal
from tests.support.events import ABSENT, batch, dump, new_id, user_event

GZIP = {"Content-Encoding": "gzip"}
OVER = 4 * 1024 * 1024 + 1


@pytest.mark.parametrize(
    ("spell", "headers"),
    [
        (gzip.compress, GZIP),
        (lambda body: gzip.compress(body[:99]) + gzip.compress(body[99:]), GZIP),
        (lambda body: iter([body[:99], body[99:]]), {}),
        (lambda body: b"\xef\xbb\xbf" + body + b"\r\n", {"Content-Type": "application/json; charset=UTF-8"}),
        (lambda body: body, {"Content-Type": "application/x-www-form-urlencoded"}),
        (lambda body: body.ljust(OVER - 1), {}),
    ],
    ids=["gzip", "gzip in two members", "chunked", "byte-order mark", "curl's default type", "at the size limit"],
)
def test_what_real_clients_send_is_accepted(ackord, spell, headers):
    user = new_id()
    assert outcomes(ackord.post(user, spell(dump(batch([user_event(user)]))), headers=headers)) == ["stored"]


@pytest.mark.parametrize(
    ("body", "headers", "expected"),
    [
        (b"", {}, (400, "malformed_request")),
        (b'{"events": [', {}, (400, "malformed_request")),
        (b"[1, ", {}, (400, "malformed_request")),
        (b"{}", GZIP, (400, "malformed_request")),
        (gzip.compress(b"{}")[:-4], GZIP, (400, "malformed_request")),
        (b"{}", {"Content-Encoding": "br"}, (400, "malformed_request")),
        (b"[]", {}, (400, "invalid_batch")),
        (b'{"events": {}}', {}, (400, "invalid_batch")),
        (b" " * OVER, {}, (413, "request_too_large")),
        (iter([b" " * OVER]), {}, (413, "request_too_large")),
        (gzip.compress(b" " * OVER * 10), GZIP, (413, "request_too_large")),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_a_bad_body_gets_the_contracts_error(ackord, body, headers, expected):
    assert refusal(ackord.post("user-1", body, headers=headers)) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"batch_id": "1"},
        {"batch_id": ABSENT},
        {"application_id": 5},
        {"sent_at": "2027-01-02T10:00:00"},
        {"sent_at": None},
    ],
)
def test_a_bad_batch_field_is_named(ackord, change):
    response = ackord.post("user-1", batch([user_event()], **change))
    assert refusal(response) == (400, "invalid_batch")
    assert response.json()["error"]["message"].startswith(*change)


def test_stalled_uploads_hold_nobody_up_and_end_in_a_503(ackord):
    url, user = ackord.start_web(ACKORD_BODY_TIMEOUT="1"), new_id()
    head = f"POST {MOBILE_EVENTS['user']} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {ackord.token('user', user)}\r\n"
    stalled = [socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=20) for _ in range(20)]
    for connection in stalled:
        connection.sendall(f"{head}Content-Length: 100\r\n\r\n{{".encode())
    assert ackord.send(user, [user_event(user)], url=url) == ["stored"]
    for connection in stalled:
        with connection:
            assert connection.recv(12) == b"HTTP/1.1 503"


def test_the_rate_limit_is_for_each_principal_across_processes(ackord):
    urls, user = [ackord.start_web(ACKORD_RATE_LIMIT="3/hour") for _ in range(2)], new_id()
    responses = [ackord.post(user, batch([user_event(user)]), url=urls[turn % 2]) for turn in range(4)]
    assert [response.status for response in responses] == [200, 200, 200, 429]
    assert int(responses[-1].headers["Retry-After"]) > 3000
    assert ackord.send("other", [user_event("other")], url=urls[0]) == ["stored"]


def test_a_phone_that_drains_10000_events_meets_no_limit(ackord):
    user = new_id()
    for _ in range(200):
        assert ackord.send(user, [user_event(user) for _ in range(50)]) == ["stored"] * 50


def test_unknown_paths_and_methods_get_the_same_error_shape(ackord):
    assert refusal(ackord.request("GET", "/nowhere")) == (404, "not_found")
    assert refusal(ackord.request("GET", MOBILE_EVENTS["user"])) == (405, "method_not_allowed")
