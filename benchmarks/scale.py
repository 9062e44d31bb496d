"""Operating a database that holds five million events."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from ackord.delivery import HttpTransport
from benchmarks import mobile
from benchmarks.harness import Bench
from core.identity.issued import issue_revocable
from core.migrate import migrate
from core.operations.erasure import erase
from core.operations.retention import set_period

_EVENTS = 5_000_000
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
    _console(bench)
    _erasure(bench)
    _export(bench)
    _purge(bench)


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _console(bench: Bench) -> None:
    services, transport = bench.services, HttpTransport(bench.stack.url)
    headers = {"Authorization": f"Bearer {issue_revocable(services.database, services.tokens, 'operator', 'bench')}"}
    ((event, session),) = services.database.rows(
        f"SELECT event_id, application_session_id FROM {mobile.EVENTS} LIMIT 1"
    )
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
    scan = _seconds(
        lambda: bench.services.database.rows(f"SELECT FROM {mobile.EVENTS} WHERE actor_id || '' = 'nobody'")
    )
    erasing = _seconds(lambda: erase(bench.services, "user", "user-7"))
    print(f"erasing a user with 250 events: {erasing * 1000:.0f} ms; one scan of the table: {scan * 1000:.0f} ms")


def _export(bench: Bench) -> None:
    def timed(*command: str | Path) -> float:
        quiet = {"ACKORD_HOME": str(bench.stack.home.path)}
        return _seconds(
            lambda: subprocess.run(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ | quiet, check=True
            )
        )

    psql = timed("psql", bench.services.settings.database_url, "-c", f"COPY {mobile.EVENTS} TO STDOUT (FORMAT csv)")
    print(f"psql's COPY: {_EVENTS / psql:,.0f} rows/s")
    for format_ in ("csv", "ndjson", "parquet"):
        ours = timed(Path(sys.executable).with_name("ackord"), "export", "events", "--format", format_)
        print(f"export as {format_}: {_EVENTS / ours:,.0f} rows/s, {psql / ours:.2f} of psql")


def _purge(bench: Bench) -> None:
    requests, database = mobile.templates(bench, 50), bench.services.database
    # Batches stand for their events here, since counting those would disturb what is measured.
    newer = "analytics_intake.mobile_event_batches WHERE received_at > now() - interval '1 day'"
    rates: dict[bool, list[float]] = {False: [], True: []}
    bench.load(bench.stack.url, requests, newer, 32)
    for purging in (False, True, True, False, False, True):
        set_period(database, "events", timedelta(days=1) if purging else None)
        time.sleep(5)
        rates[purging].append(50 * bench.load(bench.stack.url, requests, newer, 32).rows_per_second)
    calm, busy = statistics.median(rates[False]), statistics.median(rates[True])
    purged = bench.count("analytics_intake.retired_events")
    print(f"intake: {calm:,.0f} events/s; during a purge {busy:,.0f}, {busy / calm:.0%}; {purged:,} events were purged")
