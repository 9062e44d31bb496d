import json
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from ackord.contract.routes import GAME_CONFIG, GAME_DIAGNOSTICS, GAME_RPC, MOBILE_EVENTS
from ackord.events import LevelFailed, LevelStarted
from ackord.game import Result
from tests.support.clients import game_tracker
from tests.support.deployment import ROOT, eventually, refusal
from tests.support.events import ABSENT, GAME, call, dump, nested, new_id, verbatim


@pytest.fixture
def token(ackord):
    return ackord.issue("game", GAME)


@pytest.fixture
def rpc(ackord, token):
    return lambda body, **options: ackord.request("POST", GAME_RPC, token, body, **options)


def results(response):
    assert response.status == 200
    return [
        entry["result"]["duplicate"] if "result" in entry else entry["error"]["data"]["code"]
        for entry in response.json()
    ]


def error(code, message, call_id=None):
    return {"jsonrpc": "2.0", "error": {"code": code, "message": message}, "id": call_id}


INVALID, UNPARSED = error(-32600, "Invalid Request"), error(-32700, "Parse error")


# The examples of the JSON-RPC 2.0 specification. We have none of its methods.
@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"jsonrpc": "2.0", "method": "update", "params": [1,2,3,4,5]}', None),
        ('{"jsonrpc": "2.0", "method": "foobar"}', None),
        ('{"jsonrpc": "2.0", "method": "foobar", "id": "1"}', error(-32601, "Method not found", "1")),
        ('{"jsonrpc": "2.0", "method": "foobar, "params": "bar", "baz]', UNPARSED),
        ('{"jsonrpc": "2.0", "method": 1, "params": "bar"}', INVALID),
        ('[{"jsonrpc": "2.0", "method": "sum", "params": [1,2,4], "id": "1"}, {"jsonrpc": "2.0", "method"]', UNPARSED),
        ("[]", INVALID),
        ("[1]", [INVALID]),
        ("[1,2,3]", [INVALID] * 3),
        ('[{"jsonrpc": "2.0", "method": "notify_sum", "params": [1,2,4]}, {"jsonrpc": "2.0", "method": "hi"}]', None),
    ],
)
def test_the_json_rpc_specifications_examples(rpc, body, expected):
    response = rpc(body.encode())
    assert (response.status, json.loads(response.data or "null")) == (200, expected)


def test_a_mixed_batch_answers_each_call_that_has_an_id(ackord, rpc):
    player = new_id()
    unknown = {"jsonrpc": "2.0", "method": "foo.get", "params": {"name": "myself"}, "id": "5"}
    assert rpc([call(player, 0, call_id=None), call(player, 1, call_id=ABSENT), {"foo": "boo"}, unknown]).json() == [
        {"jsonrpc": "2.0", "result": {"duplicate": False}, "id": None},
        INVALID,
        error(-32601, "Method not found", "5"),
    ]
    assert rpc(call(player, 0, call_id=2**70)).json() == {"jsonrpc": "2.0", "result": {"duplicate": True}, "id": 2**70}
    assert (rpc(call(player, 2, call_id=ABSENT)).data, ackord.count(player, "game_events")) == (b"", 3)


def test_a_calls_identity_is_its_app_player_session_counter_and_timestamp(ackord, rpc):
    player = new_id()
    repeat = call(player, 0.0, parameters__level_id=9)
    others = [call(player, 1), call(player, session="another"), call(player, timestamp=-5), call(new_id())]
    assert results(rpc([call(player), repeat, *others])) == [False, True, False, False, False, False]
    query = "SELECT timestamp_ms, payload->'level_id' FROM game_events WHERE actor_id = %s ORDER BY 1"
    assert ackord.rows(query, player) == [(-5, 3), *[(1_800_000_000_000, 3)] * 3]


def test_a_refused_call_is_recorded_without_its_value_and_its_siblings_are_stored(ackord, rpc):
    player, canary = new_id(), "canary5647382910"
    other_game, short = call(player), call(player)
    other_game["params"][0], short["params"] = canary, short["params"][:6]
    refused = [
        (other_game, "actor_mismatch"),
        (short, "invalid_event"),
        (call(player, "1"), "invalid_event"),
        (call(player, 2**63), "invalid_event"),
        (call(player, session="é" * 129), "invalid_event"),
        (call(f"{canary}@example.org"), "prohibited_content"),
        (call(player, type=7), "unknown_event_type"),
        (call(player, type=None), "invalid_event"),
        (call(player, parameters__difficulty=canary * 4200), "payload_too_large"),
        (call(player, parameters__password=canary), "prohibited_content"),
        (call(player, category=[f"{canary}@example.org"]), "prohibited_content"),
        (call(player, **{canary: 1}), "unknown_field"),
        (call(player, parameters=ABSENT), "invalid_payload"),
        (call(player, parameters__level_id=canary), "invalid_payload"),
        (call(player, parameters__level_id=verbatim("NaN")), "invalid_event"),
        (call(player, parameters__level_id=nested(9000)), "invalid_payload"),
        (call(player, sample_rate=0), "invalid_event"),
    ]
    response = rpc([*(spoilt for spoilt, _ in refused), call(player, sample_rate=None, category=["a"])])
    assert results(response) == [*(code for _, code in refused), False]
    assert {entry["error"]["code"] for entry in response.json()[:-1]} == {-32602}
    counts = "SELECT accepted_count, rejected_count FROM game_event_batches WHERE actor_id = %s"
    assert ackord.rows(counts, player) == [(1, len(refused))]
    assert canary not in response.data.decode() + ackord.everything_stored() + ackord.logs()


