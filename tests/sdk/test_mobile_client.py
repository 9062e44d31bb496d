"""The client's acceptance criteria, and what is particular to the mobile client."""

import uuid
from datetime import UTC, datetime

import jwt
import pytest

from tests.support.clients import error_reply, failing, file_bytes, mobile_client, queue_file
from tests.support.deployment import eventually
from tests.support.rigs import MobileRig


@pytest.fixture
def rig(tmp_path):
    rig = MobileRig(tmp_path)
    rig.start()
    yield rig
    rig.stop()


def test_client_uuid_and_monotonic_sequence(rig):
    rig.record(2)
    rig.record_value(float("nan"))
    rig.record()
    rig.start()
    rig.record()
    rig.drain()
    events = list(rig.server.stored.values())
    assert {uuid.UUID(event["event_id"]).version for event in events} == {4}
    assert [event["client_sequence"] for event in events] == [0, 1, 2, 0]
    assert len({event["application_session_id"] for event in events}) == 2


def test_queue_write_occurs_before_upload(rig):
    recorded = rig.record_value(0)
    with mobile_client(rig.folder, key_store=rig.keys) as another_process:
        another_process.sign_in("user-ann", "token")
        assert (another_process.pending(), rig.server.requests) == ([recorded.event_id], [])
        another_process.sign_out()


def test_queue_uses_keystore_backed_aes_gcm(rig):
    rig.record()
    with queue_file(rig.folder) as sql:
        (body,) = sql.execute("SELECT body FROM records").fetchone()
        sql.execute("UPDATE records SET body = ?", [body[:-1] + bytes([body[-1] ^ 1])])
        assert rig.client.pending() == []
        sql.execute("UPDATE records SET body = ?", [body])
    assert len(rig.client.pending()) == 1
    rig.keys.locked = True
    assert rig.start().pending() == []


def test_upload_contains_at_most_50_events(rig):
    rig.record(120)
    rig.drain()
    assert rig.server.sizes() == [50, 50, 20]


def test_accepted_and_duplicate_events_are_deleted(rig):
    rig.record(2)
    rig.server.script = [rig.server.lose_the_answer]
    rig.drain()
    assert rig.server.requests[0]["events"] == rig.server.requests[1]["events"]
    assert rig.outcomes() == {"sent": 2}


def test_retry_backoff_capped_at_six_hours(rig):
    rig.record()
    rig.server.script, waits = [None] * 20, []
    while (wait := rig.client.deliver_due()) is not None:
        waits.append(wait)
        rig.clock.now += wait + 0.001
    assert waits[:12] == sorted(waits[:12])
    assert waits[0] <= 5
    assert all(4.5 * 3600 <= wait <= 6 * 3600 for wait in waits[13:])


def test_permanent_failures_are_quarantined_and_retryable_ones_hold_nothing_up(rig):
    ids = [rig.record_value(number).event_id for number in range(3)]
    rig.server.reject = lambda event: {0: ("timestamp_in_future", True), 1: ("unknown_field", False)}.get(
        event["payload"]["n"]
    )
    assert rig.client.deliver_due() > 0
    assert (rig.stored(), rig.client.pending()) == ([2], [ids[0]])
    assert rig.client.quarantined() == [(ids[1], "screen.viewed", "unknown_field", "", rig.clock.now, 1)]


def test_the_quarantine_is_bounded(rig):
    rig.server.reject = lambda event: ("unknown_field", False)
    rig.record(510)
    rig.drain()
    assert (len(rig.client.quarantined()), rig.outcomes()) == (500, {"server_reject": 510})


def test_connectivity_constrained_delivery(rig):
    client = rig.start(background=True, flush_at=1)
    client.set_online(False)
    rig.record()
    assert (client.flush(), rig.server.requests) == (False, [])
    client.set_online(True)
    eventually(rig.stored)


@pytest.mark.parametrize(
    "trigger",
    [
        lambda rig: rig.record(2),
        lambda rig: rig.client.record("game_session.completed", {"n": 9}),
        lambda rig: rig.client.end_game_session(),
        lambda rig: rig.client.entered_background(),
        lambda rig: rig.client.close(),
    ],
    ids=["threshold", "completion event", "end of a game session", "background", "close"],
)
def test_flush_on_threshold_completion_or_backgrounding(rig, trigger):
    rig.start(background=True, flush_at=3, flush_every=3600)
    eventually(lambda: rig.client._pump._wakes.empty() and rig.client.flush())
    rig.record()
    trigger(rig)
    eventually(lambda: 0 in rig.stored(), seconds=10)


def test_flush_on_a_schedule(rig):
    rig.start(background=True, flush_every=0.05)
    for count in (1, 2):
        rig.record()
        eventually(lambda: len(rig.stored()) == count)  # noqa: B023


