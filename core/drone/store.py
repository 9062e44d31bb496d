"""The one boundary that every path goes through: ledger, frames, audit and watermarks commit together."""

import hashlib
import logging
import uuid
from collections import Counter
from datetime import UTC, datetime
from typing import NamedTuple

from ackord.contract.documents import format_time
from ackord.contract.limits import MAX_FRAME_BYTES
from core.activity import Outcomes, record_activity
from core.database import Connection
from core.database.arrays import uuid_array
from core.database.locks import intake_transaction
from core.database.refusals import in_halves
from core.database.statements import JSONB, Statement, copy_rows
from core.drone.acks import Ack
from core.drone.ledger import ABANDONED, REJECTED, STORED
from core.drone.lookup import end_of_run, lock_sessions
from core.drone.rules import COLUMNS, Frame, Gap, Message, given_up
from core.drone.settle import Audited, Session, settle
from core.schemas import uuid_text
from core.services import Services
from core.wire import encode

log = logging.getLogger("ackord.drone")

_LEDGER_COLUMNS = {
    "session_uuid": "bytea",
    "from_sequence": "int8",
    "to_sequence": "int8",
    "disposition": "text",
    "reason": "text",
}
_UPDATE_SESSIONS = Statement(
    """UPDATE analytics_intake.flight_sessions SET
           (watermark, highest_sequence, stored_count, rejected_count, abandoned_count, duplicate_count,
            waiting_since, stalled_at, adapter_status, status_received_at) = (
           SELECT mark, highest, stored_count + stored, rejected_count + rejected, abandoned_count + abandoned,
                  duplicate_count + duplicates,
                  CASE WHEN mark = highest THEN NULL WHEN mark > watermark THEN now()
                       ELSE coalesce(waiting_since, now()) END,
                  CASE WHEN mark = watermark THEN stalled_at END,
                  coalesce(status, adapter_status),
                  CASE WHEN status IS NULL THEN status_received_at ELSE now() END
           FROM jsonb_to_record($1::jsonb -> session_uuid::text) AS change (mark bigint, highest bigint,
               stored bigint, rejected bigint, abandoned numeric, duplicates bigint, status jsonb))
       WHERE session_uuid = ANY($2::uuid[])"""
)


class Receipt(NamedTuple):
    attributed: bool
    ack: Ack | None  # none until the session's first sequence is resolved


class FrameStore:
    def __init__(self, services: Services) -> None:
        self._services = services

    def commit(self, messages: list[Message]) -> list[Receipt]:
        """Returns after the commit, with a receipt for each message. Committing one twice changes nothing."""
        return in_halves(messages, self._commit, lambda one: self._commit([given_up(one, "PostgreSQL refused it")])[0])

    def _commit(self, messages: list[Message]) -> list[Receipt]:
        with intake_transaction(self._services.database, self._services.settings.reply_timeout) as connection:
            sessions = lock_sessions(connection, messages)
            changes = settle(messages, sessions)
            if changes.rows:
                copy_rows(connection, "telemetry_frames", COLUMNS, changes.rows)
            _write_ledgers(connection, sessions)
            _write_gaps(connection, changes.gaps)
            _write_audit(connection, changes.audited)
            record_activity(connection, "drone", _outcomes(sessions, changes.sessions.count(None)))
        for gap, abandoned in changes.gaps:
            if abandoned:
                details = {"session_uuid": uuid.UUID(bytes=gap.session), "from": gap.start, "to": gap.end}
                log.warning("An adapter declared %d frames lost.", abandoned, extra=details)
        receipts: dict[bytes | None, Receipt] = {None: Receipt(False, None)}
        committed_at = format_time(datetime.now(UTC))
        for session_id, session in sessions.items():
            ack = Ack(uuid_text(session.asset), uuid_text(session_id), session.ledger.watermark, committed_at)
            receipts[session_id] = Receipt(True, ack if session.ledger.watermark >= session.ledger.first else None)
        return [receipts[session_id] for session_id in changes.sessions]


def _outcomes(sessions: dict[bytes, Session], unattributed: int) -> Outcomes:
    counts = Counter(unattributed=unattributed)
    for session in sessions.values():
        counts.update(session.ledger.claimed, duplicate=session.duplicates)
    return Outcomes({("", "", outcome): count for outcome, count in counts.items()})


def _write_ledgers(connection: Connection, sessions: dict[bytes, Session]) -> None:
    spans = [
        (session_id, span.start, span.end, span.disposition, span.reason)
        for session_id, session in sessions.items()
        for span in session.ledger.spans
        if span.is_new
    ]
    if spans:
        copy_rows(connection, "ingest_ledger", _LEDGER_COLUMNS, spans)
    updates = {}
    for session_id, session in sessions.items():
        ledger = session.ledger
        if ledger.advance():
            ledger.watermark = end_of_run(connection, session_id, ledger.watermark)
        counts = {name: ledger.claimed[name] for name in (STORED, REJECTED, ABANDONED)}
        position = {"mark": ledger.watermark, "highest": ledger.highest, "status": session.status}
        updates[uuid_text(session_id)] = position | counts | {"duplicates": session.duplicates}
    _UPDATE_SESSIONS.run(connection, JSONB + encode(updates), uuid_array(sessions))


def _write_gaps(connection: Connection, gaps: list[tuple[Gap, int]]) -> None:
    if gaps:
        connection.cursor().executemany(
            """INSERT INTO analytics_intake.source_gaps
                   (session_uuid, from_sequence, to_sequence, reason, declared_at, abandoned_count)
               VALUES (%s, %s, %s, %s, %s, %s) ON CONFLICT DO NOTHING""",
            [(_uuid(gap.session), gap.start, gap.end, gap.reason, gap.declared_at, count) for gap, count in gaps],
        )


def _write_audit(connection: Connection, audited: list[Audited]) -> None:
    keys = [(entry.message.asset, hashlib.sha256(entry.message.body).digest()) for entry in audited]
    times, first_entries = Counter(keys), dict(zip(reversed(keys), reversed(audited), strict=True))
    rows = []
    for (asset, body_hash), (message, kind, reason) in sorted(first_entries.items()):  # so workers cannot deadlock
        sequence, event_id = (message.sequence, message.event_id) if isinstance(message, Frame) else (None, None)
        place = (_uuid(asset), body_hash, kind, _uuid(message.session), sequence, _uuid(event_id))
        rows.append((*place, reason, message.body[:MAX_FRAME_BYTES], times[asset, body_hash]))
    if rows:
        connection.cursor().executemany(
            """INSERT INTO analytics_intake.frame_audit AS audit
                   (asset_uuid, body_hash, kind, session_uuid, sequence_number, event_id, reason, body, times)
               VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s)
               ON CONFLICT (asset_uuid, body_hash) DO UPDATE SET times = audit.times + excluded.times""",
            rows,
        )


def _uuid(value: bytes | None) -> uuid.UUID | None:
    return uuid.UUID(bytes=value) if value else None
