"""Retention, erasure and deletion: bodies go, and no replay comes back."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice
from types import SimpleNamespace

from core.activity import merge_old_activity
from core.keys import Keyring
from core.operations import deletion, erasure
from core.operations.datasets import EVENTS, Selection
from core.operations.retention import purge, set_period
from tests.support.deployment import eventually
from tests.support.events import moment, user_event
from tests.support.store import commit, count, judged


def store(services, events, user="user-1", days_ago=0):
    received_at = datetime.now(UTC) - timedelta(days=days_ago)
    dated = [event | {"occurred_at": received_at.isoformat()} if days_ago else event for event in events]
    return commit(services, judged(services, user, dated, received_at=received_at))[0]


def counts(services):
    return [count(services, f"mobile_{table}") for table in ("events", "event_batches", "event_rejections")]


def test_by_default_only_rejections_expire(services):
    store(services, [user_event(), user_event(payload=[])], days_ago=31)
    store(services, [user_event(payload=[])], days_ago=29)
    purge(services, 10)
    assert counts(services) == [1, 2, 1]


def test_retention_deletes_in_steps_and_a_replay_is_still_a_duplicate(services, monkeypatch):
    monkeypatch.setattr(deletion, "STEP_ROWS", 2)
    old = [user_event() for _ in range(5)]
    store(services, old, days_ago=8)
    store(services, [user_event()], days_ago=6)
    set_period(services.database, "events", timedelta(days=7))
    assert (purge(services, 10), counts(services)) == (6, [1, 1, 0])
    assert store(services, old) == ["duplicate"] * 5
    assert store(services, [user_event("user-2", event_id=old[0]["event_id"])], "user-2") == ["id_conflict"]


def test_the_rest_after_a_step_depends_on_that_step_alone(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=(rests := []).append)
    monkeypatch.setattr(deletion, "time", clock)

    def step():
        clock.now += 1
        return deletion.STEP_ROWS

    for _ in islice(deletion.gently(step), 3):
        clock.now += 100  # other tables' turns
    assert rests == [5, 5]


def test_deletion_by_type_and_time_takes_only_what_matches(services, monkeypatch):
    monkeypatch.setattr(deletion, "STEP_ROWS", 1)
    screens = [user_event(event_type="screen.viewed", payload={"screen_id": "a"}) for _ in range(26)]
    store(services, [screens[0], user_event()], days_ago=3)
    for start in range(1, 26, 5):
        store(services, [*screens[start : start + 5], user_event()])
    selection = Selection(EVENTS, event_type="screen.viewed", since=datetime.now(UTC) - timedelta(days=1))
    assert deletion.count_selected(services, selection) == sum(deletion.delete_selected(services, selection)) == 25
    assert (count(services, "mobile_events"), store(services, screens[1:2])) == (7, ["duplicate"])


def test_erasure_refuses_old_events_and_old_sessions_and_accepts_new_ones(services):
    old, fast_clock = user_event(), user_event(occurred_at=moment(minutes=6))
    assert store(services, [old, fast_clock]) == ["stored", "timestamp_in_future"]
    store(services, [user_event("user-2")], "user-2")
    unsent = user_event()
    assert erasure.dry_run(services, "user", "user-1").rows == erasure.erase(services, "user", "user-1").rows
    assert counts(services) == [1, 1, 0]

    later = [old, unsent, fast_clock | {"occurred_at": moment(minutes=4)}, user_event(payload=[])]
    assert store(services, later) == ["subject_erased"] * 3 + ["invalid_payload"]
    assert set(erasure.dry_run(services, "user", "user-1").rows.values()) == {0}
    assert store(services, [user_event(occurred_at=moment(seconds=1)), fast_clock]) == ["stored", "timestamp_in_future"]
    assert erasure.dry_run(services, "user", "user-1").rows["mobile_event_rejections"] == 0


def test_erasure_wins_a_race_with_a_transaction_that_is_under_way(services):
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"
    with ThreadPoolExecutor() as pool:
        with services.database.transaction() as blocker:
            blocker.execute("LOCK analytics_intake.activity")
            intake = pool.submit(store, services, [user_event()])
            eventually(lambda: services.database.value(waiting) == 1)
            erasing = pool.submit(erasure.erase, services, "user", "user-1")
            eventually(lambda: services.database.value(waiting) == 2 or erasing.done())
        assert (intake.result(), erasing.result().rows["mobile_events"]) == (["stored"], 1)
    assert counts(services) == [0, 0, 0]


def test_nothing_from_before_an_erasure_survives_a_stream_of_batches(services):
    before, stop = moment(seconds=-1), threading.Event()

    def stream():
        while not stop.is_set():
            store(services, [user_event(occurred_at=before)])

    with ThreadPoolExecutor() as pool:
        streams = [pool.submit(stream) for _ in range(2)]
        eventually(lambda: count(services, "mobile_events") > 10)
        erasure.erase(services, "user", "user-1")
        stop.set()
        assert [stream.result() for stream in streams] == [None, None]
    assert set(erasure.dry_run(services, "user", "user-1").rows.values()) == {0}


def test_an_erasure_holds_while_its_key_is_on_the_ring(services):
    event, old_ring = user_event(), services.settings.hash_keys
    erasure.erase(services, "user", "user-1")
    new_ring = Keyring.parse(Keyring.new_entry())
    vars(services.settings)["hash_keys"] = Keyring(new_ring.keys | old_ring.keys)
    assert store(services, [event]) == ["subject_erased"]
    assert erasure.missing_hash_keys(services.database, new_ring) == ["dev"]


def test_merging_old_activity_keeps_its_totals(services):
    for age in ("40 days", "40 days", "3 hours", "1 minute"):
        services.database.rows(
            "INSERT INTO analytics_intake.activity VALUES (now() - %s::interval, %s, '', '', '', 'stored', 5, now())",
            [age, uuid.uuid4().int % 10**9],
        )
    merge_old_activity(services.database)
    assert services.database.rows("SELECT count FROM analytics_intake.activity ORDER BY period") == [(10,), (5,), (5,)]
