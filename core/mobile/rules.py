"""Judges one mobile event alone. No I/O; the time is the ingestion's.

The checks run in the contract's order. A missing or ill-typed field is reported by the first check that needs it.
"""

from datetime import datetime
from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import check_content, is_quotable
from ackord.contract.limits import (
    MAX_CLOCK_SKEW,
    MAX_EVENT_AGE,
    MAX_EXTRA_BYTES,
    MAX_PAYLOAD_BYTES,
    MAX_SEQUENCE,
    SCHEMA_VERSION,
)
from core.catalog.model import Catalog, EventType
from core.database.statements import JSONB
from core.intake.flawed import flawed_rejection
from core.intake.for_the_record import type_for_the_record, version_for_the_record
from core.intake.model import Ingestion, Verdict
from core.mobile.envelope import ENVELOPE, SESSION_FIELDS
from core.schemas import TIME_RULE, Flaw, Json, is_uuid, parse_time, uuid_bytes
from core.wire import encode, parse

COLUMNS = {
    "event_id": "bytea",
    "event_type": "text",
    "occurred_at": "timestamptz",
    "client_sequence": "int8",
    "payload": "bytea",
    # From here on, the same for events of a batch that differ only in the above.
    "ingestion_id": "bytea",
    "received_at": "timestamptz",
    "application_session_id": "bytea",
    "game_session_id": "bytea",
    "group_session_id": "bytea",
    "timezone_offset_minutes": "int2",
    "schema_version": "int2",
    "application_id": "text",
    "actor_type": "text",
    "actor_id": "text",
    "context": "bytea",
    "consent": "bytea",
}

# A device repeats its context and consent in every event, so each clean pair is scanned once.
_clean_surroundings: set[bytes] = set()
_MAX_REMEMBERED = 4096
_MAX_REMEMBERED_BYTES = 1024


def judge(ingestion: Ingestion, raw: bytes, catalog: Catalog) -> Verdict:
    event = parse(raw, ENVELOPE.document)
    if not isinstance(event, dict):
        return _rejected(ingestion, {}, catalog, Rejection(Code.INVALID_EVENT, "the event must be an object"))
    flaws = ENVELOPE.flaws(event)

    kind = check_identity(event, flaws, ingestion, catalog)
    if isinstance(kind, Rejection):
        return _rejected(ingestion, event, catalog, kind)
    invalid = _invalid(flaws, "occurred_at", "timezone_offset_minutes", "client_sequence") if flaws else None
    occurred_at = invalid or check_time(event["occurred_at"], ingestion["received_at"])
    if isinstance(occurred_at, Rejection):
        return _rejected(ingestion, event, catalog, occurred_at)
    documents = check_context(event, flaws, kind, ingestion["vendor_id"]) or _check_content(event, flaws, kind)
    if isinstance(documents, Rejection):
        return _rejected(ingestion, event, catalog, documents)

    label, actor_id, session_id = event["event_id"], ingestion["actor_id"], event["application_session_id"].lower()
    event_id, sequence = uuid_bytes(label), event["client_sequence"]
    game_session_id, group_session_id = event.get("game_session_id"), event.get("group_session_id")
    context, consent, payload = documents
    row = (
        event_id,
        kind.name,
        occurred_at,
        sequence,
        payload,
        ingestion["ingestion_id"],
        ingestion["received_at"],
        uuid_bytes(session_id),
        game_session_id and uuid_bytes(game_session_id),
        group_session_id and uuid_bytes(group_session_id),
        event["timezone_offset_minutes"],
        SCHEMA_VERSION,
        ingestion["application_id"],
        ingestion["actor_type"],
        actor_id,
        context,
        consent,
    )
    return Verdict(label, event_id, actor_id, catalog.version, kind.name, session_id, occurred_at, row, None, sequence)


def identify(ingestion: Ingestion, raw: bytes) -> Verdict:
    event = parse(raw, ENVELOPE.document)
    return _identified(ingestion, event if isinstance(event, dict) else {})


def check_identity(event: Json, flaws: list[Flaw], ingestion: Ingestion, catalog: Catalog) -> EventType | Rejection:
    if flaws and (invalid := _invalid(flaws, "event_id", "schema_version")):
        return invalid
    if event["schema_version"] != SCHEMA_VERSION:
        return Rejection(Code.UNSUPPORTED_SCHEMA_VERSION, f"schema_version must be {SCHEMA_VERSION}")
    if flaws and (invalid := _invalid(flaws, "event_type")):
        return invalid
    name = event["event_type"]
    kind = catalog.types.get(name)
    if kind is None:
        subject = f"event_type {name}" if is_quotable(name) else "event_type"
        return Rejection(Code.UNKNOWN_EVENT_TYPE, f"{subject} is not in the catalog")
    if flaws and (invalid := _invalid(flaws, "actor")):
        return invalid
    actor = event["actor"]
    if actor["id"] != ingestion["actor_id"] or actor["type"] != ingestion["actor_type"]:
        return Rejection(Code.ACTOR_MISMATCH, "actor is not the principal that the token names")
    if flaws and (invalid := _invalid(flaws, "application_id")):
        return invalid
    if ingestion["application_id"] not in kind.applications:
        return Rejection(Code.EVENT_NOT_ALLOWED, f"the catalog does not give {name} to this application")
    return kind


