"""The adapter's side of the wire. No I/O."""

import json
import math
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from ackord.contract.documents import compact, format_time
from ackord.contract.frames import MEASUREMENTS
from ackord.contract.limits import SCHEMA_VERSION


def time_text(seconds: float) -> str:
    return format_time(datetime.fromtimestamp(seconds, UTC))


def frame_fields(asset_uuid: str, timestamp: str, measurements: Mapping[str, Any]) -> bytes | None:
    """A frame, but for its session and sequence. NaN means unknown, so it is left out."""
    if unknown := measurements.keys() - MEASUREMENTS.keys():
        raise TypeError(f"Not a measurement: {', '.join(sorted(unknown))}. The platform would ignore it.")
    known = {
        name: value
        for name, value in measurements.items()
        if value is not None and not (isinstance(value, float) and not math.isfinite(value))
    }
    identity = {"schema_version": SCHEMA_VERSION, "event_id": str(uuid.uuid4()), "asset_uuid": asset_uuid}
    return compact(identity | {"timestamp": timestamp} | known)


def frame(session_uuid: str, sequence: int, fields: bytes) -> bytes:
    """The same bytes every time."""
    return b'{"session_uuid":"%s","sequence_number":%d,%s' % (session_uuid.encode(), sequence, fields[1:])


def declaration(kind: str, session_uuid: str, **fields: object) -> bytes:
    return json.dumps({"type": kind, "schema_version": SCHEMA_VERSION, "session_uuid": session_uuid, **fields}).encode()


def read_ack(payload: bytes) -> tuple[str, int] | None:
    """The session and its sequence, from an ack of any version. The legacy "received" said nothing of storage."""
    try:
        ack = json.loads(payload)
    except (ValueError, RecursionError):
        return None
    match ack:
        case {"status": "received"} | {"highest_contiguous_sequence": bool()}:
            return None
        case {"session_uuid": str(session), "highest_contiguous_sequence": int(sequence) | float(sequence)}:
            newer = isinstance(version := ack.get("schema_version"), int) and version > SCHEMA_VERSION
            if (newer or ack.get("type") == "telemetry_ack") and 0 <= sequence < 2**63 - 1 and sequence % 1 == 0:
                return session.lower(), int(sequence)
    return None
