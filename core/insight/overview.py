"""How the intake is doing."""

from datetime import timedelta
from typing import Any

from core.database import Database

Record = dict[str, Any]

# Each range, and the width of its bars.
RANGES = {
    "hour": (timedelta(hours=1), timedelta(minutes=1)),
    "day": (timedelta(days=1), timedelta(hours=1)),
    "week": (timedelta(days=7), timedelta(hours=3)),
    "month": (timedelta(days=30), timedelta(days=1)),
}
# An organisation's token sees the assets that it owns now. NULL stands for a token that sees all.
VISIBLE_FLIGHTS = """(
    SELECT flight_sessions.*, organisation
    FROM analytics_intake.flight_sessions JOIN analytics_intake.assets USING (asset_uuid)
    WHERE %(organisation)s::text IS NULL OR organisation = %(organisation)s) AS flights"""


def outcomes_over_time(database: Database, range_name: str) -> list[Record]:
    length, step = RANGES[range_name]
    return database.records(
        """WITH last AS (SELECT date_bin(%(step)s, now(), '2000-01-01Z') AS start), counts AS (
               SELECT date_bin(%(step)s, period, '2000-01-01Z') AS start,
                      sum(count) FILTER (WHERE outcome = 'stored') AS stored,
                      sum(count) FILTER (WHERE outcome = 'duplicate') AS duplicate,
                      sum(count) FILTER (WHERE outcome NOT IN ('stored', 'duplicate', 'abandoned')) AS rejected
               FROM analytics_intake.activity WHERE period > now() - %(length)s GROUP BY 1)
           SELECT bar AS start, coalesce(stored, 0)::bigint AS stored, coalesce(duplicate, 0)::bigint AS duplicate,
                  coalesce(rejected, 0)::bigint AS rejected
           FROM last, generate_series(last.start - %(length)s + %(step)s, last.start, %(step)s) AS bar
           LEFT JOIN counts ON counts.start = bar ORDER BY bar""",
        {"length": length, "step": step},
    )


def device_losses(database: Database) -> list[Record]:
    return database.records(
        """SELECT application_id, reason, sum(lost::numeric) AS events, count(*) AS devices, max(reported_at) AS latest
           FROM analytics_intake.game_devices, jsonb_each_text(
               diagnostics -> 'loss_breakdown'
               || jsonb_build_object('files_set_aside', diagnostics -> 'files_set_aside')
           ) AS loss (reason, lost)
           WHERE (events_lost > 0 OR diagnostics ->> 'files_set_aside' <> '0') AND lost <> '0'
           GROUP BY 1, 2 ORDER BY 3 DESC LIMIT 20"""
    )


def alerts(database: Database, organisation: str | None) -> list[Record]:
    return database.records(
        f"""(SELECT 'stalled' AS kind, stalled_at AS at, session_uuid, asset_uuid, watermark + 1 AS start,
                    NULL::numeric AS frames, NULL AS reason
             FROM {VISIBLE_FLIGHTS} WHERE waiting_since IS NOT NULL AND stalled_at IS NOT NULL ORDER BY 2 DESC LIMIT 10)
            UNION ALL
            (SELECT 'gap', max(received_at), session_uuid, asset_uuid, min(from_sequence),
                    sum(gap.abandoned_count), min(reason)
             FROM analytics_intake.source_gaps AS gap JOIN {VISIBLE_FLIGHTS} USING (session_uuid)
             WHERE received_at > now() - interval '7 days' AND gap.abandoned_count > 0
             GROUP BY session_uuid, asset_uuid ORDER BY 2 DESC LIMIT 10)""",
        {"organisation": organisation},
    )


def types_seen(database: Database) -> dict[str, Record]:
    records = database.records(
        """SELECT event_type, max(last_at) AS last_seen, sum(count) AS stored
           FROM analytics_intake.activity WHERE outcome = 'stored' GROUP BY 1"""
    )
    return {record["event_type"]: record for record in records}
