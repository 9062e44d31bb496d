"""Spares the work of judging the same bytes twice.

A batch's events differ in five fields, and repeat the rest. Once one has been accepted, a sibling that repeats it
needs only those five checked. This can only accept: whatever it is unsure of goes to the rules.
"""

from datetime import datetime
from typing import Annotated, Any

import msgspec

from ackord.contract.content import check_content
from ackord.contract.limits import MAX_PAYLOAD_BYTES, MAX_SEQUENCE
from core.catalog.model import Catalog, EventType
from core.database.statements import JSONB, Row
from core.intake.model import Ingestion, Verdict
from core.mobile import rules
from core.schemas import is_time, is_uuid, uuid_bytes
from core.wire import encode, parse, read_number

# However its numbers grow when they are written again, such an event is within every limit of size.
_SMALL_BYTES = MAX_PAYLOAD_BYTES // 8
_MAX_PRECEDENTS = 256
_OWN_FIELDS = 5


class _Parts(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    event_id: str
    event_type: str
    occurred_at: str
    client_sequence: Annotated[int, msgspec.Meta(ge=0, le=MAX_SEQUENCE)]
    payload: dict[str, Any]

    schema_version: int
    timezone_offset_minutes: int
    application_session_id: str
    actor: msgspec.Raw
    context: msgspec.Raw
    consent: msgspec.Raw
    application_id: str | None = None
    game_session_id: str | None = None
    group_session_id: str | None = None


class _Precedent(msgspec.Struct, gc=False):
    shared_columns: Row
    session_id: str | None
    # The types that are known to be allowed with this context and consent.
    kinds: dict[str, EventType]


_split = msgspec.json.Decoder(_Parts, float_hook=read_number).decode
_astuple = msgspec.structs.astuple
_precedents: dict[tuple[bytes, int, bytes], _Precedent] = {}


def judge(ingestion: Ingestion, raw: bytes, catalog: Catalog) -> Verdict:
    """Gives exactly what `rules.judge` gives."""
    try:
        parts = _split(raw) if len(raw) <= _SMALL_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        parts = None
    if parts is None:
        return rules.judge(ingestion, raw, catalog)

    key, name = (ingestion["ingestion_id"], catalog.version, encode(_astuple(parts)[_OWN_FIELDS:])), parts.event_type
    if (precedent := _precedents.get(key)) is None:
        verdict = rules.judge(ingestion, raw, catalog)
        if verdict.row:
            if len(_precedents) >= _MAX_PRECEDENTS:
                _precedents.clear()
            _precedents[key] = _Precedent(verdict.row[_OWN_FIELDS:], verdict.session_id, {name: catalog.types[name]})
        return verdict

    label, sequence, payload = parts.event_id, parts.client_sequence, parts.payload
    if not (
        is_uuid(label)
        and is_time(parts.occurred_at)
        and isinstance(occurred_at := rules.check_time(parts.occurred_at, ingestion["received_at"]), datetime)
        and (kind := precedent.kinds.get(name) or _learn_kind(precedent, raw, ingestion, catalog))
        and check_content(payload, "payload") is None
        and kind.payload.is_valid(payload)
    ):
        return rules.judge(ingestion, raw, catalog)
    event_id, actor_id = uuid_bytes(label), ingestion["actor_id"]
    row = (event_id, name, occurred_at, sequence, JSONB + encode(payload), *precedent.shared_columns)
    return Verdict(
        label, event_id, actor_id, catalog.version, name, precedent.session_id, occurred_at, row, None, sequence
    )


def _learn_kind(precedent: _Precedent, raw: bytes, ingestion: Ingestion, catalog: Catalog) -> EventType | None:
    kind = rules.check_identity(event := parse(raw), [], ingestion, catalog)
    if not isinstance(kind, EventType) or rules.check_context(event, [], kind, ingestion["vendor_id"]):
        return None
    return precedent.kinds.setdefault(kind.name, kind)
