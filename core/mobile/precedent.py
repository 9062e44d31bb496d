"""Spares the work of judging the same bytes twice.

A batch's events differ in four fields, and repeat the rest. Once one has been accepted, a sibling that repeats it
needs only those four checked. This can only accept: whatever it is unsure of goes to the rules.
"""

from datetime import datetime
from typing import Annotated

import msgspec

from ackord.contract.content import check_content
from ackord.contract.limits import MAX_PAYLOAD_BYTES, MAX_SEQUENCE
from core.catalog.model import Catalog
from core.intake.model import Ingestion, Verdict
from core.mobile import rules
from core.schemas import is_time, is_uuid, uuid_bytes
from core.statements import JSONB
from core.wire import encode, parse

# However its numbers grow when they are written again, such an event is within every limit of size.
_SMALL_BYTES = MAX_PAYLOAD_BYTES // 8
_MAX_PRECEDENTS = 256


class _Parts(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    event_id: str
    occurred_at: str
    client_sequence: Annotated[int, msgspec.Meta(ge=0, le=MAX_SEQUENCE)]
    payload: msgspec.Raw

    event_type: str
    schema_version: int
    timezone_offset_minutes: int
    application_session_id: str
    actor: msgspec.Raw
    context: msgspec.Raw
    consent: msgspec.Raw
    application_id: str | None = None
    game_session_id: str | None = None
    group_session_id: str | None = None


_split = msgspec.json.Decoder(_Parts).decode
_astuple = msgspec.structs.astuple
_precedents: dict[tuple[bytes, int, bytes], Verdict] = {}


def judge(ingestion: Ingestion, raw: bytes, catalog: Catalog) -> Verdict:
    """Gives exactly what `rules.judge` gives."""
    try:
        parts = _split(raw) if len(raw) <= _SMALL_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        parts = None
    if parts is None:
        return rules.judge(ingestion, raw, catalog)
    key = (ingestion["ingestion_id"], catalog.version, encode(_astuple(parts)[4:]))
    if (precedent := _precedents.get(key)) and (verdict := _following(precedent, parts, ingestion, catalog)):
        return verdict
    verdict = rules.judge(ingestion, raw, catalog)
    if verdict.row:
        if len(_precedents) >= _MAX_PRECEDENTS:
            _precedents.clear()
        _precedents[key] = verdict
    return verdict


def _following(precedent: Verdict, parts: _Parts, ingestion: Ingestion, catalog: Catalog) -> Verdict | None:
    label, sequence, payload = parts.event_id, parts.client_sequence, parse(parts.payload)
    if not (
        precedent.row
        and is_uuid(label)
        and is_time(parts.occurred_at)
        and isinstance(occurred_at := rules.check_time(parts.occurred_at, ingestion["received_at"]), datetime)
        and catalog.types[parts.event_type].payload.is_valid(payload)
        and check_content(payload, "payload") is None
    ):
        return None
    row = (event_id := uuid_bytes(label), occurred_at, sequence, JSONB + encode(payload), *precedent.row[4:])
    actor_id, session_id = precedent.actor_id, precedent.session_id
    return Verdict(
        label, event_id, actor_id, catalog.version, parts.event_type, session_id, occurred_at, row, None, sequence
    )
