"""Which sequence numbers of an application session or a flight are stored, rejected, declared lost or missing."""

import uuid
from collections import Counter
from typing import NamedTuple

from core.database import Database
from core.insight.debugger import audit_entries
from core.insight.overview import VISIBLE_FLIGHTS, Record
from core.schemas import is_uuid

MISSING = "missing"
_TRACK_POINTS = 600
_MAX_RUNS = 2000


class Run(NamedTuple):
    start: int
    end: int
    state: str
    reason: str | None = None

    @property
    def length(self) -> int:
        return self.end - self.start + 1


class Delivery(NamedTuple):
    runs: list[Run]
    totals: Counter[str]
    about: Record


def application_session(database: Database, session_id: str) -> Delivery | None:
    values = {"id": session_id, "uuid": str(uuid.UUID(session_id)) if is_uuid(session_id) else None}
    sequences = """
        SELECT client_sequence AS n, 'stored' AS state, NULL AS reason, application_id, actor_id
        FROM analytics_intake.mobile_events WHERE application_session_id = %(uuid)s::uuid
        UNION ALL SELECT client_sequence, 'stored', NULL, application_id, actor_id
        FROM analytics_intake.game_events WHERE session_id COLLATE "C" = %(id)s
        UNION ALL SELECT client_sequence, 'rejected', code, application_id, actor_id
        FROM analytics_intake.mobile_event_rejections WHERE session_id = %(uuid)s::text
        UNION ALL SELECT client_sequence, 'rejected', code, application_id, actor_id
        FROM analytics_intake.game_event_rejections WHERE session_id = %(id)s"""
    # An event that was rejected for now and stored later is stored.
    records = database.records(
        f"""SELECT min(n) AS start, max(n) AS "end", state, reason, min(application_id) AS application_id,
                   min(actor_id) AS actor_id
            FROM (SELECT *, n - row_number() OVER (PARTITION BY state, reason ORDER BY n) AS run
                  FROM (SELECT DISTINCT ON (n) * FROM ({sequences}) AS seen ORDER BY n, state DESC) AS settled) AS runs
            GROUP BY state, reason, run ORDER BY 1""",
        values,
    )
    if not records:
        return None
    runs = _with_holes([Run(r["start"], r["end"], r["state"], r["reason"]) for r in records], first=0)
    totals: Counter[str] = Counter()
    for run in runs:
        totals[run.state] += run.length
    return Delivery(runs[:_MAX_RUNS], totals, records[0])


def flight(database: Database, session_uuid: uuid.UUID, organisation: str | None) -> Delivery | None:
    values = {"id": session_uuid, "organisation": organisation}
    if not (found := database.records(f"SELECT * FROM {VISIBLE_FLIGHTS} WHERE session_uuid = %(id)s", values)):
        return None
    about = found[0]
    first, highest = about["first_sequence_number"], about["highest_sequence"]
    # Below the watermark there are no holes, so what is not listed there is stored: a long flight costs no more.
    records = database.records(
        f"""SELECT from_sequence, to_sequence, disposition, reason FROM (
                (SELECT * FROM analytics_intake.ingest_ledger
                 WHERE session_uuid = %(id)s AND from_sequence <= %(watermark)s AND disposition <> 'stored'
                 ORDER BY from_sequence LIMIT {_MAX_RUNS})
                UNION ALL
                (SELECT * FROM analytics_intake.ingest_ledger
                 WHERE session_uuid = %(id)s AND from_sequence > %(watermark)s
                 ORDER BY from_sequence LIMIT {20 * _MAX_RUNS})) AS spans ORDER BY from_sequence""",
        values | {"watermark": about["watermark"]},
    )
    spans = [Run(*record.values()) for record in records]
    below = [span for span in spans if span.start <= about["watermark"]]
    runs = _with_holes(below, first, "stored")
    if len(below) < _MAX_RUNS:
        if (start := runs[-1].end + 1 if runs else first) <= about["watermark"]:
            runs.append(Run(start, about["watermark"], "stored"))
        runs += _with_holes(spans[len(below) :], about["watermark"] + 1)
    totals = Counter({state: int(about[f"{state}_count"]) for state in ("stored", "rejected", "abandoned")})
    totals[MISSING] = highest - first + 1 - totals.total()
    about["track"] = database.records(
        """SELECT frame.* FROM generate_series(%(first)s::bigint, %(last)s::bigint, %(step)s::bigint) AS n, LATERAL (
               SELECT sequence_number, latitude, longitude, coalesce(altitude_agl, absolute_altitude_m) AS altitude,
                      battery_remaining_percent AS battery
               FROM analytics_intake.telemetry_frames WHERE session_uuid = %(id)s AND sequence_number >= n
               ORDER BY sequence_number LIMIT 1) AS frame""",
        values | {"first": first, "last": highest, "step": (highest - first) // _TRACK_POINTS + 1 or 1},
    )
    about["audit"] = audit_entries(
        database, "session_uuid = %(id)s AND asset_uuid = %(asset)s", values | {"asset": about["asset_uuid"]}
    )
    return Delivery(runs[:_MAX_RUNS], totals, about)


def recent_flights(database: Database, organisation: str | None) -> list[Record]:
    return database.records(
        f"SELECT * FROM {VISIBLE_FLIGHTS} ORDER BY created_at DESC LIMIT 50", {"organisation": organisation}
    )


def _with_holes(runs: list[Run], first: int, state: str = MISSING) -> list[Run]:
    """Fills the holes between `runs` with runs of `state`, and joins neighbours that are alike."""
    whole: list[Run] = []
    for run in runs:
        expected = whole[-1].end + 1 if whole else first
        if run.start > expected:
            whole.append(Run(expected, run.start - 1, state))
        if whole and whole[-1][2:] == run[2:]:
            whole[-1] = whole[-1]._replace(end=run.end)
        else:
            whole.append(run)
    return whole
