"""Judges one message from a drone alone. No I/O.

A frame whose session and sequence can be read always gets a disposition, however wrong the rest of it is.
"""

from datetime import datetime
from functools import lru_cache
from typing import Any

import msgspec

from ackord.contract.content import NOT_FINITE
from ackord.contract.frames import MEASUREMENTS
from ackord.contract.limits import MAX_FRAME_BYTES, MAX_ID_BYTES, MAX_SEQUENCE, SCHEMA_VERSION
from core.schemas import TIME, TIME_RULE, UUID, Json, Schema, is_time, is_uuid, nullable, parse_time, uuid_bytes
from core.wire import NotJson, parse_message

_COPY_TYPES = {"number": "float8", "integer": "int4", "boolean": "bool", "string": "text"}
COLUMNS = {
    "session_uuid": "bytea",
    "sequence_number": "int8",
    "asset_uuid": "bytea",
    "event_id": "bytea",
    "timestamp": "timestamptz",
    "schema_version": "int4",
    **{name: _COPY_TYPES[json_type] for name, json_type in MEASUREMENTS.items()},
}

_SEQUENCE: Json = {"type": "integer", "minimum": 0, "maximum": MAX_SEQUENCE}
_TEXT: Json = {"type": "string", "pattern": "^[^\\x00]*$"}
_LABEL = _TEXT | {"maxLength": MAX_ID_BYTES}
_BY_TYPE: dict[str, Json] = {
    "number": {"type": "number", "minimum": -1e308, "maximum": 1e308},
    "integer": {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1},
    "boolean": {"type": "boolean"},
    "string": _TEXT,
}
_NUMBERS = [name for name, json_type in MEASUREMENTS.items() if json_type == "number"]
_RANGES = {"latitude": {"minimum": -90, "maximum": 90}, "longitude": {"minimum": -180, "maximum": 180}}
# Some JSON libraries put these in quotes.
_UNKNOWN = (NOT_FINITE, "NaN", "Infinity", "-Infinity")


def _message(required: Json, optional: Json) -> Schema:
    required = {"schema_version": {"enum": [SCHEMA_VERSION - 1, SCHEMA_VERSION]}, "session_uuid": UUID} | required
    properties = required | {name: nullable(schema) for name, schema in optional.items()}
    return Schema({"type": "object", "properties": properties, "required": list(required)})


FRAME = _message(
    {"event_id": UUID, "asset_uuid": UUID, "sequence_number": _SEQUENCE, "timestamp": TIME},
    {name: _BY_TYPE[json_type] | _RANGES.get(name, {}) for name, json_type in MEASUREMENTS.items()},
)
SOURCE_GAP = _message(
    {"type": {"const": "source_gap"}, "from_sequence": _SEQUENCE, "to_sequence": _SEQUENCE},
    {},  # a flaw in `reason` or `declared_at` must not void the gap, and stall the flight
)
ADAPTER_STATUS = _message(
    {"type": {"const": "adapter_status"}},
    {
        "last_acknowledged_sequence": _SEQUENCE | {"minimum": -1},
        **dict.fromkeys(("queue_depth_frames", "queue_depth_bytes"), _SEQUENCE),
        **dict.fromkeys(("connection_state", "queue_pressure", "reported_at"), _LABEL),
    },
)
_ANY_MESSAGE: Json = {
    "properties": {
        name: _TEXT
        for schema in (FRAME, SOURCE_GAP, ADAPTER_STATUS)
        for name in (*schema.document["properties"], "reason", "declared_at")
    }
}


class Message(msgspec.Struct, gc=False):
    asset: bytes
    body: bytes
    session: bytes | None = None


class Unattributed(Message, gc=False):
    reason: str = ""


class Frame(Message, gc=False):
    """It has a `row`, or the `reason` why it is rejected."""

    sequence: int = 0
    row: tuple[Any, ...] | None = None
    reason: str | None = None
    event_id: bytes | None = None


class Gap(Message, gc=False):
    start: int = 0
    end: int = 0
    reason: str = ""
    declared_at: datetime | None = None


class Status(Message, gc=False):
    report: Json = {}


