"""Judges one JSON-RPC call alone. No I/O."""

import hashlib
from functools import lru_cache
from typing import Any, NamedTuple

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import check_content
from ackord.contract.limits import MAX_GAME_EVENT_BYTES, MAX_ID_BYTES, MAX_SEQUENCE
from core.catalog.model import Catalog
from core.database.arrays import text_array
from core.database.statements import JSONB
from core.identity.principal import opaque_id_problem
from core.intake.flawed import flawed_rejection
from core.intake.model import Ingestion, Verdict
from core.schemas import Json, Schema, closed_object
from core.wire import encode, parse

INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32600, -32601, -32602

COLUMNS = {
    "event_id": "bytea",
    "ingestion_id": "bytea",
    "received_at": "timestamptz",
    "timestamp_ms": "int8",
    "client_sequence": "int8",
    "sample_rate": "float8",
    "sign_in_source": "int4",
    "type_number": "int4",
    "event_type": "text",
    "application_id": "text",
    "actor_id": "text",
    "session_id": "text",
    "categories": "bytea",
    "payload": "bytea",
}

_SMALL_INTEGER: Json = {"type": "integer", "minimum": -(2**31), "maximum": 2**31 - 1}
_ID: Json = {"type": "string", "minLength": 1, "maxLength": MAX_ID_BYTES}
_POSITIONS: dict[str, Json] = {
    "app_id": _ID,
    "sign_in_source": _SMALL_INTEGER,
    "timestamp": {"type": "integer", "minimum": -(2**63), "maximum": MAX_SEQUENCE},
    "session_id": _ID,
    "counter": {"type": "integer", "minimum": 0, "maximum": MAX_SEQUENCE},
    "analytics_id": _ID,
    "event": closed_object(
        {
            "type": _SMALL_INTEGER,
            "parameters": {"type": "object"},
            "sample_rate": {"type": "number", "minimum": 1e-6, "maximum": 1},
            "category": {"type": "array", "items": _ID, "maxItems": 16},
        },
        optional=("sample_rate", "category"),
    ),
}
PARAMS = Schema(
    {
        "type": "array",
        "prefixItems": [schema | {"title": name} for name, schema in _POSITIONS.items()],
        "minItems": len(_POSITIONS),
        "maxItems": len(_POSITIONS),
    }
)
_NAMES = list(_POSITIONS)
_CALL: Json = {"properties": {"jsonrpc": _ID, "method": _ID, "id": _ID, "params": PARAMS.document}}


class Caller(NamedTuple):
    """How to answer a call: its id, unless it is a notification, and the error code to use if it is refused."""

    expects_answer: bool
    id: Any
    error: int = INVALID_PARAMS


def judge(ingestion: Ingestion, raw: bytes, catalog: Catalog) -> Verdict:
    verdict, params = _open(raw)
    if verdict.rejection is None:
        verdict.catalog_version = catalog.version
        verdict.rejection = _check(verdict, params, len(raw), ingestion, catalog)
    return verdict


def identify(ingestion: Ingestion, raw: bytes) -> Verdict:
    return _open(raw)[0]


def _open(raw: bytes) -> tuple[Verdict, Any]:
    call = parse(raw, _CALL)
    if not (
        isinstance(call, dict)
        and call.get("jsonrpc") == "2.0"
        and isinstance(call.get("method"), str)
        and _is_id(call.get("id"))
        and isinstance(call.get("params", []), list | dict)
    ):
        known_id = call.get("id") if isinstance(call, dict) and _is_id(call.get("id")) else None
        rejection = Rejection(Code.INVALID_EVENT, "the call is not a JSON-RPC 2.0 request")
        return Verdict(Caller(True, known_id, INVALID_REQUEST), rejection=rejection), None
    if call["method"] != "tracking":
        rejection = Rejection(Code.INVALID_EVENT, "method must be tracking")
        return Verdict(Caller("id" in call, call.get("id"), METHOD_NOT_FOUND), rejection=rejection), None
    return Verdict(Caller("id" in call, call.get("id"))), call.get("params")


