"""Operating a database that holds ten million events."""

import os
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from ackord.delivery import HttpTransport
from benchmarks.clients import time_command
from benchmarks.events import MOBILE_TABLES, Case, measure, plain_requests
from benchmarks.figures import Row, Run, alternately
from benchmarks.harness import Bench, scratch_stack
from benchmarks.wrk import Load
from core.identity.issued import issue_revocable
from core.migrate import migrate
from core.operations.erasure import erase
from core.operations.retention import set_period

_EVENTS = 10_000_000
_TABLE = MOBILE_TABLES[0]
_NEWER = f"{_TABLE} WHERE received_at > now() - interval '1 hour'"
_BATCHES = Case("batches of 50", 50)
# Batches of 50 from 20,000 users, over the ten days before yesterday.
_FILL = f"""
    SET search_path = analytics_intake;
    SET maintenance_work_mem = '512MB';
    INSERT INTO mobile_event_batches
    SELECT gen_random_uuid(), gen_random_uuid(), 'consumer-app', 'user', 'user-' || n % 20000, NULL,
           now() - interval '11 days' + n * interval '10 days' / {_EVENTS // 50}, 51, 50, 0, 1, '{{}}'
    FROM generate_series(1, {_EVENTS // 50}) AS n;
    INSERT INTO mobile_event_rejections
    SELECT ingestion_id, 50, batch_id, gen_random_uuid(), application_id, actor_type, actor_id, 'screen.viewed',
           '4.' || (random() * 20)::int, batch_id, 50, 'unknown_field', 'payload.x is not a known field', false,
           received_at
    FROM mobile_event_batches;
    CREATE TEMPORARY TABLE indexes AS SELECT indexname, indexdef FROM pg_indexes
    WHERE tablename = 'mobile_events' AND indexname <> 'mobile_events_pkey';
    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT indexname FROM indexes LOOP EXECUTE 'DROP INDEX ' || name; END LOOP;
        ALTER TABLE mobile_events DROP CONSTRAINT mobile_events_pkey;
    END $$;
    INSERT INTO mobile_events
    SELECT gen_random_uuid(), ingestion_id, received_at, received_at, n, batch_id, batch_id, NULL, 60, 1,
           'game_objective.completed', application_id, actor_type, actor_id, 'pending',
           '{{"app_version": "4.12.0", "platform": "android", "locale": "en-IN", "game_id": "tile-match"}}',
           '{{"analytics_allowed": true, "policy_version": "2026-09"}}',
           '{{"objective_id": "clear-9-tiles", "duration_ms": 45120, "score": 1830}}', number
    FROM (SELECT *, row_number() OVER (ORDER BY received_at) AS number FROM mobile_event_batches) AS batches,
         generate_series(0, 49) AS n;
    DO $$ DECLARE definition text; BEGIN
        FOR definition IN SELECT indexdef FROM indexes LOOP EXECUTE definition; END LOOP;
        ALTER TABLE mobile_events ADD PRIMARY KEY (event_id);
    END $$;
    INSERT INTO activity
    SELECT date_trunc('hour', received_at), -1, 'mobile', 'consumer-app', 'game_objective.completed', 'stored',
           sum(accepted_count), max(received_at) FROM mobile_event_batches GROUP BY 1;
    RESET ALL"""


def run(bench: Bench) -> None:
    database = bench.services.database
    database.rows(_FILL)
    migrate(database)  # puts new rows' feed positions above these
    for statement in ("VACUUM ANALYZE", "CHECKPOINT"):
        database.rows(statement)
    for part in (_intake, _console, _erasure, _export, _purge):
        if bench.wants(part.__name__):
            part(bench)