known_uuid_bytes = lru_cache(maxsize=4096)(uuid_bytes)


def item_for(asset_uuid: str, body: bytes) -> bytes:
    """A bundle may mix assets, so each item starts with the one that was authenticated."""
    return known_uuid_bytes(asset_uuid) + body


def judge(item: bytes) -> Message:
    message, document = _open(item)
    if not isinstance(message, Frame):
        return message
    if len(message.body) > MAX_FRAME_BYTES:
        message.reason = f"the frame is over {MAX_FRAME_BYTES} bytes"
    elif not FRAME.is_valid(document) and (flaws := FRAME.flaws(_as_meant(document))):
        message.reason = flaws[0].message()
    elif known_uuid_bytes(document["asset_uuid"]) != message.asset:
        message.reason = "asset_uuid is not the asset that sent the frame"
    elif (timestamp := parse_time(document["timestamp"])) is None:
        message.reason = f"timestamp {TIME_RULE}"
    else:
        identity = (message.session, message.sequence, message.asset, message.event_id)
        document |= {name: float(document[name]) for name in _NUMBERS if document.get(name) is not None}
        message.row = (*identity, timestamp, document["schema_version"], *map(document.get, MEASUREMENTS))
    return message


def after_crashes(item: bytes) -> Message:
    reason = "handling the message failed again and again"
    try:
        message, _ = _open(item)
    except Exception:
        return Unattributed(item[:16], item[16:], reason=reason)
    return given_up(message, reason)


def given_up(message: Message, reason: str) -> Message:
    if isinstance(message, Frame):
        return msgspec.structs.replace(message, row=None, reason=reason)
    return Unattributed(message.asset, message.body, reason=reason)


def _open(item: bytes) -> tuple[Message, Json]:
    asset, body = item[:16], item[16:]
    try:
        document = parse_message(body, _ANY_MESSAGE)
    except NotJson:
        document = None
    if not isinstance(document, dict):
        return Unattributed(asset, body, reason="the message is not a JSON object"), {}
    session_uuid, sequence, kind = document.get("session_uuid"), document.get("sequence_number"), document.get("type")
    if not (isinstance(session_uuid, str) and is_uuid(session_uuid)):
        return Unattributed(asset, body, reason="session_uuid must be a UUID"), document
    session = known_uuid_bytes(session_uuid)
    if kind in ("source_gap", "adapter_status"):
        return _declaration(Message(asset, body, session), document), document
    if type(sequence) is not int or not 0 <= sequence <= MAX_SEQUENCE:
        return Unattributed(asset, body, reason="sequence_number must be a whole number from 0"), document
    event_id = document.get("event_id")
    readable = uuid_bytes(event_id) if isinstance(event_id, str) and is_uuid(event_id) else None
    return Frame(asset, body, session, sequence, event_id=readable), document


def _declaration(message: Message, document: Json) -> Message:
    schema = SOURCE_GAP if document["type"] == "source_gap" else ADAPTER_STATUS
    if flaws := schema.flaws(document):
        return given_up(message, flaws[0].message())
    origin = (message.asset, message.body, message.session)
    if schema is ADAPTER_STATUS:
        return Status(*origin, {name: document[name] for name in schema.document["properties"] if name in document})
    start, end = document["from_sequence"], document["to_sequence"]
    reason, time = document.get("reason"), document.get("declared_at")
    if start > end:
        return given_up(message, "from_sequence is above to_sequence")
    legible = reason[:MAX_ID_BYTES] if isinstance(reason, str) and reason.isprintable() else ""
    declared_at = parse_time(time) if isinstance(time, str) and is_time(time) else None
    return Gap(*origin, start, end, legible or "unspecified", declared_at)


def _as_meant(frame: Json) -> Json:
    """In place. Autopilots send NaN before a GPS fix, and pad their text with NULs."""
    for name, json_type in MEASUREMENTS.items():
        value = frame.get(name)
        if value == NOT_FINITE or (json_type != "string" and value in _UNKNOWN):
            frame[name] = None
        elif json_type == "string" and isinstance(value, str):
            frame[name] = value.rstrip("\0")
    return frame