def test_pending_analytics_purged_on_consent_withdrawal(rig):
    rig.record(2)
    rig.client.record("licence.accepted", {"n": 10}, operational=True)
    rig.client.set_consent(False)
    assert rig.record_value(3).reason == "consent_required"
    rig.client.record("consent.updated", {"n": 11})
    rig.drain()
    assert (rig.stored(), rig.outcomes()) == ([10, 11], {"purged": 2, "consent_required": 1, "sent": 2})


def test_events_purged_during_an_upload_that_fails_never_come_back_and_leave_the_disk(rig):
    rig.record(3)
    with queue_file(rig.folder) as sql:
        bodies = [body[-40:] for (body,) in sql.execute("SELECT body FROM records")]
    assert all(body in file_bytes(rig.folder) for body in bodies)
    rig.server.script = [lambda request: rig.client.set_consent(False)]
    rig.drain()
    assert not any(body in file_bytes(rig.folder) for body in bodies)
    assert (len(rig.server.requests), rig.outcomes()) == (1, {"purged": 3})


def test_a_withdrawal_that_the_disk_refuses_still_stops_uploads(rig):
    rig.record()
    with failing(rig.folder, "DELETE"):
        rig.client.set_consent(False)
        rig.client.sign_in("user-ann", "token")
        assert not rig.record_value(1)
        rig.client.deliver_due()
    rig.drain()
    assert (rig.server.requests, rig.outcomes()["purged"]) == ([], 1)


def test_a_withdrawal_that_the_disk_refused_is_saved_at_close(rig):
    rig.record()
    with failing(rig.folder, "DELETE"):
        assert rig.client.set_consent(False) is False
    rig.client.sign_out()
    assert rig.start().pending() == []


def test_a_jwt_that_names_someone_else_is_never_used(rig):
    rig.record()
    rig.token = lambda: jwt.encode({"sub": "user-bob"}, "k" * 32)
    assert (rig.client.flush(0.1), rig.server.requests) == (False, [])
    rig.token = lambda: jwt.encode({"sub": "x", "uid": "user-ann"}, "k" * 32)
    assert rig.client.flush()


def test_consent_is_remembered_for_one_user_and_one_policy(rig):
    def records(user, **options):
        with mobile_client(rig.folder, key_store=rig.keys, transport=rig.server, **options) as client:
            client.sign_in(user, "token")
            return bool(client.record("screen.viewed"))

    assert [records("user-ann"), records("user-bob"), records("user-ann", policy_version="new")] == [True, False, False]


def test_one_users_events_never_travel_with_anothers_token(rig):
    def switch_while_fetching():
        rig.client.sign_in("user-bob", "bobs-token")
        return "bobs-token"

    rig.record()
    rig.token = switch_while_fetching
    rig.client.deliver_due()
    rig.client.set_consent(True)
    rig.record()
    rig.drain()
    rig.client.sign_in("user-ann", "anns-token")
    rig.drain()
    assert rig.server.tokens == ["bobs-token", "anns-token"]
    assert [rig.values_in(request) for request in rig.server.requests] == [[1], [0]]


def test_a_fast_clock_is_corrected_and_queued_times_are_not_rewritten(rig):
    def seconds_ahead(text):
        return datetime.fromisoformat(text).timestamp() - rig.clock.now

    rig.clock.error, rig.server.server_time = 600, lambda: rig.clock.now
    rig.record()
    true_time = datetime.fromtimestamp(rig.clock.now, UTC).isoformat()
    rig.server.script = [error_reply(400, "clock_skew", True, server_time=true_time)]
    rig.drain()
    rig.record()
    rig.clock.error = 0  # someone puts the clock right
    rig.record()
    rig.drain()
    assert [seconds_ahead(batch["sent_at"]) for batch in rig.server.requests] == [600, 0, 0]
    assert [seconds_ahead(event["occurred_at"]) for event in rig.server.stored.values()] == [600, 0, 0]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda client: client.record("a", {}, gameid="x"), "Not a context field: gameid"),
        (lambda client: client.record("a", [1]), "payload must be a dict"),
        (lambda client: client.record(None), "event_type must be"),
        (lambda client: client.set_consent("no"), "True or False"),
        (lambda client: client.sign_in(7, "token"), "actor_id must be"),
        (lambda client: client.sign_in("u", None), "token must be"),
        (lambda client: client.sign_out() or client.record("a"), "Call sign_in"),
        (lambda client: client.close() or client.record("a"), "closed"),
    ],
)
def test_a_programmers_mistake_gets_a_clear_error(rig, mistake, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake(rig.client)