def _is_id(value: object) -> bool:
    """One that the parser had to mark could not be echoed."""
    return "\0" not in value if isinstance(value, str) else type(value) in (int, float, type(None))


def _check(verdict: Verdict, params: Any, size: int, ingestion: Ingestion, catalog: Catalog) -> Rejection | None:
    """Fills in the verdict as far as the call is sound."""
    if not isinstance(params, list) or len(params) != len(_NAMES):
        return Rejection(Code.INVALID_EVENT, f"params must be the list {', '.join(_NAMES)}")
    flaws = PARAMS.flaws(params)
    if flaws:
        flaws = [flaw._replace(path=(_NAMES[int(flaw.path[0])], *flaw.path[1:])) for flaw in flaws]
        if flaw := next((flaw for flaw in flaws if len(flaw.path) == 1 or flaw.path[1] == "type"), None):
            return Rejection(Code.INVALID_EVENT, flaw.message())
    application_id, sign_in_source, timestamp, session_id, counter, player, event = params
    if rejection := _check_ids(session_id, player):
        return rejection
    if application_id != ingestion["application_id"]:
        return Rejection(Code.ACTOR_MISMATCH, "app_id is not the game that the token names")
    identity = f"{application_id}\0{player}\0{session_id}\0{counter}\0{timestamp}"
    verdict.event_id = hashlib.blake2b(identity.encode(), digest_size=16).digest()
    verdict.actor_id, verdict.session_id, verdict.sequence = player, session_id, counter

    kind = catalog.numbered.get((application_id, event["type"]))
    if kind is None:
        return _no_such_type(verdict, event["type"], catalog)
    verdict.event_type = kind.name
    if size > MAX_GAME_EVENT_BYTES // 8 and len(encode(event)) > MAX_GAME_EVENT_BYTES:
        return Rejection(Code.PAYLOAD_TOO_LARGE, f"the event is over {MAX_GAME_EVENT_BYTES} bytes")
    parameters, names = event.get("parameters"), event.get("category")
    if (flaws or not kind.payload.is_valid(parameters)) and (
        rejection := flawed_rejection(event, flaws, kind.payload, parameters, "parameters")
    ):
        return rejection
    categories = None if names is None else _clean_categories(*names)
    if categories == b"" or check_content(parameters, "parameters"):
        return check_content(event)  # which of the two comes first
    verdict.row = (
        verdict.event_id,
        ingestion["ingestion_id"],
        ingestion["received_at"],
        timestamp,
        counter,
        float(event.get("sample_rate") or 1),
        sign_in_source,
        kind.number,
        kind.name,
        application_id,
        player,
        session_id,
        categories,
        JSONB + encode(parameters),
    )
    return None


@lru_cache(maxsize=1024)
def _check_ids(session_id: str, player: str) -> Rejection | None:
    for name, value in (("session_id", session_id), ("analytics_id", player)):
        if rejection := check_content(value, name):
            return rejection
        if problem := opaque_id_problem(value):
            return Rejection(Code.INVALID_EVENT, f"{name} {problem}")
    return None


def _no_such_type(verdict: Verdict, number: int, catalog: Catalog) -> Rejection:
    if any(kind.number == number for kind in catalog.types.values()):
        return Rejection(Code.EVENT_NOT_ALLOWED, f"the catalog does not give type {number} to this game")
    verdict.event_type = str(number) if abs(number) < 10_000 else None
    return Rejection(Code.UNKNOWN_EVENT_TYPE, f"type {verdict.event_type or 'number'} is not in the catalog")


@lru_cache(maxsize=256)
def _clean_categories(*names: str) -> bytes:
    """As PostgreSQL takes them, or empty if they hold what no event may."""
    return b"" if check_content(list(names), "category") else text_array(names)
