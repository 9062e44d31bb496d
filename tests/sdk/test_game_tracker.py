import json
import threading

import pytest

from ackord.events import LevelCompleted, LevelStarted
from ackord.game import Result, document_of
from tests.support.clients import queue_file, reply
from tests.support.deployment import eventually
from tests.support.rigs import GameRig

STARTED = LevelStarted(level_id=1, difficulty="easy")


@pytest.fixture
def rig(tmp_path):
    rig = GameRig(tmp_path)
    rig.start()
    yield rig
    rig.stop()


def configure(rig, blocked=(), **rates):
    rig.server.config = {"blocked": list(blocked), "sample_rates": {name[1:]: rate for name, rate in rates.items()}}
    rig.client.flush()


def test_a_builder_gives_the_event_document():
    assert document_of(LevelCompleted(level_id=150, moves_used=23, stars_earned=3, boosters_used=["hammer"])) == {
        "ver": 2,
        "id": 1001,
        "params": {"level_id": 150, "moves_used": 23, "stars_earned": 3, "boosters_used": ["hammer"]},
        "fill": ["user_id", "session_id", "timestamp"],
        "category": ["gameplay"],
        "data_types": {"contains_pii": False},
    }


def test_a_call_has_the_seven_parameters_and_keeps_its_own_player(rig):
    first = rig.client.session_id
    for event in (STARTED, json.dumps(document_of(STARTED))):
        rig.client.track(event)
    second = rig.client.start_session("user-bob", sign_in_source=2)
    rig.client.track(document_of(STARTED))
    rig.drain()
    event = {"type": 1000, "parameters": {"level_id": 1, "difficulty": "easy"}, "category": ["gameplay"]}
    assert [call["params"] for call in rig.server.requests[0]] == [
        ["com.example.game", 1, 1_800_000_000_000, first, 0, "user-ann", event],
        ["com.example.game", 1, 1_800_000_000_000, first, 1, "user-ann", event],
        ["com.example.game", 2, 1_800_000_000_000, second, 0, "user-bob", event],
    ]


def test_the_six_results_and_diagnostics_that_balance_and_reach_the_server(rig):
    configure(rig, blocked=[1], _2=0.000001)
    rig.server.reject = lambda event: ("unknown_event_type", False) if event["type"] == 3 else None
    expected = [
        (STARTED, Result.OK),
        ({"id": 3.0}, Result.OK),
        ("{", Result.INVALID_JSON),
        ({"id": "1000"}, Result.MISSING_EVENT_ID),
        ({"id": 1000, "params": {"k": "x" * 65536}}, Result.EVENT_TOO_LARGE),
        ({"id": 1}, Result.EVENT_BLOCKED),
        ({"id": 1000, "data_types": {"contains_pii": True}}, Result.EVENT_BLOCKED),
        ({"id": 2}, Result.SAMPLED_OUT),
    ]
    assert [(event, rig.client.track(event)) for event, _ in expected] == expected
    rig.client.flush()
    rig.client.track(STARTED)
    report = rig.client.diagnostics()
    assert [report[f"events_{name}"] for name in ("tracked", "sent", "lost", "filtered", "buffered")] == [9, 1, 4, 3, 1]
    assert {reason for reason, count in (report["loss_breakdown"] | report["filter_breakdown"]).items() if count} == {
        *("parse_error", "missing_event_id", "size_limit", "server_reject", "blocked", "contains_pii", "sampled_out")
    }
    assert (report["batches_sent"], report["bytes_sent"] > 0, rig.server.report["events_lost"]) == (1, True, 4)
    assert [call["params"][6]["type"] for call in rig.server.requests[0]] == [1000, 3]


def test_sampling_is_stable_within_a_session_and_its_rate_travels_with_the_event(rig):
    configure(rig, _1000=0.25)
    kept = 0
    for _ in range(1000):
        rig.client.start_session()
        (result,) = {rig.client.track(STARTED) for _ in range(3)}
        kept += result is Result.OK
    rig.drain()
    assert 170 < kept < 330
    assert [event["sample_rate"] for event in rig.server.stored.values()] == [0.25] * 3 * kept


def test_filters_survive_a_restart_and_an_impostors_answer(rig):
    configure(rig, blocked=[1000])
    rig.server.config = {}
    rig.start().flush()
    assert rig.client.track(STARTED) is Result.EVENT_BLOCKED


def test_a_backlog_drains_in_order_in_batches_of_100_without_a_pause(rig):
    for number in range(10_050):
        rig.client.track({"id": 1000, "params": {"n": number}})
    assert rig.client.diagnostics()["buffer_usage_percent"] == 100
    assert rig.client.deliver_due() is None
    assert [rig.values_in(calls) for calls in rig.server.requests] == [
        list(range(start, start + 100)) for start in range(50, 10_050, 100)
    ]
    assert rig.outcomes() == {"buffer_overflow": 50, "sent": 10_000}


def test_calls_are_deleted_one_by_one(rig):
    rig.record(3)
    rig.server.script = [lambda calls: reply(200, rig.server.answer(calls).json()[:2])]
    rig.client.deliver_due()
    assert rig.outcomes() == {"sent": 2, "buffered": 1}


def test_track_waits_for_neither_the_disk_nor_the_network(rig):
    stuck = threading.Event()
    rig.server.always = lambda calls: stuck.wait(30) and None
    rig.start(background=True, base_interval=0.01)
    rig.record()
    eventually(lambda: rig.server.requests)
    with queue_file(rig.folder) as sql:
        sql.execute("BEGIN IMMEDIATE")
        assert {rig.client.track(STARTED) for _ in range(500)} == {Result.OK}
        sql.execute("ROLLBACK")
        eventually(lambda: sql.execute("SELECT count(*) FROM records").fetchone() == (501,))
    stuck.set()


def test_an_event_is_what_it_was_when_tracked(rig):
    params = {"n": 1}
    rig.client.track({"id": 1000, "params": params})
    params["n"] = 2
    assert rig.client.entered_background()
    assert rig.stored() == [1]


def test_contact_data_is_refused_as_a_player_id(rig):
    with pytest.raises(ValueError, match="opaque"):
        rig.client.start_session("ada@example.org")
