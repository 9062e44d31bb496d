"""What has just arrived, and what became of one event."""

import uuid
from typing import Any, NamedTuple

from core.database import Database
from core.insight.overview import VISIBLE_FLIGHTS, Record

SHOWN = 50
# A filter that has no index looks through this many rows, back from when its type or application was last seen.
WINDOW = 100_000

_EVENT_COLUMNS = {
    "mobile": "application_session_id::text AS session_id, context ->> 'app_version' AS app_version",
    "game": "session_id, NULL AS app_version",
}


class Filters(NamedTuple):
    application_id: str = ""
    actor_id: str = ""
    event_type: str = ""
    code: str = ""

    def condition(self, *names: str) -> str:
        return " AND ".join(f"{name} = %({name})s" for name in names if getattr(self, name)) or "true"


def latest(database: Database, filters: Filters) -> list[Record]:
    """Stored events and rejections together, newest first."""
    rejections = f"SELECT *, rejected_at AS at FROM ({_rejections(filters, SHOWN)}) AS rejections"
    records = database.records(rejections, filters._asdict())
    for route, columns in {} if filters.code else _EVENT_COLUMNS.items():
        wanted = filters.condition("application_id", "event_type")
        if filters.actor_id:
            candidates = "WHERE actor_id = %(actor_id)s OFFSET 0"  # by its own index, however old the events are
        else:
            last_seen = f"""SELECT max(last_at) + interval '1 minute' FROM analytics_intake.activity
                            WHERE route = '{route}' AND outcome = 'stored' AND {wanted}"""
            recent = "true" if wanted == "true" else f"received_at <= ({last_seen})"
            candidates = f"WHERE {recent} ORDER BY received_at DESC LIMIT {WINDOW}"
        records += database.records(
            f"""SELECT received_at AS at, event_id, event_type, application_id, actor_id, client_sequence, {columns},
                       left(payload::text, 160) AS payload
                FROM (SELECT * FROM analytics_intake.{route}_events {candidates}) AS candidates
                WHERE {wanted} ORDER BY received_at DESC LIMIT {SHOWN}""",
            filters._asdict(),
        )
    return sorted(records, key=lambda record: (record["at"], record["client_sequence"] or 0), reverse=True)[:SHOWN]


def rejection_groups(database: Database, filters: Filters) -> list[Record]:
    return database.records(
        f"""SELECT code, event_type, app_version, count(*) AS count, max(rejected_at) AS latest, max(message) AS message
            FROM ({_rejections(filters, WINDOW)}) AS rejections GROUP BY 1, 2, 3 ORDER BY 4 DESC LIMIT {SHOWN}""",
        filters._asdict(),
    )


def _rejections(filters: Filters, limit: int) -> str:
    return " UNION ALL ".join(
        f"""(SELECT * FROM (
                 SELECT * FROM analytics_intake.{route}_event_rejections WHERE {filters.condition("actor_id", "code")}
                 ORDER BY rejected_at DESC LIMIT {WINDOW}) AS candidates
             WHERE {filters.condition("application_id", "event_type")} ORDER BY rejected_at DESC LIMIT {limit})"""
        for route in _EVENT_COLUMNS
    )


class Fate(NamedTuple):
    stored: list[Record]
    rejections: list[Record]
    audited: list[Record]
    deleted: bool


def fate_of(database: Database, event_id: uuid.UUID, organisation: str | None) -> Fate:
    values: dict[str, Any] = {"id": event_id, "organisation": organisation}
    stored = database.records(
        f"""SELECT 'drone' AS route, received_at, session_uuid::text AS session_id,
                   jsonb_strip_nulls(to_jsonb(frame)) AS row
            FROM analytics_intake.telemetry_frames AS frame JOIN {VISIBLE_FLIGHTS} USING (session_uuid)
            WHERE event_id = %(id)s LIMIT 5""",
        values,
    )
    audited = audit_entries(database, "event_id = %(id)s", values)
    if organisation is not None:
        return Fate(stored, [], audited, deleted=False)
    rejections = []
    for route, columns in _EVENT_COLUMNS.items():
        stored += database.records(
            f"""SELECT '{route}' AS route, received_at, {columns}, to_jsonb(event) AS row
                FROM analytics_intake.{route}_events AS event WHERE event_id = %(id)s""",
            values,
        )
        query = f"""SELECT * FROM analytics_intake.{route}_event_rejections WHERE event_id = %(id)s
                    ORDER BY rejected_at DESC LIMIT {SHOWN}"""
        rejections += database.records(query, values)
    deleted = database.value("SELECT true FROM analytics_intake.retired_events WHERE event_id = %(id)s", values)
    return Fate(stored, rejections, audited, bool(deleted))


def audit_entries(database: Database, condition: str, values: dict[str, Any]) -> list[Record]:
    return database.records(
        f"""SELECT kind, sequence_number, reason, times, received_at, substring(body FOR 600) AS body
            FROM analytics_intake.frame_audit JOIN analytics_intake.assets USING (asset_uuid)
            WHERE {condition} AND (%(organisation)s::text IS NULL OR organisation = %(organisation)s)
            ORDER BY received_at DESC LIMIT {SHOWN}""",
        values,
    )
