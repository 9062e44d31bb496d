"""Flight sessions: opening them, and looking after those that have fallen behind."""

import logging
from datetime import UTC, datetime

from marshmallow import EXCLUDE, Schema

from ackord.contract.codes import RequestCode
from ackord.contract.documents import format_time
from ackord.contract.limits import MAX_CLOCK_SKEW
from core.database import Database
from core.database.locks import Lock, intake_transaction, try_lock
from core.drone.acks import Ack
from core.errors import Refused
from core.schemas.contracts import Count, Time

log = logging.getLogger("ackord.drone")


class SessionSchema(Schema):
    class Meta:
        unknown = EXCLUDE

    started_at = Time(required=True)
    first_sequence_number = Count(required=True)


def open_session(database: Database, asset_uuid: str, key: str, started_at: datetime, first: int) -> tuple[str, bool]:
    """Returns the session, and whether this call made it."""
    values = {"asset": asset_uuid, "key": key, "started_at": started_at, "first": first}
    with intake_transaction(database, 5) as connection:
        created = connection.execute(
            """INSERT INTO analytics_intake.flight_sessions
                   (asset_uuid, idempotency_key, started_at, first_sequence_number, watermark, highest_sequence)
               VALUES (%(asset)s, %(key)s, %(started_at)s, %(first)s, %(first)s - 1, %(first)s - 1)
               ON CONFLICT DO NOTHING""",
            values,
        ).rowcount
        ((session_uuid, known_first),) = connection.execute(
            """SELECT session_uuid::text, first_sequence_number FROM analytics_intake.flight_sessions
               WHERE asset_uuid = %(asset)s AND idempotency_key = %(key)s""",
            values,
        )
        if created and started_at - datetime.now(UTC) > MAX_CLOCK_SKEW:
            raise Refused(RequestCode.CLOCK_SKEW, "started_at is over 5 minutes ahead of the server's time.")
    if known_first != first:
        raise Refused(RequestCode.IDEMPOTENCY_CONFLICT, f"This key's session has first_sequence_number {known_first}.")
    return session_uuid, bool(created)


def review(database: Database, stall_seconds: float) -> list[Ack]:
    """Flags the sessions that are stalled, and returns the acks that their adapters say they have not had."""
    with database.transaction() as connection:
        if not try_lock(connection, Lock.SESSION_REVIEW):
            return []
        stalled = connection.execute(
            """UPDATE analytics_intake.flight_sessions SET stalled_at = now() WHERE session_uuid IN (
                   SELECT session_uuid FROM analytics_intake.flight_sessions
                   WHERE waiting_since < now() - make_interval(secs => %s) AND stalled_at IS NULL
                   FOR NO KEY UPDATE SKIP LOCKED)
               RETURNING session_uuid, watermark + 1""",
            [stall_seconds],
        ).fetchall()
        behind = connection.execute(
            """SELECT asset_uuid::text, session_uuid::text, watermark
               FROM analytics_intake.flight_sessions JOIN analytics_intake.assets USING (asset_uuid)
               WHERE status_received_at > now() - interval '10 minutes' AND revoked_at IS NULL
                 AND watermark >= first_sequence_number
                 AND watermark > coalesce((adapter_status ->> 'last_acknowledged_sequence')::bigint, -1)"""
        ).fetchall()
    for session_uuid, missing in stalled:
        log.warning("A flight is stalled.", extra={"session_uuid": session_uuid, "waiting_for": missing})
    return [Ack(asset, session, mark, format_time(datetime.now(UTC))) for asset, session, mark in behind]
