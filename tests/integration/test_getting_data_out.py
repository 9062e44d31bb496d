import csv
import io
import json

import pytest
from pyarrow import parquet

from core.database.statements import copy_rows
from core.errors import AckordError
from core.migrate import migrate
from core.mobile.rules import COLUMNS
from core.operations.datasets import DATASETS, EVENTS, Selection
from core.operations.export import FORMATS, export
from core.operations.feed import page
from tests.support.deployment import eventually
from tests.support.events import user_event
from tests.support.store import commit, judged

TRICKY = 'quote " comma , backslash \\ newline \n tab \t \x01\x02 नमस्ते 🎮'


def exported(services, format_, selection=None):
    out, counts = io.BytesIO(), []
    export(services.database, selection or Selection(EVENTS), format_, out, counts.append)
    if format_ == "parquet":
        rows = parquet.read_table(out).to_pylist()
    elif format_ == "csv":
        rows = list(csv.DictReader(io.StringIO(out.getvalue().decode(), newline="")))
    else:
        rows = [json.loads(line) for line in out.getvalue().splitlines()]
    assert sum(counts) == len(rows)
    return rows


def store_for(services, user, number=1, **changes):
    events = [user_event(user, **changes) for _ in range(number)]
    commit(services, judged(services, user, events))
    return [event["event_id"] for event in events]


def test_ndjson_is_what_postgresql_itself_makes_of_each_row(services):
    store_for(services, 'a "user" \\', context__extra={"k": TRICKY}, client_sequence=2**63 - 1)
    expected = services.database.records(
        "SELECT to_jsonb(e) - 'feed_position' AS e FROM analytics_intake.mobile_events e"
    )
    assert exported(services, "ndjson") == [expected[0]["e"]]


@pytest.mark.parametrize("format_", ["csv", "parquet"])
def test_any_text_survives_the_other_formats(services, format_):
    store_for(services, "NULL", context__extra={"k": TRICKY}, timezone_offset_minutes=-60)
    (row,) = exported(services, format_)
    assert (json.loads(row["context"])["extra"], row["actor_id"]) == ({"k": TRICKY}, "NULL")
    assert (row["timezone_offset_minutes"], row["group_session_id"]) == (
        ("-60", "") if format_ == "csv" else (-60, None)
    )


@pytest.mark.parametrize("user", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1"])
def test_csv_cells_cannot_be_formulas(services, user):
    store_for(services, user)
    assert exported(services, "csv")[0]["actor_id"] == f"'{user}"


@pytest.mark.parametrize("format_", FORMATS)
def test_many_rows_and_none(services, format_):
    ids = store_for(services, "o'brien %s", 2500)
    store_for(services, "another")
    assert sorted(row["event_id"] for row in exported(services, format_, Selection(EVENTS, "o'brien %s"))) == sorted(
        ids
    )
    assert [exported(services, format_, Selection(DATASETS[name])) for name in ("game-events", "frames")] == [[], []]


def test_an_export_that_is_cut_off_says_so(services):
    store_for(services, "user-1", 3000, context__extra={"k": "x" * 8000})

    def cut_off(rows):
        services.database.rows(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY (SELECT concat%'"
        )

    with pytest.raises(AckordError):
        export(services.database, Selection(EVENTS), "ndjson", io.BytesIO(), cut_off)


class Consumer:
    def __init__(self, services):
        self.services, self.cursor, self.seen = services, "", []

    def read(self):
        while True:
            answer = json.loads(page(self.services.database, EVENTS, self.cursor, limit=3))
            self.cursor = answer["cursor"]
            self.seen += [item["event_id"] for item in answer["items"]]
            if not answer["has_more"]:
                return sorted(self.seen)


def test_the_feed_never_skips_a_late_commit(services):
    consumer, late = Consumer(services), user_event()
    first = store_for(services, "user-1", 7)
    eventually(lambda: consumer.read() == sorted(first))
    with services.database.transaction() as slow:
        copy_rows(slow, "mobile_events", COLUMNS, [judged(services, "user-1", [late]).verdicts[0].row])
        overtaking = store_for(services, "user-1", 4)
        consumer.read()
    eventually(lambda: consumer.read() == sorted([*first, late["event_id"], *overtaking]), seconds=20)


def test_the_feed_goes_on_after_a_restore_into_a_younger_cluster(services):
    column = "ALTER TABLE analytics_intake.mobile_events ALTER feed_position SET DEFAULT"
    services.database.rows(f"{column} 9000000000000")
    restored = store_for(services, "user-1")
    services.database.rows(f"{column} analytics_intake.feed_position()")
    migrate(services.database)
    consumer = Consumer(services)
    eventually(lambda: consumer.read() == restored)
    newer = store_for(services, "user-1")
    eventually(lambda: consumer.read() == sorted(restored + newer))
