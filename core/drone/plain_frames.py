"""Reads a flawless frame in one step, with a decoder that is made from the frame's schema.

This can only accept: whatever it is unsure of goes to the rules.
"""

from typing import Annotated, Any, Literal

import msgspec

from ackord.contract.limits import MAX_FRAME_BYTES
from core.drone import rules
from core.drone.rules import COLUMNS, FRAME, Frame, Message, known_uuid_bytes
from core.schemas import Json, parse_time, uuid_bytes

_TYPES = {"number": float, "integer": int, "boolean": bool, "string": str}
_CONSTRAINTS = {"minimum": "ge", "maximum": "le", "pattern": "pattern"}


def _field(name: str, schema: Json) -> tuple[Any, ...]:
    if "enum" in schema:
        return name, Literal[tuple(schema["enum"])]
    constraints = {_CONSTRAINTS[keyword]: value for keyword, value in schema.items() if keyword != "type"}
    if "pattern" in constraints:
        constraints["pattern"] = constraints["pattern"].replace("$", r"\Z")  # Python's would let a newline follow
    if name in FRAME.document["required"]:
        return name, Annotated[_TYPES[schema["type"]], msgspec.Meta(**constraints)]
    return name, Annotated[_TYPES[schema["type"][0]], msgspec.Meta(**constraints)] | None, None


# With a `type`, it may be a gap or a status.
_FIELDS = [*(_field(name, FRAME.document["properties"][name]) for name in COLUMNS), ("type", None, None)]
_read: Any = msgspec.json.Decoder(msgspec.defstruct("PlainFrame", _FIELDS, gc=False)).decode
_astuple = msgspec.structs.astuple


def judge(item: bytes) -> Message:
    """Gives exactly what `rules.judge` gives."""
    asset, body = item[:16], item[16:]
    try:
        frame = _read(body) if len(body) <= MAX_FRAME_BYTES else None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        frame = None
    if frame is None or known_uuid_bytes(frame.asset_uuid) != asset or not (timestamp := parse_time(frame.timestamp)):
        return rules.judge(item)
    session, sequence, event_id = (
        known_uuid_bytes(frame.session_uuid),
        frame.sequence_number,
        uuid_bytes(frame.event_id),
    )
    row = (session, sequence, asset, event_id, timestamp, *_astuple(frame)[5:-1])
    return Frame(asset, body, session, sequence, row, None, event_id)