def check_time(text: str, now: datetime) -> datetime | Rejection:
    occurred_at = parse_time(text)
    if occurred_at is None:
        return Rejection(Code.INVALID_EVENT, f"occurred_at {TIME_RULE}")
    ahead = occurred_at - now
    if ahead > MAX_EVENT_AGE:
        return Rejection(Code.TIMESTAMP_IMPLAUSIBLE, "occurred_at is over 30 days ahead of the server's time")
    if ahead > MAX_CLOCK_SKEW:
        return Rejection(Code.TIMESTAMP_IN_FUTURE, "occurred_at is over 5 minutes ahead of the server's time")
    if now - occurred_at > MAX_EVENT_AGE:
        return Rejection(Code.TIMESTAMP_TOO_OLD, "occurred_at is over 30 days old")
    return occurred_at


def check_context(event: Json, flaws: list[Flaw], kind: EventType, vendor_id: str | None) -> Rejection | None:
    for flaw in flaws:
        if flaw.path[0] == "context" and flaw.keyword in ("required", "minLength"):
            return Rejection(Code.MISSING_CONTEXT, flaw.message())
    if flaws and (invalid := _invalid(flaws, "context", *SESSION_FIELDS, keywords=("type",))):
        return invalid
    context = event["context"]
    for name in kind.requires:
        if not (context.get(name) or (name in SESSION_FIELDS and event.get(name))):
            where = name if name in SESSION_FIELDS else f"context.{name}"
            return Rejection(Code.MISSING_CONTEXT, f"{where} is required for {kind.name}")
    if vendor_id is not None and (context.get("vendor_id") or vendor_id) != vendor_id:
        return Rejection(Code.VENDOR_MISMATCH, "context.vendor_id is not the member's vendor")
    if flaws and (invalid := _invalid(flaws, "consent", keywords=("type",))):
        return invalid
    if kind.needs_consent and vendor_id is None and not event.get("consent", {}).get("analytics_allowed"):
        return Rejection(Code.CONSENT_REQUIRED, f"consent.analytics_allowed must be true for {kind.name}")
    return _invalid(flaws, "consent", keywords=("required",)) if flaws else None


def _check_content(event: Json, flaws: list[Flaw], kind: EventType) -> tuple[bytes, bytes, bytes] | Rejection:
    """Returns the context, consent and payload as PostgreSQL takes them."""
    context, consent, payload = event["context"], event["consent"], event.get("payload")
    payload_json = encode(payload)
    if len(payload_json) > MAX_PAYLOAD_BYTES:
        return Rejection(Code.PAYLOAD_TOO_LARGE, f"payload is over {MAX_PAYLOAD_BYTES} bytes")
    context_json, consent_json = _without_nulls(context), _without_nulls(consent)
    if len(context_json) > MAX_EXTRA_BYTES and len(encode(context.get("extra"))) > MAX_EXTRA_BYTES:
        return Rejection(Code.EXTRA_TOO_LARGE, f"context.extra is over {MAX_EXTRA_BYTES} bytes")

    surroundings = context_json + consent_json
    known_clean = surroundings in _clean_surroundings
    if flaws:
        # Unknown fields have no size limit. A huge event is rejected for its flaws, unread.
        scanned = event if len(encode(event)) <= 2 * MAX_PAYLOAD_BYTES else {}
    else:
        scanned = {"payload": payload} if known_clean else {"context": context, "consent": consent, "payload": payload}

    if flaws or not kind.payload.is_valid(payload):
        if rejection := flawed_rejection(scanned, flaws, kind.payload, payload, "payload"):
            return rejection
        payload_json = encode(payload)  # it had only nulls for absent fields, and they are gone now
    elif rejection := check_content(payload, "payload") if known_clean else check_content(scanned):
        return rejection
    if not known_clean:
        _remember(surroundings)
    return JSONB + context_json, JSONB + consent_json, JSONB + payload_json


def _without_nulls(fields: Json) -> bytes:
    if None in fields.values():
        fields = {name: value for name, value in fields.items() if value is not None}
    return encode(fields)


def _remember(surroundings: bytes) -> None:
    if len(_clean_surroundings) >= _MAX_REMEMBERED:
        _clean_surroundings.clear()
    if len(surroundings) <= _MAX_REMEMBERED_BYTES:
        _clean_surroundings.add(surroundings)


def _invalid(flaws: list[Flaw], *fields: str, keywords: tuple[str, ...] = ()) -> Rejection | None:
    for field in fields:
        for flaw in flaws:
            if flaw.path[0] == field and (flaw.keyword in keywords if keywords else not flaw.is_unknown_field):
                return Rejection(Code.INVALID_EVENT, flaw.message())
    return None


def _identified(ingestion: Ingestion, event: Json) -> Verdict:
    label = _uuid(event.get("event_id"))
    return Verdict(label, uuid_bytes(label) if label else None, ingestion["actor_id"])


def _rejected(ingestion: Ingestion, event: Json, catalog: Catalog, rejection: Rejection) -> Verdict:
    verdict = _identified(ingestion, event)
    verdict.rejection, verdict.catalog_version = rejection, catalog.version
    verdict.event_type = type_for_the_record(event.get("event_type"), catalog.types)
    if isinstance(context := event.get("context"), dict):
        verdict.app_version = version_for_the_record(context.get("app_version"))
    session_id, sequence = _uuid(event.get("application_session_id")), event.get("client_sequence")
    if session_id and type(sequence) is int and 0 <= sequence <= MAX_SEQUENCE:
        verdict.session_id, verdict.sequence = session_id.lower(), sequence
    return verdict


def _uuid(value: Any) -> str | None:
    return value if isinstance(value, str) and is_uuid(value) else None
