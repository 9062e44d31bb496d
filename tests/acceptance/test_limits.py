"""Input past a limit is refused cheaply, and input within the limits is cheap whatever its shape.

The caps are several times what is spent, so that a busy machine passes. `benchmarks.limits` has the figures.
"""

import gzip
import json
import socket
from contextlib import contextmanager

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from ackord.contract import routes
from ackord.contract.limits import MAX_BATCH_BYTES, MAX_FRAME_BYTES, MAX_GAME_BATCH_BYTES
from benchmarks import costly
from tests.support.deployment import eventually, outcomes, refusal
from tests.support.drones import Asset, status
from tests.support.events import GAME, dump, nested
from tests.support.usage import usage

MAX_SECONDS, MAX_MEGABYTES = 6, 200
GZIP = {"Content-Encoding": "gzip"}
MOBILE, VENDOR = routes.MOBILE_EVENTS.values()
SMALL_DOCUMENTS = [routes.GAME_DIAGNOSTICS, routes.DRONE_SESSIONS]
SIZE_LIMITS = {
    **dict.fromkeys((MOBILE, VENDOR, routes.DRONE_FRAMES), MAX_BATCH_BYTES),
    routes.GAME_RPC: MAX_GAME_BATCH_BYTES,
    **dict.fromkeys(SMALL_DOCUMENTS, 16 * 1024),
}
MAX_MESSAGE_BYTES = 4 * MAX_FRAME_BYTES
TOO_LARGE = (413, "request_too_large")


@contextmanager
def cheaply(ackord):
    with usage(ackord) as spent:
        yield
    assert max(spent.seconds.values()) < MAX_SECONDS, spent
    assert max(spent.megabytes.values(), default=0) < MAX_MEGABYTES, spent


@pytest.fixture(scope="module")
def tokens(running_deployment):
    ackord = running_deployment
    return {
        MOBILE: ackord.token("user", costly.USER),
        VENDOR: ackord.token("vendor_member", ackord.new_member()[0]),
        **dict.fromkeys((routes.GAME_RPC, routes.GAME_DIAGNOSTICS), ackord.issue("game", GAME)),
        **dict.fromkeys((routes.DRONE_FRAMES, routes.DRONE_SESSIONS), Asset(ackord).token),
    }


@pytest.fixture
def post(running_deployment, tokens):
    def post(path, body, headers=None):
        with cheaply(running_deployment):
            headers = {"Idempotency-Key": "1"} | (headers or {})
            return running_deployment.request("POST", path, tokens[path], body, headers)

    return post


@pytest.fixture(scope="module")
def bomb():
    return gzip.compress(bytes(2**20)) * 1000


def body_for(route, value, place):
    return costly.BODIES[route][place](
        costly.VALUES[value], MAX_GAME_BATCH_BYTES if route == "game" else MAX_BATCH_BYTES
    )


def websocket(asset):
    url = asset.ackord.url.replace("http", "ws") + routes.DRONE_WEBSOCKET
    return connect(url, additional_headers={"Authorization": f"Bearer {asset.token}"}, proxy=None)


@pytest.mark.parametrize("path", SIZE_LIMITS)
def test_a_body_past_the_size_limit_is_refused_however_it_comes(post, path, bomb):
    over = b" " * (SIZE_LIMITS[path] + 1)
    assert refusal(post(path, b"", {"Content-Length": str(len(over)), "Connection": "close"})) == TOO_LARGE
    assert refusal(post(path, iter([over]))) == TOO_LARGE
    assert refusal(post(path, bomb[: SIZE_LIMITS[path]], GZIP)) == TOO_LARGE


def test_the_console_refuses_a_large_form_and_any_route_a_long_url_or_header(ackord):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert ackord.request("POST", "/console/sign-in", body=b"token=" + b"x" * 2**15, headers=form).status == 413
    assert ackord.request("GET", "/healthz?" + "x" * 2**13).status == 400
    assert ackord.request("GET", "/healthz", "x" * 2**14).status == 400


@pytest.mark.parametrize("shape", costly.GZIP)
def test_gzip_that_holds_nothing_is_refused(post, shape):
    expected = TOO_LARGE if shape == "empty members" else (400, "malformed_request")
    assert refusal(post(MOBILE, costly.GZIP[shape](MAX_BATCH_BYTES), GZIP)) == expected


def test_a_body_may_come_in_the_smallest_chunks(ackord, tokens):
    body = dump(costly.call()).ljust(2**20)
    head = f"POST {routes.GAME_RPC} HTTP/1.1\r\nAuthorization: Bearer {tokens[routes.GAME_RPC]}\r\n"
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in body)
    with cheaply(ackord), socket.create_connection(("127.0.0.1", ackord.stack.port)) as connection:
        connection.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n".encode() + chunks + b"0\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_gzip_may_have_a_member_for_each_call_and_padding(post):
    body = b"".join(map(gzip.compress, [*[b" "] * 2000, dump(costly.call())])) + bytes(512)
    assert "result" in post(routes.GAME_RPC, body, GZIP).json()


def test_millions_of_items_are_refused(post):
    for path in (MOBILE, VENDOR):
        assert refusal(post(path, body_for("mobile", "integers", "as the events"))) == (400, "invalid_batch")
    assert refusal(post(routes.GAME_RPC, body_for("game", "integers", "as the body"))) == TOO_LARGE
    assert refusal(post(routes.DRONE_FRAMES, body_for("drone", "NaNs", "as the body"))) == TOO_LARGE


