"""How events are written."""

import json
from datetime import UTC, datetime
from typing import Any

_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False).encode


def compact(value: Any) -> bytes | None:
    """Compact UTF-8 JSON, or None for what JSON cannot say: NaN, a cycle, an object of some class."""
    try:
        return _encode(value).encode()
    except (TypeError, ValueError, RecursionError):
        return None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
