"""Decides what a group of messages does to the ledgers of their sessions. No I/O."""

from dataclasses import dataclass, field
from typing import NamedTuple

from core.database.statements import Row
from core.drone.ledger import ABANDONED, REJECTED, STORED, Ledger
from core.drone.rules import Frame, Gap, Message, Status, Unattributed
from core.schemas import Json


@dataclass
class Session:
    asset: bytes
    ledger: Ledger
    # The stored frames that this group may be repeating, unless retention has taken them.
    rows: dict[int, Row] = field(default_factory=dict)
    duplicates: int = 0
    status: Json | None = None


class Audited(NamedTuple):
    message: Message
    kind: str
    reason: str


@dataclass
class Changes:
    rows: list[Row] = field(default_factory=list)
    audited: list[Audited] = field(default_factory=list)
    gaps: list[tuple[Gap, int]] = field(default_factory=list)
    # For each message: the session that it belongs to, or None if it is unattributed.
    sessions: list[bytes | None] = field(default_factory=list)


def settle(messages: list[Message], sessions: dict[bytes, Session]) -> Changes:
    changes = Changes()
    for message in messages:
        session = sessions.get(message.session or b"")
        if session is None or session.asset != message.asset:
            reason = message.reason if isinstance(message, Unattributed) else "the session is not this asset's"
            changes.audited.append(Audited(message, "unattributed", reason))
            changes.sessions.append(None)
            continue
        changes.sessions.append(message.session)
        if isinstance(message, Frame):
            _settle_frame(message, session, changes)
        elif isinstance(message, Gap):
            changes.gaps.append((message, session.ledger.claim(message.start, message.end, ABANDONED, message.reason)))
        elif isinstance(message, Status):
            session.status = message.report
    return changes


def _settle_frame(frame: Frame, session: Session, changes: Changes) -> None:
    ledger, sequence, row = session.ledger, frame.sequence, frame.row
    if sequence < ledger.first:
        changes.audited.append(Audited(frame, "below_first", "the sequence is below the session's first"))
    elif (earlier := ledger.disposition_of(sequence)) is None:
        ledger.claim(sequence, sequence, STORED if row else REJECTED, frame.reason)
        if row:
            session.rows[sequence] = row
            changes.rows.append(row)
        else:
            changes.audited.append(Audited(frame, "rejected", frame.reason or ""))
    else:
        session.duplicates += 1
        if earlier == ABANDONED:
            changes.audited.append(Audited(frame, "after_gap", "the sequence was declared lost"))
        elif earlier == REJECTED or row is None or session.rows.get(sequence, row) != row:
            changes.audited.append(Audited(frame, "conflicting", f"another frame with this sequence was {earlier}"))
