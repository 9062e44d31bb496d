"""Locks a group's sessions, and reads the parts of their ledgers that the group touches."""

from collections import defaultdict
from collections.abc import Iterable

from core.database import Connection
from core.database.arrays import uuid_array
from core.database.statements import Statement
from core.drone.ledger import Ledger, Span
from core.drone.rules import COLUMNS, Frame, Gap, Message
from core.drone.settle import Session

_FRAME_COLUMNS = ", ".join(f"uuid_send({name})" if kind == "bytea" else name for name, kind in COLUMNS.items())
_RUNS = "unnest(%s::text[]::uuid[], %s::bigint[], %s::bigint[]) AS run (session, low, high)"
_LOCK = Statement(
    """SELECT uuid_send(session_uuid), uuid_send(asset_uuid), first_sequence_number, watermark, highest_sequence
       FROM analytics_intake.flight_sessions AS flight
       WHERE session_uuid = ANY($1::uuid[])
         AND ((session_uuid, asset_uuid) IN (SELECT * FROM unnest($1::uuid[], $2::uuid[]))) IS TRUE
         AND (SELECT revoked_at IS NULL FROM analytics_intake.assets WHERE asset_uuid = flight.asset_uuid)
       ORDER BY session_uuid FOR NO KEY UPDATE"""
)

Run = tuple[str, int, int]


def lock_sessions(connection: Connection, messages: list[Message]) -> dict[bytes, Session]:
    """In sorted order, so two workers cannot deadlock. Only a session's own asset can make us lock it."""
    pairs = {message.session + message.asset for message in messages if message.session}
    rows = _LOCK.run(connection, uuid_array([pair[:16] for pair in pairs]), uuid_array([pair[16:] for pair in pairs]))
    sessions = {session: Session(asset, Ledger(*numbers)) for session, asset, *numbers in rows}
    _read_history(connection, messages, sessions)
    return sessions


def end_of_run(connection: Connection, session: bytes, watermark: int) -> int:
    """Follows the ledger from the watermark up to the next hole, and reads no further."""
    # Walking the index stops at the hole. Any other plan would first read all that lies beyond it.
    connection.execute("SET LOCAL enable_sort = off")
    row = connection.execute(
        """SELECT to_sequence FROM (
               SELECT to_sequence, lead(from_sequence) OVER (ORDER BY from_sequence) AS next
               FROM analytics_intake.ingest_ledger WHERE session_uuid = %(session)s::uuid AND from_sequence > %(after)s
           ) AS ranges
           WHERE next - 1 IS DISTINCT FROM to_sequence AND EXISTS (
               SELECT FROM analytics_intake.ingest_ledger
               WHERE session_uuid = %(session)s::uuid AND from_sequence = %(after)s::bigint + 1)
           LIMIT 1""",
        {"session": session.hex(), "after": watermark},
    ).fetchone()
    return row[0] if row else watermark


def _read_history(connection: Connection, messages: list[Message], sessions: dict[bytes, Session]) -> None:
    """Frames that arrive in order lie above all that is recorded, and need none of this."""
    sequences: dict[bytes, set[int]] = defaultdict(set)
    gaps: set[Run] = set()
    for message in messages:
        if message.session and (session := sessions.get(message.session)) and session.asset == message.asset:
            ledger = session.ledger
            if isinstance(message, Frame) and message.sequence <= ledger.highest:
                sequences[message.session].add(message.sequence)
            elif isinstance(message, Gap) and message.start <= ledger.highest and message.end > ledger.watermark:
                gaps.add((message.session.hex(), max(message.start, ledger.watermark + 1), message.end))
    repeats = [run for session, numbers in sequences.items() for run in _runs(session.hex(), numbers)]
    if repeats or gaps:
        spans = f"""SELECT DISTINCT uuid_send(session), from_sequence, to_sequence, disposition FROM {_RUNS}, LATERAL (
                        (SELECT * FROM analytics_intake.ingest_ledger
                         WHERE session_uuid = session AND from_sequence <= low ORDER BY from_sequence DESC LIMIT 1)
                        UNION ALL
                        SELECT * FROM analytics_intake.ingest_ledger
                        WHERE session_uuid = session AND from_sequence > low AND from_sequence <= high
                    ) AS span ORDER BY from_sequence"""
        for session_id, *span in connection.execute(spans, _columns([*repeats, *gaps])):
            sessions[session_id].ledger.spans.append(Span(*span))
    if repeats:
        frames = f"""SELECT frame.* FROM {_RUNS}, LATERAL (
                         SELECT {_FRAME_COLUMNS} FROM analytics_intake.telemetry_frames
                         WHERE session_uuid = session AND sequence_number BETWEEN low AND high OFFSET 0) AS frame"""
        for row in connection.execute(frames, _columns(repeats), binary=True):
            sessions[row[0]].rows[row[1]] = row


def _runs(session: str, numbers: set[int]) -> list[Run]:
    starts, ends = (
        sorted(n for n in numbers if n - 1 not in numbers),
        sorted(n for n in numbers if n + 1 not in numbers),
    )
    return [(session, start, end) for start, end in zip(starts, ends, strict=True)]


def _columns(rows: Iterable[tuple[object, ...]]) -> list[list[object]]:
    return list(map(list, zip(*rows, strict=True)))
