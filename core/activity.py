"""Counts of outcomes over time. They commit with the events, so they are exact however many workers there are."""

from collections import Counter

from core.database import Connection, Database
from core.database.statements import JSONB, Statement
from core.wire import encode

# By application, event type and outcome.
Outcomes = Counter[tuple[str, str, str]]

_ADD = """ON CONFLICT (period, writer, route, application_id, event_type, outcome) DO UPDATE
          SET count = activity.count + excluded.count, last_at = greatest(activity.last_at, excluded.last_at)"""
_RECORD = Statement(
    f"""INSERT INTO analytics_intake.activity
        SELECT date_trunc('minute', now()), pg_backend_pid(), $1::text, entry ->> 0, entry ->> 1, entry ->> 2,
               (entry ->> 3)::numeric, clock_timestamp()
        FROM jsonb_array_elements($2::jsonb) AS entry {_ADD}"""
)


def record_activity(connection: Connection, route: str, outcomes: Outcomes) -> None:
    if rows := [(*key, count) for key, count in outcomes.items() if count]:
        _RECORD.run(connection, route.encode(), JSONB + encode(rows))


def merge_old_activity(database: Database) -> None:
    for writer, unit, age in ((-1, "hour", "2 hours"), (-2, "day", "32 days")):
        database.rows(
            f"""WITH old AS (
                    DELETE FROM analytics_intake.activity WHERE ctid = ANY(ARRAY(
                        SELECT ctid FROM analytics_intake.activity
                        WHERE period < now() - %(age)s::interval AND writer > %(writer)s
                        LIMIT 20000 FOR UPDATE SKIP LOCKED))
                    RETURNING *)
                INSERT INTO analytics_intake.activity
                SELECT date_trunc(%(unit)s, period, 'UTC'), %(writer)s, route, application_id, event_type, outcome,
                       sum(count), max(last_at)
                FROM old GROUP BY 1, 3, 4, 5, 6 ORDER BY 1, 3, 4, 5, 6 {_ADD}""",
            {"writer": writer, "unit": unit, "age": age},
        )