@pytest.mark.parametrize("path", SMALL_DOCUMENTS)
@pytest.mark.parametrize("value", ["one nest", "one number", "fields", "NaNs"])
def test_a_costly_small_document_is_refused(post, path, value):
    assert refusal(post(path, costly.VALUES[value](16_000))) == (400, "invalid_request")


@pytest.mark.parametrize(
    ("value", "place", "code"),
    [
        ("empty lists", "as one event", "invalid_event"),
        ("fields", "as one event", "invalid_event"),
        ("many nests", "in one payload", "payload_too_large"),
        ("NaNs", "in one payload", "payload_too_large"),
        ("lone surrogates", "in one payload", "payload_too_large"),
        ("one nest", "in one payload", "unknown_field"),
        ("one number", "in one payload", "unknown_field"),
        ("fields", "in every payload", "unknown_field"),
    ],
)
def test_a_costly_mobile_event_is_rejected_by_name(post, value, place, code):
    assert set(outcomes(post(MOBILE, body_for("mobile", value, place)))) == {code}


def test_a_huge_event_keeps_its_id_and_the_order_of_the_checks_and_its_sibling_is_stored(post):
    many = [0] * 70_000
    events = [
        costly.event(payload={"x": many}, schema_version=2),
        costly.event(context={"app_version": "1", "platform": "ios", "extra": {"x": many}}),
        costly.event(surplus=many),
        costly.event(client_sequence=many),
        costly.event(),
    ]
    response = post(MOBILE, costly.batch(dump(events)))
    codes = ["unsupported_schema_version", "extra_too_large", "unknown_field", "invalid_event"]
    assert outcomes(response) == [*codes, "stored"]
    assert [entry["event_id"] for entry in response.json()["rejected"]] == [event["event_id"] for event in events[:4]]


@pytest.mark.parametrize(
    ("value", "place", "code"),
    [
        ("empty lists", "in one call", "payload_too_large"),
        ("fields", "in one call", "payload_too_large"),
        ("one nest", "in one call", "unknown_field"),
        ("integers", "as categories", "invalid_event"),
    ],
)
def test_a_costly_call_is_rejected_by_name(post, value, place, code):
    answers = post(routes.GAME_RPC, body_for("game", value, place)).json()
    assert {answer["error"]["data"]["code"] for answer in answers} == {code}


@pytest.mark.parametrize("value", ["empty lists", "fields", "lists in a nest"])
def test_a_costly_frame_is_rejected_and_its_flight_goes_on(ackord, value):
    asset = Asset(ackord)
    body = dump(asset.frame(1, latitude="VALUE")).replace(b'"VALUE"', costly.VALUES[value](MAX_BATCH_BYTES - 1000))
    with cheaply(ackord):
        assert asset.request(body).status == 200
    assert (asset.post(2), asset.audit()) == (2, [("rejected", 1)])


def costly_messages(asset):
    values = [costly.VALUES[name](MAX_MESSAGE_BYTES - 1000) for name in ("NaNs", "one nest", "fields", "many nests")]
    return [costly.frame(value, asset.session) for value in values] + [b"\xff" * (MAX_MESSAGE_BYTES - 1000)]


def test_the_websocket_takes_costly_messages_in_its_stride(ackord):
    asset = Asset(ackord)
    with websocket(asset) as connection, cheaply(ackord):
        for message in (*costly_messages(asset), dump(asset.frame(1, later=nested(5000)))):
            connection.send(message)
        assert json.loads(connection.recv(20))["highest_contiguous_sequence"] == 1


@pytest.mark.parametrize(
    ("fragments", "reason"),
    [([b" " * MAX_FRAME_BYTES] * 5, "too big"), ([b""] * 5000, "4096 fragments")],
    ids=["large", "empty"],
)
def test_the_websocket_closes_on_a_message_that_does_not_end(ackord, fragments, reason):
    with websocket(Asset(ackord)) as connection, cheaply(ackord), pytest.raises(ConnectionClosed, match=reason):  # noqa: PT012
        connection.send(fragments)
        connection.recv(5)


@pytest.mark.parametrize("leaf", ["frames", "status"])
def test_a_topic_takes_costly_messages_in_its_stride_and_the_broker_drops_whoever_sends_more(ackord, leaf):
    asset = Asset(ackord)
    with asset.mqtt() as client, cheaply(ackord):
        for message in (*costly_messages(asset), status(asset.session, 0) | {"later": nested(5000)}, asset.frame(1)):
            client.send(message, leaf)
        eventually(lambda: 1 in client.acks)
        client.send(bytes(MAX_MESSAGE_BYTES + 1), leaf)
        eventually(lambda: client.events.get(timeout=10) == "disconnected")


def test_the_other_limited_routes_say_when_to_come_back(ackord, tokens):
    url = ackord.start_web(ACKORD_RATE_LIMIT="1/hour")
    counts = dict.fromkeys([f"events_{fate}" for fate in ("tracked", "sent", "lost", "filtered", "buffered")], 0)
    report = counts | {"device_id": costly.event()["event_id"], "loss_breakdown": {}, "filter_breakdown": {}}
    for path, expected in ((VENDOR, 429), (routes.DRONE_SESSIONS, 429), (routes.GAME_DIAGNOSTICS, 503)):
        _, response = (ackord.request("POST", path, tokens[path], report, url=url) for _ in range(2))
        assert (response.status, "Retry-After" in response.headers) == (expected, True), path
