"""How events are written."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any


def _plain(value: object) -> Any:
    """Typed events take any mapping or sequence."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    raise TypeError


_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), check_circular=False, default=_plain
).encode


def compact(value: Any) -> bytes | None:
    """Compact UTF-8 JSON, or None for what JSON cannot say: NaN, a cycle, an object of some class."""
    try:
        return _encode(value).encode()
    except (TypeError, ValueError, RecursionError):
        return None


def format_time(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