def test_a_batch_has_at_most_1000_calls(rpc):
    calls = [call(new_id()) for _ in range(1001)]
    assert refusal(rpc(calls)) == (413, "request_too_large")
    assert results(rpc(calls[:1000])) == [False] * 1000


def test_a_game_token_is_for_its_routes_alone_is_never_logged_and_is_revoked_alone(ackord, token):
    shipped = ackord.cli("token", "game", GAME).stdout.strip()
    path = f"{GAME_RPC}?key={shipped}"
    assert ackord.request("POST", path, body=call(new_id())).json()["result"] == {"duplicate": False}
    assert refusal(ackord.request("POST", MOBILE_EVENTS["user"], shipped, {})) == (403, "wrong_route")
    assert refusal(ackord.request("GET", GAME_CONFIG, ackord.issue("game", "other"))) == (
        403,
        "application_not_allowed",
    )
    with socket.create_connection(("127.0.0.1", urlsplit(ackord.url).port)) as connection:
        connection.sendall(f"POST {path} and more HTTP/1.1\r\n\r\n".encode())
        assert b"400" in connection.recv(20)
    ackord.cli("token", "revoke", shipped)
    eventually(lambda: ackord.request("POST", path, body=call()).status == 401, seconds=5)
    assert ackord.request("GET", GAME_CONFIG, token).status == 200
    assert shipped[-30:] not in ackord.logs()


def test_the_rate_limit_is_for_each_player_and_is_a_503(ackord, rpc):
    url, busy = ackord.start_web(ACKORD_RATE_LIMIT="2/hour"), new_id()
    assert [rpc(call(busy, counter), url=url).status for counter in range(3)] == [200, 200, 503]
    assert int(rpc([call(new_id()), call(busy)], url=url).headers["Retry-After"]) > 3000
    assert rpc(call(new_id()), url=url).status == 200


def test_a_sender_that_deletes_on_any_200_or_4xx_loses_nothing_to_our_faults(ackord, rpc, token):
    player, buffer, children = new_id(), [], ackord.stack.children

    def track_and_send(**changes):
        buffer.append(call(player, len(tracked), **changes))
        tracked.append(len(tracked))
        return send()

    def send():
        if rpc(list(buffer)).status < 500:
            buffer.clear()
        return not buffer

    tracked = []
    for name in ("postgres", "redis"):
        children[name].kill()
        track_and_send()
        children[name].start()
        eventually(send)
    ackord.stop_workers()
    track_and_send()
    crashing = ackord.start("crashing", "python -m tests.support.faulty_worker CrashOnPoison")
    eventually(send)
    track_and_send(parameters__difficulty="poison")
    crashing.stop()
    ackord.workers[0].start()
    eventually(send)

    with socket.create_connection(("127.0.0.1", urlsplit(ackord.url).port)) as connection:
        head = f"POST {GAME_RPC}?key={token} HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n"
        connection.sendall(head.encode() + dump(call(player))[:50])
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12) == b"HTTP/1.1 503"
    assert ackord.count(player, "game_events") == len(tracked)


def test_operators_block_and_sample_and_the_sdk_follows(ackord, token, tmp_path):
    player, before = new_id(), ackord.request("GET", GAME_CONFIG, token)
    assert ackord.request("GET", GAME_CONFIG, token, headers={"If-None-Match": before.headers["ETag"]}).status == 304
    ackord.cli("game", "block", GAME, 1002)
    ackord.cli("game", "sample", GAME, "level_started", 0.5)
    expected = {"blocked": [1002], "sample_rates": {"1000": 0.5}}
    eventually(lambda: ackord.request("GET", GAME_CONFIG, token).json() == expected, seconds=5)
    with game_tracker(tmp_path, ackord.url, token, player_id=player) as tracker:
        tracker.flush()
        assert tracker.track(LevelFailed(level_id=1, moves_used=2, fail_reason="time")) is Result.EVENT_BLOCKED
        while tracker.track(LevelStarted(level_id=1, difficulty="easy")) is not Result.OK:
            tracker.start_session()
        tracker.track("{")
    ackord.rows("DELETE FROM game_sample_rates")
    assert ackord.value("SELECT sum(1 / sample_rate) FROM game_events WHERE actor_id = %s", player) == 2
    report = ackord.value("SELECT diagnostics FROM game_devices ORDER BY reported_at DESC LIMIT 1")
    assert (report["events_sent"], report["loss_breakdown"]["parse_error"]) == (1, 1)
    unbalanced = ackord.request("POST", GAME_DIAGNOSTICS, token, report | {"events_sent": 2})
    assert refusal(unbalanced) == (400, "invalid_request")


def test_events_of_games_that_share_a_queue_and_just_exit_are_all_stored(ackord, token, tmp_path):
    program = """
import pathlib, sys
from tests.support.clients import game_tracker
tracker = game_tracker(pathlib.Path(sys.argv[1]), *sys.argv[2:4], player_id=sys.argv[4], background=True)
for level in range(400):
    tracker.track({"id": 2001, "params": {"transaction_id": str(level), "product_id": "gems"}})
"""
    player = new_id()
    games = [
        subprocess.Popen([sys.executable, "-c", program, tmp_path, ackord.url, token, player], cwd=ROOT) for _ in "ab"
    ]
    assert [game.wait() for game in games] == [0, 0]
    with game_tracker(tmp_path, ackord.url, token) as tracker:
        assert tracker.flush(30)
    assert ackord.count(player, "game_events") == 800


def test_a_fleet_of_games_with_faults_reconciles(ackord):
    assert "none twice" in ackord.cli("simulate", "--game", 6, "--events", 120, "--faults", "--seed", 1).stdout