def _intake(bench: Bench) -> None:
    """The empty table is a second stack's, so that the rounds can alternate."""
    with scratch_stack(bench.options) as other:
        loads = [Load(each.folder, plain_requests(each, 50)) for each in (other, bench)]

        def empty() -> Run:
            other.empty(*MOBILE_TABLES)
            return measure(other, loads[0], _BATCHES, _TABLE)

        def full() -> Run:
            bench.empty()
            return measure(bench, loads[1], _BATCHES, _NEWER)

        runs = alternately(bench.options.rounds, empty, full)
    bench.options.figures.start_table()
    for name, result in zip(("Into an empty table", f"Into {_EVENTS:,} rows"), runs, strict=True):
        bench.options.figures.add(Row(name, result))
    print(f"\nThe full table keeps {runs[1].rate / runs[0].rate:.0%} of the rate.")


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _console(bench: Bench) -> None:
    services, transport = bench.services, HttpTransport(bench.stack.url)
    headers = {"Authorization": f"Bearer {issue_revocable(services.database, services.tokens, 'operator', 'bench')}"}
    ((event, session),) = services.database.rows(f"SELECT event_id, application_session_id FROM {_TABLE} LIMIT 1")
    filters = [
        "",
        "actor=user-7",
        "type=game_objective.completed",
        "type=venue.viewed",
        "application=vendor-app",
        "code=id_conflict",
    ]
    pages = ["", "?range=month", "catalog", "delivery", f"delivery?session={session}", f"event?id={event}"]
    pages += [f"{page}?{query}" for page in ("live", "rejections") for query in filters]

    def fetch(path: str) -> None:
        response = transport.request("GET", path, headers)
        assert response is not None
        assert response.status == 200

    times = {page: _seconds(partial(fetch, f"/console/{page}")) for page in pages}
    slowest = max(times, key=times.__getitem__)
    print(f"the slowest of {len(pages)} console pages, /console/{slowest}: {times[slowest] * 1000:.0f} ms")
    for path in ("/metrics", "/api/feed/v1/events"):
        print(f"{path}: {_seconds(partial(fetch, path)) * 1000:.0f} ms")


def _erasure(bench: Bench) -> None:
    scan = _seconds(lambda: bench.services.database.rows(f"SELECT FROM {_TABLE} WHERE actor_id || '' = 'nobody'"))
    erasing = _seconds(lambda: erase(bench.services, "user", "user-7"))
    print(f"erasing a user with 500 events: {erasing * 1000:.0f} ms; one scan of the table: {scan * 1000:.0f} ms")


def _export(bench: Bench) -> None:
    """Of the two million oldest rows."""
    until = (datetime.now(UTC) - timedelta(days=9)).isoformat()
    selected = f"{_TABLE} WHERE received_at < '{until}'"
    rows, copy = bench.count(selected), f"COPY (SELECT * FROM {selected}) TO STDOUT (FORMAT csv)"
    psql = time_command(bench, bench.services.settings.database_url, "-c", copy, program="psql")
    print(f"psql's COPY: {rows / psql:,.0f} rows/s")
    for format_ in ("csv", "ndjson", "parquet"):
        meter, before = bench.meter(), sum(os.times()[2:4])
        ours = time_command(bench, "export", "events", "--until", until, "--format", format_)
        cpu = f"{(sum(os.times()[2:4]) - before) / rows * 1e6:.1f}, postgres {meter.cpu_per(rows)['postgres']:.1f}"
        print(f"export as {format_}: {rows / ours:,.0f} rows/s, {psql / ours:.2f} of psql; CPU µs a row: command {cpu}")


def _purge(bench: Bench) -> None:
    load = Load(bench.folder, plain_requests(bench, 50))

    def intake(period: timedelta | None) -> Run:
        set_period(bench.services.database, "events", period)
        time.sleep(5)
        bench.empty()
        return measure(bench, load, _BATCHES, _NEWER)

    calm, busy = alternately(bench.options.rounds, partial(intake, None), partial(intake, timedelta(days=1)))
    purged = bench.count("analytics_intake.retired_events")
    print(f"intake during a purge: {busy.rate / calm.rate:.0%} of its rate; {purged:,} events were purged")
