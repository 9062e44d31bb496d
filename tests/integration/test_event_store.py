import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest

from core.database import Database
from core.database.locks import intake_transaction
from core.intake import store
from core.operations.datasets import EVENTS
from core.operations.deletion import retire_some
from core.queue.consumer import RunAgain
from tests.support.events import user_event
from tests.support.store import commit, count, judged


def add_trigger(services, statement):
    services.database.rows(
        f"""CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NEW; END $$;
            CREATE TRIGGER meddle BEFORE INSERT ON analytics_intake.mobile_events
            FOR EACH ROW EXECUTE FUNCTION meddle()"""
    )


def test_a_redelivered_ingestion_gets_its_first_answer_and_changes_no_count(services):
    earlier = user_event()
    commit(services, judged(services, "user-1", [earlier]))
    ingestion = judged(services, "user-1", [user_event(), earlier, user_event(schema_version=2)])
    first = ["stored", "duplicate", "unsupported_schema_version"]
    assert commit(services, ingestion, ingestion) == [first, first]
    assert commit(services, ingestion) == [first]
    assert [count(services, f"mobile_{table}") for table in ("events", "event_batches", "event_rejections")] == [
        2,
        2,
        1,
    ]


def test_transactions_that_overlap_in_opposite_orders_do_not_deadlock(services):
    add_trigger(services, "PERFORM pg_sleep(0.01)")
    events, start = [user_event() for _ in range(20)], threading.Barrier(2)

    def store(ingestion):
        start.wait()
        return commit(services, ingestion)[0]

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(store, [judged(services, "user-1", order) for order in (events, events[::-1])]))
    assert sorted(results) == [["duplicate"] * 20, ["stored"] * 20]


def test_a_row_that_postgresql_refuses_fails_none_of_its_neighbours(services):
    add_trigger(services, "IF NEW.client_sequence = 13 THEN RAISE 'unlucky'; END IF")
    earlier = user_event()
    commit(services, judged(services, "user-1", [earlier]))
    spoilt = judged(services, "user-1", [earlier, user_event(client_sequence=13), user_event()])
    assert commit(services, judged(services, "user-1", [user_event()]), spoilt) == [
        ["stored"],
        ["duplicate", "temporarily_unavailable", "stored"],
    ]


def test_a_row_that_the_driver_cannot_write_fails_none_of_its_neighbours(services):
    spoilt = judged(services, "user-1", [user_event(), user_event()])
    spoilt.verdicts[0].row = tuple(1.5 if value == 0 else value for value in spoilt.verdicts[0].row)
    assert commit(services, spoilt) == [["temporarily_unavailable", "stored"]]


def test_the_database_refuses_changes_to_a_stored_event(services):
    commit(services, judged(services, "user-1", [user_event()]))
    services.database.rows("UPDATE analytics_intake.mobile_events SET processing_status = 'done'")
    for change in ("payload = '{}'", "actor_id = 'other'", "occurred_at = now()"):
        with pytest.raises(psycopg.errors.RestrictViolation):
            services.database.rows(f"UPDATE analytics_intake.mobile_events SET {change}")


def test_verdicts_by_an_older_catalog_are_not_committed(services):
    ingestion = judged(services, "user-1", [user_event()])
    services.database.rows("INSERT INTO analytics_intake.catalogs VALUES (1, %s)", [services.catalogs.known.source])
    with pytest.raises(RunAgain):
        commit(services, ingestion)
    assert commit(services, judged(services, "user-1", [user_event()])) == [["stored"]]


@pytest.mark.parametrize(("default", "used"), [("off", "on"), ("local", "on"), ("remote_apply", "remote_apply")])
def test_intake_commits_are_synchronous_whatever_the_default(services, default, used):
    database = Database(f"{services.settings.database_url}?options=-csynchronous_commit%3D{default}")
    with closing(database), intake_transaction(database, 5) as connection:
        assert connection.execute("SHOW synchronous_commit").fetchone() == (used,)


@pytest.mark.parametrize("retired", [None, "before", "meanwhile"])
@pytest.mark.parametrize("changes", [{}, {"payload": []}], ids=["valid", "now invalid"])
@pytest.mark.parametrize("position", [0, 1])
def test_a_repeat_is_found_anywhere_in_a_batch(services, monkeypatch, position, changes, retired):
    def retire():
        retire_some(services, EVENTS, "event_id = %(id)s", {"id": old["event_id"]})

    def retire_then_copy(*given, copy=store.copy_rows):
        monkeypatch.undo()
        retire()
        copy(*given)

    old, events, expected = user_event(), [user_event(), user_event()], ["stored", "stored"]
    commit(services, judged(services, "user-1", [old]))
    if retired == "before":
        retire()
    elif retired:
        monkeypatch.setattr(store, "copy_rows", retire_then_copy)
    events.insert(position, old | changes)
    expected.insert(position, "duplicate")
    assert commit(services, judged(services, "user-1", events)) == [expected]
    assert (count(services, "mobile_events"), count(services, "mobile_event_batches")) == (2 if retired else 3, 2)
