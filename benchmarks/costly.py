"""Input that is within the limits of size, and as costly to read as we know how to make it."""

import gzip
import itertools
import json
import uuid
from collections.abc import Callable
from datetime import UTC, datetime

from ackord.contract.limits import MAX_BATCH_EVENTS, MAX_GAME_CALLS

USER, GAME = "user-costly", "com.example.game"
_ID = "6f1c1b5e-8a52-4c0e-9d57-0b7f3a1e2c44"
_names = itertools.count()

Shape = Callable[[int], bytes]


def _repeated(unit: bytes, before: bytes = b"[", after: bytes = b"0]") -> Shape:
    return lambda size: before + unit * ((size - len(before + after)) // len(unit)) + after


def _fields(size: int) -> bytes:
    """No name comes twice, so no cache helps."""
    return b"{%s}" % b",".join(b'"k%05x":0' % (next(_names) % 16**5) for _ in range(size // 11))


# Each makes one JSON value of about the size that it is given.
VALUES: dict[str, Shape] = {
    "integers": _repeated(b"1,"),
    "fractions": _repeated(b"1.0,"),
    "empty lists": _repeated(b"[],"),
    "empty strings": _repeated(b'"",', b"[NaN,"),
    "fields": _fields,
    "NaNs": _repeated(b"NaN,"),
    "lone surrogates": _repeated(rb"\ud800", b'"', b'"'),
    "raw surrogates": _repeated(b"\xed\xa0\x80", b'"', b'"'),
    "text": _repeated(b"a=1 ", b'"', b'"'),
    "one number": _repeated(b"9", b"9", b"9"),
    "long numbers": _repeated(b"9" * 4000 + b","),
    "one nest": lambda size: b"[" * (size // 2) + b"]" * (size // 2),
    "many nests": _repeated(b"[" * 40 + b"]" * 40 + b","),
    "lists in a nest": _repeated(b"[],", b"[" * 301, b"[" * 1000 + b"]" * 1301),
}


def _with(document: object, value: bytes) -> bytes:
    return json.dumps(document).encode().replace(b'"VALUE"', value)


def _listed(items: list[bytes]) -> bytes:
    return b"[%s]" % b",".join(items)


def event(**parts: object) -> dict[str, object]:
    return {
        "event_id": str(uuid.uuid4()),
        "event_type": "consent.updated",
        "schema_version": 1,
        "occurred_at": datetime.now(UTC).isoformat(),
        "timezone_offset_minutes": 0,
        "application_session_id": _ID,
        "client_sequence": 0,
        "actor": {"type": "user", "id": USER},
        "context": {"app_version": "1.0", "platform": "ios"},
        "consent": {"policy_version": "1"},
        "payload": {"analytics_allowed": True},
    } | parts


def batch(events: bytes) -> bytes:
    head = {"batch_id": _ID, "application_id": "consumer-app", "sent_at": datetime.now(UTC).isoformat()}
    return _with(head | {"events": "VALUE"}, events)


def call(**parts: object) -> dict[str, object]:
    details = {"type": 1000, "parameters": {"level_id": 1, "difficulty": "hard"}} | parts
    return {"jsonrpc": "2.0", "method": "tracking", "id": 1, "params": [GAME, 1, 0, "s", next(_names), "p", details]}


def frame(value: bytes, session: str = _ID) -> bytes:
    return _with({"session_uuid": session, "sequence_number": next(_names) + 1, "latitude": "VALUE"}, value)


def _spread(count: int, holder: Callable[[bytes], bytes], value: Shape, size: int, most: int = 2**30) -> bytes:
    each = min(most, size // count - len(holder(b"")) - 256 // count - 2)
    return _listed([holder(value(each)) for _ in range(count)])


def _in_payload(value: bytes) -> bytes:
    return _with(event(payload={"x": "VALUE"}), value)


def _in_extra(value: bytes) -> bytes:
    return _with(event(context={"app_version": "1.0", "platform": "ios", "extra": {"x": "VALUE"}}), value)


def _in_parameters(value: bytes) -> bytes:
    return _with(call(parameters={"x": "VALUE"}), value)


def _as_category(value: bytes) -> bytes:
    return _with(call(category="VALUE"), value)


# Each makes a body of at most the size that it is given, out of one kind of value.
BODIES: dict[str, dict[str, Callable[[Shape, int], bytes]]] = {
    "mobile": {
        "as the events": lambda value, size: batch(value(size - 256)),
        "as one event": lambda value, size: batch(_listed([value(size - 256)])),
        "in one payload": lambda value, size: batch(_spread(1, _in_payload, value, size)),
        "in every payload": lambda value, size: batch(_spread(MAX_BATCH_EVENTS, _in_payload, value, size, size // 132)),
        "in every extra": lambda value, size: batch(_spread(MAX_BATCH_EVENTS, _in_extra, value, size, size // 520)),
    },
    "game": {
        "as the body": lambda value, size: value(size),
        "in one call": lambda value, size: _spread(1, _in_parameters, value, size),
        "in every call": lambda value, size: _spread(MAX_GAME_CALLS * size // 2**23, _in_parameters, value, size),
        "as categories": lambda value, size: _spread(size // 60_000, _as_category, value, size),
    },
    "drone": {
        "as the body": lambda value, size: value(size),
        "in one frame": lambda value, size: _spread(1, frame, value, size),
        "in every frame": lambda value, size: _spread(size // 60_000, frame, value, size),
    },
}

_EMPTY = gzip.compress(b"")
GZIP: dict[str, Shape] = {
    "empty members": _repeated(_EMPTY, b"", b""),
    "padding": _repeated(b"\0", _EMPTY, b""),
    "a long file name": _repeated(b"n", _EMPTY[:3] + b"\x08" + _EMPTY[4:10], b"\0" + _EMPTY[10:]),
    "empty blocks": _repeated(b"\0\0\0\xff\xff", _EMPTY[:10], _EMPTY[10:]),
}
