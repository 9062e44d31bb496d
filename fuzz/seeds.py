"""Valid input for a fuzzer to start from, and words for it to put in."""

import json

NOW = "2027-01-02T10:00:00Z"
USER, GAME = "user-1", "com.example.game"
ID = "6f1c1b5e-8a52-4c0e-9d57-0b7f3a1e2c44"

VALUES = [
    *b"null true 0 -1 -0.0 3.0 0.5 1e19 1e308 1e999 1e-999 2147483648 9223372036854775808 NaN -Infinity".split(),
    *rb'"" "\u0000" "\ud800" "\udc00" "\ud83c\udfae" "\\" "\"" "\\ud800" "NaN" "[" "a@example.org"'.split(),
    *b'[] {} [null] {"a":null} {"1":[1]} [47.39771,8.54562] "\xed\xa0\x80" "\xc3\xa9"'.split(),
    *(b'"%s"' % time for time in (b"0001-01-01T00:00+23", b"9999-12-31T23:59:59-23:59", b"2027-02-30T00:00Z")),
    b"9" * 400,
    b"9" * 400 + b".5",
    b"9" * 4301,
    b"[%s]" % b",".join([b"1"] * 200),
    *(b"[" * depth + b"]" * depth for depth in (31, 40, 1100)),
]
JSON_WORDS = [*VALUES, *rb'[ ] { } " , : \ - . e \u'.split(), b"\xff", b"\xef\xbb\xbf", b"\x01", b'"x":1,']
YAML_WORDS = [
    *b"&a *a <<: !!int !!float !!bool !!null !!str !!map !!seq ? - ~ .nan .inf 0x 1e999 [] {} [[]] [{}] null".split(),
    *b"$ref: $defs: allOf: anyOf: enum: const: type: items: required: pattern: dependentRequired: true".split(),
    *(b"\n", b"\t", b"%YAML 1.1\n---\n", b'"\\0"', b'"\\ud800"', b"9" * 400, b'"("'),
]


def _dumped(*documents: object) -> list[bytes]:
    return [json.dumps(document, separators=(",", ":")).encode() for document in documents]


(EVENT,) = _dumped(
    {
        "event_id": ID,
        "event_type": "game_objective.completed",
        "schema_version": 1,
        "occurred_at": NOW,
        "timezone_offset_minutes": 60,
        "application_id": "consumer-app",
        "application_session_id": ID,
        "game_session_id": ID,
        "group_session_id": None,
        "client_sequence": 0,
        "actor": {"type": "user", "id": USER},
        "context": {"app_version": "2.1", "platform": "ios", "game_id": "darts", "extra": {"a": ["[N\\", 1.5]}},
        "consent": {"analytics_allowed": True, "policy_version": "p3"},
        "payload": {"objective_id": "bullseye", "duration_ms": 900, "score": None},
    }
)
BATCH = b'{"batch_id":"%s","application_id":"consumer-app","sent_at":"%s","events":[%%s]}' % (ID.encode(), NOW.encode())

_DETAILS = {"category": ["a"], "type": 1000, "parameters": {"level_id": 3, "difficulty": "hard"}, "sample_rate": 0.5}
(CALL,) = _dumped({"jsonrpc": "2.0", "method": "tracking", "id": 1, "params": [GAME, 1, 5, "s", 0, "p", _DETAILS]})

_SESSION = {"schema_version": 1, "session_uuid": ID}
_MEASURED = {"latitude": 47.3, "heading": 1, "gps_fix_type": 3, "is_armed": True, "status_text": "ok"}
DRONE_MESSAGES = _dumped(
    _SESSION | {"event_id": ID, "asset_uuid": ID, "sequence_number": 1, "timestamp": NOW} | _MEASURED,
    _SESSION | {"type": "source_gap", "from_sequence": 1, "to_sequence": 2, "reason": "full", "declared_at": NOW},
    _SESSION | {"type": "adapter_status", "last_acknowledged_sequence": -1, "queue_pressure": "normal"},
)

_REASON = {"code": "invalid_event", "retryable": False}
ANSWERS = _dumped(
    {"batch_id": "", "server_time": NOW, "accepted": [{"index": 0}], "rejected": [{"index": 1, **_REASON}]},
    [{"id": 0, "result": {"duplicate": False}}, {"id": 1, "error": {"message": "", "data": _REASON}}],
    {"error": {"message": "", **_REASON}, "server_time": NOW},
    {"blocked": [1002], "sample_rates": {"1000": 0.1}},
    _SESSION | {"type": "telemetry_ack", "highest_contiguous_sequence": 7},
)

CURSORS = [b"12_" + b"a" * 32, b"9" * 18 + b"_" + b"0" * 32 + b"_" + b"9" * 18]

CATALOG = b"""\
version: 1
applications:
  app: {principal: user}
  game: {principal: game}
events:
  a.b:
    applications: [app]
    requires: [game_id]
    payload:
      $defs: {n: {type: integer, minimum: 0}}
      properties: {x: {$ref: "#/$defs/n"}, y: {enum: [a, 1]}, z: {type: array, items: {pattern: a}}}
      required: [x]
  c: {applications: [game], number: 1, categories: [d], payload: {anyOf: [{properties: {x: {const: 1}}}]}}
"""
